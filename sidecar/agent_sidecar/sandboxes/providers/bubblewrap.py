"""Local sandboxes whose commands see only their own folder and the system's programs."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, RunCommand, SidecarError

from .local import LocalProvider, Slot

_WORKSPACE = "/workspace"
_ISOLATION = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/passwd", "/etc/group"),
    "/etc/hosts",  # or `localhost` would have no address
)
_ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": "/tmp", "LANG": "C.UTF-8"}
# The words stay arguments. The shell is there to give 127 for a missing program, as elsewhere.
_EXECUTE = ("--", "/bin/sh", "-c", 'exec "$@"', "sh")


class BubblewrapProvider(LocalProvider):
    """What exists can be read and destroyed even once bwrap is gone."""

    def _new_slot(self, label: str) -> Slot:
        _bwrap()
        return super()._new_slot(label)

    def _launch(
        self, request: RunCommand, folder: Path, cwd: list[str]
    ) -> tuple[list[str], dict[str, str]]:
        options = _empty_system(hidden=[Path.home().resolve(), self._root])
        options += ["--bind", str(folder), _WORKSPACE, "--chdir", "/".join([_WORKSPACE, *cwd])]
        # Not as bwrap's own environment: LD_PRELOAD there would act outside the sandbox.
        for name, value in (_ENVIRONMENT | request.env).items():
            options += ["--setenv", name, value]
        return [_bwrap(), *options, *_EXECUTE, *request.command], {}


def _empty_system(hidden: list[Path]) -> list[str]:
    options = [*_ISOLATION, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for path in _SYSTEM:
        options += ["--ro-bind-try", path, path]
        real = os.path.realpath(path)
        for folder in hidden:
            if Path(real) in folder.parents and folder.is_dir():
                options += ["--tmpfs", str(path / folder.relative_to(real))]
    return options


@functools.cache
def _bwrap() -> str:
    """The program, once it has been seen to work. A failure is not remembered."""
    if (program := shutil.which("bwrap")) is None:
        message = "bubblewrap sandboxes need Linux and `bwrap`, which is not on PATH"
        raise SidecarError(ErrorKind.NOT_SUPPORTED, message)
    program = os.path.abspath(program)
    trial = [program, *_empty_system(hidden=[]), *_EXECUTE, "/bin/sh", "-c", ":"]
    try:
        subprocess.run(trial, env={}, input=b"", capture_output=True, check=True, timeout=30)
    except (OSError, subprocess.SubprocessError) as error:
        reason = os.fsdecode(getattr(error, "stderr", None) or str(error)).strip()
        raise SidecarError(ErrorKind.NOT_SUPPORTED, f"bwrap cannot run here: {reason}") from None
    return program
