from pathlib import Path

from tests.release.surface import surface

RECORDED = sorted(Path(__file__).with_name("surfaces").glob("*.txt"))


def test_nothing_that_a_release_offered_has_gone():
    released = {line for file in RECORDED for line in file.read_text("utf-8").splitlines()}
    assert {line.split()[0] for line in released} == {"python", "command", "json", "mcp", "panel"}
    assert sorted(released - surface()) == []
