"""Running git so that nothing of the user's set-up takes part: no hook, filter or monitor."""

import os
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, SidecarError

from . import files, programs

_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    f"core.attributesFile={os.devnull}",  # its default is read even where no config is
    "core.logAllRefUpdates=false",
    "core.fsync=objects,reference",
    "core.fsyncMethod=fsync",  # macOS's default leaves data in the drive's cache
    "gc.auto=0",
)
_OPTIONS = [part for setting in _SETTINGS for part in ("-c", setting)]
_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
}
NO_USER_CONFIG = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
# For a pack or an index, git has words of its own.
_NO_ROOM = ("No space left", "Out of diskspace", "quota exceeded")
# For its settings or a ref it names no cause when a file that it has just made takes no data.
_NO_DATA_TAKEN = ("failed to write new configuration file", "couldn't write '")
_flushes_drive: dict[int, bool] = {}


def start(
    *arguments: str, cwd: Path, env: Mapping[str, str] | None = None, detached: bool = False
) -> subprocess.Popen[bytes]:
    # A host started from a git hook would pass on GIT_DIR and GIT_INDEX_FILE.
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name in (*NO_USER_CONFIG, "GIT_CONFIG_SYSTEM")
    }
    env = {**inherited, **_ENVIRONMENT, **(env or {})}
    flushing = _flushing(cwd / env.get("GIT_OBJECT_DIRECTORY", env.get("GIT_DIR", "")))
    try:
        return subprocess.Popen(
            programs.command_line(["git", *_OPTIONS, *flushing, *_safe_directories(), *arguments]),
            cwd=cwd,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=detached,
        )
    except FileNotFoundError as error:
        if error.filename not in ("git", None):
            raise
        message = "git is not installed, or not on PATH: checkpoints and diffs need it"
        raise SidecarError(ErrorKind.NOT_SUPPORTED, message) from None


def _flushing(store: Path) -> list[str]:
    """`batch` spares a flush for each file, but git vouches for it only on macOS and Windows.

    Git 2.36 does not know it, and keeps to the method that was set before.
    """
    if sys.platform == "darwin" and not _can_flush_drive(store):
        return ["-c", "core.fsyncMethod=writeout-only"]  # there, this is `fsync`
    return ["-c", "core.fsyncMethod=batch"] if sys.platform in ("darwin", "win32") else []


def _can_flush_drive(folder: Path) -> bool:
    """Git fails on a volume that cannot, such as a network share. Each volume is tried once."""
    with suppress(OSError):
        if (volume := folder.stat().st_dev) not in _flushes_drive:
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                _flushes_drive[volume] = files.flush_drive(descriptor)
            finally:
                os.close(descriptor)
        return _flushes_drive[volume]
    return True


def _safe_directories() -> Iterator[str]:
    """Of the settings in the environment, only the one by which containers trust a folder."""
    count = os.environ.get("GIT_CONFIG_COUNT", "")
    for number in range(min(int(count), len(os.environ)) if count.isdecimal() else 0):
        if os.environ.get(f"GIT_CONFIG_KEY_{number}", "").lower() == "safe.directory":
            yield from ("-c", f"safe.directory={os.environ.get(f'GIT_CONFIG_VALUE_{number}', '')}")


def finish(
    process: subprocess.Popen[bytes], data: bytes = b"", ok: tuple[int, ...] = (0,)
) -> bytes:
    output, complaint = process.communicate(data)
    if process.returncode not in ok:
        cause = complaint.decode(errors="replace").strip()[-1000:]
        is_full = any(words in cause for words in _NO_ROOM + _NO_DATA_TAKEN)
        kind = ErrorKind.DISK_FULL if is_full else ErrorKind.IO_ERROR
        raise SidecarError(kind, f"git failed: {cause}")
    return output


def run(
    *arguments: str,
    cwd: Path,
    env: Mapping[str, str] | None = None,
    data: bytes = b"",
    ok: tuple[int, ...] = (0,),
) -> bytes:
    return finish(start(*arguments, cwd=cwd, env=env), data, ok)


def change_users(*arguments: str, cwd: Path, env: Mapping[str, str], data: bytes = b"") -> bytes:
    """Run a command that writes to a repository of the user's.

    Hooks that its settings define are switched off by name. The command runs outside our process
    group, so that a kill of the group cannot leave one of the repository's locks behind.
    """
    query = ("config", "-z", "--name-only", "--get-regexp", r"^hook\..*\.event$")
    events = fields(run(*query, cwd=cwd, env=env, ok=(0, 1)))
    settings = {"GIT_CONFIG_COUNT": str(len(events))}
    for number, event in enumerate(events):
        settings[f"GIT_CONFIG_KEY_{number}"] = event.removesuffix("event") + "enabled"
        settings[f"GIT_CONFIG_VALUE_{number}"] = "false"
    return finish(start(*arguments, cwd=cwd, env={**env, **settings}, detached=True), data)


def init_bare(folder: Path, object_format: str) -> None:
    """The format is always named, so that a change of git's default changes nothing here."""
    folder.mkdir(parents=True, exist_ok=True)
    options = ("--bare", "--template=", f"--object-format={object_format}")
    run("init", *options, cwd=folder, env=NO_USER_CONFIG)


def fields(output: bytes) -> list[str]:
    """What a command printed under `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


def joined(paths: Iterable[str]) -> bytes:
    """What a command reads under `-z`."""
    return os.fsencode("".join(f"{path}\0" for path in paths))
