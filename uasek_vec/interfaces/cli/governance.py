"""Commands for sub-agents' candidates, reflections and long tasks."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from uasek_vec.interfaces.cli.options import Limit, MemoryId
from uasek_vec.interfaces.cli.running import Run
from uasek_vec.interfaces.cli.terminal import counted, fail, say, styled
from uasek_vec.interfaces.cli.views import show_brief, show_saved
from uasek_vec.interfaces.client import Reply


def candidates(run: Run) -> None:
    """Search returns none of them until `memory accept` saves it."""
    run.emit(run.forward("candidates.list"), _show_candidates)


def accept(run: Run, id: MemoryId) -> None:
    """It is checked for duplicates and conflicts, as any save is, and keeps its source."""
    reply = run.forward("candidates.accept")
    verb = "Accepted" if reply["created"] else "Already remembered"
    run.emit(reply, show_saved, verb=verb)


def reject(run: Run, id: MemoryId) -> None:
    run.emit({"rejected": run.forward("candidates.reject")}, _show_rejected)


def reflect(
    run: Run,
    subject: Annotated[str | None, Argument(metavar="QUERY", help="As --query.")] = None,
    query: Annotated[str | None, Option(help="Only on memories about this.")] = None,
    limit: Limit = 200,
    min_decay_score: Annotated[float, Option(help="Under this, a memory is fading.")] = 0.3,
    requested_tokens: Annotated[int, Option(help="From 1,000 to 200,000.")] = 8000,
    extra_tokens: Annotated[int, Option(help="Added to the request.")] = 0,
    penalty_tokens: Annotated[int, Option(help="Taken off the request.")] = 0,
    extra_reason: Annotated[str | None, Option(help="Why the extra tokens.")] = None,
    penalty_reason: Annotated[str | None, Option(help="Why the penalty.")] = None,
    pending: Annotated[bool, Option("--pending", help="Only show the last draft.")] = False,
) -> None:
    """It holds themes, open conflicts, likely duplicates and what is fading, and becomes formal
    only through `memory reflect-commit`."""
    if pending:
        run.emit(run.client.call("reflections.pending"), _show_pending)
    else:
        del run.options["subject"], run.options["pending"]
        query = subject if query is None else query
        run.emit(run.forward("reflections.draft", query=query), _show_draft)


def reflect_commit(
    run: Run,
    reflection_id: Annotated[str, Argument(metavar="ID", help="The pending draft's id.")],
    decision: Annotated[str, Option(help="approved, reduced or rejected.")],
    reason: Annotated[str, Option(help="Why. It goes into the logs.")],
    approved_tokens: Annotated[
        int | None, Option(help="The whole request if approved, less if reduced, 0 if rejected.")
    ] = None,
) -> None:
    """A reduced reflection is cut to fit. A rejected one leaves only its reward record."""
    run.emit(run.forward("reflections.commit"), _show_outcome)


def progress(
    run: Run,
    task: Annotated[str, Argument(metavar="TASK", help="A short name, such as move-to-v2.")],
    stage: Annotated[str | None, Option(help="Where it stands now.")] = None,
    next: Annotated[str | None, Option(help="What to do next.")] = None,
    artifacts: Annotated[
        list[str] | None,
        Option("--artifact", metavar="PATH", help="A file that it relies on. Repeat it."),
    ] = None,
    done: Annotated[bool, Option("--done", help="Mark it finished instead.")] = False,
) -> None:
    """It writes the task's index.json and a matching memory, in place of the last record."""
    client = run.client
    if done and stage is None and next is None and not artifacts:
        reply = client.call("tasks.finish", task=task)
    elif not done and stage is not None and next is not None:
        paths = [_as_meant(path, client.root) for path in artifacts or []]
        reply = client.call("tasks.record", task=task, stage=stage, next=next, artifacts=paths)
    else:
        raise BadParameter("give both --stage and --next, or --done alone.")
    run.emit(reply, _show_task, verb="Recorded")


def continue_task(
    run: Run,
    task: Annotated[
        str | None, Argument(metavar="TASK", help="Default: the latest unfinished one.")
    ] = None,
) -> None:
    """If its index.json, its memory and its artifacts disagree, this lists how, and exits 1."""
    reply = run.forward("tasks.resume")
    if reply["differences"]:
        run.emit(reply, _show_differences)
        fail(
            "Error: the task's record does not hold. Find out what is true, "
            "then record it with `memory progress`."
        )
    run.emit(reply, _show_task, verb="Continue")


def _as_meant(path: str, root: Path) -> str:
    """A relative path starts from the working directory if it is there, else from the root."""
    here = Path.cwd()
    prefers_here = here.is_relative_to(root) or not os.path.lexists(root / path)
    return str(here / path) if path and prefers_here and os.path.lexists(path) else path


def _show_candidates(reply: Reply) -> None:
    for memory in reply["candidates"]:
        show_brief(memory)
        if older := reply.get("replacing", {}).get(memory["id"]):
            say(f"  It would replace {styled(', '.join(older), fg='cyan')}.")
        say()
    if count := len(reply["candidates"]):
        say(f"{counted(count, 'candidate')}. Run `memory accept ID` or `memory reject ID`.")
    else:
        say("No candidates.")


def _show_rejected(reply: Reply) -> None:
    say(styled("Rejected", fg="green"))
    show_brief(reply["rejected"])


def _show_pending(reply: Reply) -> None:
    if reply["pending"]:
        _show_draft(reply["pending"])
    else:
        say("No reflection is pending.")


def _show_draft(draft: Reply) -> None:
    for line in draft["markdown"].splitlines():
        say(styled(line, bold=line.startswith("#")))
    say(f"\n{styled(draft['summary'], fg='green')}")
    say(
        f"  memory reflect-commit {draft['reflectionId']} --decision approved "
        f"--approved-tokens {draft['tokenRequest']['totalTokens']} --reason WHY"
    )


def _show_outcome(reply: Reply) -> None:
    tokens = f"{reply['approvedTokens']:,} of {reply['tokenRequest']['totalTokens']:,} tokens"
    say(f"{styled(reply['decision'].title(), fg='green')}  {reply['reflectionId']}, {tokens}")
    for file in reply["files"]:
        say(styled(f"  {file}", dim=True))


def _show_task(reply: Reply, verb: str) -> None:
    index = reply["index"]
    state = styled("Finished" if index["finished"] else verb, fg="green")
    say(f"{state}  {styled(reply['task'], bold=True)}")
    lines = [("Stage", index["progress"]["stage"]), ("Next", index["progress"]["next"])]
    for label, text in [*lines, *(("Artifact", path) for path in index["artifacts"])]:
        say(f"  {styled(label.ljust(10), dim=True)}{styled(text)}")


def _show_differences(reply: Reply) -> None:
    count = counted(len(reply["differences"]), "difference")
    say(f"{styled(reply['task'], bold=True)}: {styled(count, fg='red')}")
    for difference in reply["differences"]:
        say(styled(f"  - {difference}"))
