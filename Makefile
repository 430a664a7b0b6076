PYTHON ?= python3
BIN := .venv/bin
# Installed first and by itself, so that the CPU build is taken wherever pip can find one.
TORCH ?= torch==2.13.0

LOWEST := .venv/lowest
HOSTS := .venv/hosts
# Or each of the tests' many processes would compile everything again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test test-lowest test-install test-hosts lint browser strace schemas graphs check-graphs \
	bench bench-peers torture

# uv takes a third of pip's time, but does not read pip's settings, which may name a mirror.
install = $(BIN)/uv pip install --quiet --python $(BIN)/python $(2) --editable $(1) \
	|| $(BIN)/python -m pip install --quiet --editable $(1)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(call install,.,--compile-bytecode)
	$(BIN)/python -m compileall -q uasek_vec
	touch $@

.venv/developing: .venv/installed
	$(BIN)/python -m pip install --quiet --no-compile $(TORCH)
	$(call install,".[dev]")
	touch $@

$(LOWEST)/installed: .venv/developing
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) \
		--resolution lowest-direct --editable ".[langgraph]"
	$(BIN)/uv pip install --quiet --python $(LOWEST) pytest pytest-xdist hypothesis playwright
	touch $@

setup: .venv/installed
	$(BIN)/memory models

demo: setup
	$(BIN)/python examples/demo.py

# The panel's tests drive Chromium. Where it cannot be installed, they are skipped.
browser:
	@command -v chromium chromium-browser google-chrome >/dev/null \
		|| { apt-get update -qq && apt-get install -qq -y chromium; } >/dev/null 2>&1 \
		|| echo "Chromium was not found: the panel's browser tests will be skipped."

# The test that nothing reaches the network watches system calls. Without strace, it is skipped.
# It follows the browser, since apt runs one at a time.
strace: browser
	@command -v strace >/dev/null \
		|| { apt-get update -qq && apt-get install -qq -y strace; } >/dev/null 2>&1 \
		|| echo "strace was not found: the test of system calls will be skipped."

test: setup .venv/developing browser strace
	$(BIN)/python -m pytest -q -n 2

# The tests that lean most on the libraries, with the oldest that are allowed, and no torch.
test-lowest: setup $(LOWEST)/installed
	$(LOWEST)/bin/python -m pytest -q -n 2 $$(cat tests/lowest.txt)

test-install: setup .venv/developing
	$(BIN)/python -m pytest -q tests/release/real_installs.py

# The real Claude Code, Codex and Gemini CLI, against a scripted model, with only loopback.
test-hosts: setup .venv/developing $(HOSTS)/installed
	unshare --map-root-user --net sh -c 'ip link set lo up && exec "$$@"' - \
		$(BIN)/python -m pytest -q tests/hosts/real_hosts.py $(OPTIONS)

$(HOSTS)/installed: tests/hosts/versions.txt
	npm install --silent --ignore-scripts --prefix $(HOSTS) $$(cat $<)
	touch $@

lint: .venv/developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

schemas: .venv/installed
	$(BIN)/python -m uasek_vec.interfaces.schemas
	$(BIN)/python -m uasek_vec.interfaces.connect.plugins
	$(BIN)/python -m tools.reference

graphs: .venv/developing
	$(BIN)/python -m uasek_vec.inference.converting.blueprints

check-graphs: .venv/developing
	$(BIN)/python -m uasek_vec.inference.converting.blueprints --check $(OPTIONS)

bench: setup .venv/developing
	$(BIN)/python -m bench

bench-peers: setup .venv/developing
	$(BIN)/python -m bench.peers $(OPTIONS)

torture: setup .venv/developing
	$(BIN)/python -m tests.torture
