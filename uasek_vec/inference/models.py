"""The models of a store, each loaded at its first use and shared by the whole process."""

import os
import threading
import time
from pathlib import Path
from typing import TypeVar, cast

from uasek_vec.inference.manifest import (
    CARD_FILE,
    ModelSpec,
    embedder_spec,
    manifest,
    missing_defaults,
)
from uasek_vec.inference.runtime import CompiledModel, Embedder, PairClassifier

FIRST_JUDGE = ""
"""The name of the first release's judge, whose verdicts have none."""
FIRST_JUDGE_NOTICE = (
    "Conflicts are checked by the first release's judge, which misses more updates. "
    "`memory models` gets the current one, where there is a network."
)

_Model = TypeVar("_Model", bound=CompiledModel)

_loaded: dict[Path, CompiledModel] = {}
_last_used: dict[Path, float] = {}
_loading: dict[tuple[int, Path], threading.Lock] = {}


class Models:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)

    def embedder_named(self, name: str | None) -> Embedder:
        return self._load(embedder_spec(name), Embedder)

    @property
    def embedder(self) -> Embedder:
        """The default one, whichever a store's own vectors were made with."""
        return self.embedder_named(None)

    @property
    def reranker(self) -> PairClassifier:
        return self._load(manifest()["reranker"], PairClassifier)

    @property
    def multilingual_reranker(self) -> PairClassifier:
        return self._load(manifest()["multilingual-reranker"], PairClassifier)

    @property
    def judge(self) -> PairClassifier:
        return self._load(manifest()["judge"], PairClassifier)

    def judge_name(self) -> str:
        """It changes whenever the judge's weights do."""
        spec = manifest()["judge"]
        name = self._folder_of(spec).name
        return FIRST_JUDGE if name == spec.fallback else name.rpartition("-")[2]

    def _folder_of(self, spec: ModelSpec) -> Path:
        folder = spec.folder(self.folder)
        if spec.fallback and folder not in _loaded and not (folder / CARD_FILE).exists():
            earlier = self.folder / spec.fallback
            return earlier if (earlier / CARD_FILE).exists() else folder
        return folder

    def _load(self, spec: ModelSpec, kind: type[_Model]) -> _Model:
        folder = self._folder_of(spec)
        if spec in (manifest()["judge"], manifest()["multilingual-reranker"]):
            _last_used[folder] = time.monotonic()
        # A lock for each, so that no search waits for the judge to load; and anew after a fork.
        with _loading.setdefault((os.getpid(), folder), threading.Lock()):
            if (model := _loaded.get(folder)) is None:
                if missing_defaults(self.folder) or not (folder / CARD_FILE).exists():
                    self._fetch(spec)
                model = _loaded[folder] = kind(folder)
            return cast("_Model", model)

    def _fetch(self, spec: ModelSpec) -> None:
        from uasek_vec.inference import first_use

        if not spec.is_in(self.folder):
            first_use.obtain(spec, self.folder)
        first_use.fetch_the_rest(self.folder)


def forget_loaded(folder: Path) -> None:
    """Drop a model whose folder has just been compiled again."""
    _loaded.pop(folder, None)


def unload_idle(seconds: float) -> None:
    """Free the large models that few searches need, if they have not been used for that long."""
    for folder, last_used in list(_last_used.items()):
        if time.monotonic() - last_used >= seconds:
            forget_loaded(folder)
