"""What a sound snapshot must still pass on this machine. Each gate names every offender."""

import fnmatch
import itertools
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

import attrs

from agent_sidecar_protocol import (
    CheckoutSnapshot,
    Environment,
    ErrorKind,
    ImportSnapshot,
    Mode,
    SidecarError,
)
from agent_sidecar_protocol.converter import from_wire
from agent_sidecar_protocol.names import is_absolute_path

from . import fingerprints, secrets
from .declaring import by_plain_prefix, running_jobs
from .manifest import Manifest

Request = ImportSnapshot | CheckoutSnapshot


def environments(
    manifest: Manifest, request: Request, live: Mapping[str, Environment]
) -> dict[str, Environment]:
    """The saved ones with their secrets put back, no wider than the request's or the live ones.

    A live mount keeps its place and settings, unless an override gives others. So do live tools.
    """
    unused, missing, invalid, filled = dict(request.overrides), [], [], {}
    for session in manifest.sessions:
        fields = secrets.as_json(session.environment)
        present = secrets.as_json(live.get(session.id, Environment()))
        known = {where: holder[key] for where, (holder, key) in secrets.values(session.id, present)}
        given = {
            where: unused.pop(where)
            for where in secrets.gaps(session.id, fields).keys() & unused.keys()
        }
        if session.id in live:
            fields |= {key: present.get(key) for key in ("tools", "profiles")}
        for prefix, mount in fields["mounts"].items():
            if (twin := present["mounts"].get(prefix)) is not None:
                mount |= {key: twin[key] for key in ("kind", "path", "config")}
            where = secrets.location(session.id, "mounts", prefix)
            if isinstance(override := unused.get(where), dict):
                del unused[where]
                if override.get("mode", mount["mode"]) not in _up_to(mount["mode"]):
                    invalid.append(where)
                mount |= {key: value for key, value in override.items() if key != "content"}
            elif twin is None and mount["kind"] not in ("folder", *request.mount_kinds):
                missing.append(where)
        for where, (holder, key) in secrets.gaps(session.id, fields).items():
            holder[key] = known.get(where, holder[key])
        for where, (holder, key) in list(secrets.values(session.id, fields)):
            holder[key] = given.get(where, holder[key])
        missing += secrets.gaps(session.id, fields)
        filled[session.id] = fields
    refuse(ErrorKind.OVERRIDES_REQUIRED, "give overrides for", "locations", missing)
    refuse(
        ErrorKind.INVALID_OVERRIDE,
        "these match nothing or raise a mode",
        "locations",
        [*invalid, *unused],
    )
    found = {
        session: _narrowed(
            _checked(fields),
            by_plain_prefix(request.restrictions, "restrictions"),
            live.get(session),
        )
        for session, fields in filled.items()
    }
    forbidden = [
        secrets.location(session) + where + secrets.location(name)
        for session, one in found.items()
        for where, names in _variables(one, with_tools=session not in live)
        for name in names
        if any(
            fnmatch.fnmatchcase(name.upper(), pattern.upper()) for pattern in request.forbidden_env
        )
    ]
    refuse(ErrorKind.POLICY_REFUSED, "these variables are forbidden here", "locations", forbidden)
    return found


def chosen_places(manifest: Manifest, request: Request) -> dict[str, Path]:
    """The folder that an override gives to each captured mount, and to its twin if it has one."""
    chosen: dict[str, Path] = {}
    sources: dict[Path, str] = {}
    invalid = []
    for session in manifest.sessions:
        for prefix, mount in session.environment.mounts.items():
            override = request.overrides.get(
                where := secrets.location(session.id, "mounts", prefix)
            )
            if mount.content == "captured" and isinstance(override, dict) and "path" in override:
                given = override["path"]
                is_path = isinstance(given, str) and is_absolute_path(given)
                place = Path(os.path.realpath(given)) if is_path else None
                source = manifest.folders[prefix].source
                if (
                    place is None
                    or chosen.setdefault(prefix, place) != place
                    or sources.setdefault(place, source) != source
                ):
                    invalid.append(where)
    problem = "a captured mount needs one absolute path of its own"
    refuse(ErrorKind.INVALID_OVERRIDE, problem, "locations", invalid)
    places = {source: place for place, source in sources.items()}
    twins = {
        prefix: places[one.source]
        for prefix, one in manifest.folders.items()
        if one.source in places
    }
    return twins | chosen


