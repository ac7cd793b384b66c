"""Taking credentials out of environments, and finding where they have to go back in."""

from collections.abc import Iterator
from typing import Any

import attrs

from agent_sidecar_protocol import Environment

from ..support.redaction import REDACTED, redact

Place = tuple[Any, Any]
"""A JSON object or array, and a key of it."""


def redacted(environment: Environment) -> Environment:
    mounts = environment.mounts.items()
    return attrs.evolve(
        environment,
        env=redact(environment.env),
        env_template=redact(environment.env_template),
        mounts={
            prefix: attrs.evolve(mount, config=redact(mount.config)) for prefix, mount in mounts
        },
    )


def location(*keys: object) -> str:
    """A JSON pointer."""
    return "".join(f"/{str(key).replace('~', '~0').replace('/', '~1')}" for key in keys)


def values(session: str, environment: dict[str, Any]) -> Iterator[tuple[str, Place]]:
    """Each value that may hold a credential, at any depth of an environment in its JSON form."""
    stack: list[tuple[str, Place]] = [
        (location(session, key), (environment, key)) for key in ("env", "envTemplate")
    ]
    for prefix, mount in environment["mounts"].items():
        stack.append((location(session, "mounts", prefix, "config"), (mount, "config")))
    while stack:
        where, (holder, key) = entry = stack.pop()
        yield entry
        if isinstance(value := holder[key], dict | list):
            keys = value if isinstance(value, dict) else range(len(value))
            stack += ((where + location(inner), (value, inner)) for inner in keys)


def gaps(session: str, environment: dict[str, Any]) -> dict[str, Place]:
    return {
        where: (holder, key)
        for where, (holder, key) in values(session, environment)
        if isinstance(holder[key], str) and REDACTED in holder[key]
    }
