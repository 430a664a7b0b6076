"""`ProjectContext`: the table of operations on a project's state. See `store.py` for the rest."""

import os

from uasek_vec.config import Settings, find_root
from uasek_vec.engine.caller import Caller
from uasek_vec.engine.operations import Group, Handle, operation
from uasek_vec.places import Place
from uasek_vec.project import checkpoints, exporting, health, importing, setup, state, tasks

__all__ = ["ProjectContext"]


class Tasks(Group):
    list = operation(tasks.every, "anyone")
    ready = operation(tasks.ready, "anyone")
    add = operation(tasks.add, "main")
    update = operation(tasks.update, "main")


class Checkpoints(Group):
    create = operation(checkpoints.create, "main")
    list = operation(checkpoints.every, "anyone")
    show = operation(checkpoints.show, "anyone")
    verify = operation(checkpoints.verify, "anyone")
    restore = operation(checkpoints.restore, "main")


class ProjectContext(Handle):
    """A project's state, and its exchange with other machines and model providers."""

    def __init__(
        self, root: str | os.PathLike[str] | None = None, *, settings: Settings | None = None
    ) -> None:
        super().__init__(Caller(Place.of_project(find_root(root)), "main", settings))
        self.tasks = Tasks(self._caller)
        self.checkpoints = Checkpoints(self._caller)

    init = operation(setup.init, "main")
    status = operation(health.gather_status, "anyone")
    doctor = operation(health.diagnose, "anyone")
    show = operation(state.show, "anyone")
    update = operation(setup.update, "main")
    export = operation(exporting.export, "main")
    handoff = operation(exporting.handoff, "main")
    import_file = operation(importing.import_file, "main")
    providers = operation(setup.providers, "anyone")
    switch_provider = operation(exporting.switch_provider, "main")
