"""What a save's reply tells of the memories around it."""

from uasek_vec.conflicts import inquiry
from uasek_vec.conflicts.findings import listed, undecided
from uasek_vec.engine.call import Call
from uasek_vec.engine.project_items import follow_project_state
from uasek_vec.results import SaveResult

_MOST_RELATED = 3
_SAME_SUBJECT = 0.65


def check_saved(call: Call, result: SaveResult) -> None:
    """Fill in the conflicts, duplicates and related memories of one just saved or edited."""
    follow_project_state(call)
    memory = result.memory
    asked = inquiry.Inquiry(call, [memory])
    if unchecked := asked.pursue(inquiry.SAVE):
        result.warnings.append(
            f"{unchecked} similar {'memory was' if unchecked == 1 else 'memories were'} not "
            "checked for conflicts with it. Run `memory conflicts --scan`."
        )
        call.db.try_write(lambda: call.jobs.add_for([call.memories.seq_of(memory.id)]))
    findings = undecided(call, asked.verdicts)
    found = listed(findings)
    result.conflicts, result.duplicates = found.conflicts, found.duplicates

    surest = sorted(findings, key=lambda finding: -finding.verdict.confidence)
    nearest = sorted(asked.neighbours, key=lambda neighbour: -neighbour.similarity)
    others = [
        *(side for finding in surest for side in (finding.older, finding.newer)),
        *(each.memory for each in nearest if each.similarity >= _SAME_SUBJECT),
    ]
    by_text = {each.content: each for each in others if each.kind == "memory"}
    by_text.pop(memory.content, None)
    result.related = list(by_text.values())[:_MOST_RELATED]
