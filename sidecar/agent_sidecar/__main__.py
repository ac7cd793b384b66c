"""`python -m agent_sidecar`, the same as the `agent-sidecar` command."""

from .cli import main

if __name__ == "__main__":
    main(prog_name="agent-sidecar")
