"""Who counts as whose descendant."""

import uuid

from tests.harness.events import call, message


def test_a_reused_id_does_not_take_over_the_old_sessions_children(session):
    sidecar = session.sidecar
    sidecar.call("run/prepare", callingSession=session.id)
    assert len(session.call("session/tree")["sessions"]) == 2
    session.call("session/delete")
    assert len(sidecar.open(session.id).call("session/tree")["sessions"]) == 1


def test_a_fork_of_a_running_turn_is_interrupted_only_once_it_has_run(shared_sidecar):
    cwd = f"/{uuid.uuid4()}"
    running = shared_sidecar.open(shared_sidecar.call("run/prepare", cwd=cwd)["session"])
    running.append(message("user"), call("c"))
    fork = running.fork()
    assert shared_sidecar.call("restore/list", cwd=cwd) == []
    fork.append(call("d"))
    assert [info["session"] for info in shared_sidecar.call("restore/list", cwd=cwd)] == [fork.id]
