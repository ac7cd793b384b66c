"""`agent-sidecar erase`."""

import sys

import click

import agent_sidecar_protocol as wire

from ...support import other_owners
from ...support.wording import count
from .._command import Calls, command
from .._output import Output
from .._text import one_line

_TERMINAL = "CONIN$" if sys.platform == "win32" else "/dev/tty"
_NOT_AN_ARGUMENT = "the text comes from stdin or a prompt: an argument stays in the shell's history"


@command()
@click.argument("refused", nargs=-1, metavar="")
@click.option("--scan", is_flag=True, help="List what looks like a secret, masked.")
@click.option("--dry-run", is_flag=True, help="Show where the text is, and change nothing.")
@click.option("--force", is_flag=True, help="Do not ask.")
def erase(
    sidecar: Calls, out: Output, refused: tuple[str, ...], scan: bool, dry_run: bool, force: bool
) -> None:
    """Remove a secret from everything that is stored, for good.

    The text comes from a hidden prompt, or from stdin. Exits with 1 if anything still holds it.

    Example: agent-sidecar erase --dry-run
    """
    if refused:
        raise click.UsageError(_NOT_AN_ARGUMENT)
    if scan:
        seen = sidecar.call(wire.EraseText(scan=True))
        out.result(seen, lambda: _draw(out, seen, "Found what looks like a secret in"))
        if seen.found and not out.as_json:
            out.hint("To remove one, run `agent-sidecar erase` and paste the whole secret.")
        return
    if not (dry_run or force) and out.as_json:
        raise click.UsageError("erasing cannot be undone: give --dry-run, or --force")
    text = _read_text()
    if dry_run or not force:
        preview = sidecar.call(wire.EraseText(text=text, dry_run=True))
        out.result(preview, lambda: _draw(out, preview, "The text is in"))
        if dry_run:
            return
        if not _confirm("Erase it for good? Stored files that hold it are dropped."):
            raise click.ClickException("nothing was changed")
    done = sidecar.call(wire.EraseText(text=text))
    out.result(done, lambda: _draw(out, done, "It was in", is_listed=force))
    if done.remaining:
        places = count(len({one.path for one in done.remaining}), "place")
        if all(one.reason in other_owners.REASONS for one in done.remaining):
            raise click.ClickException(
                f"the sidecar's own data is clean, but the text is still in {places} that it does"
                " not own: remove it there, revoke the secret, and run erase again to check"
            )
        raise click.ClickException(f"the text is, or may be, still in {places}")
    out.hint("A check found it nowhere. Revoke the secret all the same.")


def _read_text() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("The text to erase", hide_input=True, err=True))
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise click.ClickException("the text on stdin is not UTF-8") from None


def _confirm(question: str) -> bool:
    """Where stdin gave the text, the answer comes from the terminal itself."""
    if sys.stdin.isatty():
        return click.confirm(question)
    try:
        with open(_TERMINAL, encoding="utf-8") as terminal:
            click.echo(f"{question} [y/N]: ", nl=False)
            return terminal.readline().strip().lower() in ("y", "yes")
    except OSError:
        raise click.ClickException("there is no terminal to ask on: give --force") from None


def _draw(out: Output, result: wire.Erased, lead: str, *, is_listed: bool = True) -> None:
    paths = {one.path for one in result.found}
    out.say(f"{lead} {count(len(paths), 'stored file')}.", "bold")
    _draw_list(out, result.found if is_listed else [])
    if result.remaining:
        out.say("These are not erased:", "yellow")
        _draw_list(out, result.remaining)


def _draw_list(out: Output, occurrences: list[wire.Occurrence]) -> None:
    path = None
    for one in occurrences:
        if one.path != path:
            out.say(one_line(path := one.path))
        times = f" ({one.count} times)" if one.count > 1 else ""
        note = f": {one.secret or one.reason}" if one.secret or one.reason else ""
        out.say(f"  {one_line(f'{one.what}{times}{note}')}", "dim")
