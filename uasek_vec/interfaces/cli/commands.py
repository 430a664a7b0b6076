"""The table of `memory` commands. A command's module is imported only when it is run."""

import re
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from uasek_vec import __version__
from uasek_vec.config import Role
from uasek_vec.interfaces.cli.running import for_typer

# Section -> command -> (its function, as module.name, and what it does).
SECTIONS: dict[str, dict[str, tuple[str, str]]] = {
    "Remember and recall": {
        "save": ("memories.save", "Remember something."),
        "search": ("search.search", "Find the memories that answer a query."),
        "context": ("agents.context", "Print memories for a prompt, within a token budget."),
        "list": ("memories.list_memories", "List memories, newest first."),
        "show": ("memories.show", "Show one memory in full."),
        "edit": ("memories.edit", "Change a memory. The earlier version is kept."),
        "history": ("memories.history", "Show a memory's earlier versions."),
        "forget": ("memories.forget", "Archive a memory."),
        "restore": ("memories.restore", "Bring an archived memory back."),
        "stats": ("memories.stats", "Count what the store holds."),
    },
    "Decide": {
        "conflicts": ("conflicts.conflicts", "List memories that contradict each other."),
        "resolve": ("conflicts.resolve", "Settle a conflict, or undo a decision."),
        "dismiss": ("conflicts.dismiss", "Keep both sides of many conflicts at once."),
        "candidates": ("governance.candidates", "List what sub-agents have proposed."),
        "accept": ("governance.accept", "Save a candidate as a memory."),
        "reject": ("governance.reject", "Discard a candidate."),
        "reflect": ("governance.reflect", "Draft a reflection, with a token request."),
        "reflect-commit": ("governance.reflect_commit", "Record the decision on that draft."),
        "panel": ("panel.panel", "Open the Memory Panel in a browser."),
    },
    "Work with agents": {
        "connect": ("agents.connect", "Give a coding agent this project's memory."),
        "mcp": ("agents.mcp", "Serve the memory tools over MCP, on stdio."),
        "hook": ("agents.hook", "Answer one of a coding agent's hooks."),
        "capture": ("capture.capture", "Turn capture on or off, or keep or drop what it took."),
        "progress": ("governance.progress", "Record how far a long task has got."),
        "continue": ("governance.continue_task", "Check a long task's record before going on."),
    },
    "Serve many people": {
        "serve": ("serving.serve", "Serve the store over HTTP, and its tools over MCP."),
        "token": ("serving.token", "Add, list or revoke the server's tokens."),
        "scopes": ("serving.scopes", "List the store's scopes."),
    },
    "Move": {
        "import": ("transfer.import_memories", "Bring in memories from a file or a folder."),
        "export": ("transfer.export_memories", "Write out all memories."),
    },
    "Look after the store": {
        "models": ("care.models", "Download any missing models now, and show them."),
        "reindex": ("care.reindex", "Embed every memory again, or with another model."),
        "doctor": ("care.doctor", "Check the store, and repair it."),
        "backup": ("care.backup", "Make a consistent copy of the database."),
        "compact": ("care.compact", "Give unused disk space back."),
        "purge": ("care.purge", "Erase a memory for good."),
    },
}
COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}

_OPTION = re.compile(r"(?s)--?[^\W\d][\w-]*(?:=.*)?")

RootOption = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="The project's folder. Default: UASEK_ROOT, else the nearest with a store or a "
        "git repository.",
    ),
]


class PlainApp(typer.Typer):
    """Without rich's help pages, which take longer to import than a whole search does."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(
            rich_markup_mode=None,
            pretty_exceptions_enable=False,
            no_args_is_help=True,
            context_settings={"help_option_names": ["-h", "--help"]},
            **settings,
        )


class _TextCommand(TyperCommand):
    """Its text may start with a dash, as a bullet does. What could be a misspelt option may not."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, self._text_last(args))
        except Exception as error:  # Its class is click's or typer's own, by typer's version.
            takes_text = any(each.param_type_name == "argument" for each in self.params)
            if takes_text and hasattr(error, "possibilities"):
                problem = error.format_message()  # type: ignore[attr-defined]
                ctx.fail(
                    f"{problem}\nIf it is text, put it last, after `--`: "
                    f"{ctx.command_path} [OPTIONS] -- TEXT"
                )
            raise

    def _text_last(self, args: list[str]) -> list[str]:
        with_value = {
            name
            for each in self.params
            if each.param_type_name == "option" and not getattr(each, "is_flag", False)
            for name in each.opts
        }
        options, texts, words = list[str](), list[str](), iter(args)
        for word in words:
            if word == "--":
                texts += words
            elif word not in with_value:
                (options if _OPTION.fullmatch(word) else texts).append(word)
            elif (value := next(words, None)) is None:
                return [*options, word]  # The parser says what is missing.
            else:
                options += [word, value]
        return [*options, "--", *texts] if any(each[:1] == "-" for each in texts) else args


class _LazyGroup(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            self.commands = dict.fromkeys(COMMANDS, self)  # For "Did you mean".
            return None
        place, summary = COMMANDS[cmd_name]
        module, name = place.split(".")
        function = getattr(import_module(f"{__package__}.{module}"), name)
        app = PlainApp(add_completion=False)
        details = (function.__doc__ or "").replace("\n    ", "\n")
        app.command(cmd_name, cls=_TextCommand, help=f"{summary}\n\n{details}")(for_typer(function))
        return typer.main.get_command(app)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(n.ljust(width), does) for n, (_, does) in section.items()])


memory_app = PlainApp(cls=_LazyGroup)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"uasek-vec {__version__}")
        raise typer.Exit


@memory_app.callback()
def choose_store(
    ctx: typer.Context,
    root: RootOption = None,
    role: Annotated[
        Role, typer.Option(help="A sub-agent reads, and its saves become candidates.")
    ] = "main",
    scope: Annotated[
        str | None, typer.Option(metavar="NAME", help="Work in this scope, and see no other.")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Long-term memory for AI agents and the people who work with them."""
    outer = ctx.obj or {}  # From `uasek-vec --root DIR memory ...`.
    ctx.obj = {"root": root or outer.get("root"), "role": role, "scope": scope}
