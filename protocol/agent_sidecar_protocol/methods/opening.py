"""Opening and closing a session."""

import attrs

from ..table import Read, SessionRef, Write

__all__ = ["CloseSession", "GetDataDir", "OpenSession", "Opened", "UpdateSession"]


@attrs.frozen(kw_only=True)
class Opened:
    """`session` is the id, and `dataDir` the session's own folder."""

    session: str
    data_dir: str
    created: bool


@attrs.frozen(kw_only=True)
class OpenSession(Write[Opened | None]):
    """Opens a session for calls. Opens are counted: send one `session/close` for each.

    With `create: false` an absent session gives null, and nothing is written. `title` and `cwd`
    are recorded where the session has none yet; `session/update` changes them. `forkedFrom` makes
    a session that has no parent a fork of that one, for a host that copies the history itself.

    VS Code's own `session.db` gets `foreignFormat`. With `adopt: true` it is upgraded, and the
    original is kept beside it as `session.vscode.db`.
    """

    method = "session/open"
    surface = "core"

    session: SessionRef
    create: bool = True
    adopt: bool = False
    title: str | None = None
    cwd: str | None = None
    forked_from: SessionRef | None = None


@attrs.frozen(kw_only=True)
class CloseSession(Write[None]):
    """Undoes one `session/open`, after the writes sent before it.

    After the last close, calls on the session get `sessionNotOpen`.
    """

    method = "session/close"
    surface = "core"

    session: SessionRef


@attrs.frozen(kw_only=True)
class UpdateSession(Write[None]):
    """Changes what an open session is listed with. What is left out stays."""

    method = "session/update"
    surface = "core"

    session: SessionRef
    title: str | None = None
    cwd: str | None = None
    model: str | None = None
    provider: str | None = None
    tag: str | None = None


@attrs.frozen(kw_only=True)
class GetDataDir(Read[str]):
    """The folder where the session lives, or would live. Creates nothing."""

    method = "session/dataDir"
    surface = "core"

    session: SessionRef
