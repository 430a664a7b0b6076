"""`AsyncMemoryStore`: every operation of `MemoryStore`, awaited. Each runs on a worker thread."""

import functools
import os
from collections.abc import AsyncIterator, Callable, Coroutine
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from anyio import CancelScope, to_thread

from uasek_vec.config import Role, Settings
from uasek_vec.engine.operations import Group, declared_in
from uasek_vec.records import Memory
from uasek_vec.store import MemoryStore

_EXPORTED_AT_ONCE = 500


class _Awaited:
    """A subclass gets a coroutine for each operation of the group that it is `of`."""

    def __init__(self, group: Group) -> None:
        self._group = group
        for name, inner in vars(group).items():
            if isinstance(inner, Group):
                kind: type = type(inner)
                setattr(self, name, _awaited_class(kind)(inner))

    def __init_subclass__(cls, of: type = Group) -> None:
        for name in declared_in(of):
            setattr(cls, name, _coroutine(name, getattr(of, name)))

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


@functools.cache
def _awaited_class(kind: type) -> type[_Awaited]:
    return type(f"Async{kind.__name__}", (_Awaited,), {}, of=kind)


def _coroutine(name: str, method: Callable[..., Any]) -> Callable[..., Coroutine[Any, Any, Any]]:
    @functools.wraps(method)
    async def awaited(self: _Awaited, /, *args: Any, **kwargs: Any) -> Any:
        work = functools.partial(getattr(self._group, name), *args, **kwargs)
        return await to_thread.run_sync(work)

    return awaited


class AsyncMemoryStore(_Awaited, of=MemoryStore):
    """It takes what `MemoryStore` takes. A cancelled write is done whole, or not at all."""

    _group: MemoryStore

    def __init__(
        self,
        root: str | os.PathLike[str] | None = None,
        *,
        role: Role = "main",
        settings: Settings | None = None,
        scope: str | None = None,
        personal: bool = False,
    ) -> None:
        super().__init__(
            MemoryStore(root, role=role, settings=settings, scope=scope, personal=personal)
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        with CancelScope(shield=True):
            await to_thread.run_sync(self._group.close)

    @property
    def root(self) -> Path:
        return self._group.root

    @property
    def scope(self) -> str | None:
        return self._group.scope

    def scoped(self, name: str) -> Self:
        """A handle on one scope. It opens nothing, so it is not awaited."""
        return self._over(self._group.scoped(name))

    def personal(self) -> Self:
        """A handle on the personal store itself."""
        return self._over(self._group.personal())

    async def export(self, *, include_private: bool = False) -> AsyncIterator[Memory]:
        """Every memory as it is now, archived ones too, oldest first."""
        memories = self._group.export(include_private=include_private)
        while batch := await to_thread.run_sync(list, islice(memories, _EXPORTED_AT_ONCE)):
            for memory in batch:
                yield memory

    def _over(self, store: MemoryStore) -> Self:
        _Awaited.__init__(handle := object.__new__(type(self)), store)
        return handle
