"""The commands a person types. Each is a module, loaded only when it is run, with no rules."""

import importlib
from typing import Any

import click

__all__ = ["main"]

# Each is the function of that name in the module of that name.
_COMMANDS = ("serve", "demo", "schema")


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f".{cmd_name}", __name__)
        command: click.Command = getattr(module, cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        """Report an expected failure in one line, without a traceback."""
        from agent_sidecar_protocol import SidecarError

        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader, such as `head`, has had enough
        except (SidecarError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="agent-sidecar", message="%(package)s %(version)s")
def main() -> None:
    """A crash-proof memory of coding-agent sessions, for any editor or agent host."""
