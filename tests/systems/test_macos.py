"""Flushing on macOS, whose one call for it is played here by a stand-in."""

import errno
import os
import sys

import pytest

from agent_sidecar.support import files, git

fcntl = pytest.importorskip("fcntl")


@pytest.fixture
def volume(monkeypatch):
    """Sets the error that F_FULLFSYNC gives, and returns the flushes that succeed from then on."""

    def answer_with(code):
        flushes = []

        def flush_drive(descriptor, command):
            assert command == fcntl.F_FULLFSYNC
            if code:
                raise OSError(code, os.strerror(code))
            flushes.append("drive")

        monkeypatch.setattr(sys, "platform", "darwin")
        monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
        monkeypatch.setattr(fcntl, "fcntl", flush_drive)
        monkeypatch.setattr(os, "fsync", lambda _: flushes.append("fsync"))
        monkeypatch.setattr(git, "_flushes_drive", {})
        return flushes

    return answer_with


@pytest.mark.parametrize(
    ("code", "flush"), [(0, "drive"), (errno.ENOTSUP, "fsync"), (errno.ENOTTY, "fsync")]
)
def test_a_volume_gets_the_best_flush_that_it_offers(volume, tmp_path, code, flush):
    flushes = volume(code)
    files.sync(tmp_path)
    assert flushes == [flush]


def test_a_flush_that_fails_is_not_passed_off_as_done(volume, tmp_path):
    flushes = volume(errno.EIO)
    with pytest.raises(OSError, match=os.strerror(errno.EIO)):
        files.sync(tmp_path)
    assert flushes == []


@pytest.mark.parametrize(("code", "method"), [(0, "batch"), (errno.ENOTSUP, "writeout-only")])
def test_git_is_given_fsync_and_then_what_suits_the_volume(volume, tmp_path, code, method):
    """It takes the last method that it knows, and 2.36 does not know `batch`."""
    volume(code)
    given = git.run("config", "--get-all", "core.fsyncMethod", cwd=tmp_path, env=git.NO_USER_CONFIG)
    assert given.decode().split() == ["fsync", method]
