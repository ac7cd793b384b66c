"""Sessions that the first release imported wrongly become right at the next import."""

import shutil
import tarfile
from pathlib import Path

import pytest

from tests.harness import event, integrity
from tests.harness.importing import all_events, import_path, imported, prompts, tokens

FIXTURE = Path(__file__).parents[1] / "fixtures" / "old_imports" / "data.tar.gz"


def users_own(session):
    return (
        session.call("metadata/get", key="mine"),
        session.call("review/list"),
        session.call("checkpoint/list"),
        event("hosts_own") in session.events(),
    )


@pytest.mark.parametrize("has_sources", [True, False])
def test_an_old_import_is_repaired_and_keeps_what_is_the_users(spawn, tmp_path, has_sources):
    with tarfile.open(FIXTURE) as tar:
        tar.extractall(tmp_path, filter="data")
    fresh = import_path(spawn(tmp_path / "fresh").initialize(), logs := tmp_path / "logs")
    [rewound] = (one for one in fresh if one.id.endswith(".copilot"))
    rewound.call("session/rewind", turnId=rewound.turn_ids()[1], files=False)
    spent = [one["sequence"] for one in all_events(rewound, raw=True) if one["abandoned"]]
    rewound.call("event/delete", sequences=spent)  # the first release's rewind kept no usage
    sidecar = spawn().initialize()
    sessions = [sidecar.open(one.id, create=False) for one in fresh]
    forks = [sidecar.open(f"fork-of-{one.id}", create=False) for one in fresh]
    own, forked = list(map(users_own, sessions)), list(map(all_events, forks))
    assert sorted(len(prompts(session, raw=True)) for session in sessions) == [0, 2, 2, 3]
    assert not any(session.call("fileEdit/list") for session in sessions)
    if not has_sources:
        shutil.rmtree(logs)
        logs.mkdir()

    import_path(sidecar, logs)
    for session, right in zip(sessions, fresh, strict=True):
        assert prompts(session, raw=True) == ["one", "two"]
        assert prompts(session) == prompts(right)
        assert (len(session.turn_ids()), tokens(session).total()) == (2, tokens(right).total())
        assert "-a\n+b\n" in session.call("diff/get", patch=True, source="edits")["patch"]
        title = "My own title" if session.id.endswith(".pi") else "one"
        assert session.call("session/info")["title"] == title
        assert integrity(session.database) == []
        if has_sources:
            repaired, read = (
                [(one["type"], one["payload"]) for one in imported(each)["events"]]
                for each in (session, right)
            )
            assert repaired[:-1] == read
    assert (list(map(users_own, sessions)), list(map(all_events, forks))) == (own, forked)
    assert sidecar.call("session/import", path=str(logs))["addedEvents"] == 0
