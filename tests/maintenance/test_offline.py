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


def test_without_them_the_message_names_the_command(root, tmp_path):
    code = """
try:
    store.save("The project uses pnpm.")
except uasek_vec.ModelError as error:
    print(error)
assert "torch" not in sys.modules
"""
    printed = python(WATCHED + code, root, env={"UASEK_MODELS": str(tmp_path / "absent")})
    assert "Run `memory models`" in printed
    assert list(root.iterdir()) == []
