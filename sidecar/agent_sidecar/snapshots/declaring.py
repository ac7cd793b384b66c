"""Checking an environment as a host declares it."""

import posixpath
from collections.abc import Mapping
from typing import TypeVar

import attrs

from agent_sidecar_protocol import Environment, ErrorKind, FinishedJob, SidecarError
from agent_sidecar_protocol.names import is_absolute_path

from ..workspace.states import is_inside
from . import secrets

T = TypeVar("T")

_UNFINISHED = ("running", "pending", "queued")


def normalised(environment: Environment) -> Environment:
    for mount in environment.mounts.values():
        has_folder = mount.path is not None and is_absolute_path(mount.path)
        if not has_folder and (mount.content == "captured" or mount.kind == "folder"):
            raise _invalid("mounts", "a folder, and whatever is captured, needs an absolute path")
        if not all(map(is_inside, mount.fingerprints)):
            raise _invalid("mounts", "a fingerprint's path must lie inside its mount")
    plain = attrs.evolve(
        environment,
        mounts=by_plain_prefix(environment.mounts, "mounts"),
        restrictions=by_plain_prefix(environment.restrictions, "restrictions"),
    )
    # A misspelt mark would let its secret out.
    if stray := {*(plain.secrets or ())}.difference(secrets.marked(plain).secrets or ()):
        places = "a variable, or a value in a mount's config, a tool or the profiles"
        index = min(map((plain.secrets or []).index, stray))
        raise _invalid(f"secrets[{index}]", f"expected a JSON pointer to {places}")
    return plain


def running_jobs(environment: Environment) -> dict[str, FinishedJob]:
    jobs = environment.jobs.items()
    return {name: job for name, job in jobs if job.status.strip().lower() in _UNFINISHED}


def by_plain_prefix(given: Mapping[str, T], field: str) -> dict[str, T]:
    plain = {posixpath.normpath(f"/{prefix.lstrip('/')}"): value for prefix, value in given.items()}
    if len(plain) < len(given):
        raise _invalid(field, "two prefixes name the same place")
    return plain


def _invalid(field: str, problem: str) -> SidecarError:
    return SidecarError(ErrorKind.INVALID_PARAMS, f"params.environment.{field}: {problem}")
