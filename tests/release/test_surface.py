from tests.release.surface import recorded, surface

KINDS = {"python", "command", "json", "mcp", "http", "panel"}


def test_nothing_that_a_release_offered_has_gone():
    released = recorded()
    assert {line.split()[0] for line in released} == KINDS
    assert sorted(released - surface()) == []
