"""A server as the commands' store. Files, the personal store and what is captured stay here."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from uasek_vec.capture import choice
from uasek_vec.config import FEWEST_PACK_TOKENS, HOOK_BYTES, PACK_TOKENS
from uasek_vec.errors import NotAllowedError, NotFoundError, UasekError
from uasek_vec.interfaces.client import TAKE_IN_PERSONAL, Client, Reply, operation_table
from uasek_vec.interfaces.http.link import Link
from uasek_vec.notices import NOTHING_MATCHES

if TYPE_CHECKING:
    from uasek_vec.memories.bulk import Located
    from uasek_vec.records import Memory
    from uasek_vec.transfer.carrying import Arrived
    from uasek_vec.transfer.syncing import SyncedFile

_PERSONAL_SHARE = 4  # A quarter of a pack's budget.
_ONLY_CAPTURED = {"search": {"private": True}, "recall": {"only_private": True}}

_Ask = Callable[[str, Reply], Reply]


class Remote:
    def __init__(self, client: Client, url: str, scope: str | None) -> None:
        self._client, self.root, self._link = client, client.root, Link(url, client.role, scope)
        self.url, self.scope = self._link.url, scope

    def call(self, operation: str, arguments: Reply) -> Reply:
        declared = operation_table().get(operation, {})
        if declared.get("owner"):
            raise self.refusal()
        arguments.pop("progress", None)
        captured, personal = self._captured(), self._client.personal_beside()
        is_of_captured = captured and declared.get("by_id") and _is_private(captured, arguments)
        if operation.startswith("capture.") or arguments.get("private") or is_of_captured:
            reply = self._client.local.call(operation, **arguments)
            if operation == "capture.keep":  # If this fails, keeping it again sends it again.
                self._link.ask("save_many", {"records": reply["kept"]})
            return reply
        if captured and operation == "list" and arguments.get("private") is None:
            return self._joined_lists(captured, arguments)
        if operation in TAKE_IN_PERSONAL:
            ask: _Ask = self._ask
            if captured and (only := _ONLY_CAPTURED.get(operation)):
                ask = partial(_with_local, ask, captured, only)
            # A local `recall` has read the personal store already.
            if personal and not (captured and operation == "recall"):
                ask = partial(_with_local, ask, personal, {})
            return ask(operation, arguments)
        try:
            return self._ask(operation, arguments)
        except NotFoundError:
            if personal and declared.get("by_id"):
                with suppress(NotFoundError):
                    return personal.call(operation, **arguments)
            raise

    def refusal(self) -> NotAllowedError:
        return NotAllowedError(
            f"This is for a store's own machine, and UASEK_SERVER names {self.url}. Run it there, "
            "or unset UASEK_SERVER to use this project's local store."
        )

    def scoped(self, name: str) -> "Remote":
        if self.scope not in (None, name):
            raise NotAllowedError(f"This is the scope {self.scope!r}, which reaches no other.")
        return Remote(self._client, self.url, name)

    def export(self) -> "Iterator[Memory]":
        from uasek_vec.records import Memory

        return map(Memory.model_validate, self._link.ask("export", {})["memories"])

    def receive(
        self, records: "Iterable[Located]", files: "Mapping[str, SyncedFile] | None", dry_run: bool
    ) -> "Arrived":
        from uasek_vec.transfer.carrying import Arrived, packed

        arguments = {"records": list(map(packed, records)), "files": files, "dry_run": dry_run}
        return Arrived.model_validate(self._link.ask("receive", arguments))

    def _ask(self, operation: str, arguments: Reply) -> Reply:
        if operation in ("tasks.record", "tasks.resume"):
            return self._with_artifacts(operation, arguments)
        reply: Reply = self._link.ask(operation, arguments, patient=operation != "recall")
        return reply | {"root": self.url} if operation == "stats" else reply

    def _with_artifacts(self, operation: str, arguments: Reply) -> Reply:
        from uasek_vec.governance import long_tasks

        found = long_tasks.read_artifacts(self.root, arguments.get("artifacts", ()))
        if operation == "tasks.record":
            arguments |= {"artifacts": found.paths, "checksums": found.checksums}
        report = long_tasks.TaskReport.model_validate(self._link.ask(operation, arguments))
        report.warnings += found.warnings
        if report.index and long_tasks.ARTIFACTS_UNCHECKED in report.warnings:
            report.warnings.remove(long_tasks.ARTIFACTS_UNCHECKED)
            report.differences += long_tasks.artifact_differences(self.root, report.index)
        return report.model_dump(mode="json")

    def _joined_lists(self, captured: Client, arguments: Reply) -> Reply:
        offset, limit = arguments.get("offset", 0), arguments.get("limit", 20)
        is_sound = offset >= 0 and limit > 0  # Or the server is to say what is wrong.
        from_the_start = (
            arguments | {"offset": 0, "limit": offset + limit} if is_sound else arguments
        )
        reply = self._ask("list", from_the_start)
        own = captured.call("list", **from_the_start | {"private": True})
        both = sorted(reply["memories"] + own["memories"], key=lambda each: each["created_at"])
        return reply | {
            "memories": both[::-1][offset:][:limit],
            "total": reply["total"] + own["total"],
        }

    def _captured(self) -> Client | None:
        """This machine's store, if the user has ever had conversations captured in it."""
        client = self._client
        return None if choice.chosen(client.place, client.settings) is None else client.local


