"""Starting another program by its name. Only Windows needs help with that."""

import errno
import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

_BATCH_FILES = (".bat", ".cmd")


def command_line(
    words: Sequence[str], cwd: Path | None = None, env: Mapping[str, str] = os.environ
) -> list[str] | str:
    """What to give `subprocess`, so that the program is found and each word stays one argument.

    Windows by itself finds only an `.exe`, though `npm` is a `.cmd`. It also looks in our working
    folder first, which may be a project that is not to be trusted.
    """
    if sys.platform == "win32":
        program = _find(words[0], cwd or Path.cwd(), env)
        if program.lower().endswith(_BATCH_FILES):
            line = " ".join(map(_for_batch_file, [program, *words[1:]]))
            return f'"{os.environ["COMSPEC"]}" /d /v:off /s /c "{line}"'
        return [program, *words[1:]]
    return list(words)


def _find(name: str, cwd: Path, env: Mapping[str, str]) -> str:
    search_path = {key.upper(): value for key, value in env.items()}.get("PATH", "")
    listed = filter(os.path.isabs, (one.strip('"') for one in search_path.split(os.pathsep)))
    endings = (".com", ".exe", *_BATCH_FILES)
    names = [name] if name.lower().endswith(endings) else [name + ending for ending in endings]
    for folder in [str(cwd)] if os.path.dirname(name) else listed:
        for path in (os.path.join(folder, one) for one in names):
            if os.path.isfile(path):
                return os.path.normpath(path)
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)


def _for_batch_file(word: str) -> str:
    """cmd.exe reads the line. Quotes tame all but a few characters, which could start a command."""
    if re.search(r'["%\r\n]', word):
        raise PermissionError(
            errno.EACCES, 'a batch file takes no argument with ", % or a new line'
        )
    if re.fullmatch(r"[\w./:@\\-]+", word):
        return word
    backslashes = len(word) - len(word.rstrip("\\"))  # undoubled, they would escape the quote
    return '"' + word + "\\" * backslashes + '"'
