"""Secrets, modes, forbidden variables and drift: what a restore insists on."""

import os

import pytest

from tests.harness import Refused
from tests.harness.project import write_files
from tests.harness.snapshot import declare, export, folder_mount, load, refusal, sha256

REMOTE = {"kind": "bucket", "mode": "read", "content": "live"}


def refused_import(session, source, **params):
    return refusal(session.sidecar, "snapshot/import", source=str(source), freshIds=True, **params)


def test_secrets_are_nowhere_in_the_file_and_must_be_given_again(session, tmp_path):
    declare(session, env={"OLD_TOKEN": "hush-replaced-" * 900})
    config = {"password": "hush-2", "hosts": [{"url": "https://me:hush-3@example.invalid/"}]}
    declare(
        session,
        env={"API_KEY": "hush-1", "LANG": "C"},
        envTemplate={"GH_TOKEN": "hush-4"},
        mounts={"/data": REMOTE | {"config": config}},
    )
    secrets = {
        f"/{session.id}/env/API_KEY": "hush-1",
        f"/{session.id}/envTemplate/GH_TOKEN": "hush-4",
        f"/{session.id}/mounts/~1data/config/hosts/0/url": config["hosts"][0]["url"],
        f"/{session.id}/mounts/~1data/config/password": "hush-2",
    }
    source, known = tmp_path / "saved.tar", {"mountKinds": ["bucket"]}
    assert session.call("snapshot/export", target=str(source))["redacted"] == sorted(secrets)
    assert b"hush-" not in source.read_bytes()

    first, *rest = sorted(secrets)
    error = refused_import(session, source, overrides={first: "hush-1"}, **known)
    assert (error["kind"], error["locations"]) == ("overridesRequired", rest)
    assert "hush-" not in str(error)
    still_hidden = secrets | {first: "[REDACTED]"}
    assert refused_import(session, source, overrides=still_hidden, **known)["locations"] == [first]
    stray = secrets | {f"/{session.id}/env/NO_SUCH": "x"}
    assert refused_import(session, source, overrides=stray, **known)["kind"] == "invalidOverride"

    loaded, _ = load(session.sidecar, source, overrides=secrets, **known)
    assert loaded.call("environment/get") == session.call("environment/get")


def test_a_mount_of_an_unknown_kind_needs_an_override_that_does_not_raise_it(session, tmp_path):
    declare(session, mounts={"/data": REMOTE})
    source, location = export(session, tmp_path), f"/{session.id}/mounts/~1data"
    error = refused_import(session, source)
    assert (error["kind"], error["locations"]) == ("overridesRequired", [location])

    local = {"kind": "folder", "path": str(tmp_path)}
    raised = {location: local | {"mode": "write"}}
    assert refused_import(session, source, overrides=raised)["kind"] == "invalidOverride"
    loaded, _ = load(session.sidecar, source, overrides={location: local})
    assert loaded.call("environment/get")["mounts"]["/data"].items() >= (REMOTE | local).items()


def test_restrictions_only_narrow(session, tmp_path):
    declare(session, restrictions={"/a": "exec", "/b": "read"})
    source = export(session, tmp_path)
    loaded, _ = load(session.sidecar, source, restrictions={"/a": "write", "/b": "exec"})
    assert loaded.call("environment/get")["restrictions"] == {"/a": "write", "/b": "read"}


@pytest.mark.parametrize("field", ["env", "envTemplate"])
def test_a_forbidden_variable_is_refused_by_name(session, tmp_path, field):
    declare(session, **{field: {"LD_PRELOAD": "x.so", "LD_AUDIT": "y.so", "LANG": "C"}})
    error = refused_import(session, export(session, tmp_path), forbiddenEnv=["LD_*"])
    assert error["kind"] == "policyRefused"
    named = [name in str(error) for name in ("LD_AUDIT", "LD_PRELOAD", "LANG")]
    assert named == [True, True, False]


