"""Prints params for every method, from its types: `python -m tests.faults.fuzzing.calls COUNT`.

It is a process of its own since hypothesis also draws on the constants of whichever modules are
loaded. The only absolute paths are in the scratch folder, and `@name` stands for a seeded id.
"""

import json
import sys
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin

import attrs

from agent_sidecar_protocol._loading import calls
from agent_sidecar_protocol.table import Count, Json, Path, SessionRef, camel_case

from . import oddities
from .oddities import SCRATCH

WORKSPACE, FILE, NEW = (f"{SCRATCH}/{name}" for name in ("work", "work/a.py", "new"))
PATHS = [WORKSPACE, FILE, NEW, f"{SCRATCH}/saved.tar", f"{SCRATCH}/saved.jsonl", f"{FILE}/below"]
PATHS += [f"{SCRATCH}/new-{odd}" for odd in ("\0", "\ud800", "\udc80", "\n", "x" * 300, "/a/b")]
COMMANDS = [["git", "--version"], [], [""], ["\0"], ["git", "--version", "\ud800"]]
_KNOWN = {
    "session calling_session resume fork known_session_ids": ["main", "child"],
    "new_session": ["other", "another", "main"],
    "turn_id turn_ids from_turn_id to_turn_id through_turn_id anchor_turn_id": ["t1", "t0", "l1"],
    "mapping turn_id_mapping": ["t0", "t1", "t9"],
    "tool_call_id tool_call_ids": ["c1"],
    "key keys query": ["key", "hello"],
    "type": ["message", "tool_call", "tool_result", "provider_usage", "compaction"],
    "kind": ["folder"],
    "provider": ["local", "memory"],
    "sandbox": ["@sandbox"],
    "snapshot": ["@snapshot"],
    "undo_id": ["@rewind", "@checkout"],
    "workspace cwd folder from_path mounts restrictions": [WORKSPACE],
    "path file file_path original_path": [FILE, WORKSPACE, f"{SCRATCH}/saved.jsonl"],
    "source": [f"{SCRATCH}/saved.tar", "@local"],
    "target target_path to_path destination": [NEW, f"{NEW}2", f"{NEW}3"],
}
KNOWN = {name: values for names, values in _KNOWN.items() for name in names.split()}
_IDS = ("session", "provider", "sandbox")
IN_SANDBOX = {"path": ["a.py", ".", "b"], "target": ["b", "c"], "cwd": ["."]}
PAYLOAD_KEYS = ["role", "content", "id", "name", "arguments", "toolCallId", "inputTokens", "cost"]


def _value(cls, name, known, chooser):
    """`chooser.pick(usual, odd)` gives a value, and `chooser.some(items)` a part of them."""
    origin, inner = get_origin(cls), get_args(cls)
    if name == "command" and origin is list:
        return chooser.pick(COMMANDS[:1], COMMANDS)
    if attrs.has(cls):
        fields = attrs.fields(cls)
        if "sandbox" in attrs.fields_dict(cls):
            known = known | IN_SANDBOX
        required = [field for field in fields if field.default is attrs.NOTHING]
        given = required + chooser.some([field for field in fields if field not in required])
        return {camel_case(f.name): _value(f.type, f.name, known, chooser) for f in given}
    if cls == Json:
        payload = {
            key: chooser.pick(["user"], oddities.VALUES) for key in chooser.some(PAYLOAD_KEYS)
        }
        return chooser.pick([payload], oddities.VALUES)
    if origin in (Union, UnionType):
        return _value(next(one for one in inner if one is not NoneType), name, known, chooser)
    if origin is list:
        return [_value(inner[0], name, known, chooser) for _ in chooser.some([1, 2])]
    if origin is dict:
        keys = [_value(str, name, known, chooser) for _ in chooser.some([1, 2])]
        return {key: _value(inner[1], name, known, chooser) for key in keys}
    if origin is Literal:
        return chooser.pick(inner, [*inner, "unknown"])
    if cls in (str, SessionRef, Path):
        usual = known.get(name, [FILE if cls == Path else "word"])
        is_path = cls == Path or usual[0].startswith(SCRATCH)
        odd = oddities.STRINGS + PATHS * 2 * is_path
        # An unknown id ends a call before its other fields are looked at.
        return chooser.pick(usual, usual * 20 * (name in _IDS) + odd)
    return chooser.pick(
        *{
            bool: ([False, True], [False, True, 0]),
            int: ([1, 2], oddities.INTEGERS),
            Count: ([10**6, 2], oddities.INTEGERS),
            float: ([1.5], oddities.FLOATS + oddities.INTEGERS),
            bytes: (["bmV3Cg=="], ["", "AP8A", "AAAA" * 5000, "no base64"]),
        }[cls]
    )


class _Usual:
    def pick(self, usual, _):
        return usual[0]

    def some(self, items):
        return items


def usual(call):
    """Well-formed params with every field."""
    return _value(call, "", KNOWN, _Usual())


def generated(call, count):
    import hypothesis
    from hypothesis import strategies as st

    class Drawn:
        def __init__(self, draw):
            self.draw = draw

        def pick(self, usual, odd):
            return self.draw(st.sampled_from(self.draw(st.sampled_from([usual] * 3 + [odd]))))

        def some(self, items):
            return [item for item in items if self.draw(st.booleans())]

    found = []

    @hypothesis.settings(
        max_examples=count,
        derandomize=True,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(st.data())
    def collect(data):
        params = _value(call, "", KNOWN, Drawn(data.draw))
        if params.get("sandbox") == "@sandbox":
            params["sandbox"] = "@memory" if params["provider"] == "memory" else "@local"
        found.append(params)

    collect()
    return found


if __name__ == "__main__":
    print(json.dumps({name: generated(call, int(sys.argv[1])) for name, call in calls().items()}))
