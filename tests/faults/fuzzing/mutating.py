"""Turning a well-formed input into an odd one.

An input is one line: a seed for `damaged`, the name of what the input is, and a JSON document.
"""

import copy
import json
import random

from . import oddities

_DEEP = "@deep"
"""Stands for a value that parses, but is too deep for most code that recurses, as mutators do."""


def slots(value):
    """Each (holder, key) in a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def as_input(name, document):
    return f"0 {name} {json.dumps(document)}".encode()


def from_input(data, folder):
    damage, name, document = data.decode().split(" ", 2)
    document = document.replace(f'"{_DEEP}"', "[" * 700 + "]" * 700)
    return int(damage), name, json.loads(oddities.placed(document, folder))


def mutate_input(data, rng):
    _, name, document = data.split(b" ", 2)
    if rng.random() < 0.2:
        return b"%d %b %b" % (rng.getrandbits(32), name, document)
    return b"0 %b %b" % (name, mutate_json(document, rng))


def mutate_json(data, rng):
    """Drop some parts, repeat them, or put oddities or other parts in their places."""
    value = json.loads(data)
    for _ in range(rng.choice([1, 2, 3, 10])):
        if found := list(slots(value)):
            (holder, key), (other, other_key) = rng.choice(found), rng.choice(found)
            old = holder[key]
            alike = [odd for odd in oddities.VALUES if type(odd) is type(old)]
            pool = rng.choice([alike, alike, [*oddities.VALUES, _DEEP], [other[other_key]], []])
            if isinstance(holder, list) and rng.random() < 0.3:
                holder.insert(rng.randint(0, len(holder)), copy.deepcopy(old))
            elif not pool:
                del holder[key]
            elif isinstance(old, str) and rng.random() < 0.3:  # an id, wherever it is named
                new = rng.choice(oddities.STRINGS)
                for holder, key in found:
                    holder[key] = new if holder[key] == old else holder[key]
            else:
                holder[key] = copy.deepcopy(rng.choice(pool))
    return json.dumps(value).encode()


def damaged(data, damage, reach=None):
    """Overwrite a byte among the first `reach`, or cut there, as a seed says. 0 does neither.

    It passes over zeros, which are most of a small database or archive.
    """
    if not (damage and any(data[:reach])):
        return data
    rng = random.Random(damage)
    at = rng.choice([place for place, byte in enumerate(data[:reach]) if byte])
    return data[:at] + rng.choice([b"", *[rng.randbytes(1) + data[at + 1 :]] * 3])
