"""Strict conversion between the declared types and their JSON form. Nothing is coerced."""

import functools
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import attrs
import cattrs
import cattrs.cols
import pybase64
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override

from .errors import ErrorKind, SidecarError
from .limits import MAX_NAME_LENGTH, check_json
from .names import is_absolute_path, session_id
from .table import Count, Json, Path, SessionRef, camel_case

T = TypeVar("T")
_Hook = Callable[[Any, Any], Any]

converter = cattrs.Converter()
hook_for: Callable[[Any], _Hook] = functools.cache(converter.get_structure_hook)


def from_wire(value: Any, cls: type[T]) -> T:
    """Check params against their type; the error names each field at fault."""
    try:
        structured: T = hook_for(cls)(value, cls)
    except (cattrs.BaseValidationError, ValueError) as error:
        faults = cattrs.transform_error(error, "params", _describe)
        message = "; ".join(map(_field_first, faults[:5]))
        raise SidecarError(ErrorKind.INVALID_PARAMS, message) from None
    return structured


def unstructure_checked(value: Any) -> Any:
    """The JSON form of what a host gave. Raises `TypeError` for a string in place of a list."""
    plain = converter.unstructure(value)
    cls: type = type(value)
    if attrs.has(cls):
        # Where a list is declared, the converter would make "abc" the ids "a", "b" and "c".
        for name, key in _wire_names(cls):
            if type(plain.get(key)) is list and isinstance(getattr(value, name), str):
                raise TypeError(f"{name} is a string, where a list is expected")
    return plain


@functools.cache
def _wire_names(cls: type) -> list[tuple[str, str]]:
    return [(field.name, camel_case(field.name)) for field in attrs.fields(cls)]


def _field_first(fault: str) -> str:
    problem, _, path = fault.partition(" @ ")
    field, bracket, key = path[:200].partition("['")
    return f"{camel_case(field)}{bracket}{key}: {problem}"


def _describe(error: BaseException, _: type | None) -> str:
    return "required field missing" if isinstance(error, KeyError) else str(error)


def _exactly(cls: type, description: str) -> _Hook:
    def structure(value: Any, _: Any) -> Any:
        if type(value) is not cls:
            raise ValueError(f"expected {description}")
        return value

    return structure


_string = _exactly(str, "a string")
_array = _exactly(list, "an array")


def _string_or_null(value: Any, _: Any) -> Any:
    """The commonest optional field, in one call instead of two."""
    if type(value) is not str and value is not None:
        raise ValueError("expected a string")
    return value


def _integer(value: Any, _: Any) -> int:
    if type(value) is not int or not -(2**63) <= value < 2**63:
        raise ValueError("expected a 64-bit integer")
    return value


def _count(value: Any, _: Any) -> int:
    if (count := _integer(value, int)) < 1:
        raise ValueError("expected an integer from 1 up")
    return count


def _number(value: Any, _: Any) -> float:
    if type(value) not in (int, float) or not abs(value) < 1e308:
        raise ValueError("expected a number")
    return float(value)


def _bytes(value: Any, _: Any) -> bytes:
    try:
        if len(_string(value, str)) % 4 or value.endswith("===="):
            value = value.rstrip("=") or value  # a host may pad a last group that is whole
        return pybase64.b64decode(value, validate=True)
    except ValueError:
        raise ValueError("expected a string in standard base64: padded, on one line") from None


def _session(value: Any, _: Any) -> str:
    if type(value) is not str or len(value) > MAX_NAME_LENGTH or not (found := session_id(value)):
        raise ValueError(f"expected a session id or URI of 1 to {MAX_NAME_LENGTH} characters")
    return found


def _path(value: Any, _: Any) -> Any:
    if not is_absolute_path(_string(value, str)):
        raise ValueError("expected an absolute path")
    return value


def _json(value: Any, _: Any) -> Any:
    check_json(value)
    return value


def _literal(value: Any, cls: Any) -> Any:
    if value not in get_args(cls):
        raise ValueError(f"expected one of {', '.join(get_args(cls))}")
    return value


def _id_or_token(value: Any, _: Any) -> Any:
    if value is not None and type(value) not in (int, str):
        raise ValueError("expected an integer or a string")
    return value


def _alternatives(cls: Any) -> set[Any]:
    """What a union may be, other than null."""
    return set(get_args(cls)) - {NoneType} if get_origin(cls) in (Union, UnionType) else set()


def _object(value: Any) -> dict[str, Any]:
    if type(value) is dict:
        return value
    if value == []:  # Lua's empty table
        return {}
    raise ValueError("expected an object")


def _renames(cls: type) -> dict[str, Any]:
    return {
        field.name: override(
            rename=camel_case(field.name), omit_if_default=field.metadata.get("omit") or None
        )
        for field in attrs.fields(cls)
    }


def _record_hook(cls: type) -> _Hook:
    build: _Hook = make_dict_structure_fn(cls, converter, **_renames(cls))

    def structure(value: Any, _: Any) -> Any:
        fields = value if type(value) is dict else _object(value)
        if None in fields.values():
            fields = {key: field for key, field in fields.items() if field is not None}
        return build(fields, cls)

    return structure


def _optional_hook(cls: Any) -> _Hook:
    """cattrs's own looks up the inner hook on every call."""
    [inner] = _alternatives(cls)
    if inner is str:
        return _string_or_null
    build = hook_for(inner)
    return lambda value, _: None if value is None else build(value, inner)


def _list_hook(cls: Any) -> _Hook:
    build = cattrs.cols.list_structure_factory(cls, converter)
    return lambda value, _: build(_array(value, list), cls)


def _dict_hook(cls: Any) -> _Hook:
    build = cattrs.cols.mapping_structure_factory(cls, converter)
    return lambda value, _: build(_object(value), cls)


def _register() -> None:
    converter.register_structure_hook(str, _string)
    converter.register_structure_hook(bool, _exactly(bool, "true or false"))
    converter.register_structure_hook(int, _integer)
    converter.register_structure_hook(float, _number)
    converter.register_structure_hook(bytes, _bytes)
    converter.register_structure_hook(NoneType, lambda *_: None)
    for alias, hook in ((SessionRef, _session), (Path, _path), (Count, _count), (Json, _json)):
        converter.register_structure_hook_func(_is(alias), hook)
    converter.register_structure_hook_func(_is_generic(Literal), _literal)
    converter.register_structure_hook_func(lambda t: _alternatives(t) == {int, str}, _id_or_token)
    converter.register_structure_hook_factory(lambda t: len(_alternatives(t)) == 1, _optional_hook)
    converter.register_structure_hook_factory(_is_generic(list), _list_hook)
    converter.register_structure_hook_factory(_is_generic(dict), _dict_hook)
    converter.register_structure_hook_factory(attrs.has, _record_hook)

    converter.register_unstructure_hook(bytes, pybase64.b64encode_as_string)
    converter.register_unstructure_hook_func(_is(Json), lambda value: value)
    converter.register_unstructure_hook_factory(
        attrs.has, lambda cls: make_dict_unstructure_fn(cls, converter, **_renames(cls))
    )


def _is(alias: Any) -> Callable[[Any], bool]:
    return lambda cls: bool(cls == alias)


def _is_generic(origin: Any) -> Callable[[Any], bool]:
    return lambda cls: get_origin(cls) is origin


_register()
