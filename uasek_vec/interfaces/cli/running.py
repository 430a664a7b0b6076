"""What a `memory` command is given when it runs, so that it only has to say what is its own."""

from collections.abc import Callable
from contextlib import closing
from functools import cached_property
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from uasek_vec.config import find_root
from uasek_vec.inference.download_policy import downloading
from uasek_vec.interfaces.cli.options import GROUPS, metadata_in
from uasek_vec.interfaces.cli.terminal import print_json, progress_display, tell
from uasek_vec.interfaces.client import Client, Reply

_Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
_Personal = Annotated[
    bool, Option("--personal", help="In your personal store, which every project reads.")
]
_NOT_PERSONAL = ("connect", "capture", "models", "serve", "token", "scopes")


class Run:
    """A command takes this as `run`, and so gains `--json`, `--personal` and groups of options."""

    def __init__(self, ctx: Context, as_json: bool, options: dict[str, Any]) -> None:
        self._ctx, self.as_json, self.options = ctx, as_json, options
        self._is_personal = options.pop("personal", False)
        if pairs := options.get("metadata"):
            options["metadata"] = metadata_in(pairs)
        for name in ("tag", "tags"):
            if options.get(name):  # As one value, which the store splits.
                options[name] = ",".join(options[name])

    @cached_property
    def root(self) -> Path:
        return find_root(self._ctx.obj["root"])

    @cached_property
    def client(self) -> Client:
        """For the root and role that were chosen. It is closed when the command ends."""
        chosen = self._ctx.obj
        client = Client(
            self.root, chosen["role"], scope=chosen["scope"], personal=self._is_personal
        )
        return self._ctx.with_resource(closing(client))

    def forward(self, operation: str, **changed: Any) -> Reply:
        """Call it with all of the command's options, which are named as its arguments are."""
        return self.client.call(operation, **self.options | changed)

    def call_with_progress(self, operation: str, **arguments: Any) -> Reply:
        with progress_display() as progress:
            return self.client.call(operation, **arguments, progress=progress)

    def emit(self, reply: Reply, show: Callable[..., None], **how: Any) -> None:
        """Print a reply as JSON, or for people with its warnings after it."""
        if self.as_json:
            print_json(reply)
            return
        show(reply, **how)
        for warning in reply.get("warnings", []):
            tell(f"Note: {warning}")


def for_typer(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer must see it: with each group's options spelled out, and `--json`."""
    own = dict(signature(command).parameters)
    if not own.pop("run", None):
        return command
    groups = {name: each.annotation for name, each in own.items() if each.annotation in GROUPS}

    def start(ctx: Context, as_json: _Json = False, **options: Any) -> None:
        arguments = {name: options[name] for name in own if name not in groups}
        for name, group in groups.items():
            arguments[name] = group(*(options[field] for field in group._fields))
        with downloading("now", progress_display):
            command(Run(ctx, as_json, options), **arguments)

    context, as_json, _ = signature(start).parameters.values()
    parameters = [context]
    for name, parameter in own.items():
        parameters += signature(groups[name]).parameters.values() if name in groups else [parameter]
    if command.__name__ not in _NOT_PERSONAL:
        parameters.append(as_json.replace(name="personal", annotation=_Personal))
    flat = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in (*parameters, as_json)]
    start.__signature__ = Signature(flat)  # type: ignore[attr-defined]
    return start
