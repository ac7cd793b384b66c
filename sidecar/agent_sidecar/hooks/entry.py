"""The command that an agent's settings hold.

Its text must not change between releases: Codex asks for approval again when it does, and
`disable` knows our entries by it.
"""

import os
import shlex
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

OWN_FOLDER = "~/.agent-sidecar"
"""The same words on every machine, so that a project's files can name it."""
LAUNCHER = f"{OWN_FOLDER}/hook"

_NAMES = ("agent-sidecar", "agent-sidecar.exe")
_AS_MODULE = ("-P", "-m", "agent_sidecar")  # with -P, no file of the project is imported
# In Gemini, a program that is gone would otherwise refuse the user's prompt.
_NEVER_FAIL = " 2>/dev/null || true"


class Entry(NamedTuple):
    """What runs on this machine."""

    program: tuple[str, ...]
    tool: str
    data_dir: str | None

    @property
    def words(self) -> list[str]:
        chosen = ["--data-dir", self.data_dir] if self.data_dir else []
        return [*self.program, "hook", self.tool, *chosen]

    @property
    def line(self) -> str:
        return quoted(self.words) + _NEVER_FAIL

    @classmethod
    def from_words(cls, words: list[str]) -> Self | None:
        match words:
            case [*program, "hook", tool, "--data-dir", data_dir] if is_ours(program):
                return cls(tuple(program), tool, data_dir)
            case [*program, "hook", tool] if is_ours(program):
                return cls(tuple(program), tool, None)
        return None

    @classmethod
    def from_line(cls, line: str) -> Self | None:
        """None for any command that `enable` did not write."""
        try:
            entry = cls.from_words(shlex.split(line.removesuffix(_NEVER_FAIL)))
        except ValueError:
            return None
        return entry if entry and entry.line == line else None


def portable_line(tool: str) -> str:
    """For a project's files. The launcher knows this machine's paths, and PATH serves a clone."""
    return f"/bin/sh {LAUNCHER} {tool} 2>/dev/null || agent-sidecar hook {tool}{_NEVER_FAIL}"


def launcher(projects: Iterable[tuple[str, Entry]]) -> str:
    """A script that runs the entry of the innermost project around its working folder."""
    cases = []
    for folder, entry in sorted(projects, key=lambda project: project[0], reverse=True):
        start = quoted([f"{entry.tool}:{folder.rstrip('/')}/"])
        cases.append(f"{start}*) exec {quoted(entry.words)} ;;")
    heading = "# Written by `agent-sidecar enable --project`, for the hooks in those projects."
    return "\n".join([heading, 'case "$1:$(pwd -P)/" in', *cases, "esac", "exit 1", ""])


def this_program() -> tuple[str, ...]:
    """Links are kept: an upgrade may move the environment, but not the link that is on PATH."""
    installed = (Path(sysconfig.get_path("scripts"), name) for name in _NAMES)
    for path in (Path(os.path.abspath(sys.argv[0])), *installed):
        if path.name in _NAMES and can_run(str(path)):
            return (path.as_posix(),)
    return (Path(sys.executable).as_posix(), *_AS_MODULE)


def can_run(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def quoted(words: Iterable[str]) -> str:
    """Gemini fills in `$NAME` even inside quotes, so the quotes end after each `$`."""
    return " ".join(shlex.quote(word).replace("$", "$''") for word in words)


def is_ours(program: list[str]) -> bool:
    if not program or not os.path.isabs(program[0]):
        return False
    return tuple(program[1:]) == _AS_MODULE or (
        len(program) == 1 and os.path.basename(program[0]) in _NAMES
    )
