"""Commands that prepare models and change a store's model."""

from pathlib import Path
from typing import Annotated

import typer

from uasek_vec.config import Settings, absolute, model_name
from uasek_vec.inference.prepare import model_status, needed_models, prepare
from uasek_vec.interfaces.cli import options
from uasek_vec.interfaces.cli.terminal import counted, emit, progress_display, say, styled, tell
from uasek_vec.interfaces.cli.views import Json

Model = Annotated[
    str | None,
    typer.Option(metavar="NAME|DIR", help="Another sentence-transformers embedding model."),
]


def models(
    model: Model = None,
    to: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Prepare them in this folder instead.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only show them. Exit 1 if any is missing.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """It needs the network once. For a machine without one, prepare a folder with --to, carry
    it over, and set UASEK_MODELS to it."""
    settings = Settings.from_environment()
    folder = absolute(to or settings.models)
    needed = needed_models(model_name(model) if model else settings.embedder)
    if not check:
        with progress_display() as progress:
            for spec in needed.values():
                prepare(spec, folder, copy_from=Path(settings.models), progress=progress)
    statuses = [model_status(job, spec, folder).model_dump() for job, spec in needed.items()]
    emit({"folder": str(folder), "models": statuses}, as_json, _show_models)
    if not all(status["ready"] for status in statuses):
        tell("Run `memory models` to download and compile the missing ones.")
        raise typer.Exit(1)


def reindex(ctx: typer.Context, model: Model = None, as_json: options.Json = False) -> None:
    """The store keeps the model that it was last embedded with."""
    with progress_display() as progress:
        reply = options.client(ctx).call("reindex", model=model, progress=progress)
    embedded = counted(reply["memories"], "memory", "memories")
    emit(reply, as_json, lambda _: say(f"Embedded {embedded} with {styled(reply['embedder'])}."))


def _show_models(reply: Json) -> None:
    say(f"Models in {styled(reply['folder'])}\n")
    for model in reply["models"]:
        say(f"{styled(model['job'].ljust(23), bold=True)}{styled(model['name'])}")
        if model["ready"]:
            facts = [model["precision"], f"{model['megabytes']} MB", model["licence"]]
            say(f"{'':23}{styled('ready', fg='green')}, {', '.join(filter(None, facts))}")
        else:
            say(f"{'':23}{styled('missing', fg='red')}")
