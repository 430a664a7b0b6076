"""What every reader is given."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from uasek_vec.memories.bulk import Located
from uasek_vec.transfer.fields import Names, pick
from uasek_vec.transfer.report import Report
from uasek_vec.transfer.source import Source


class Reading(NamedTuple):
    source: Source
    names: Names
    report: Report
    delimiter: str | None = None

    def fields_of(self, item: Mapping[str, Any], where: str) -> Located:
        """The memory's fields in `item`. The rest is reported as ignored."""
        record, others = pick(self.names, item, where)
        self.report.ignore(others)
        return record


Reader = Callable[[Reading], Iterator[Located]]
