"""Arrays that were costly to make, within a size. The longest unused go first."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from numpy.typing import NDArray

Arrays = TypeVar("Arrays", bound=tuple[NDArray[Any], ...])

_ENTRY_BYTES = 500


class ArrayCache:
    """Shared by threads. Two that miss at once both make the arrays, so that neither waits."""

    def __init__(self, most_bytes: int) -> None:
        self._room = most_bytes
        self._kept = OrderedDict[Hashable, Any]()
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], Arrays]) -> Arrays:
        arrays: Arrays
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
                arrays = self._kept[key]
                return arrays
        arrays = make()
        with self._lock:
            if key not in self._kept:
                self._kept[key], self._room = arrays, self._room - _size(arrays)
            while self._room < 0:
                self._room += _size(self._kept.popitem(last=False)[1])
        return arrays


def _size(arrays: tuple[NDArray[Any], ...]) -> int:
    return _ENTRY_BYTES + sum(array.nbytes for array in arrays)
