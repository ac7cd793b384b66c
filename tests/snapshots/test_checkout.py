"""Taking live sessions and their folders back to a snapshot, and forward again."""

from tests.harness import Refused, b64, event
from tests.harness.project import Link, Project, git, read_files, write_files
from tests.harness.snapshot import answers, child_of, declare, export, fill, folder_mount


def checkout(session, source, **params):
    return session.sidecar.call("snapshot/checkout", source=str(source), **params)


def test_a_checkout_goes_back_and_its_undo_goes_forward(session, tmp_path):
    sidecar, folder = session.sidecar, tmp_path / "files"
    write_files(folder, {"edited": b"0", "deleted": b"0", "retyped": b"0"})
    declare(fill(session), mounts={"/data": folder_mount(folder)}, env={"API_KEY": "live"})

    def state():
        return answers(session), read_files(folder)

    (saved_answers, saved_files), source = state(), export(session, tmp_path)
    link = {"link": Link("edited")}
    write_files(folder, {"edited": b"1", "deleted": None, "retyped": None} | link)
    write_files(folder, {"retyped/inner": b"1", "new/deep": b"1"})
    session.append(event("later"))
    session.call("attachment/put", name="later", content=b64("later"))
    later = state()

    landed = checkout(session, source)
    assert state() == (saved_answers, saved_files)
    undone = sidecar.call("snapshot/undoCheckout", undoId=landed["undoId"])
    assert state() == later
    sidecar.call("snapshot/undoCheckout", undoId=undone["undoId"])
    assert state() == (saved_answers, saved_files)
    assert sidecar.attempt("snapshot/undoCheckout", undoId="unknown") == Refused("undoNotFound")


def test_an_empty_history_replaces_a_full_one_and_later_children_stay(session, tmp_path):
    lost = fill(child_of(session))
    expected, source = answers(lost), export(session, tmp_path)
    lost.call("session/delete")
    later = fill(child_of(fill(session)))
    untouched = answers(later)

    assert checkout(session, source)["untouched"] == [later.id]
    assert (session.events(), session.turn_ids()) == ([], [])
    assert answers(session.sidecar.open(lost.id, create=False)) == expected
    assert answers(later) == untouched


def test_a_workspace_goes_back_but_for_ignored_files_and_the_repository(session, tmp_path):
    project = Project(session, tmp_path / "work")
    git(project.folder, "init")
    first = project.turn("t1", {".gitignore": b"built\n", "a": b"1"}, start=True)
    second = project.turn("t2", {"a": b"2"})
    source = export(session, tmp_path)
    project.turn("t3", {"a": b"3", "b": b"3", "built": b"mine"})
    git(project.folder, "add", "b")

    checkout(session, source)
    assert (project.files(), session.turn_ids()) == (second | {"built": b"mine"}, ["t1", "t2"])
    assert git(project.folder, "ls-files") == b"b\n"
    project.rewind("t1")
    assert project.files() == first | {"built": b"mine"}


def test_the_lower_mode_wins_and_only_an_exact_prefix_matches(session, tmp_path):
    write_files(tmp_path, {"inner/a": b"saved"})

    def modes(a, b):
        mounts = {"/a": folder_mount(tmp_path, "live", a), "/b": folder_mount(tmp_path, "live", b)}
        return mounts, {"/a": a, "/b": b}

    mounts, restrictions = modes("exec", "read")
    inner = folder_mount(tmp_path / "inner")
    mounts |= {"/data/inner": inner, "/withdrawn": folder_mount(tmp_path, "live")}
    declare(session, mounts=mounts, restrictions=restrictions)
    source = export(session, tmp_path)
    mounts, restrictions = modes("write", "exec")
    declare(session, mounts=mounts | {"/data": inner}, restrictions=restrictions)
    write_files(tmp_path, {"inner/a": b"live"})

    landed = checkout(session, source)
    assert landed["skippedMounts"] == ["/data/inner", "/withdrawn"]
    environment, lower = session.call("environment/get"), {"/a": "write", "/b": "read"}
    assert environment["restrictions"] == lower
    assert {prefix: environment["mounts"][prefix]["mode"] for prefix in lower} == lower
    assert set(environment["mounts"]) == {"/a", "/b", "/data"}
    session.sidecar.call("snapshot/undoCheckout", undoId=landed["undoId"])
    assert read_files(tmp_path / "inner") == {"a": b"live"}


def test_a_session_that_another_process_has_open_is_busy(session, spawn, tmp_path):
    source = export(session, tmp_path)
    before = answers(fill(session))
    other = spawn(session.sidecar.data_dir).initialize()
    assert other.attempt("snapshot/checkout", source=str(source)) == Refused("busy")
    assert answers(session) == before
    other.stop()


def test_live_profiles_mounts_and_jobs_hold(session, tmp_path):
    def declared(network, host, password, status):
        mount = {"kind": "db", "mode": "write", "content": "live"}
        return {
            "profiles": {"network": network},
            "mounts": {"/db": mount | {"config": {"host": host, "password": password}}},
            "jobs": {host: {"status": status}},
        }

    lost = child_of(session)
    declare(lost, restrictions={"/a": "exec"}, profiles={"network": True})
    declare(session, **declared(True, "old", "hush-1", "done"))
    source = export(session, tmp_path)
    lost.call("session/delete")
    declare(session, **declared(False, "new", "hush-2", "Running"), restrictions={"/a": "read"})
    live = session.call("environment/get")

    warnings = checkout(session, source)["warnings"]
    now = session.call("environment/get")
    assert (now["profiles"], now["mounts"]) == (live["profiles"], live["mounts"])
    assert now["jobs"].keys() == {"old", "new"}
    assert [("profiles" in one, "/db" in one) for one in warnings[:2]] == [
        (True, False),
        (False, True),
    ]
    child = session.sidecar.open(lost.id, create=False).call("environment/get")
    assert (child["restrictions"], child["profiles"]) == ({"/a": "read"}, {"network": False})


def test_a_hosts_own_files_and_saved_states_stay(session, tmp_path):
    project = Project(session, tmp_path / "work")
    first = project.turn("t1", {"a": b"1"}, start=True)
    write_files(session.folder, {"plans/today.md": b"the host's"})
    source = tmp_path / "saved.tar"
    [warning] = session.call("snapshot/export", target=str(source))["warnings"]
    assert warning.endswith("are not saved: plans")
    last = project.turn("t2", {"a": b"2"}, start=True)
    rewound = project.rewind("t1")

    checkout(session, source)
    assert (session.folder / "plans/today.md").read_bytes() == b"the host's"
    project.undo(rewound)
    assert (project.files(), session.turn_ids()) == (last, ["t1", "t2"])
    project.rewind("t1")
    assert project.files() == first


def test_a_mount_inside_the_workspace_goes_back_once(session, tmp_path):
    project = Project(session, tmp_path / "work")
    project.turn("t", {".gitignore": b"*.o", "a": b"1", "data/b": b"1", "data/c.o": b"1"})
    declare(session, mounts={"/data": folder_mount(project.folder / "data")})
    saved, source = project.tree(), export(session, tmp_path)
    project.write({"a": b"2", "data/b": b"2", "data/c.o": b"2", "data/new/d": b"2"})
    checkout(session, source)
    assert project.tree() == saved
