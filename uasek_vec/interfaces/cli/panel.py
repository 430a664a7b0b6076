"""`memory panel`."""

import json
import threading
import webbrowser
from contextlib import suppress
from typing import Annotated

from typer import Option

from uasek_vec.interfaces.cli.running import Run
from uasek_vec.interfaces.cli.terminal import tell
from uasek_vec.interfaces.connected import apply_home


def panel(
    run: Run,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 0,
    no_open: Annotated[bool, Option("--no-open", help="Only print the address.")] = False,
) -> None:
    """It is served on 127.0.0.1 only. The address holds a token that lasts for this run."""
    from uasek_vec.interfaces.panel.server import Panel  # Not on the way to --help.

    apply_home(run.root)
    served = Panel(run.client, port)
    # On one line and at once, since a program may be waiting to read it.
    print(json.dumps({"url": served.url}) if run.as_json else served.url, flush=True)
    tell(f"The Memory Panel of {run.client.root} is at that address. Ctrl+C stops it.", "green")
    if not no_open:  # A text-mode browser does not return until it is closed.
        threading.Thread(target=webbrowser.open, args=[served.url], daemon=True).start()
    with suppress(KeyboardInterrupt):
        served.serve()
