"""Commands for sub-agents' candidates, reflections and long tasks."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from uasek_vec.interfaces.cli import options
from uasek_vec.interfaces.cli.terminal import counted, emit, say, styled, tell
from uasek_vec.interfaces.cli.views import Json, show_brief, show_saved


def candidates(ctx: typer.Context, as_json: options.Json = False) -> None:
    """Search returns none of them until `memory accept` saves it."""
    emit(options.client(ctx).call("candidates.list"), as_json, _show_candidates)


def accept(ctx: typer.Context, memory_id: options.MemoryId, as_json: options.Json = False) -> None:
    """It is checked for duplicates and conflicts, as any save is, and keeps its source."""
    reply = options.client(ctx).call("candidates.accept", id=memory_id)
    verb = "Accepted" if reply["created"] else "Already remembered"
    emit(reply, as_json, partial(show_saved, verb=verb))


def reject(ctx: typer.Context, memory_id: options.MemoryId, as_json: options.Json = False) -> None:
    rejected = options.client(ctx).call("candidates.reject", id=memory_id)
    emit({"rejected": rejected}, as_json, _show_rejected)


def reflect(
    ctx: typer.Context,
    subject: Annotated[str | None, typer.Argument(metavar="QUERY", help="As --query.")] = None,
    query: Annotated[str | None, typer.Option(help="Only on memories about this.")] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", help="The most memories to read.")] = 200,
    min_decay_score: Annotated[float, typer.Option(help="Under this, a memory is fading.")] = 0.3,
    requested_tokens: Annotated[int, typer.Option(help="From 1,000 to 200,000.")] = 8000,
    extra_tokens: Annotated[int, typer.Option(help="Added to the request.")] = 0,
    penalty_tokens: Annotated[int, typer.Option(help="Taken off the request.")] = 0,
    extra_reason: Annotated[str | None, typer.Option(help="Why the extra tokens.")] = None,
    penalty_reason: Annotated[str | None, typer.Option(help="Why the penalty.")] = None,
    pending: Annotated[bool, typer.Option("--pending", help="Only show the last draft.")] = False,
    as_json: options.Json = False,
) -> None:
    """It holds themes, open conflicts, likely duplicates and what is fading, and becomes formal
    only through `memory reflect-commit`."""
    if pending:
        emit(options.client(ctx).call("reflections.pending"), as_json, _show_pending)
        return
    reply = options.client(ctx).call(
        "reflections.draft",
        query=subject if query is None else query,
        limit=limit,
        min_decay_score=min_decay_score,
        requested_tokens=requested_tokens,
        extra_tokens=extra_tokens,
        penalty_tokens=penalty_tokens,
        extra_reason=extra_reason,
        penalty_reason=penalty_reason,
    )
    emit(reply, as_json, _show_draft)


def reflect_commit(
    ctx: typer.Context,
    reflection_id: Annotated[str, typer.Argument(metavar="ID", help="The pending draft's id.")],
    decision: Annotated[str, typer.Option(help="approved, reduced or rejected.")],
    reason: Annotated[str, typer.Option(help="Why. It goes into the logs.")],
    approved_tokens: Annotated[
        int | None,
        typer.Option(help="The whole request if approved, less if reduced, 0 if rejected."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """A reduced reflection is cut to fit. A rejected one leaves only its reward record."""
    reply = options.client(ctx).call(
        "reflections.commit",
        reflection_id=reflection_id,
        decision=decision,
        approved_tokens=approved_tokens,
        reason=reason,
    )
    emit(reply, as_json, _show_outcome)


def progress(
    ctx: typer.Context,
    task: Annotated[str, typer.Argument(metavar="TASK", help="A short name, such as move-to-v2.")],
    stage: Annotated[str | None, typer.Option(help="Where it stands now.")] = None,
    next_action: Annotated[str | None, typer.Option("--next", help="What to do next.")] = None,
    artifacts: Annotated[
        list[str] | None,
        typer.Option("--artifact", metavar="PATH", help="A file that it relies on. Repeat it."),
    ] = None,
    done: Annotated[bool, typer.Option("--done", help="Mark it finished instead.")] = False,
    as_json: options.Json = False,
) -> None:
    """It writes the task's index.json and a matching memory, in place of the last record."""
    client = options.client(ctx)
    if done and stage is None and next_action is None and not artifacts:
        reply = client.call("tasks.finish", task=task)
    elif not done and stage is not None and next_action is not None:
        paths = [_as_meant(path, client.root) for path in artifacts or []]
        reply = client.call(
            "tasks.record", task=task, stage=stage, next=next_action, artifacts=paths
        )
    else:
        raise typer.BadParameter("give both --stage and --next, or --done alone.")
    emit(reply, as_json, partial(_show_task, verb="Recorded"))


