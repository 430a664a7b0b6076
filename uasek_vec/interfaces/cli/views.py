"""How memories and conflicts look in a terminal. Each takes the JSON of its model."""

from datetime import datetime

from uasek_vec.interfaces.cli.terminal import paragraph, say, styled
from uasek_vec.interfaces.client import Reply


def local_time(instant: str, pattern: str = "%Y-%m-%d") -> str:
    try:
        return datetime.fromisoformat(instant).astimezone().strftime(pattern)
    except (OverflowError, ValueError):  # At the very ends of the calendar.
        return instant


def local_minute(instant: str) -> str:
    return local_time(instant, "%Y-%m-%d %H:%M")


def megabytes(count: int) -> str:
    return f"{count / 1e6:,.1f} MB"


def heading(memory: Reply) -> str:
    title = styled(" ".join(memory["title"].split()), bold=True)
    return f"{title}  {styled(memory['id'], fg='cyan')}"


def details(memory: Reply) -> str:
    """Store or kind, date, source and tags, on one dim line."""
    parts = [
        memory["store"] if memory["kind"] == "memory" else memory["kind"].replace("_", " "),
        local_time(memory["created_at"]),
        memory["source"],
        " ".join(f"#{tag}" for tag in memory["tags"]) if memory["kind"] == "memory" else "",
        "private" if memory.get("private") else "",
        "archived" if memory["archived_at"] else "",
    ]
    return styled(" · ".join(filter(None, parts)), dim=True)


def show_brief(memory: Reply) -> None:
    say(f"  {heading(memory)}")
    say(paragraph(memory["content"][:600], indent=2, most_lines=2))
    say(f"  {details(memory)}")


def show_conflict(conflict: Reply) -> None:
    say(styled("Conflict: ", fg="red", bold=True) + styled(conflict["reason"]))
    for memory, sentence in zip(conflict["memories"], conflict["sentences"], strict=True):
        say(paragraph(f"“{sentence}”", indent=2, most_lines=4))
        say(f"    {styled(memory['id'], fg='cyan')}  {details(memory)}")
    say(styled("  You decide which holds: run `memory resolve`.", dim=True))
    say()


def show_saved(reply: Reply, verb: str) -> None:
    """The reply of anything that saves: what happened, then its conflicts and duplicates."""
    memory = reply["memory"]
    say(f"{styled(verb, fg='green')}  {heading(memory)}")
    if reply["changes"] and verb != "Restored":
        say(f"  Changed: {', '.join(reply['changes'])}.")
    for older in reply["replaced"]:
        say(f"\nIt replaces this one. To bring it back: memory restore {styled(older['id'])}")
        show_brief(older)
    for conflict in reply["conflicts"]:
        say()
        show_conflict(conflict)
    for duplicate in reply["duplicates"]:
        other = next(each for each in duplicate["memories"] if each["id"] != memory["id"])
        say("\nIt is probably a duplicate of this one. Both are kept.")
        show_brief(other)
    pairs = reply["conflicts"] + reply["duplicates"]
    shown = {each["id"] for pair in pairs for each in pair["memories"]}
    if related := [each for each in reply["related"] if each["id"] not in shown]:
        say("\nOn the same subject:")
        for older in related:
            show_brief(older)


def show_purged(reply: Reply) -> None:
    erased = styled(", ".join(reply["purged"])) or "no memory"
    say(f"{styled('Erased', fg='green')} {erased} from the store.")
    if reply["still_in"]:
        say("These files still hold a copy, and so may git's history:")
        say("\n".join(f"  {styled(path)}" for path in reply["still_in"]))
        say("Delete those backups and checkpoints; `uasek-vec context export` renews an export.")
