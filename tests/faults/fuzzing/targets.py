"""Runs a target: `python -m tests.faults.fuzzing.targets NAME FOLDER RUNS [--guided]`.

A target gives its seeds, a mutator, and a function that raises on a fault and else says whether
the input was taken. With `--guided`, atheris keeps the inputs that reach new code and changes them
further. It takes seconds to start, so a short run goes without it.
"""

import importlib
import json
import os
import random
import sys
from collections import Counter
from pathlib import Path

from tests.harness.importing import at_home

_SNAPSHOTS = [f"agent_sidecar.snapshots.{name}" for name in ("archive", "manifest", "gates")]
_TARGETS = {
    "frames": ("wire", ["agent_sidecar_protocol.framing", "agent_sidecar.server.envelope"]),
    "params": ("wire", ["agent_sidecar_protocol.converter", "agent_sidecar_protocol.names"]),
    "readers": ("importing", ["agent_sidecar.formats"]),
    "copies": ("importing", ["agent_sidecar.formats.vscode_db"]),
    "archives": ("importing", _SNAPSHOTS),
    "hooks": ("hooks", ["agent_sidecar.hooks.payloads"]),
    "acp": ("acp", ["agent_sidecar.acp"]),
}
"""The module of each target, and the modules whose coverage guides it."""
_COUNTED_BY_FORM = ("readers", "hooks")


def _load(name, folder):
    return getattr(importlib.import_module(f".{_TARGETS[name][0]}", __package__), name)(folder)


def _counting(name, seeds, run, runs):
    """Runs an input. After the last it prints the counts and exits, as libFuzzer never returns."""
    counts = Counter()

    def one(data):
        if data in seeds:
            assert run(data), "a seed is refused"
        elif data:
            form = data.split()[1].decode() if name in _COUNTED_BY_FORM else name
            counts[f"{form} {'taken' if run(data) else 'refused'}"] += 1
        if counts.total() == runs:
            print(json.dumps(counts, sort_keys=True), flush=True)
            os._exit(0)

    return one


def _unguided(name, folder, runs):
    seeds, mutate, run = _load(name, folder)
    one, rng = _counting(name, seeds, run, runs), random.Random(1)
    for seed in seeds:
        one(seed)
    while True:
        for seed in seeds:
            one(mutate(seed, rng))


def _guided(name, folder, runs):
    import atheris

    with atheris.instrument_imports(include=_TARGETS[name][1]):
        for guide in _TARGETS[name][1]:
            importlib.import_module(guide)
        seeds, mutate, run = _load(name, folder)
    files = [folder / f"seed-{number}" for number in range(len(seeds))]
    for file, seed in zip(files, seeds, strict=True):
        file.write_bytes(seed)

    def mutator(data, max_size, seed):
        rng = random.Random(seed)
        # Changes pile up until all is refused at the door, so half start afresh from a seed.
        changed = mutate(data if data and rng.random() < 0.5 else rng.choice(seeds), rng)
        return changed if len(changed) <= max_size else data

    flags = ["-seed=1", "-max_len=65536", "-timeout=60", "-cross_over=0"]
    flags.append(f"-seed_inputs={','.join(file.name for file in files)}")
    atheris.Setup([name, *flags], _counting(name, seeds, run, runs), custom_mutator=mutator)
    atheris.Fuzz()


def main(name, folder, runs, *flags):
    os.chdir(folder)
    environment = at_home(Path.cwd() / "home")
    os.environ.clear()
    os.environ.update(environment)
    (_guided if "--guided" in flags else _unguided)(name, Path.cwd(), int(runs))


if __name__ == "__main__":
    main(*sys.argv[1:])
