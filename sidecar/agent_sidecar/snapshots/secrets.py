"""Taking credentials out of environments, and finding where they have to go back in."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import attrs

from agent_sidecar_protocol import Environment
from agent_sidecar_protocol.converter import converter

from ..support.redaction import REDACTED, redact

Place = tuple[Any, Any]
"""A JSON object or array, and a key of it."""

PROFILES = "/profiles"


def redacted(environment: Environment) -> Environment:
    """Without what the host has marked, and without what looks like a credential."""
    fields, marks = as_json(environment), set(environment.secrets or ())
    for where, (holder, key) in _values(fields):
        if where in marks:
            holder[key] = REDACTED
    return attrs.evolve(
        environment,
        env=redact(fields["env"]),
        env_template=redact(fields["envTemplate"]),
        mounts={
            prefix: attrs.evolve(mount, config=redact(fields["mounts"][prefix]["config"]))
            for prefix, mount in environment.mounts.items()
        },
        # One by one, since a tool may well be called `secret-store`.
        tools=environment.tools and {name: redact(one) for name, one in fields["tools"].items()},
        profiles=fields["profiles"],
        jobs={
            name: attrs.evolve(job, command=redact(job.command))
            for name, job in environment.jobs.items()
        },
    )


def marked(environment: Environment, marks: Iterable[str] = ()) -> Environment:
    """With these marks too, and with none that names nothing."""
    if not (wanted := dict.fromkeys([*(environment.secrets or ()), *marks])):
        return environment
    present = {where for where, _ in _values(as_json(environment))}
    return attrs.evolve(environment, secrets=[mark for mark in wanted if mark in present])


def as_json(environment: Environment) -> dict[str, Any]:
    """A copy that can be changed at any depth. `deepcopy` overflows on the deepest values."""
    fields: dict[str, Any] = json.loads(json.dumps(converter.unstructure(environment)))
    return fields


def location(*keys: object) -> str:
    """A JSON pointer."""
    return "".join(f"/{str(key).replace('~', '~0').replace('/', '~1')}" for key in keys)


def values(session: str, environment: dict[str, Any]) -> Iterator[tuple[str, Place]]:
    """Each value that may hold a credential. Of the profiles, only the marked ones may."""
    marks = environment.get("secrets") or ()
    for where, place in _values(environment):
        if not where.startswith(PROFILES) or where in marks:
            yield location(session) + where, place


def gaps(session: str, environment: dict[str, Any]) -> dict[str, Place]:
    return {
        where: (holder, key)
        for where, (holder, key) in values(session, environment)
        if isinstance(holder[key], str) and REDACTED in holder[key]
    }


def _values(environment: dict[str, Any]) -> Iterator[tuple[str, Place]]:
    """Each value that can be marked, at any depth of an environment in its JSON form."""
    stack: list[tuple[str, Place]] = [(PROFILES, (environment, "profiles"))]
    for part in ("env", "envTemplate", "tools"):
        named = environment.get(part) or {}
        stack += ((location(part, name), (named, name)) for name in named)
    for prefix, mount in environment["mounts"].items():
        stack.append((location("mounts", prefix, "config"), (mount, "config")))
    while stack:
        where, (holder, key) = entry = stack.pop()
        yield entry
        if isinstance(value := holder[key], dict | list):
            keys = value if isinstance(value, dict) else range(len(value))
            stack += ((where + location(inner), (value, inner)) for inner in keys)
