import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from bench import data
from tests.conftest import BIN, contents
from uasek_vec import MemoryStore, ModelError, Settings
from uasek_vec.inference.manifest import embedder_spec, manifest
from uasek_vec.inference.models import Models, unload_idle
from uasek_vec.inference.prepare import prepare

NOTES = data.notes()[0]
DEFAULT_FOLDER = Path(Settings.from_environment().models)


def test_the_compiled_embedder_ranks_like_its_original():
    from uasek_vec.inference.converting.originals import OriginalEmbedder

    original = OriginalEmbedder(manifest()["embedder"]).model
    texts = [memory["content"] for memory in NOTES.memories]
    queries = [query["query"] for query in NOTES.suites["Notes"]]
    expected = original.encode(queries) @ original.encode(texts).T
    compiled = Models(DEFAULT_FOLDER).embedder
    actual = compiled.embed_passages(queries) @ compiled.embed_passages(texts).T
    top_three = np.argsort(-actual)[:, :3]
    assert np.mean((top_three == expected.argmax(axis=1)[:, None]).any(axis=1)) > 0.97
    assert np.corrcoef(expected.flat, actual.flat)[0, 1] > 0.97


def test_a_vector_does_not_depend_on_its_batch():
    embedder = Models(DEFAULT_FOLDER).embedder
    together = embedder.embed_passages(["A short one.", "A rather longer one, 还有中文。" * 9])
    assert np.array_equal(together[0], embedder.embed_passages(["A short one."])[0])


def test_an_idle_model_is_unloaded_and_comes_back():
    models = Models(DEFAULT_FOLDER)
    large, small = models.multilingual_reranker, models.reranker
    unload_idle(seconds=3600)
    assert models.multilingual_reranker is large
    unload_idle(seconds=0)
    assert models.multilingual_reranker is not large
    assert models.reranker is small


def test_using_the_store_never_imports_torch(root):
    script = f"""
import sys
from uasek_vec import MemoryStore
with MemoryStore({str(root)!r}) as store:
    store.save("The port is 80."), store.save("The port is 81."), store.search("port")
print(sorted({{"torch", "transformers", "sentence_transformers", "chromadb"}} & set(sys.modules)))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == "['chromadb']"


@pytest.mark.parametrize("command", ["save", "search"])
def test_offline_a_missing_model_names_the_command_that_gets_it(memory, root, tmp_path, command):
    nowhere = {"UASEK_MODELS": str(tmp_path / "none"), "HF_HUB_OFFLINE": "1"}
    assert "memory models" in memory(command, "text", status=1, env=nowhere).stderr
    assert list(root.iterdir()) == []


def test_models_can_be_carried_in_a_folder(memory, tmp_path):
    assert "missing" in memory("models", "--check", "--to", tmp_path / "a", status=1).stdout
    memory("models", "--to", tmp_path / "a")
    carried = {"UASEK_MODELS": str((tmp_path / "a").rename(tmp_path / "b")), "HF_HUB_OFFLINE": "1"}
    assert memory.json("save", "Carried over.", env=carried)["created"]
    shutil.rmtree(tmp_path / "b")


@pytest.fixture(scope="module")
def own_model(tmp_path_factory):
    """A folder with a real model that has mean pooling, and prefixes of its own."""
    from sentence_transformers import SentenceTransformer

    folder = tmp_path_factory.mktemp("model") / "own"
    prompts = {"query": "question: ", "document": "note: "}
    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", prompts=prompts)
    model.save(str(folder), create_model_card=False)
    return folder, model


@pytest.fixture(scope="module")
def models_with_own(own_model, tmp_path_factory):
    """Prepared by two processes at once, after a third was killed half way."""
    folder = tmp_path_factory.mktemp("models")
    for spec in manifest().values():
        spec.folder(folder).symlink_to(spec.folder(DEFAULT_FOLDER))
    command = [BIN / "memory", "models", "--to", folder, "--model", own_model[0], "--json"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as killed:
        while not any(folder.glob(".*.draft/model.onnx")):
            assert killed.poll() is None
            time.sleep(0.01)
        killed.send_signal(signal.SIGKILL)
    assert not embedder_spec(str(own_model[0])).folder(folder).exists()
    for process in [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]:
        assert all(model["ready"] for model in json.loads(process.communicate()[0])["models"])
    return folder


def test_another_model_keeps_its_own_pooling_and_prefixes(own_model, models_with_own):
    folder, original = own_model
    compiled, text = Models(models_with_own).embedder_named(str(folder)), "Owls nest in barns."
    query, passage = compiled.embed_query(text), compiled.embed_passages([text])[0]
    assert query @ original.encode_query(text) > max(0.97, query @ original.encode_document(text))
    assert passage @ original.encode_document(text) > 0.97


def test_vectors_of_two_models_are_never_mixed(store, root, own_model, models_with_own):
    store.save_many(NOTES.memories[:20])
    settings = Settings(str(models_with_own), embedder=str(own_model[0]))
    with MemoryStore(root, settings=settings) as other:
        for use in (other.search, other.save):
            with pytest.raises(ModelError, match=r"granite.*own.*memory reindex"):
                use("tokens")
        assert other.reindex().memories == 20
        assert "Access tokens" in contents(other.search("when do tokens expire?"))[0]
    with MemoryStore(root, settings=Settings(str(models_with_own))) as later:
        assert later.stats().embedder == str(own_model[0])
        assert "Access tokens" in contents(later.search("when do tokens expire?"))[0]


def test_a_folder_that_holds_no_model_is_explained(tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(ModelError, match="Cannot load the model"):
        prepare(embedder_spec(str(tmp_path / "empty")), tmp_path / "models")
    assert [path for path in (tmp_path / "models").iterdir() if path.is_dir()] == []
