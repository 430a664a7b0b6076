"""Starting one of our modules as a process that outlives its starter."""

import os
import subprocess
import sys
from collections.abc import Mapping


def start_detached(
    module: str, *arguments: str, environment: Mapping[str, str] = os.environ
) -> subprocess.Popen[bytes]:
    """It shares no terminal and no pipe, so that nobody waits for it and Ctrl-C misses it."""
    flags, folder = 0, None
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        folder = sys.prefix  # A venv's launcher stays, and would keep the user's folder busy.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=flags,
    )
