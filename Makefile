PYTHON ?= python3
BIN := .venv/bin
# Installed first and by itself, so that the CPU build is taken wherever pip can find one.
TORCH ?= torch==2.13.0

.PHONY: setup demo test lint browser strace schemas bench bench-peers torture

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet $(TORCH)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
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
strace:
	@command -v strace >/dev/null \
		|| { apt-get update -qq && apt-get install -qq -y strace; } >/dev/null 2>&1 \
		|| echo "strace was not found: the test of system calls will be skipped."

test: setup browser strace
	$(BIN)/python -m pytest -q -n 2

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

schemas: .venv/installed
	$(BIN)/python -m uasek_vec.interfaces.schemas

bench: setup
	$(BIN)/python -m bench

bench-peers: setup
	$(BIN)/python -m bench.peers

torture: setup
	$(BIN)/python -m tests.torture
