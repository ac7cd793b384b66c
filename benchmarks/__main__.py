"""`python -m benchmarks [NAME...]` prints each figure beside its target."""

import argparse
import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.table import Table

from . import suites


def main() -> int:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(names)}")
    parser.add_argument(
        "--dir", type=Path, default=Path.cwd(), help="a folder on the disk to measure (default: .)"
    )
    options = parser.parse_args()
    if unknown := set(options.names) - set(names):
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")

    console = Console()
    table = Table("work", "measured", "ratio", "target", "")
    all_met = True
    for name in options.names or names:
        suite = importlib.import_module(f"{suites.__name__}.{name}")
        # Not the system's temporary folder, which is often in memory and would skip every sync.
        with (
            console.status(name),
            tempfile.TemporaryDirectory(prefix=".benchmark-", dir=options.dir) as folder,
        ):
            for figure in suite.run(Path(folder).resolve()):
                verdict = "met" if figure.is_met else "[red]missed"
                table.add_row(
                    figure.work, figure.measured, f"{figure.ratio:.2f}", figure.target, verdict
                )
                all_met &= figure.is_met
    console.print(table)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
