"""Snapshots in local files and in a real object store."""

import os
import random
import shutil
import sys
from pathlib import Path

import pytest

from tests.harness import Refused, Sidecar, files_under, object_store, outcome
from tests.harness.project import Executable, Project, git, write_files
from tests.harness.snapshot import answers, child_of, declare, fill, folder_mount, refusal


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with object_store.serve(tmp_path_factory.mktemp("s3")) as endpoint_and_bucket:
        yield endpoint_and_bucket


@pytest.fixture(scope="module")
def connected(store, tmp_path_factory):
    sidecar = Sidecar(tmp_path_factory.mktemp("data"), env=object_store.environment(store[0]))
    try:
        yield sidecar.initialize()
    finally:
        sidecar.kill()


def url(key):
    return f"s3://{object_store.BUCKET}/{key}"


def await_progress(sidecar, words):
    while words not in sidecar.next_message("$/progress")["params"]["value"].get("message", ""):
        pass


def test_a_local_file_is_replaced_only_on_request(session, tmp_path):
    (target := tmp_path / "saved.tar").write_bytes(b"mine")
    assert session.attempt("snapshot/export", target=str(target)) == Refused("alreadyExists")
    assert files_under(tmp_path) == {"saved.tar": b"mine"}
    session.call("snapshot/export", target=str(target), overwrite=True)
    assert os.listdir(tmp_path) == ["saved.tar"]
    assert target.read_bytes().startswith(b"manifest.json")


def test_a_bad_place_is_refused_without_repeating_a_password(connected, tmp_path):
    session = connected.open()
    places = ["saved.tar", "", "other://b/k", url(""), url("../k"), url("k?secret=hush")]
    places += ["s3://me:hush@snapshots/k", str(tmp_path), str(tmp_path / "no/folder")]
    for place in places:
        for method in ("snapshot/export", "snapshot/import"):
            params = {"session": session.id, "source": place, "target": place, "overwrite": True}
            error = refusal(connected, method, **params)
            assert (error["kind"], "hush" in str(error)) == ("invalidParams", False), place
    missing = refusal(connected, "snapshot/import", source=url("missing"))
    assert (missing["kind"], "no such" in missing["message"]) == ("invalidParams", True)


@pytest.mark.skipif(sys.platform == "win32", reason="git's read-only files resist rmtree")
def test_a_session_goes_on_elsewhere_with_its_origin_gone(store, connected, spawn, tmp_path):
    origin = spawn(env=object_store.environment(store[0])).initialize()
    project = Project(fill(origin.open(cwd=str(tmp_path / "work"))), tmp_path / "work")
    git(project.folder, "init")
    project.write({"a": b"0\n", "run": Executable(b"#!/bin/sh\n")})
    git(project.folder, "add", "--all")
    git(project.folder, "commit", "--message", "start")
    baseline = project.files()
    first = project.turn("t1", {"a": b"1\n"}, start=True)
    project.turn("t2", {"a": b"2\n", "run": None, "big": random.Random(0).randbytes(3 * 2**20)})
    family = [project.session, fill(child_of(project.session))]
    expected, last = [answers(one) for one in family], project.files()
    project.session.call("snapshot/export", target=url("moved/a b.tar"))
    origin.stop()
    shutil.rmtree(origin.data_dir)
    shutil.rmtree(project.folder)

    source = url("moved/a b.tar")
    assert connected.attempt("snapshot/import", source=source, maxBytes=9) == Refused("tooLarge")
    landed = connected.call("snapshot/import", source=source)
    family = [connected.open(one.id, create=False) for one in family]
    assert [answers(one) for one in family] == expected
    moved = Project(family[0], Path(landed["workspace"]))
    assert moved.files() == last
    moved.rewind("t1")
    assert moved.files() == first
    moved.rewind("t1", at="start")
    assert moved.files() == baseline
    assert not project.folder.exists()


@pytest.mark.parametrize("interruption", ["cancel", "kill", "rival"])
def test_an_interrupted_upload_leaves_the_good_object(store, spawn, tmp_path, interruption):
    endpoint, bucket = store
    sidecar = spawn(env=object_store.environment(endpoint)).initialize()
    session, overwrite = sidecar.open(), interruption != "rival"
    write_files(tmp_path, {"files/big": bytes(80 * 2**20)})
    declare(session, mounts={"/data": folder_mount(tmp_path / "files")})
    if overwrite:
        bucket.put(interruption, b"good")
        assert session.attempt("snapshot/export", target=url(interruption)) == Refused(
            "alreadyExists"
        )

    reply = session.send(
        "snapshot/export", target=url(interruption), overwrite=overwrite, workDoneToken="t"
    )
    await_progress(sidecar, "Uploading")
    if interruption == "kill":
        sidecar.kill()
    elif interruption == "cancel":
        sidecar.notify("$/cancelRequest", id=reply.id)
        assert outcome(reply) == Refused("cancelled")
    else:
        bucket.put(interruption, b"good")
        assert outcome(reply) == Refused("alreadyExists")
    assert bytes(bucket.get(interruption).bytes()) == b"good"


def test_wrong_credentials_reach_no_message_or_log(store, spawn):
    sidecar = spawn(env=object_store.environment(store[0], secret="wrong-secret")).initialize()
    for overwrite in (False, True):
        reply = sidecar.open().attempt("snapshot/export", target=url("k"), overwrite=overwrite)
        assert (reply, "credentials" in reply.message) == (Refused("ioError"), True)
    sidecar.stop()
    said = f"{sidecar.received} {sidecar.log}"
    assert "wrong-secret" not in said
    assert object_store.KEY_ID not in said


def test_without_the_extra_a_url_is_not_supported(store, spawn, tmp_path):
    write_files(tmp_path, {"absent/obstore.py": b"raise ModuleNotFoundError('obstore')"})
    env = object_store.environment(store[0]) | {"PYTHONPATH": str(tmp_path / "absent")}
    reply = spawn(env=env).initialize().attempt("snapshot/import", source=url("k"))
    assert (reply, "object-store" in reply.message) == (Refused("notSupported"), True)
