"""`agent-sidecar snapshot export` and `import`: taking a session to another machine."""

import click

import agent_sidecar_protocol as wire

from ...support.wording import count
from .. import _values
from .._command import Calls, command
from .._lookup import find_session
from .._output import Output
from .._text import one_line


@command("export")
@click.argument("session")
@click.argument("target", type=_values.path_or_url)
@click.option("--overwrite", is_flag=True, help="Replace what is at TARGET.")
@click.option(
    "--gather-fingerprints",
    is_flag=True,
    help="Fingerprint the files of referenced folders that tool calls name.",
)
def _export(
    sidecar: Calls,
    out: Output,
    session: str,
    target: str,
    overwrite: bool,
    gather_fingerprints: bool,
) -> None:
    """Save a session with its children and its files.

    TARGET is a path or an object-store URL. Credentials in the session's environment are
    redacted. Events, metadata and files are not.

    Example: agent-sidecar snapshot export 3f2a work.snapshot
    """
    session = find_session(sidecar, session)
    request = wire.ExportSnapshot(
        session=session, target=target, overwrite=overwrite, gather_fingerprints=gather_fingerprints
    )
    saved = sidecar.call(request)

    def draw() -> None:
        out.say(one_line(f"Saved {count(len(saved.sessions), 'session')} to {target}"))
        out.screen.table(
            ("Redacted, to give again with --set",), ((one,) for one in saved.redacted)
        )
        out.say("Events, metadata and files are not redacted: keep the snapshot private.", "dim")

    out.result(saved, draw)
    for warning in saved.warnings:
        out.warn(warning)


@command("import")
@click.argument("source", type=_values.path_or_url)
@click.option("--as", "new_id", metavar="ID", help="The session's id. Its children get fresh ones.")
@click.option("--fresh-ids", is_flag=True, help="Give every session a fresh id.")
@click.option(
    "--into",
    type=_values.absolute_path,
    metavar="FOLDER",
    help="A new or empty folder for the files. Default: one in the data directory.",
)
@click.option(
    "--set",
    "overrides",
    multiple=True,
    type=_values.assignment,
    metavar="LOCATION=VALUE",
    help="A value that was redacted. Repeat it for each.",
)
def _import(
    sidecar: Calls,
    out: Output,
    source: str,
    new_id: str | None,
    fresh_ids: bool,
    into: str | None,
    overrides: tuple[tuple[str, str], ...],
) -> None:
    """Load a snapshot as new sessions.

    SOURCE is a path or an object-store URL. Nothing is loaded unless all of it is sound.

    Example: agent-sidecar snapshot import work.snapshot --into ~/code/app
    """
    request = wire.ImportSnapshot(
        source=source,
        new_session=new_id,
        fresh_ids=fresh_ids,
        destination=into,
        overrides=dict(overrides),
    )
    try:
        landed = sidecar.call(request)
    except wire.SidecarError as error:
        if error.kind is not wire.ErrorKind.OVERRIDES_REQUIRED:
            raise
        heading = "give each of these with --set LOCATION=VALUE:"
        lines = [heading, *map(one_line, error.details["locations"])]
        raise click.ClickException("\n  ".join(lines)) from error

    def draw() -> None:
        out.say(one_line(f"Loaded {count(len(landed.sessions), 'session')} as {landed.session}"))
        out.screen.table(("Files of", "Are now in"), landed.folders.items())

    out.result(landed, draw)
    for warning in landed.warnings:
        out.warn(warning)
    if into and not landed.folders:
        out.warn(f"the snapshot holds no files, so none are in {into}")
    for mount in landed.unverified:
        out.warn(f"the content of {mount} was not checked")


@click.group(commands=[_export, _import])
def snapshot() -> None:
    """Save a session and its files as one file, or load one.

    Each of its commands takes --data-dir and --json.

    Example: agent-sidecar snapshot export 3f2a work.snapshot
    """
