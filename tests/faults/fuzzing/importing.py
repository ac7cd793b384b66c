"""The targets for files: whatever an import reads, and snapshots."""

import json
import os
from pathlib import Path

from agent_sidecar.formats.registry import FORMATS
from tests.harness.project import read_files
from tests.harness.snapshot import Archive, pack

from . import sources
from .checking import OWN_EVENT, fresh_store
from .mutating import as_input, damaged, from_input, mutate_input, slots
from .oddities import SCRATCH
from .transcripts import SOURCES

_FIXTURES = Path(__file__).parents[2] / "fixtures"
_CUTOFF = "compactedThroughSequence"
_SNAPSHOT = _FIXTURES / "snapshots" / "v1.tar"


def readers(folder):
    home, usual = folder / "home", SOURCES | {"jsonl": {"own.jsonl": _exported(folder)}}
    read = {name for name, format in FORMATS.items() if format.read}
    assert {name.partition("/")[0] for name in usual} == read, "each reader needs a seed"
    seeds = {name: as_input(name, files) for name, files in usual.items()}

    def run(data):
        damage, name, files = from_input(data, folder / "work")
        with fresh_store(folder) as store:
            sources.write(home, files, damage)
            first = _import_twice(store, home)
            assert data not in seeds.values() or not first.warnings, first.warnings

            # The files are replaced by sound ones, and what a host has added must outlast that.
            for session in first.sessions:
                store.call("event/append", session=session, events=[OWN_EVENT])
            sources.write(home, from_input(seeds[name], folder / "work")[2])
            store.call("session/import", path=str(home))
            for session in first.sessions:
                assert [event.type for event in store.events(session)].count(OWN_EVENT.type) == 1
        return bool(first.sessions)

    return list(seeds.values()), mutate_input, run


def copies(folder):
    """A database of our own, whose columns have types. So only its bytes are damaged."""
    content = max((_FIXTURES / "formats").glob("v*.db"), key=_version).read_bytes()

    def run(data):
        with fresh_store(folder) as store:
            (folder / "home" / "copy.db").write_bytes(damaged(content, int(data)))
            return bool(_import_twice(store, folder / "home").sessions)

    return [b"0"], lambda _, rng: b"%d" % rng.getrandbits(32), run


def archives(folder):
    archive = Archive(_SNAPSHOT)
    seed = archive.manifest
    seed["sessions"][0]["environment"]["env"]["API_KEY"] = "key"
    for holder, key in slots(seed):
        if key in ("path", "source", "cwd") and holder[key].startswith("/"):
            holder[key] = f"{SCRATCH}/files"

    def run(data):
        damage, _, archive.manifest = from_input(data, folder / "work")
        with fresh_store(folder) as store:
            path = folder / "home" / "input.tar"
            path.write_bytes(damaged(pack(archive.members()), damage, 4096))
            landed = store.attempt("snapshot/import", source=str(path))
            assert landed or not store.sessions(), "a part of a refused archive has landed"
            store.read_everything()
        return bool(landed)

    return [as_input("snapshot", seed)], mutate_input, run


def _import_twice(store, home):
    """A bad file is named in a warning, and reading any file again changes nothing."""
    files = read_files(home)
    first = store.call("session/import", path=str(home))
    assert all(any(path in one for one in first.warnings) for path in first.refused)
    store.read_everything()
    stored = _logs(store)
    assert set(first.sessions) <= set(stored), "a session was reported, and is not there"

    for name in files:
        os.utime(home / name, ns=(0, (home / name).stat().st_mtime_ns + 1))  # or it is passed over
    assert store.call("session/import", path=str(home)).added_events == 0
    assert _logs(store) == stored
    assert read_files(home) == files
    return first


def _logs(store):
    """A compaction's cutoff may be a number that no event has, so it is given as what it hides."""
    logs = {session: store.events(session) for session in store.sessions()}
    for log in logs.values():
        for payload in (event.payload for event in log if event.type == "session_compaction"):
            if isinstance(payload, dict) and type(cutoff := payload.get(_CUTOFF)) is int:
                payload[_CUTOFF] = sum(event.sequence <= cutoff for event in log)
    return logs


def _exported(folder):
    """Our own JSONL, of the fixture's session."""
    target = folder / "home" / "own.jsonl"
    with fresh_store(folder) as store:
        overrides = {"/fixture/env/API_KEY": "key"}
        store.call("snapshot/import", source=str(_SNAPSHOT), overrides=overrides)
        store.call("session/export", session="fixture", format="jsonl", target_path=str(target))
        text = target.read_bytes().replace(b'"/w', f'"{SCRATCH}'.encode())
    records = [json.loads(line) for line in text.splitlines()]
    records[0]["summary"] |= {"createdAt": 1, "updatedAt": 2}
    return records


def _version(fixture):
    return int(fixture.stem.removeprefix("v"))