def refuse_filled(destinations: Iterable[Path]) -> None:
    for place in destinations:
        if os.path.lexists(place) and (not place.is_dir() or os.listdir(place)):
            raise SidecarError(ErrorKind.ALREADY_EXISTS, f"{place} is not an empty folder")


def refuse_overlapping(destinations: Iterable[Path]) -> None:
    for outer, inner in itertools.permutations(destinations, 2):
        if inner.is_relative_to(outer):
            message = f"{inner} and {outer} overlap, and each folder needs a place of its own"
            raise SidecarError(ErrorKind.INVALID_OVERRIDE, message, locations=[])


def check_drift(found: Iterable[Environment], request: Request, warnings: list[str]) -> list[str]:
    """Returns the mounts whose content is not verified."""
    unverified, drift = set(), {}
    for prefix, mount in (pair for one in found for pair in one.mounts.items()):
        is_unchecked = request.drift == "off" or not mount.fingerprints
        if mount.content == "live" or (mount.content == "referenced" and is_unchecked):
            unverified.add(prefix)
        elif mount.content == "referenced":
            for name, expected in mount.fingerprints.items():
                path = f"{prefix.rstrip('/')}/{name}"
                is_local = fingerprints.is_local(mount)
                actual = fingerprints.of_file(mount, name) if is_local else request.hashes.get(path)
                if actual != expected.lower():
                    drift[path] = {"path": path, "expected": expected, "actual": actual}
    if request.drift == "off":
        warnings.append("referenced files were not checked for drift")
    if drift:
        message = f"referenced files have changed: {', '.join(sorted(drift)[:10])}"
        raise SidecarError(
            ErrorKind.CONTENT_DRIFT, message, drift=[drift[p] for p in sorted(drift)]
        )
    return sorted(unverified)


def refuse(kind: ErrorKind, problem: str, field: str, offenders: Collection[str]) -> None:
    if named := sorted(set(offenders)):
        raise SidecarError(kind, f"{problem}: {', '.join(named)}", **{field: named})


def _variables(one: Environment, *, with_tools: bool) -> Iterator[tuple[str, Iterable[str]]]:
    """Each set of variables by its location. An MCP server's settings have theirs under `env`."""
    yield from (("/env", one.env), ("/envTemplate", one.env_template))
    for name, tool in (one.tools or {}).items():
        if with_tools and isinstance(tool, dict) and isinstance(tool.get("env"), dict):
            yield secrets.location("tools", name, "env"), tool["env"]


def _checked(fields: dict[str, Any]) -> Environment:
    try:
        return from_wire(fields, Environment)
    except SidecarError as error:
        raise SidecarError(
            ErrorKind.INVALID_OVERRIDE, error.message.replace("params.", "")
        ) from None


def _narrowed(
    saved: Environment, asked: Mapping[str, Mode], live: Environment | None
) -> Environment:
    """Running jobs are the live session's, if there is one, and never the snapshot's."""
    jobs = {name: job for name, job in saved.jobs.items() if name not in running_jobs(saved)}
    found = _within(attrs.evolve(saved, jobs=jobs), asked, asked)
    if live is None:
        return secrets.marked(found)
    return attrs.evolve(under(found, live), jobs=jobs | running_jobs(live))


def under(saved: Environment, live: Environment) -> Environment:
    """With no more rights than `live` gives. Profiles cannot be compared, so the live ones hold."""
    modes = {prefix: mount.mode for prefix, mount in live.mounts.items()}
    tools = saved.tools and {k: v for k, v in saved.tools.items() if k in (live.tools or ())}
    within = _within(saved, live.restrictions, modes)
    return attrs.evolve(within, profiles=live.profiles, tools=tools)


def _within(
    saved: Environment, limits: Mapping[str, Mode], mount_modes: Mapping[str, Mode]
) -> Environment:
    restrictions = dict(saved.restrictions)
    for prefix, mode in limits.items():
        restrictions[prefix] = _lowest(mode, restrictions.get(prefix, mode))
    mounts = {
        prefix: attrs.evolve(mount, mode=_lowest(mount.mode, mount_modes.get(prefix, mount.mode)))
        for prefix, mount in saved.mounts.items()
    }
    return attrs.evolve(saved, restrictions=restrictions, mounts=mounts)


def _up_to(mode: Mode) -> tuple[Mode, ...]:
    return get_args(Mode)[: get_args(Mode).index(mode) + 1]


def _lowest(*modes: Mode) -> Mode:
    return min(modes, key=get_args(Mode).index)
