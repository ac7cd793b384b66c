"""Whatever any feature leaves in a data directory is a place that `layout` lists."""

import re
from fnmatch import fnmatch
from pathlib import Path

from agent_sidecar.support import layout
from tests.harness import b64
from tests.harness.project import Project

ROOT = Path(__file__).parents[2]


def is_in(places, parts):
    """Whether a path is within one of the places, or is a folder on the way to one."""
    patterns = (place.pattern + suffix for place in places for suffix in layout.SQLITE_SUFFIXES)
    return any(all(map(fnmatch, parts, pattern.split("/"))) for pattern in patterns)


def unknown_paths(data_dir):
    def is_known(parts):
        if parts[0] in (layout.SESSIONS.pattern, layout.TRASH.pattern) and len(parts) > 2:
            return is_in(layout.IN_A_SESSION, parts[2:])
        return is_in(layout.PLACES, parts)

    paths = (path.relative_to(data_dir) for path in data_dir.rglob("*"))
    return sorted(path.as_posix() for path in paths if not is_known(path.parts))


def test_no_feature_leaves_a_path_that_is_not_listed(sidecar, data_dir, tmp_path):
    session = sidecar.prepare(cwd=str(tmp_path / "work"))
    project = Project(session, tmp_path / "work", "private")
    project.turn("t1", {"a": b"1"}, start=True)
    session.call("attachment/put", name="picture", content=b64("pixels"))
    session.call("session/rewind", turnId="t1", before=True)
    session.call("run/release")
    session.call("snapshot/export", target=str(archive := tmp_path / "s.tar"))
    session.call("session/delete")
    sidecar.call("snapshot/import", source=str(archive))
    sidecar.call("sandbox/create", provider="local")
    sidecar.call("storage/erase", text="a text that is nowhere")
    sidecar.call("session/search", query="anything")
    sidecar.call("storage/check")
    assert unknown_paths(data_dir) == []
    used = [place for place in layout.PLACES if any(data_dir.glob(place.pattern))]
    assert {layout.TRASH, layout.CHECKPOINTS, layout.SANDBOXES, layout.CATALOGUE} <= set(used)

    strays = ["agentSessionData/s/stray", "run/stray", "stray"]
    for stray in strays:
        (data_dir / stray).mkdir(parents=True)
    assert unknown_paths(data_dir) == strays


def test_the_manual_lists_every_place():
    page = (ROOT / "docs" / "storage.md").read_text(encoding="utf-8")
    rows = set(re.findall(r"(?m)^\| `([^`]+)` \| (.*?) \| (.*?) \| (.*?) \|$", page))
    assert {(one.pattern, one.holds, one.kept, one.freed) for one in layout.PLACES} == rows