def continue_task(
    ctx: typer.Context,
    task: Annotated[
        str | None, typer.Argument(metavar="TASK", help="Default: the latest unfinished one.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """If its index.json, its memory and its artifacts disagree, this lists how, and exits 1."""
    reply = options.client(ctx).call("tasks.resume", task=task)
    if not reply["differences"]:
        emit(reply, as_json, partial(_show_task, verb="Continue"))
        return
    emit(reply, as_json, _show_differences)
    tell(
        "Error: the task's record does not hold. Find out what is true, "
        "then record it with `memory progress`.",
        "red",
    )
    raise typer.Exit(1)


def _as_meant(path: str, root: Path) -> str:
    """A relative path starts from the working directory if it is there, else from the root."""
    here = Path.cwd()
    prefers_here = here.is_relative_to(root) or not os.path.lexists(root / path)
    return str(here / path) if path and prefers_here and os.path.lexists(path) else path


def _show_candidates(reply: Json) -> None:
    for memory in reply["candidates"]:
        show_brief(memory)
        say()
    if count := len(reply["candidates"]):
        say(f"{counted(count, 'candidate')}. Run `memory accept ID` or `memory reject ID`.")
    else:
        say("No candidates.")


def _show_rejected(reply: Json) -> None:
    say(styled("Rejected", fg="green"))
    show_brief(reply["rejected"])


def _show_pending(reply: Json) -> None:
    if reply["pending"]:
        _show_draft(reply["pending"])
    else:
        say("No reflection is pending.")


def _show_draft(draft: Json) -> None:
    for line in draft["markdown"].splitlines():
        say(styled(line, bold=line.startswith("#")))
    say(f"\n{styled(draft['summary'], fg='green')}")
    say(
        f"  memory reflect-commit {draft['reflectionId']} --decision approved "
        f"--approved-tokens {draft['tokenRequest']['totalTokens']} --reason WHY"
    )


def _show_outcome(reply: Json) -> None:
    tokens = f"{reply['approvedTokens']:,} of {reply['tokenRequest']['totalTokens']:,} tokens"
    say(f"{styled(reply['decision'].title(), fg='green')}  {reply['reflectionId']}, {tokens}")
    for file in reply["files"]:
        say(styled(f"  {file}", dim=True))


def _show_task(reply: Json, verb: str) -> None:
    index = reply["index"]
    state = styled("Finished" if index["finished"] else verb, fg="green")
    say(f"{state}  {styled(reply['task'], bold=True)}")
    lines = [("Stage", index["progress"]["stage"]), ("Next", index["progress"]["next"])]
    for label, text in [*lines, *(("Artifact", path) for path in index["artifacts"])]:
        say(f"  {styled(label.ljust(10), dim=True)}{styled(text)}")


def _show_differences(reply: Json) -> None:
    count = counted(len(reply["differences"]), "difference")
    say(f"{styled(reply['task'], bold=True)}: {styled(count, fg='red')}")
    for difference in reply["differences"]:
        say(styled(f"  - {difference}"))
