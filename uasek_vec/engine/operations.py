"""How a function of a `Call` becomes an operation, and a method of a public class.

The function declares the arguments and the result. The row that names it declares the rest.
"""

import functools
import inspect
from codecs import BOM_UTF8
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, create_model, validate_call
from pydantic_core import from_json

from uasek_vec.engine.call import Call
from uasek_vec.engine.caller import Caller, Who
from uasek_vec.errors import InvalidInputError, NotFoundError, RefusedError
from uasek_vec.pacing import paced
from uasek_vec.progress import OnProgress
from uasek_vec.records import describe_invalid
from uasek_vec.storage.receipts import Receipt

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result", bound=BaseModel)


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
        return self._caller.place.root


@dataclass
class Request:
    """Makes an operation safe to send again: its write is applied at most once."""

    id: str
    before_commit: Callable[[], object] = lambda: None
    """It may raise, and nothing is then written."""
    asked: str = ""
    """A digest of the request, so that an id which is used for another is refused."""
    kept_seconds: int = 600

    def reply_in(self, receipt: Receipt) -> str:
        if receipt.asked != self.asked:
            raise InvalidInputError(
                "This Idempotency-Key was used for another request. Give each its own."
            )
        if not receipt.reply:
            raise RefusedError(
                "This request was applied earlier, and a purge or a restore has come since. "
                "To do it again, send it as a new one."
            )
        return receipt.reply


@dataclass
class Operation:
    function: Callable[..., Any]
    who: Who
    resident: bool
    panel: bool
    owner: bool
    by_id: bool
    rewrites: bool
    first: Callable[[Call], object] | None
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

    def arguments_model(self, title: str = "Arguments") -> type[BaseModel]:
        """Of those that JSON can carry."""
        _, *parameters = self.signature.parameters.values()
        fields: dict[str, Any] = {
            each.name: (each.annotation, ... if each.default is each.empty else each.default)
            for each in parameters
            if each.annotation != OnProgress
        }
        return create_model(title, __config__=ConfigDict(extra="forbid"), **fields)

    def run(
        self,
        caller: Caller,
        positional: tuple[Any, ...],
        named: Mapping[str, Any],
        request: Request | None = None,
    ) -> Any:
        if self.owner:
            caller.require_owner()
        if named.get("personal") is True and "personal" in self.signature.parameters:
            caller = caller.personal
        try:
            return self._run(caller, positional, named, request)
        except NotFoundError:
            if self.by_id and caller.sees_personal:
                with suppress(NotFoundError):
                    return self._run(caller.personal, positional, named, request)
            raise

    def _run(
        self,
        caller: Caller,
        positional: tuple[Any, ...],
        named: Mapping[str, Any],
        request: Request | None,
    ) -> Any:
        with paced(), caller.call(self.who) as call:
            if self.first:
                self.first(call)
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
                    receipt = Receipt(result.model_dump_json(), request.asked)
                    call.receipts.add(request.id, receipt, request.kept_seconds)
                    request.before_commit()
                    return result
                call.db.connection.rollback()
        return self.signature.return_annotation.model_validate_json(request.reply_in(receipt))


def operation(
    function: Callable[Concatenate[Call, _Arguments], _Result],
    who: Who,
    *,
    resident: bool = False,
    panel: bool = False,
    owner: bool = False,
    by_id: bool = False,
    rewrites: bool = False,
    first: Callable[[Call], object] | None = None,
    then: Callable[[Call, _Result], object] | None = None,
) -> Callable[Concatenate[Group, _Arguments], _Result]:
    """A method that validates its arguments, enforces the role, and can be called by name.

    `resident`: it runs a model, so the commands send it to the resident process. Its write, if
    it has one, must be the last thing that the function does.
    `panel`: the panel's page may call it.
    `owner`: it covers every scope or names a path, so neither a scope nor HTTP may call it.
    `by_id`: an id that the project's store does not have is looked for in the personal one.
    `rewrites`: it rewrites the database, so its reply cannot be committed with its write.
    `first`: what comes before it, in transactions of its own.
    `then`: what follows the commit, and may add to the result. It must be safe to repeat.
    """
    declared = Operation(function, who, resident, panel, owner, by_id, rewrites, first, then)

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
    kind: type = type(group)
    found = dict(declared_in(kind))
    for prefix, inner in vars(group).items():
        if isinstance(inner, Group):
            found |= {f"{prefix}.{name}": each for name, each in operations_of(inner).items()}
    return found


@functools.cache
def declared_in(kind: type) -> dict[str, Operation]:
    members = [member for each in reversed(kind.__mro__) for member in vars(each).items()]
    return {name: each.operation for name, each in members if hasattr(each, "operation")}


def perform(
    group: Group, name: str, arguments: Mapping[str, Any], request: Request | None = None
) -> str:
    """Run an operation by its name. Returns its result as JSON."""
    if (declared := operations_of(group).get(name)) is None:
        raise InvalidInputError(f"There is no operation named {name!r}.")
    return str(declared.run(group._caller, (), arguments, request).model_dump_json())


def arguments_in(body: bytes) -> dict[str, Any]:
    """Of an operation, from the body of a request."""
    advice = "Send the operation's arguments as one JSON object, in UTF-8."
    try:
        arguments = from_json(body.removeprefix(BOM_UTF8) or b"{}", allow_inf_nan=False)
    except ValueError as error:
        raise InvalidInputError(f"The request is not JSON ({error}). {advice}") from None
    if not isinstance(arguments, dict):
        raise InvalidInputError(advice)
    return arguments
