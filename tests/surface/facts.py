"""The public surface as lines of `owner: fact`, and which changes to them break a user.

Most facts are promises, which may be added but never taken away. A fact that starts with `demands`
is the reverse: it may go, but something that is already public may not gain one.

`python -m tests.surface.facts` pins what was added.
"""

import enum
import importlib
import inspect
import json
import re
import sys
import typing
from pathlib import Path

import attrs
import click

from agent_sidecar import cli
from agent_sidecar.server.handshake import InitializeParams
from agent_sidecar_protocol import HostProvider
from agent_sidecar_protocol._json_schema import Schemas
from agent_sidecar_protocol._openrpc import openrpc

PINNED = Path(__file__).with_name("pinned.txt")
TYPESCRIPT = Path(__file__).parents[2] / "vscode-client/src"
MODULES = ["", ".client", ".adapters.claude", ".adapters.openai", ".adapters.langgraph"]
_BOUNDS = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "pattern")


def pinned():
    return set(PINNED.read_text(encoding="utf-8").splitlines())


def current():
    modules = [importlib.import_module(f"agent_sidecar_protocol{name}") for name in MODULES]
    return {
        *wire(openrpc()),
        *wire(handshake()),
        *(fact for module in modules for fact in python(module)),
        *typescript(TYPESCRIPT),
        *commands(cli.main),
    }


def breaks(before, after):
    before, after = set(before), set(after)
    owners = {fact.partition(": ")[0] for fact in before}
    lost = [f"lost {fact}" for fact in before - after if ": demands " not in fact]
    new = [f"new {fact}" for fact in after - before if fact.partition(": demands ")[0] in owners]
    return sorted(lost + new)


class _Inlined(Schemas):
    """The records of the handshake have private names, so each is spelled out in its place."""

    def of(self, cls):
        if cls is typing.Any:  # so declared by the server, in order to load this type late
            cls = HostProvider
        return self.record(cls) if attrs.has(cls) else super().of(cls)


def handshake():
    """The params of `initialize` as an OpenRPC document: the published one leaves them to LSP."""
    hello = _Inlined().record(InitializeParams)
    method = {"name": "initialize", "x-kind": "request", "x-direction": "clientToServer"}
    method["params"] = [
        {"name": name, "required": name in hello["required"], "schema": schema}
        for name, schema in hello["properties"].items()
    ]
    return {"methods": [method], "components": {"schemas": {}, "errors": {}}}


def wire(document):
    records = document["components"]["schemas"]
    seen = set()

    def fields(owner, properties, required, host_sends):
        yield f"{owner}: exists"
        for name, schema in properties.items():
            if name in required:
                yield f"{owner}: {'demands' if host_sends else 'always has'} {name}"
            yield from value(f"{owner}.{name}", schema, host_sends)

    def value(owner, schema, host_sends):
        if host_sends:
            yield from (f"{owner}: demands {key} {schema[key]}" for key in _BOUNDS if key in schema)
            if "default" in schema and "properties" not in schema:
                yield f"{owner}: defaults to {json.dumps(schema['default'])}"
        for option in schema.get("anyOf", []):
            yield from value(owner, option, host_sends)
        for choice in schema.get("enum", []):
            yield f"{owner}: can be {json.dumps(choice)}"
        for key in schema.keys() & {"items", "additionalProperties"}:
            yield from value(f"{owner}[]", schema[key], host_sends)
        if "properties" in schema:
            yield from fields(owner, schema["properties"], schema["required"], host_sends)
        if schema.keys() & {"anyOf", "enum"}:
            return
        kind = schema.get("$ref", "").rpartition("/")[2]
        kind = kind or schema.get("contentEncoding") or schema.get("type", "any")
        if host_sends or kind != "null":
            yield f"{owner}: is {kind}"
        if not host_sends:  # a value of a new type would surprise the host
            yield f"{owner}: demands handling {kind}"
        if kind in records and (kind, host_sends) not in seen:
            seen.add((kind, host_sends))
            record, name = records[kind], f"wire {'sent' if host_sends else 'received'} {kind}"
            yield from fields(name, record["properties"], record["required"], host_sends)

    for method in document["methods"]:
        owner, host_sends = f"wire {method['name']}", method["x-direction"] == "clientToServer"
        yield f"{owner}: is a {method['x-kind']}"
        params = {param["name"]: param["schema"] for param in method["params"]}
        required = [param["name"] for param in method["params"] if param["required"]]
        yield from fields(owner, params, required, host_sends)
        if "result" in method:
            yield from value(f"{owner} result", method["result"]["schema"], not host_sends)
    for kind, error in document["components"]["errors"].items():
        yield f"wire error {kind}: has code {error['code']}"


