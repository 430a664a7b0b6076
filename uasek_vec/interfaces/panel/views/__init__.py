"""What only the panel needs of the store."""

from uasek_vec.engine.operations import Group, operation
from uasek_vec.governance import candidates
from uasek_vec.interfaces.panel.views import inbox, lists, reading


class Views(Group):
    overview = operation(lists.overview, "anyone", panel=True)
    rows = operation(lists.rows, "anyone", panel=True)
    archived = operation(lists.archived, "anyone", panel=True)
    statements = operation(lists.statements, "anyone", panel=True)
    journal = operation(lists.journal, "anyone", panel=True)
    detail = operation(reading.detail, "anyone", panel=True, by_id=True)
    pairs = operation(inbox.pairs, "anyone", panel=True)
    proposals = operation(inbox.proposals, "anyone", panel=True)
    decisions = operation(inbox.decisions, "anyone", panel=True)
    put_back = operation(candidates.put_back, "main", panel=True)
