"""Naming a process so that a later one with the same id is not taken for it."""

import sys
from pathlib import PurePath

import psutil

Identity = list[float]
"""A process's id and the time at which it started."""

_GO_BETWEENS = {"sh", "bash", "dash", "zsh", "fish", "cmd", "powershell", "pwsh", "agent-sidecar"}
_CLOCK_DRIFT_SECONDS = 2


def of_this_process() -> Identity:
    return _identity(psutil.Process())


def of_caller() -> Identity | None:
    """The program that started this one, through however many shells."""
    try:
        process = psutil.Process().parent()
        while process and _is_go_between(process):
            process = process.parent()
        return _identity(process) if process else None
    except psutil.Error:
        return None


def _is_go_between(process: psutil.Process) -> bool:
    name = PurePath(process.name()).stem.lower()
    if sys.platform == "win32" and name == "python" and sys.prefix != sys.base_prefix:
        # A virtual environment's python.exe only starts the real one, with the same arguments.
        return process.cmdline()[1:] == sys.orig_argv[1:]
    return name in _GO_BETWEENS


def is_alive(identity: Identity | None) -> bool:
    if not identity:
        return False
    try:
        process = psutil.Process(int(identity[0]))
        is_same = abs(process.create_time() - identity[1]) <= _CLOCK_DRIFT_SECONDS
        return is_same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def kill_children() -> None:
    for child in psutil.Process().children(recursive=True):
        try:
            child.kill()
        except psutil.Error:
            continue


def _identity(process: psutil.Process) -> Identity:
    return [process.pid, process.create_time()]
