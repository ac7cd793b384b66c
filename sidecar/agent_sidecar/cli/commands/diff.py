"""`agent-sidecar diff`: what a session, or some of its turns, changed."""

from collections.abc import Iterable
from itertools import groupby

import attrs
import click

import agent_sidecar_protocol as wire

from ...support.wording import count
from .. import _values
from .._command import Calls, command
from .._lookup import find_optional_turn, open_session, with_turn_numbers
from .._output import Output
from .._text import words

_HUNK_STYLES = {"+": "green", "-": "red", "@": "cyan"}

workspace_option = click.option(
    "--workspace",
    type=_values.absolute_path,
    metavar="DIR",
    help="The project's folder. Default: the one that the session recorded.",
)


@command()
@click.argument("session", required=False)
@click.argument("turn", required=False)
@click.option("--from", "first", metavar="TURN", help="The first turn to cover.")
@click.option("--to", "last", metavar="TURN", help="The last turn to cover.")
@click.option("--path", type=click.Path(readable=False), help="Only this file or folder.")
@click.option("--stat", is_flag=True, help="Only list the files.")
@click.option("--patch", is_flag=True, help="Print the plain patch in a pipe, for `git apply`.")
@workspace_option
def diff(
    sidecar: Calls,
    out: Output,
    session: str | None,
    turn: str | None,
    first: str | None,
    last: str | None,
    path: str | None,
    stat: bool,
    patch: bool,
    workspace: str | None,
) -> None:
    """Show what a session, or one turn, changed.

    Example: agent-sidecar diff 3f2a --patch | git apply
    """
    if patch and (stat or out.json_asked):
        raise click.UsageError("--patch does not go with --stat or --json")
    if path == "":
        raise click.UsageError("the path is empty")
    session = open_session(sidecar, session)
    found = _of_path(
        sidecar,
        path,
        wire.GetDiff(
            session=session,
            turn_id=find_optional_turn(sidecar, session, turn),
            from_turn_id=find_optional_turn(sidecar, session, first),
            to_turn_id=find_optional_turn(sidecar, session, last),
            workspace=workspace,
            patch=not stat,
        ),
    )
    if patch and not out.is_terminal:
        click.echo((found.patch or "").encode(), nl=False)  # git needs every byte as it is
    else:
        out.result(found, lambda: _draw(out, found))
    warn_of_gaps(sidecar, out, session, found)


def _of_path(sidecar: Calls, path: str | None, request: wire.GetDiff) -> wire.Diff:
    """A path that leads outside the workspace from here is taken from the workspace's top."""
    if path is not None:
        try:
            return sidecar.call(attrs.evolve(request, path=_values.absolute_path(path)))
        except wire.SidecarError as error:
            if error.kind is not wire.ErrorKind.INVALID_PARAMS:
                raise
    return sidecar.call(attrs.evolve(request, path=path))


def warn_of_gaps(
    sidecar: Calls,
    out: Output,
    session: str,
    result: wire.Diff | wire.Rewound | wire.ForkedWorktree,
) -> None:
    for one in result.left_out:
        out.warn(f"{one.path} is left out ({words(one.reason)})")
    for warning in with_turn_numbers(sidecar, session, result.warnings):
        out.warn(warning)


def _draw(out: Output, found: wire.Diff) -> None:
    if not found.files:
        has_gaps = found.left_out or found.warnings
        out.say("No changes that can be shown." if has_gaps else "No changes.")
        return
    if found.patch:
        for style, lines in groupby(_styled(found.patch), key=lambda pair: pair[0]):
            out.say("".join(f"{line}\n" for _, line in lines).removesuffix("\n"), style)
    else:
        out.screen.table(("Change", "Lines", "File"), map(_row, found.files))
    added = sum(file.added_lines or 0 for file in found.files)
    removed = sum(file.removed_lines or 0 for file in found.files)
    out.say(f"{count(len(found.files), 'file')} changed, +{added:,} -{removed:,}", "dim")


def _row(file: wire.DiffFile) -> tuple[str, str, str]:
    lines = "binary" if file.added_lines is None else f"+{file.added_lines} -{file.removed_lines}"
    origin = f"{file.original_path} → " if file.original_path else ""
    return file.kind, lines, origin + file.path


def _styled(patch: str) -> Iterable[tuple[str, str]]:
    part = "header"
    for line in patch.replace("\r\n", "\n").removesuffix("\n").split("\n"):
        if line.startswith("diff --git "):
            part = "header"
        elif line.startswith("@@"):
            part = "hunk"
        elif line == "GIT binary patch":
            part = "binary"
            yield "dim", "(binary)"
        if part != "binary":
            yield "bold" if part == "header" else _HUNK_STYLES.get(line[:1], ""), line
