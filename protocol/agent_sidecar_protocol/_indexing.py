"""Writes `_index.py`, which says where each public name is without loading any of them."""

import importlib
from pathlib import Path

from ._loading import calls, load_declarations


def index_source() -> str:
    modules = [".errors", ".names", ".payloads", ".table", *load_declarations()]
    homes = {
        name: module
        for module in modules
        for name in importlib.import_module(module, __package__).__all__
    }
    classes = {method: call.__name__ for method, call in calls().items()}
    return "\n".join(
        [
            '"""Generated: python -m agent_sidecar_protocol._indexing"""\n',
            *_literal("MODULES", homes),
            *_literal("CALLS", classes),
        ]
    )


def _literal(name: str, entries: dict[str, str]) -> list[str]:
    lines = (f'    "{key}": "{entries[key]}",' for key in sorted(entries))
    return [f"{name} = {{", *lines, "}\n"]


if __name__ == "__main__":
    Path(__file__).with_name("_index.py").write_bytes(index_source().encode())
