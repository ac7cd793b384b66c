"""The files that `transcripts` describes, as they lie on disk."""

import json
import sqlite3
from contextlib import closing

from agent_sidecar.store.contents import zstd

from .mutating import damaged


def write(home, files, damage=0):
    """`files` has a JSON value for each relative path. The damage is done to one of them."""
    for number, (name, value) in enumerate(files.items()):
        (path := home / name).parent.mkdir(parents=True, exist_ok=True)
        content = _content(path.suffix, value)
        path.write_bytes(damaged(content, damage) if number == damage % len(files) else content)


def _content(suffix, value):
    if suffix == ".db" and isinstance(value, dict):
        return _database(value)
    if suffix in (".jsonl", ".zst") and isinstance(value, list):
        lines = "".join(f"{json.dumps(record)}\n" for record in value).encode()
        return zstd.compress(lines) if suffix == ".zst" else lines
    if suffix != ".json" and isinstance(value, str):
        return value.encode(errors="surrogatepass")
    return json.dumps(value).encode()  # which is YAML too


def _database(tables):
    """The columns have no types, so that each takes any value."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.execute("PRAGMA page_size = 512")
        db.execute("PRAGMA user_version = 14")
        for table, rows in tables.items():
            rows = [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []
            names = dict.fromkeys(name for row in rows for name in row if name.isidentifier())
            if names and table.isidentifier():
                db.execute(f"CREATE TABLE [{table}] ({', '.join(f'[{name}]' for name in names)})")
                for row in rows:
                    cells = ", ".join(_literal(row.get(name)) for name in names)
                    db.execute(f"INSERT INTO [{table}] VALUES ({cells})")
        return db.serialize()


def _literal(value):
    """JSON has no bytes, so a boolean stands for a blob."""
    if isinstance(value, bool):
        return "x'ff00'" if value else "x''"
    if isinstance(value, dict | list):
        value = json.dumps(value)
    if isinstance(value, str):
        return f"CAST(x'{value.encode(errors='surrogatepass').hex()}' AS TEXT)"
    return json.dumps(value)
