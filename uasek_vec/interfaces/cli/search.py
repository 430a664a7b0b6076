"""`memory search`."""

from typing import Annotated

import typer

from uasek_vec.interfaces.cli import options
from uasek_vec.interfaces.cli.terminal import counted, emit, paragraph, say, styled, tell
from uasek_vec.interfaces.cli.views import Json, details, show_conflict


def search(
    ctx: typer.Context,
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help="A question, or keywords.")],
    limit: Annotated[int, typer.Option("--limit", "-n", help="The most hits to show.")] = 5,
    store: options.OnlyStore = None,
    tags: options.OnlyTags = None,
    since: options.Since = None,
    until: options.Until = None,
    include_archived: options.IncludeArchived = False,
    fast: Annotated[
        bool, typer.Option("--fast", help="No reranking, and only conflicts already known.")
    ] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show each score's factors.")] = False,
    as_json: options.Json = False,
) -> None:
    """Contradictions come first. A hit marked weak is near, but probably not an answer."""
    reply = options.client(ctx).call(
        "search",
        query=options.text_or_stdin(" ".join(query)),
        limit=limit,
        store=store,
        tag=options.joined_tags(tags),
        since=since,
        until=until,
        include_archived=include_archived,
        fast=fast,
        explain=explain,
    )
    emit(reply, as_json, _show)
    for notice in reply["notices"]:
        if as_json or not notice.startswith(_NO_MATCH):
            tell(notice)


# The answer to the search, unlike the other notices, so it is printed with the results.
_NO_MATCH = "Nothing matches"


def _show(reply: Json) -> None:
    for conflict in reply["conflicts"]:
        show_conflict(conflict)
    for notice in reply["notices"]:
        if notice.startswith(_NO_MATCH):
            say(styled(notice, fg="yellow") + ("\n" if reply["hits"] else ""))
    for number, hit in enumerate(reply["hits"], start=1):
        if number > 1:
            say()
        _show_hit(number, hit)
    if unchecked := reply["unchecked_pairs"]:
        tell(f"\n{counted(unchecked, 'pair')} left unchecked. Run `memory conflicts --scan`.")


def _show_hit(number: int, hit: Json) -> None:
    memory, passage = hit["memory"], hit["passage"].strip()
    before = "" if memory["content"].lstrip().startswith(passage) else "… "
    after = "" if memory["content"].rstrip().endswith(passage) else " …"
    text = paragraph(f"{before}{passage}{after}", indent=4)
    if passage.startswith(memory["title"]):
        say(f"{number:>2}. {styled(text.lstrip(), bold=True)}")
    else:
        say(f"{number:>2}. {styled(' '.join(memory['title'].split()), bold=True)}\n{text}")
    score = f"{hit['score']:.2f}{' weak' if hit['weak'] else ''}"
    score = styled(score, fg="yellow" if hit["weak"] else "green")
    say(f"    {score}  {styled(memory['id'], fg='cyan')}  {details(memory)}")
    if hit["factors"]:
        factors = ", ".join(f"{name} {value:.2f}" for name, value in hit["factors"].items())
        say(styled(paragraph(factors, indent=4), fg="blue"))
