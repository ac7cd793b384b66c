"""The OpenRPC document as a page of Markdown."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from ._json_schema import Schema
from ._openrpc import TOPICS, openrpc

_OPENING = """\
# Methods

<!-- Generated: agent-sidecar schema --markdown > docs/methods.md -->

Params are one object. `?` marks a field that may be left out; `null` means the same. Unknown
fields are ignored. The reply to a write means that it is on disk, and any write may be sent as a
notification instead. The name beside each method is its class in `agent_sidecar_protocol`.
[openrpc.json](openrpc.json) says the same to programs."""

_SURFACES = {
    "core": ("Core", "What every host uses: record a session, read it back, and go back in it."),
    "vscode": (
        "The VS Code database",
        "The operations of VS Code's own session database, for code that was written against it."
        " A new host needs none of them, and those that delete turns cannot be undone.",
    ),
    "sandbox": ("Sandboxes", "Places where an agent's tools work, and who owns each."),
}
_APPENDICES = ("Event payloads", "Types", "Errors")

_KINDS = {
    "read": "read",
    "write": "write",
    "hook": "request from the sidecar to the host",
    "notice": "notification from the sidecar to the host",
}


def reference_markdown() -> str:
    return "\n\n".join(block for block in _blocks(openrpc()) if block) + "\n"


def _blocks(document: dict[str, Any]) -> Iterator[str]:
    components = document["components"]
    yield _OPENING
    yield " · ".join(map(_link, [*(title for title, _ in _SURFACES.values()), *_APPENDICES]))
    for surface, (title, purpose) in _SURFACES.items():
        methods = [method for method in document["methods"] if method["x-surface"] == surface]
        yield f"## {title}"
        yield purpose
        for topic, group in groupby(methods, lambda method: _target(method["tags"][0])):
            yield f"### {TOPICS[topic]}"
            yield components["tags"][topic]["description"]
            for method in group:
                yield from _method(method)
    yield "## Event payloads"
    yield "A payload may have more keys. [Events](events.md) says what each type means."
    payloads = components["x-event-payloads"].items()
    yield _table(("Type", "Payload"), [(f"`{name}`", _type(one)) for name, one in payloads])
    yield "## Types"
    for name, record in components["schemas"].items():
        yield f"### {name}"
        yield record.get("description", "")
        fields = record["properties"].items()
        yield _fields("Field", [(key, key in record["required"], value) for key, value in fields])
    yield "## Errors"
    yield "An error has a stable `code`, and its kind in `data.kind`."
    errors = components["errors"].items()
    rows = [(f"`{kind}`", str(error["code"]), error["message"]) for kind, error in errors]
    yield _table(("Kind", "Code", "Meaning"), rows)


def _method(method: dict[str, Any]) -> Iterator[str]:
    yield f"#### `{method['name']}`"
    yield f"`{method['x-params-type']}`, a {_KINDS[method['x-kind']]}."
    yield method["description"]
    yield _fields("Param", [(p["name"], p["required"], p["schema"]) for p in method["params"]])
    if "result" in method:
        yield f"Result: {_type(method['result']['schema'])}"


def _fields(heading: str, fields: list[tuple[str, bool, Schema]]) -> str:
    rows = [_field(*field) for field in fields]
    return _table((heading, "Type"), rows) if rows else ""


def _field(name: str, required: bool, schema: Schema) -> tuple[str, str]:
    default = f", by default `{json.dumps(schema['default'])}`" if "default" in schema else ""
    if not required and "anyOf" in schema:
        schema = {"anyOf": [each for each in schema["anyOf"] if each != {"type": "null"}]}
    return f"`{name}{'' if required else '?'}`", _type(schema) + default


def _type(schema: Schema) -> str:
    match schema:
        case {"$ref": _}:
            return _link(_target(schema))
        case {"anyOf": choices}:
            return " or ".join(map(_type, choices))
        case {"enum": values}:
            return " or ".join(f"`{json.dumps(value)}`" for value in values)
        case {"items": items}:
            return f"array of {_element(items)}"
        case {"additionalProperties": values}:
            return f"object of {_element(values)}"
        case {"contentEncoding": encoding}:
            return f"bytes in {encoding}"
        case {"minimum": minimum}:
            return f"integer from {minimum} up"
        case {"description": str(name)} | {"type": str(name)}:
            return name
    return "any JSON value"


def _element(schema: Schema) -> str:
    text = _type(schema)
    return f"({text})" if " or " in text else text


def _target(reference: dict[str, str]) -> str:
    return reference["$ref"].rpartition("/")[2]


def _link(heading: str) -> str:
    return f"[{heading}](#{heading.lower().replace(' ', '-')})"


def _table(headings: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [headings, ("---",) * len(headings), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
