"""From a path to saved memories."""

import json
from collections.abc import Iterator
from typing import BinaryIO

from uasek_vec.errors import InvalidInputError
from uasek_vec.memory.bulk import Located


def read_json_lines(file: BinaryIO, name: str, id_prefix: str) -> Iterator[Located]:
    for number, line in enumerate(file, start=1):
        if line.strip():
            where = f"{name}, line {number}"
            try:
                fields = Located(where, json.loads(line))
            except (ValueError, TypeError) as error:
                raise InvalidInputError(f"{where} is not a JSON object: {error}.") from None
            for key in ("id", "replaced_by"):
                if id_prefix and fields.get(key) is not None:
                    fields[key] = f"{id_prefix}{fields[key]}"
            yield fields
