"""Text that release 0.1 cut otherwise keeps that cut, in a store that has it, until it changes.

Or importing an unchanged file again would double it.
"""

from collections.abc import Iterable, Iterator
from functools import cache

from uasek_vec.engine.call import Call
from uasek_vec.memories.bulk import Located, checked, stored_as
from uasek_vec.records import content_hash
from uasek_vec.storage.filters import Condition
from uasek_vec.storage.traces import was_erased


class Recut(Located):
    def __init__(self, record: Located, earlier: list[Located]) -> None:
        super().__init__(record.where, record)
        self.sighting = record.sighting
        self.earlier = earlier
        """What its lines, and those that lead into it, used to give."""


def earlier_forms(record: Located) -> list[Located]:
    return record.earlier if isinstance(record, Recut) else []


def as_stored(call: Call, records: Iterable[Located]) -> Iterator[Located]:
    """Each record; or its earlier forms, if the store knows all of those and not the record."""

    @cache
    def edited_away(source: str) -> set[bytes]:
        ids = call.memories.column("id", (Condition("source", "=", source),))
        return {content_hash(old.content) for each in ids for old in call.memories.versions(each)}

    def is_known(fields: Located) -> bool:
        record, _ = checked(call, fields, fields.where)
        memory = record.memory
        return (
            stored_as(call, record) is not None
            or content_hash(memory.content) in edited_away(memory.source)
            or was_erased(call.meta, [memory.content])
        )

    given = set[tuple[str, str]]()
    for record in records:
        earlier = earlier_forms(record)
        places = {(each.where, each.get("content", "")): each for each in earlier}
        new = [each for place, each in places.items() if place not in given]
        if earlier and not is_known(record) and all(map(is_known, new)):
            given.update(places)
            yield from new
        else:
            yield record