def test_drift_is_found_by_content_and_can_be_waived(session, tmp_path):
    library, seen = tmp_path / "library", sha256(b"seen")
    write_files(library, dict.fromkeys(("changed", "gone", "same"), b"seen"))
    fingerprints = dict.fromkeys(os.listdir(library), seen)
    declare(session, mounts={"/l": folder_mount(library, "referenced", fingerprints=fingerprints)})
    source, times = export(session, tmp_path), (library / "changed").stat()
    write_files(library, {"changed": b"SEEN", "gone": None})
    os.utime(library / "changed", ns=(times.st_atime_ns, times.st_mtime_ns))

    error = refused_import(session, source)
    assert error["kind"] == "contentDrift"
    assert error["drift"] == [
        {"path": "/l/changed", "expected": seen, "actual": sha256(b"SEEN")},
        {"path": "/l/gone", "expected": seen, "actual": None},
    ]
    assert load(session.sidecar, source, drift="off")[1]["unverified"] == ["/l"]


def test_the_host_supplies_the_hashes_of_remote_files(session, tmp_path):
    mount = REMOTE | {"content": "referenced", "fingerprints": {"a": sha256(b"a")}}
    declare(session, mounts={"/r": mount})
    source, known = export(session, tmp_path), {"mountKinds": ["bucket"]}
    for hashes in ({}, {"/r/a": sha256(b"other")}):
        assert refused_import(session, source, hashes=hashes, **known)["kind"] == "contentDrift"
    _, landed = load(session.sidecar, source, hashes={"/r/a": sha256(b"a")}, **known)
    assert landed["unverified"] == []


def test_prefixes_are_normalised_and_must_then_differ(session):
    declare(session, mounts={"/data/": REMOTE})
    twice = {"mounts": {"/other": REMOTE, "/other/": REMOTE}}
    assert session.attempt("environment/set", environment=twice) == Refused("invalidParams")
    assert list(session.call("environment/get")["mounts"]) == ["/data"]


def test_a_mount_without_fingerprints_is_unverified_and_running_jobs_stay_out(session, tmp_path):
    jobs = {"build": {"status": "running", "output": "aHVzaA=="}, "lint": {"status": "done"}}
    declare(session, mounts={"/l": folder_mount(tmp_path, "referenced")}, jobs=jobs)
    source = export(session, tmp_path)
    assert b"aHVzaA" not in source.read_bytes()
    loaded, landed = load(session.sidecar, source)
    assert (landed["unverified"], list(loaded.call("environment/get")["jobs"])) == (
        ["/l"],
        ["lint"],
    )


def test_each_captured_mount_goes_where_its_override_says(session, tmp_path):
    write_files(tmp_path, {"one/a": b"1", "two/b": b"2", "three/c": b"3", "filled/mine": b""})
    declare(session, mounts={f"/{n}": folder_mount(tmp_path / n) for n in ("one", "two", "three")})
    source = export(session, tmp_path)

    def places(**paths):
        where = f"/{session.id}/mounts/~1"
        return {"overrides": {where + n: {"path": str(tmp_path / p)} for n, p in paths.items()}}

    for kind, paths in [
        ("alreadyExists", {"one": "new", "two": "filled"}),
        ("invalidOverride", {"one": "new", "two": "new"}),
        ("invalidOverride", {"one": "new", "two": "new/inner"}),
    ]:
        assert refused_import(session, source, **places(**paths))["kind"] == kind
    assert not (tmp_path / "new").exists()

    loaded, _ = load(
        session.sidecar, source, destination=str(tmp_path / "z"), **places(one="x", two="y")
    )
    mounts = loaded.call("environment/get")["mounts"]
    assert [mounts[n]["path"] for n in ("/one", "/two", "/three")] == [
        str(tmp_path / n) for n in "xyz"
    ]
    assert [os.listdir(tmp_path / n) for n in "xyz"] == [["a"], ["b"], ["c"]]

    write_files(tmp_path, {"one/a": b"later"})
    session.sidecar.call("snapshot/checkout", source=str(source), **places(one="w"))
    assert [(tmp_path / n / "a").read_bytes() for n in ("w", "one")] == [b"1", b"later"]
