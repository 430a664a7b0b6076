import re
import shutil

import pytest

from tests.conftest import engine_of
from tests.maintenance.stores import python

# Any attempt ends the process, so that no library can catch the error and carry on.
WATCHED = """
import os, sys

def refuse_the_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        os.write(2, f"{event} {arguments}".encode())
        os._exit(7)

sys.addaudithook(refuse_the_network)
import uasek_vec
store = uasek_vec.MemoryStore(sys.argv[1])
"""


def test_with_the_models_no_connection_is_tried(root):
    code = """
store.save("Tokens expire after 15 minutes.")
assert store.save("Tokens expire after 30 minutes.").conflicts
assert store.search("¿Cuándo caducan los tokens?").hits
store.reindex()
assert store.care.check().ok
assert not {"torch", "huggingface_hub"} & set(sys.modules)
"""
    python(WATCHED + code, root)


def test_offline_and_without_them_the_message_names_the_command(root, tmp_path):
    code = """
try:
    store.save("The project uses pnpm.")
except uasek_vec.ModelError as error:
    print(error)
assert "torch" not in sys.modules
"""
    offline = {"UASEK_MODELS": str(tmp_path / "absent"), "HF_HUB_OFFLINE": "1"}
    printed = python(WATCHED + code, root, env=offline)
    assert "HF_HUB_OFFLINE" in printed and "Run `memory models`" in printed
    assert list(root.iterdir()) == []


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_native_code_sends_nothing_and_queues_nothing(root, store, tmp_path):
    """Python's audit hooks cannot see what onnxruntime or Chroma do by themselves."""
    home, trace = tmp_path / "home", tmp_path / "trace"
    home.mkdir()
    code = """if True:
        import os, sys
        os.environ.pop("ORT_DISABLE_TELEMETRY", None)
        import uasek_vec
        store = uasek_vec.MemoryStore(sys.argv[1])
        store.save("Tokens expire after 15 minutes.")
        assert store.save("Tokens expire after 30 minutes.").conflicts
        assert store.search("¿Cuándo caducan los tokens?").hits and store.care.check().ok"""
    watched = "trace=%network,openat,mkdir,mkdirat"
    environment = {"UASEK_MODELS": engine_of(store).settings.models, "PYTHONDONTWRITEBYTECODE": "1"}
    environment |= dict.fromkeys(("HOME", "XDG_CACHE_HOME", "TMPDIR"), str(home))
    environment["UASEK_HOME"] = str(tmp_path / "data")
    python(code, root, env=environment, prefix=["strace", "-f", "-o", trace, "-e", watched])
    calls = trace.read_text().splitlines()
    # A library opens one and binds it to ::1 as it is imported, to learn if there is IPv6.
    assert [each for each in calls if re.search(r"\b(connect|send\w*)\(", each)] == []
    created = [each for each in calls if re.search("O_CREAT|mkdir", each) and "= -1" not in each]
    assert created and [each for each in created if str(tmp_path) not in each] == []
    assert list(home.iterdir()) == []
