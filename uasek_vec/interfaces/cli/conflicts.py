"""`memory conflicts`, `memory resolve` and `memory dismiss`."""

import sys
from typing import Annotated

from typer import Argument, BadParameter, Option, prompt

from uasek_vec.errors import ChangedError
from uasek_vec.interfaces.cli.running import Run
from uasek_vec.interfaces.cli.terminal import counted, say, styled, tell
from uasek_vec.interfaces.cli.views import heading, local_time, show_brief, show_conflict
from uasek_vec.interfaces.client import Client, Reply

_USAGE = "give --keep ID --over ID, or --both ID ID, or --undo ID ID."
_QUESTION = "Keep the [o]lder, the [n]ewer or [b]oth; [s]kip or [q]uit"


def conflicts(
    run: Run,
    scan: Annotated[bool, Option("--scan", help="Check the whole store first.")] = False,
    decided: Annotated[bool, Option("--decided", help="List past decisions.")] = False,
) -> None:
    """Saves and searches find conflicts as they go, and imports are checked in the background."""
    if scan and decided:
        raise BadParameter("give --scan or --decided, not both.")
    if decided:
        run.emit(run.client.call("conflicts.decided"), _show_decisions)
    elif scan:
        run.emit(run.call_with_progress("conflicts.scan"), _show_findings)
    else:
        reply = run.client.call("conflicts.list")
        run.emit(reply, _show_findings)
        if unchecked := reply.get("unchecked"):
            run.client.start_background_work()
            if not run.as_json:
                tell(f"Not checked yet: {counted(unchecked)}. Wait, or run it now with --scan.")


def resolve(
    run: Run,
    keep: Annotated[str | None, Option(metavar="ID", help="The one that holds.")] = None,
    over: Annotated[str | None, Option(metavar="ID", help="The one to archive.")] = None,
    reason: Annotated[str | None, Option(help="Why it is archived.")] = None,
    both: Annotated[
        tuple[str, str] | None, Option(metavar="ID ID", help="Keep both of these.")
    ] = None,
    undo: Annotated[
        tuple[str, str] | None, Option(metavar="ID ID", help="Take back a decision.")
    ] = None,
) -> None:
    """In a terminal and with no options, it asks about each open conflict in turn."""
    ways = sum(map(bool, (keep or over, both, undo)))
    can_ask = sys.stdin.isatty() and not run.as_json
    if ways > 1 or bool(keep) != bool(over) or not (ways or can_ask):
        raise BadParameter(_USAGE)
    if reason and not keep:
        raise BadParameter("--reason goes with --keep and --over.")
    if undo:
        run.emit(run.client.call("conflicts.undo", one=undo[0], other=undo[1]), _show_undone)
    elif ways:
        reply = run.client.call("conflicts.resolve", keep=keep, over=over, both=both, reason=reason)
        run.emit(reply, _show_resolved)
    else:
        _ask_about_each(run.client)


def dismiss(
    run: Run,
    ids: Annotated[
        list[str] | None, Argument(metavar="[ID...]", help="Only conflicts of these memories.")
    ] = None,
    source: Annotated[str | None, Option(help="Only those of memories from this source.")] = None,
    below: Annotated[float | None, Option(help="Only those of a lower confidence.")] = None,
    all: Annotated[bool, Option("--all", help="Every open conflict.")] = False,
    undo: Annotated[bool, Option("--undo", help="Take back the latest dismissal.")] = False,
) -> None:
    """Nothing is archived. A pair is not raised again until either text changes."""
    if undo == bool(ids or source or below is not None or all):
        raise BadParameter("give --all, or ids, --source or --below; or else --undo.")
    if undo:
        reply = run.client.call("conflicts.reopen")
        run.emit(reply, lambda _: say(f"Reopened {counted(len(reply['reopened']), 'conflict')}."))
    else:
        del run.options["undo"]
        run.emit(run.forward("conflicts.dismiss"), _show_dismissed)


def _show_dismissed(reply: Reply) -> None:
    dismissed = counted(len(reply["dismissed"]), "conflict")
    say(f"{styled('Dismissed', fg='green')} {dismissed}; {reply['left']:,} still open.")
    if reply["dismissed"]:
        say(styled("To take it back: memory dismiss --undo", dim=True))


def _ask_about_each(client: Client) -> None:
    open_conflicts = client.call("conflicts.list")["conflicts"]
    if not open_conflicts:
        say("No open conflicts.")
    archived: set[str] = set()
    for conflict in open_conflicts:
        older, newer = (memory["id"] for memory in conflict["memories"])
        if archived & {older, newer}:
            continue
        show_conflict(conflict)
        choices: dict[str, Reply] = {
            "o": {"keep": older, "over": newer},
            "n": {"keep": newer, "over": older},
            "b": {"both": [older, newer]},
        }
        answer = _choose()
        if answer == "q":
            return
        if answer in choices:
            try:
                seen = conflict["version"]  # Agents go on writing while the question waits.
                reply = client.call("conflicts.resolve", **choices[answer], if_version=seen)
            except ChangedError as error:
                tell(str(error))
            else:
                archived.update(memory["id"] for memory in reply["archived"])
                _show_resolved(reply)
        say()


def _choose() -> str:
    words = ("older", "newer", "both", "skip", "quit")
    while True:
        answer = prompt(_QUESTION, default="s").strip().lower()
        if chosen := next((word for word in words if answer and word.startswith(answer)), None):
            return chosen[0]


def _show_findings(reply: Reply) -> None:
    for conflict in reply["conflicts"]:
        show_conflict(conflict)
    for duplicate in reply["duplicates"]:
        say(styled("Likely duplicates:", fg="yellow", bold=True))
        for memory in duplicate["memories"]:
            show_brief(memory)
        say()
    summary = counted(len(reply["conflicts"]), "open conflict")
    if reply["duplicates"]:
        summary += f", and {counted(len(reply['duplicates']), 'pair')} of likely duplicates"
    say(f"{summary}.")


def _show_standing(reply: Reply) -> None:
    for state in ("kept", "archived"):
        for memory in reply[state]:
            say(f"{styled(state.title().ljust(8), fg='green')}  {heading(memory)}")


def _show_resolved(reply: Reply) -> None:
    _show_standing(reply)
    ids = " ".join(memory["id"] for memory in [*reply["kept"], *reply["archived"][:1]])
    say(styled(f"To take it back: memory resolve --undo {ids}", dim=True))


def _show_undone(reply: Reply) -> None:
    say("The decision is undone.")
    _show_standing(reply)


def _show_decisions(reply: Reply) -> None:
    for decision in reply["decisions"]:
        kept, ids = decision["kept"], decision["memories"]
        dropped = next(each for each in ids if each != kept)
        outcome = f"kept {kept} over {dropped}" if kept else f"kept both {' and '.join(ids)}"
        say(styled(f"{local_time(decision['decided_at'])}  {outcome}"))
    if not reply["decisions"]:
        say("No decisions.")
