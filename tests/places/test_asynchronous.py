import asyncio
import inspect
from operator import attrgetter

import pytest

from tests.conftest import contents
from uasek_vec import AsyncMemoryStore, NotFoundError
from uasek_vec.engine.operations import operations_of


def test_every_operation_is_a_coroutine_with_the_same_signature(root, store):
    for name in operations_of(store):
        awaited, plain = (attrgetter(name)(each) for each in (AsyncMemoryStore(root), store))
        assert inspect.iscoroutinefunction(awaited)
        assert inspect.signature(awaited) == inspect.signature(plain)
    public = {name for name in dir(store) if not name.startswith("_")}
    assert public <= set(dir(AsyncMemoryStore(root)))


def test_calls_run_side_by_side_and_leave_the_loop_free(root):
    async def main():
        async with AsyncMemoryStore(root) as memories:
            saves = asyncio.gather(*(memories.scoped(n).save(f"{n} likes tea.") for n in "ABC"))
            turns = 0
            while not saves.done():
                turns += await asyncio.sleep(0, 1)
            assert turns > 100 and all(each.created for each in saves.result())
            assert contents(await memories.scoped("B").search("tea")) == ["B likes tea."]
            assert [each.content async for each in memories.scoped("C").export()] == [
                "C likes tea."
            ]
            assert (await memories.conflicts.list()).conflicts == []
            with pytest.raises(NotFoundError):
                await memories.get("nothing")

    asyncio.run(main())
