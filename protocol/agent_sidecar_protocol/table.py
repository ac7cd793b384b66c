"""The method table: subclassing one of these bases is all it takes to declare a method.

The class is the params, its base gives the result type, and its docstring is the reference. It
names its `method` and its `surface`.
"""

import functools
import importlib
import re
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeAlias, TypeVar, get_args

import attrs

from ._index import CALLS

__all__ = ["PROTOCOL_VERSION", "Call", "Hook", "Json", "Notice", "Read", "Write"]

PROTOCOL_VERSION = 1

R = TypeVar("R")

Json: TypeAlias = Annotated[Any, "json"]
"""A host's own JSON value, which comes back equal."""

SessionRef: TypeAlias = Annotated[str, "session"]
"""A session id or URI. Conversion from the wire leaves the id."""

Path: TypeAlias = Annotated[str, "path"]
"""An absolute path on the sidecar's machine."""

SessionKind: TypeAlias = Literal["ordinary", "fork", "child"]

Count: TypeAlias = Annotated[int, "count"]
"""An integer from 1 up."""

Surface: TypeAlias = Literal["core", "vscode", "sandbox"]
"""Whom a method is for: every host, a port of VS Code's database, or a host with sandboxes."""

MESSAGES: dict[str, type["Message[Any]"]] = {}
"""The methods in both directions whose modules are loaded, each module's in the order declared."""


class Message(Generic[R]):
    """The params of a method whose result is an `R`."""

    __slots__ = ()

    method: ClassVar[str]
    surface: ClassVar[Surface]
    result_type: ClassVar[Any]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "method" in vars(cls):
            arguments = get_args(vars(cls).get("__orig_bases__", [None])[-1])
            cls.result_type = arguments[0] if arguments else type(None)
            MESSAGES[cls.method] = cls


class Call(Message[R]):
    """A method that a host calls."""

    __slots__ = ()

    writes: ClassVar[bool]


class Read(Call[R]):
    """A call that changes nothing, and so is safe to send again."""

    __slots__ = ()

    writes = False


class Write(Call[R]):
    """A call whose reply means that its change is on disk. It may be sent as a notification."""

    __slots__ = ()

    writes = True


class Hook(Message[R]):
    """A request that the sidecar sends to a host which declared that it answers it."""

    __slots__ = ()


class Notice(Message[None]):
    """A notification that the sidecar sends to the host."""

    __slots__ = ()


@functools.cache
def call_named(method: str) -> type[Call[Any]]:
    """Loads only the module that declares it."""
    call: type[Call[Any]] = getattr(importlib.import_module(__package__), CALLS[method])
    return call


def omitted_if_none() -> Any:
    """A field that is left out of the JSON where it is None, so that older answers stay exact."""
    return attrs.field(default=None, metadata={"omit": True})


@functools.cache
def camel_case(name: str) -> str:
    return re.sub(r"_(.)", lambda match: match[1].upper(), name)


def wire_fields(record: Any) -> dict[str, Any]:
    """The members of a record's JSON object. Unlike the converter, it leaves their values alone."""
    values = ((field, getattr(record, field.name)) for field in attrs.fields(type(record)))
    return {
        camel_case(field.name): value
        for field, value in values
        if value is not None or not field.metadata.get("omit")
    }
