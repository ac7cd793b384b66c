"""The commands a person types. They hold no rules, and each is loaded only when it is run."""

import importlib
from typing import Any

import click

__all__ = ["main"]

_COMMANDS = {
    "enable": "enabling.enable",
    "disable": "enabling.disable",
    "status": "status.status",
    "import": "transfer.import_sessions",
    "list": "listing.list_sessions",
    "search": "search.search",
    "show": "show.show",
    "diff": "diff.diff",
    "usage": "usage.usage",
    "rename": "rename.rename",
    "context": "going_on.context",
    "fork": "going_on.fork",
    "resume": "handover.resume",
    "rewind": "rewind.rewind",
    "export": "transfer.export",
    "snapshot": "snapshot.snapshot",
    "delete": "trash.delete",
    "undelete": "trash.undelete",
    "erase": "erase.erase",
    "move": "upkeep.move",
    "gc": "upkeep.gc",
    "doctor": "upkeep.doctor",
    "call": "call.call",
    "hook": "hook.hook",
    "acp": "acp.acp",
    "mcp": "mcp.mcp",
    "serve": "serve.serve",
    "demo": "demo.demo",
    "schema": "schema.schema",
}
_MEANT = {"undo": "rewind", "help": "--help", "version": "--version"}
_INTERRUPTED = 130  # as a shell reports Ctrl-C


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module, function = _COMMANDS[cmd_name].split(".")
        command: click.Command = getattr(
            importlib.import_module(f".commands.{module}", __name__), function
        )
        if ctx.resilient_parsing:  # a shell is asking how to go on
            from ._completion import offer_ids

            offer_ids(command)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Click would look for a likely command only among those that are loaded."""
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            from difflib import get_close_matches

            for word in get_close_matches(args[0], [*_COMMANDS, *_MEANT], n=1):
                meant = f"{ctx.command_path} {_MEANT.get(word, word)}"
                ctx.fail(f"No such command {args[0]!r}. Did you mean `{meant}`?")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        """Report any failure in a few words, without a traceback."""
        try:
            return super().invoke(ctx)
        except (click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise  # click ends quietly when the reader, such as `head`, has had enough
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(_INTERRUPTED)
        except Exception as error:
            from ._failures import as_click_error

            raise as_click_error(error) from error


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="agent-sidecar", message="%(package)s %(version)s")
def main() -> None:
    """A crash-proof memory of coding-agent sessions, for any editor or agent host."""
