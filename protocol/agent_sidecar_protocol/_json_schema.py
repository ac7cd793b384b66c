"""JSON Schema (draft 7, as OpenRPC has it) for the declared types, as the converter reads them."""

import inspect
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NotRequired,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

import attrs

from .converter import converter
from .limits import MAX_NAME_LENGTH
from .table import Count, Json, Path, SessionRef, camel_case

Schema = dict[str, Any]

_LEAVES: dict[Any, Schema] = {
    NoneType: {"type": "null"},
    bool: {"type": "boolean"},
    int: {"type": "integer"},
    float: {"type": "number"},
    str: {"type": "string"},
    bytes: {"type": "string", "contentEncoding": "base64"},
    Json: {},
    Count: {"type": "integer", "minimum": 1},
    Path: {"type": "string", "description": "absolute path"},
    SessionRef: {
        "type": "string",
        "description": "session id or URI",
        "minLength": 1,
        "maxLength": MAX_NAME_LENGTH,
    },
}


def docstring(declared: Any) -> str:
    """Its own docstring, never one that it inherits."""
    return inspect.cleandoc(declared.__doc__ or "")


class Schemas:
    """Gives the schema of a type, and gathers in `components` the records that it refers to."""

    def __init__(self) -> None:
        self.components: dict[str, Schema] = {}
        self._classes: dict[str, type] = {}

    def of(self, cls: Any) -> Schema:
        origin, arguments = get_origin(cls), get_args(cls)
        if cls in _LEAVES:
            return dict(_LEAVES[cls])
        if origin in (Annotated, NotRequired):
            return self.of(arguments[0])
        if origin in (Union, UnionType):
            return {"anyOf": [self.of(argument) for argument in arguments]}
        if origin is Literal:
            return {"enum": list(arguments)}
        if origin is list:
            return {"type": "array", "items": self.of(arguments[0])}
        if origin is dict:
            return {"type": "object", "additionalProperties": self.of(arguments[1])}
        if attrs.has(cls) or is_typeddict(cls):
            return self._reference(cls)
        raise TypeError(f"{cls} has no JSON Schema")

    def record(self, cls: type) -> Schema:
        """The schema of a class itself, where `of` gives a reference to it."""
        if is_typeddict(cls):
            keys = get_type_hints(cls, include_extras=True)
            properties = {name: self.of(type) for name, type in keys.items()}
            required = [name for name, type in keys.items() if get_origin(type) is not NotRequired]
        else:
            fields = {camel_case(field.name): field for field in attrs.fields(cls)}
            properties = {name: self._field(field) for name, field in fields.items()}
            required = [name for name, field in fields.items() if field.default is attrs.NOTHING]
        return {
            "title": cls.__name__,
            **({"description": docstring(cls)} if cls.__doc__ else {}),
            "type": "object",
            "properties": properties,
            "required": required,
        }

    def _field(self, field: Any) -> Schema:
        schema, default = self.of(field.type), field.default
        if default is not attrs.NOTHING and default is not None:
            value = default.factory() if hasattr(default, "factory") else default
            schema["default"] = converter.unstructure(value)
        return schema

    def _reference(self, cls: type) -> Schema:
        name = cls.__name__
        if name not in self._classes:
            self._classes[name] = cls
            self.components[name] = self.record(cls)
        elif self._classes[name] is not cls:
            raise TypeError(f"two records are named {name}")
        return {"$ref": f"#/components/schemas/{name}"}
