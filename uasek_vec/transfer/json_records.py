"""Memories as JSON: our own export, and lists that people or scripts have written."""

from collections.abc import Iterator

from uasek_vec.errors import InvalidInputError
from uasek_vec.memories.bulk import Located
from uasek_vec.transfer.json_items import items
from uasek_vec.transfer.reading import Reading


def read_json(reading: Reading) -> Iterator[Located]:
    for where, item in items(reading):
        if not isinstance(item, dict):
            raise InvalidInputError(f'{where} should be an object, such as {{"content": "..."}}.')
        record = reading.fields_of(item, where)
        if "content" not in record:
            raise InvalidInputError(
                f"{where} has no `content`. Add it, or name the field that holds the text with "
                "--column content=NAME."
            )
        yield record