def _is_private(local: Client, arguments: Reply) -> bool:
    """Asked first, so that the new text of a captured memory is never sent."""
    with suppress(UasekError):
        return bool(arguments.get("id") and local.call("get", id=arguments["id"])["private"])
    return False


def _with_local(ask: _Ask, local: Client, only: Reply, operation: str, arguments: Reply) -> Reply:
    """The server's good hits come first, since the two stores' vectors cannot be compared."""
    whole = arguments.get("tokens") or PACK_TOKENS
    share = {"tokens": whole // _PERSONAL_SHARE} if operation == "context" else {}
    is_shared_only = only and arguments.get("private") is False
    if is_shared_only or (share and share["tokens"] < FEWEST_PACK_TOKENS):
        return ask(operation, arguments)
    try:
        own = local.call(operation, **arguments | only | share)
    except UasekError as error:
        reply = ask(operation, arguments)
        left_out = "What was captured" if only else "The personal store"
        reply["notices"].append(f"{left_out} was left out. {error}")
        return reply
    if operation == "search":
        return _joined_hits(ask(operation, arguments), own, arguments.get("limit", 5))
    rest = {"tokens": whole - own["tokens"] - 1} if share and own["ids"] else {}
    return _joined_packs(ask(operation, arguments | rest), own, is_hook=not share)


def _joined_hits(reply: Reply, personal: Reply, limit: int) -> Reply:
    texts = {hit["memory"]["content"] for hit in reply["hits"]}
    added = [h for h in personal["hits"] if not h["weak"] and h["memory"]["content"] not in texts]
    if not added:
        return reply
    good = [hit for hit in reply["hits"] if not hit["weak"]][: max(limit - 1, 1)]
    rest = [hit for hit in reply["hits"] if hit not in good]
    return reply | {
        "hits": [*good, *added, *rest][:limit],
        "conflicts": reply["conflicts"] + personal["conflicts"],
        "notices": [each for each in reply["notices"] if not each.startswith(NOTHING_MATCHES)],
    }


def _joined_packs(pack: Reply, personal: Reply, *, is_hook: bool) -> Reply:
    text = "\n".join(filter(None, [pack["text"], personal["text"]]))
    if not personal["ids"] or (is_hook and len(text.encode()) > HOOK_BYTES):
        return pack
    added: dict[str, Any] = {name: pack[name] + personal[name] for name in ("ids", "tokens")}
    if offers := pack.get("offers", []) + personal.get("offers", []):
        added["offers"] = offers
    return pack | added | {"text": text}
