"""How a function of a `Call` becomes an operation, and a method of a public class.

The function declares the arguments and the result. The row that names it declares the rest.
"""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Concatenate, Literal, ParamSpec, Self, TypeVar, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, validate_call

from uasek_vec.config import ProjectFolder, Role, Settings
from uasek_vec.engine.call import Call, our_errors
from uasek_vec.engine.engine import engine_for
from uasek_vec.errors import InvalidInputError, RefusedError
from uasek_vec.pacing import paced
from uasek_vec.records import describe_invalid

Who = Literal["anyone", "main"]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result", bound=BaseModel)


class Caller:
    """Someone who has a store open, in a role."""

    def __init__(self, root: Path, role: Role, settings: Settings | None) -> None:
        if role not in get_args(Role):
            raise InvalidInputError(f"`role` cannot be {role!r}. It should be 'main' or 'sub'.")
        self.engine = engine_for(root, settings or Settings.from_environment())
        self.role, self._folder = role, ProjectFolder(root)

    @contextmanager
    def call(self, who: Who = "anyone") -> Iterator[Call]:
        if who == "main" and self.role != "main":
            raise RefusedError(
                "A sub-agent may only read, and save candidates. Ask the main agent to do this."
            )
        self._folder.require_in_place()
        self.engine.users.add(self)
        with (
            our_errors(self.engine),
            self.engine.connection() as database,
            closing(Call(self.engine, self.role, database)) as call,
        ):
            yield call

    def close(self) -> None:
        self.engine.users.discard(self)
        if not self.engine.users:
            self.engine.close()


class Group:
    """A class whose methods are operations."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    def __init_subclass__(cls) -> None:
        for name, member in vars(cls).items():
            if hasattr(member, "operation"):
                member.__name__, member.__qualname__ = name, f"{cls.__qualname__}.{name}"


class Handle(Group):
    """A group that a program opens and closes."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._caller.close()

    @property
    def root(self) -> Path:
        return self._caller.engine.root


@dataclass
class Request:
    """Makes an operation safe to send again: its write is applied at most once."""

    id: str
    before_commit: Callable[[], object] = lambda: None
    """It may raise, and nothing is then written."""


@dataclass
class Operation:
    function: Callable[..., Any]
    who: Who
    resident: bool
    panel: bool
    then: Callable[[Call, Any], object] | None

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        """As a caller sees it: with each name that an unpacked `TypedDict` stands for."""
        whole = inspect.signature(self.function)
        first, *rest = whole.parameters.values()
        if rest and rest[-1].kind is first.VAR_KEYWORD:
            (keywords,) = get_args(rest.pop().annotation)
            rest += [
                first.replace(
                    name=name,
                    kind=first.KEYWORD_ONLY,
                    annotation=hint,
                    default=False if hint is bool else None,
                )
                for name, hint in get_type_hints(keywords, include_extras=True).items()
            ]
        return whole.replace(parameters=[first.replace(name="self", annotation=first.empty), *rest])

    def run(
        self,
        caller: Caller,
        positional: tuple[Any, ...],
        named: Mapping[str, Any],
        request: Request | None = None,
    ) -> Any:
        with paced(), caller.call(self.who) as call:
            attempt = functools.partial(self._checked, call, *positional, **named)
            result = self._once(call, request, attempt) if request else attempt()
            if self.then:
                self.then(call, result)
            return result

    @functools.cached_property
    def _validating(self) -> Callable[..., Any]:
        """Built at the first call, so that starting up pays only for what is used."""
        return validate_call(config=ConfigDict(arbitrary_types_allowed=True))(self.function)

    def _checked(self, /, *positional: Any, **named: Any) -> Any:
        try:
            return self._validating(*positional, **named)
        except ValidationError as error:
            if error.title != self.function.__qualname__:  # Not the arguments, but a stored row.
                raise
            names = list(self.signature.parameters)
            raise InvalidInputError(describe_invalid(error, names)) from None

    def _once(self, call: Call, request: Request, attempt: Callable[[], BaseModel]) -> Any:
        """The result is committed with the write, for whoever sends the request again."""
        if (receipt := call.receipts.get(request.id)) is None:
            with call.db.holding_commit():
                result = attempt()
                if not call.db.in_transaction:
                    return result
                if (receipt := call.receipts.get(request.id)) is None:
                    call.receipts.add(request.id, result.model_dump_json())
                    request.before_commit()
                    return result
                call.db.connection.rollback()
        return self.signature.return_annotation.model_validate_json(receipt)


def operation(
    function: Callable[Concatenate[Call, _Arguments], _Result],
    who: Who,
    *,
    resident: bool = False,
    panel: bool = False,
    then: Callable[[Call, _Result], object] | None = None,
) -> Callable[Concatenate[Group, _Arguments], _Result]:
    """A method that validates its arguments, enforces the role, and can be called by name.

    `resident`: it runs a model, so the commands send it to the resident process. Its write, if
    it has one, must be the last thing that the function does.
    `panel`: the panel's page may call it.
    `then`: what follows the commit, and may add to the result. It must be safe to repeat.
    """
    declared = Operation(function, who, resident, panel, then)

    def method(self: Group, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        result: _Result = declared.run(self._caller, args, kwargs)
        return result

    # Frameworks make an agent's tool from these.
    signature, method.__doc__ = declared.signature, function.__doc__
    hints = {name: each.annotation for name, each in signature.parameters.items() if name != "self"}
    method.__annotations__ = hints | {"return": signature.return_annotation}
    vars(method).update(operation=declared, __signature__=signature)
    return method


def operations_of(group: Group) -> dict[str, Operation]:
    """By name, as in `search` or `conflicts.resolve`."""
    members = [member for kind in reversed(type(group).__mro__) for member in vars(kind).items()]
    found = {name: each.operation for name, each in members if hasattr(each, "operation")}
    for prefix, inner in vars(group).items():
        if isinstance(inner, Group):
            found |= {f"{prefix}.{name}": each for name, each in operations_of(inner).items()}
    return found


def perform(
    group: Group, name: str, arguments: Mapping[str, Any], request: Request | None = None
) -> str:
    """Run an operation by its name. Returns its result as JSON."""
    if (declared := operations_of(group).get(name)) is None:
        raise InvalidInputError(f"There is no operation named {name!r}.")
    return str(declared.run(group._caller, (), arguments, request).model_dump_json())
