"""`memory search`."""

from collections.abc import Iterator
from typing import Annotated

from typer import Option

from uasek_vec.interfaces.cli.options import FilterOptions, Limit, Query, text_or_stdin
from uasek_vec.interfaces.cli.running import Run
from uasek_vec.interfaces.cli.terminal import counted, paragraph, say, styled, tell
from uasek_vec.interfaces.cli.views import details, show_conflict
from uasek_vec.interfaces.client import Reply
from uasek_vec.notices import NOTHING_MATCHES


def search(
    run: Run,
    query: Query,
    *,
    limit: Limit = 5,
    filters: FilterOptions,
    fast: Annotated[
        bool, Option("--fast", help="No reranking, and only conflicts already known.")
    ] = False,
    explain: Annotated[bool, Option("--explain", help="Show each score's factors.")] = False,
) -> None:
    """Contradictions come first. A hit marked weak is near, but probably not an answer."""
    reply = run.forward("search", query=text_or_stdin(" ".join(query)))
    run.emit(reply, _show)
    for notice in reply["notices"]:
        if run.as_json or not notice.startswith(NOTHING_MATCHES):
            tell(notice)


def _show(reply: Reply) -> None:
    for conflict in reply["conflicts"]:
        show_conflict(conflict)
    for notice in reply["notices"]:
        if notice.startswith(NOTHING_MATCHES):
            say(styled(notice, fg="yellow") + ("\n" if reply["hits"] else ""))
    for number, hit in enumerate(reply["hits"], start=1):
        if number > 1:
            say()
        _show_hit(number, hit)
    if unchecked := reply["unchecked_pairs"]:
        tell(f"\n{counted(unchecked, 'pair')} left unchecked. Run `memory conflicts --scan`.")


def _show_hit(number: int, hit: Reply) -> None:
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
    place = f"{styled('personal', fg='magenta')}  " if hit["personal"] else ""
    say(f"    {score}  {styled(memory['id'], fg='cyan')}  {place}{details(memory)}")
    for warning in _warnings(hit):
        say(styled(f"    {warning}", fg="yellow"))
    if hit["factors"]:
        factors = ", ".join(f"{name} {value:.2f}" for name, value in hit["factors"].items())
        say(styled(paragraph(factors, indent=4), fg="blue"))


def _warnings(hit: Reply) -> Iterator[str]:
    if hit["outdated_by"]:
        yield f"Outdated by {hit['outdated_by']}."
    for path in hit["missing_files"]:
        new = hit["renamed_files"].get(path)
        yield f"{path} is now {new}." if new else f"{path} is missing."
    if hit["left_file"]:
        yield f"No longer in {hit['left_file']}. `memory import --sync` follows that file."
