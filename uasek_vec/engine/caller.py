"""Someone who has a store open: which store, in which role, and with what within their reach."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from typing import Literal, get_args

from uasek_vec.config import ProjectFolder, Role, Settings
from uasek_vec.engine.call import Call, our_errors
from uasek_vec.engine.engine import Engine, close_scopes, engine_for, keep_warm
from uasek_vec.errors import InvalidInputError, NotAllowedError
from uasek_vec.places import Place, home_of

Who = Literal["anyone", "main"]


class Caller:
    def __init__(
        self,
        place: Place,
        role: Role,
        settings: Settings | None,
        *,
        reads_personal: bool = False,
        is_remote: bool = False,
    ) -> None:
        if role not in get_args(Role):
            raise InvalidInputError(f"`role` cannot be {role!r}. It should be 'main' or 'sub'.")
        self.place, self.role = place, role
        self.settings = settings or Settings.from_environment()
        self.engine: Engine = engine_for(place, self.settings)
        self.is_remote = is_remote
        """Over HTTP. This machine's files are then not theirs."""
        self._reads_personal = reads_personal and place.kind == "project" and not is_remote
        self._folder = ProjectFolder(place.root)

    @contextmanager
    def call(self, who: Who = "anyone") -> Iterator[Call]:
        if who == "main" and self.role != "main":
            raise NotAllowedError(
                "A sub-agent may only read, and save candidates. Ask the main agent to do this."
            )
        if not self.place.is_personal:
            self._folder.require_in_place()
        self._follow_merge()
        keep_warm(engine := self.engine)
        engine.users.add(self)
        with (
            our_errors(engine),
            engine.connection() as database,
            closing(Call(self, database)) as call,
            call.kept_safe(),
            database.without_private(self.is_remote),
        ):
            yield call

    def close(self) -> None:
        if "personal" in vars(self):
            self.personal.close()
        self.engine.users.discard(self)
        if not self.engine.users:
            self.engine.close()
            close_scopes(self.engine)

    def at(self, place: Place) -> "Caller":
        return Caller(place, self.role, self.settings, is_remote=self.is_remote)

    def scoped(self, name: str) -> "Caller":
        if self.place.is_personal:
            raise NotAllowedError("The personal store has no scopes. Choose one or the other.")
        if self.place.scope not in (None, name):
            raise NotAllowedError(
                f"This is the scope {self.place.scope!r}, which reaches no other."
            )
        caller = self.at(self.place.scoped(name))
        caller._folder = self._folder
        return caller

    @cached_property
    def personal(self) -> "Caller":
        if self.place.kind == "scope" or self.is_remote:
            raise NotAllowedError(
                "The personal store is out of reach through a scope or a server. "
                "Leave out `personal`."
            )
        return self.at(Place.personal(self.settings))

    @property
    def sees_personal(self) -> bool:
        """Whether there is a personal store, and this caller's searches take it in."""
        return self._reads_personal and os.path.lexists(self.personal.engine.path)

    def without_paths(self, message: str) -> str:
        """For one who is not on this machine."""
        if not self.is_remote:
            return message
        folders = (self.place.folder, self.place.project_folder, home_of(self.settings))
        paths = {*map(str, (*folders, self.settings.models, self.place.root))} - {os.sep}
        for path in sorted(paths, key=len, reverse=True):
            message = message.replace(path, "…")
        return message

    def require_owner(self) -> None:
        if self.place.kind == "scope" or self.is_remote:
            raise NotAllowedError(
                "Only the store's owner can do this, since it covers every scope. "
                "Run it on the store's own machine, with no scope."
            )

    def _follow_merge(self) -> None:
        """A worktree's own store may have been merged into the shared one meanwhile."""
        place = self.place
        if place.is_personal or os.path.lexists(self.engine.path) or place.worktree:
            return
        project = Place.of_project(place.root)
        if project.folder != place.project_folder:
            self.place = project.scoped(place.scope) if place.scope else project
            self.engine = engine_for(self.place, self.settings)
