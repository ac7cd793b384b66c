"""The `agent-sidecar` command, and `python -m agent_sidecar`."""

import gc
import sys


def main() -> None:
    gc.set_threshold(50_000)  # loading code makes many objects, and little garbage
    match sys.argv[1:]:
        # An agent waits for its hook, and takes a usage error's exit code for a refusal.
        case ["hook", *rest] if not {"-h", "--help"} & {*rest}:
            from .hooks.running import run

            words = [part for word in rest for part in _split_option(word)]
            place = words.index("--data-dir") if "--data-dir" in words[:-1] else None
            data_dir = None if place is None else words.pop(place + 1)
            run(next((word for word in words if not word.startswith("-")), ""), data_dir)
        case _:
            from . import cli

            try:
                cli.main(prog_name="agent-sidecar")
            finally:
                gc.freeze()  # spares the exit a last collection


def _split_option(word: str) -> list[str]:
    return word.split("=", 1) if word.startswith("--") else [word]


if __name__ == "__main__":
    main()
