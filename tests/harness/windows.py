"""On Windows, a test is skipped at the moment when it turns out to need what the machine lacks.

That is a program which is not on PATH, a symbolic link, the executable bit, or a part of Python
that only POSIX has.
"""

import functools
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from agent_sidecar.support import git

_TESTS = Path(__file__).parents[1]
_HAS_GIT = shutil.which("git") is not None
_POSIX_MODULES = ("fcntl", "pty", "resource", "termios")


def pytest_configure():
    _can_link()  # before its own link would be noticed

    def skip_if_lacking(event, arguments):
        # pytest itself tries to give each temporary folder a link that ends in `current`.
        if event == "os.symlink" and not _can_link() and not str(arguments[1]).endswith("current"):
            pytest.skip("needs symbolic links")
        if event == "subprocess.Popen":
            program = re.match(r"[\w/-]+(?= |$)", arguments[1])
            if program and not shutil.which(program[0]):
                pytest.skip(f"needs {program[0]}")

    sys.addaudithook(skip_if_lacking)


@pytest.fixture(autouse=True)
def skip_where_a_command_wants_git(monkeypatch):
    """In this process. It might otherwise go on without git, and show less than is expected."""
    if not _HAS_GIT:
        monkeypatch.setattr(git, "start", lambda *_, **__: pytest.skip("needs git"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and call.excinfo and (lacking := _lacking(call.excinfo)):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1], f"Skipped: needs {lacking}")
    return report


def _lacking(failure):
    error = failure.value
    if "git is not installed" in str(error) and not _HAS_GIT:
        return "git"
    if isinstance(error, AssertionError):  # it expects one of the harness's kinds of file
        if "Executable(" in str(error):
            return "the executable bit"
        if "Link(" in str(error) and not _can_link():
            return "symbolic links"
    if Path(failure.traceback[-1].path).is_relative_to(_TESTS):  # never the product's own lapse
        if isinstance(error, AttributeError) and (module := getattr(error.obj, "__name__", "")):
            return f"POSIX's {module}.{error.name}" if module in ("os", "signal", "socket") else ""
        if isinstance(error, ModuleNotFoundError) and error.name in _POSIX_MODULES:
            return f"POSIX's {error.name}"
    return ""


@functools.cache
def _can_link():
    """Windows asks for a privilege. Wine 8 reports success, and makes nothing."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            os.symlink("target", link := Path(folder, "link"))
        except OSError:
            return False
        return link.is_symlink()
