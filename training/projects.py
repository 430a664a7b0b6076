"""The text files of model-written projects: `# project: name, description`, then its lines."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path


def projects(files: Iterable[Path]) -> Iterator[tuple[str, list[str]]]:
    for file in sorted(files):
        for project in re.split(r"(?m)^# project: ", file.read_text("utf-8"))[1:]:
            name, *lines = filter(str.strip, project.splitlines())
            yield name, [line.replace("\\n", "\n") for line in lines]
