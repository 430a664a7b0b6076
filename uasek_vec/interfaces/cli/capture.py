"""`memory capture`: turning it on or off, and keeping or dropping what it took."""

from typing import Annotated, Literal

from typer import Argument, BadParameter, Option

from uasek_vec.capture import choice
from uasek_vec.errors import NotAllowedError
from uasek_vec.interfaces.cli.running import Run
from uasek_vec.interfaces.cli.terminal import counted, say, styled
from uasek_vec.interfaces.cli.views import show_brief, show_purged
from uasek_vec.interfaces.client import Reply
from uasek_vec.interfaces.connected import apply_home


def capture(
    run: Run,
    action: Annotated[
        Literal["on", "off", "keep", "drop"] | None, Argument(help="With none, say how it stands.")
    ] = None,
    ids: Annotated[list[str] | None, Argument(metavar="[ID]...", help="To keep or drop.")] = None,
    conversation: Annotated[
        str | None, Option(metavar="ID", help="With drop: all that this one left.")
    ] = None,
    user: Annotated[bool, Option("--user", help="With on or off: in all your projects.")] = False,
) -> None:
    """While it is on, hooks keep a journal of the turns that change files, and your lasting
    statements. Those are private until you keep them; to drop one erases it for good."""
    if action in ("keep", "drop") and (bool(ids) == bool(conversation) or user):
        raise BadParameter("write `keep ID...`, `drop ID...` or `drop --conversation ID`.")
    if (ids and action not in ("keep", "drop")) or (conversation and action != "drop"):
        raise BadParameter("only keep and drop take ids, and only drop a --conversation.")
    apply_home(run.root)
    if action == "keep":
        run.emit(run.client.call("capture.keep", ids=ids), _show_kept)
    elif action == "drop":
        dropped = run.call_with_progress("capture.drop", ids=ids or None, conversation=conversation)
        run.emit(dropped, show_purged)
    else:
        client = run.client
        if action and client.role != "main":
            raise NotAllowedError("A sub-agent cannot turn capture on or off. Ask the user.")
        if action:
            choice.choose(None if user else client.place, client.settings, on=action == "on")
        status = client.call("capture.status")
        everywhere = {"on": bool(choice.chosen(None, client.settings))} if user else {}
        run.emit(status | everywhere, _show_status, user=user)


def about_capture(is_on: bool, *, user: bool) -> str:
    where, option = ("in all your projects", " --user") if user else ("in this project", "")
    if not is_on:
        return f"Capture is off {where}. `memory capture on{option}` turns it on."
    return (
        f"Capture is on {where}: turns that change files, and your lasting statements, are "
        f"remembered on this machine only. `memory capture off{option}` turns it off."
    )


def _show_status(reply: Reply, user: bool) -> None:
    say(about_capture(reply["on"], user=user))
    if reply["statements"] or reply["journal"]:
        say(
            f"Private here: {counted(reply['statements'], 'statement')}, and {reply['journal']:,} "
            "in the journal. `memory list --private` shows them."
        )
    if reply["waiting"]:
        say(f"Waiting to be looked at: {counted(reply['waiting'], 'turn')}.")


def _show_kept(reply: Reply) -> None:
    for memory in reply["kept"]:
        say(styled("Kept", fg="green"))
        show_brief(memory)
