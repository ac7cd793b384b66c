"""The method table as an OpenRPC document."""

import inspect
import json
from typing import Any

from ._json_schema import Schemas, docstring
from .errors import ErrorKind
from .table import MESSAGES, PROTOCOL_VERSION, Hook, Message, Notice, Read, Write, load_declarations

_KINDS = {Read: "read", Write: "write", Hook: "hook", Notice: "notice"}

_DESCRIPTION = (
    "JSON-RPC 2.0 in LSP's frames on stdio, between LSP's `initialize` and `shutdown`. "
    "A host sends the methods whose `x-kind` is `read` or `write`, and may send a write as a "
    "notification. The sidecar sends a `hook` as a request and a `notice` as a notification. "
    "Any call may fail with one of `components.errors`."
)


def openrpc_json() -> str:
    return json.dumps(openrpc(), indent=2) + "\n"


def openrpc() -> dict[str, Any]:
    load_declarations()
    schemas = Schemas()
    messages = sorted(MESSAGES.values(), key=_topic_order)
    topics = {_topic(message): inspect.getmodule(message) for message in messages}
    methods = [_method(message, schemas) for message in messages]
    return {
        "openrpc": "1.3.2",
        "info": {
            "title": "agent-sidecar",
            "version": str(PROTOCOL_VERSION),
            "description": _DESCRIPTION,
        },
        "methods": methods,
        "components": {
            "schemas": dict(sorted(schemas.components.items())),
            "errors": {kind.value: _error(kind) for kind in ErrorKind},
            "tags": {
                topic: {"name": topic, "description": docstring(module)}
                for topic, module in topics.items()
            },
        },
    }


def _topic(message: type[Message[Any]]) -> str:
    return message.__module__.rpartition(".")[2]


def _topic_order(message: type[Message[Any]]) -> tuple[bool, str]:
    return _topic(message) not in ("opening", "sessions"), message.__module__


def _method(message: type[Message[Any]], schemas: Schemas) -> dict[str, Any]:
    params = schemas.record(message)
    method: dict[str, Any] = {
        "name": message.method,
        "description": docstring(message),
        "tags": [{"$ref": f"#/components/tags/{_topic(message)}"}],
        "x-kind": next(kind for base, kind in _KINDS.items() if issubclass(message, base)),
        "x-direction": "serverToClient" if issubclass(message, Hook | Notice) else "clientToServer",
        "x-params-type": message.__name__,
        "paramStructure": "by-name",
        "params": [
            {"name": name, "required": name in params["required"], "schema": schema}
            for name, schema in params["properties"].items()
        ],
    }
    if not issubclass(message, Notice):  # to OpenRPC, a method without a result is a notification
        method["result"] = {"name": "result", "schema": schemas.of(message.result_type)}
    return method


def _error(kind: ErrorKind) -> dict[str, Any]:
    return {"code": kind.code, "message": kind.meaning, "data": {"kind": kind.value}}