def python(module):
    for name in module.__all__:
        owner, value = f"python {module.__name__.partition('.')[2]}.{name}", getattr(module, name)
        yield f"{owner}: exists"
        if inspect.isfunction(value):
            yield from _signature(owner, value)
        elif isinstance(value, enum.EnumType):
            yield from (f"{owner}: has {member.name} = {member.value}" for member in value)
        elif inspect.isclass(value) and attrs.has(value):  # the wire's facts say the rest
            yield from (f"{owner}: has {field.name}" for field in attrs.fields(value))
        elif typing.is_typeddict(value):
            yield from (f"{owner}: has {key}" for key in value.__annotations__)
        elif inspect.isclass(value):
            yield from _members(owner, value)


def _members(owner, cls):
    for name, member in vars(cls).items():
        if inspect.isfunction(member) and re.fullmatch(r"[^_].*|__(init|a?enter|a?exit)__", name):
            yield from _signature(f"{owner}.{name}", member)
        elif isinstance(member, property) and not name.startswith("_"):
            yield f"{owner}: has {name}"


def _signature(owner, function):
    yield f"{owner}: is {'async' if inspect.iscoroutinefunction(function) else 'plain'}"
    for place, param in enumerate(inspect.signature(function).parameters.values()):
        if param.kind is param.VAR_KEYWORD:
            for options in typing.get_args(param.annotation):
                yield from (f"{owner}: takes {name}" for name in options.__annotations__)
        elif param.kind is not param.VAR_POSITIONAL and param.name != "self":
            if param.kind is not param.POSITIONAL_ONLY:
                yield f"{owner}: takes {param.name}"
            if param.kind is not param.KEYWORD_ONLY:
                yield f"{owner}: takes {param.name} at {place}"
            if param.default is param.empty:
                yield f"{owner}: demands {param.name}"
            else:
                yield f"{owner}: defaults {param.name} to {param.default!r}"


def typescript(folder):
    """Names and members, read from the source. The library's own tests pin their types."""

    def source(module):
        return (folder / f"{module}.ts").read_text(encoding="utf-8")

    for listed, module in re.findall(r'export (?:type )?\{([^}]*)\} from "(.*)"', source("index")):
        for own, alias in re.findall(r"(?:type )?(\w+)(?: as (\w+))?", listed):
            yield f"typescript {alias or own}: exists"
            declaration = rf"(?ms)^export (?:class|const|enum|interface) {own}\b.*?^\}}"
            if module.startswith(".") and (body := re.search(declaration, source(module))):
                members = re.findall(
                    r"(?m)^  (?:(?:readonly|async|get) )*(\w+)(?:[?(<:]| =)", body[0]
                )
                yield from (f"typescript {alias or own}: has {member}" for member in members)
    for alias, module in re.findall(r'export type \* as (\w+) from "(.*)"', source("index")):
        for name in re.findall(r"(?m)^export \w+ (\w+)", source(module)):
            yield f"typescript {alias}.{name}: exists"


def commands(command, owner="command agent-sidecar"):
    yield f"{owner}: exists"
    arguments = [param for param in command.params if isinstance(param, click.Argument)]
    for param in command.params:
        if param in arguments:
            names, shape = [f"argument {arguments.index(param) + 1}"], f"nargs {param.nargs}"
        else:
            names = param.opts + param.secondary_opts
            shape = "flag" if param.is_flag else "repeatable" if param.multiple else "value"
        for name in names:
            yield f"{owner}: takes {name} ({shape})"
            for choice in getattr(param.type, "choices", ()):
                yield f"{owner}: takes {name} {choice}"
        if param.required:
            yield f"{owner}: demands {names[0]}"
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{owner} {name}")


if __name__ == "__main__":
    facts = current()
    if broken := breaks(pinned(), facts):
        sys.exit("\n".join(broken))
    PINNED.write_text("".join(f"{fact}\n" for fact in sorted(facts)), "utf-8", newline="\n")
