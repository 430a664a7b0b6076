"""What only the panel needs of the store."""

from uasek_vec.engine.operations import Group, operation
from uasek_vec.governance import candidates
from uasek_vec.interfaces.panel.views import inbox, lists, reading


class Views(Group):
    """The page may call every one."""

    overview = operation(lists.overview, "anyone")
    rows = operation(lists.rows, "anyone")
    archived = operation(lists.archived, "anyone")
    statements = operation(lists.statements, "anyone")
    journal = operation(lists.journal, "anyone")
    detail = operation(reading.detail, "anyone", by_id=True)
    pairs = operation(inbox.pairs, "anyone")
    proposals = operation(inbox.proposals, "anyone")
    decisions = operation(inbox.decisions, "anyone")
    put_back = operation(candidates.put_back, "main")
