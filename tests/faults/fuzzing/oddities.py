"""Values that programs trip over. None is an absolute path or a URL."""

import json

STRINGS = ["", " ", "unknown", "\0", "a\0b", "\ud800", "a\udc80", "é\U0001f600", "\n", "-x", "%s{}"]
STRINGS += [".", "..", "../x", "a/b", "'\"*(", "a=b", "x" * 300, "é" * 5000, "1" * 5000]
INTEGERS = [0, 1, -1, 2**31, 2**53, 2**63 - 1, -(2**63), 2**63, 10**400]
FLOATS = [0.5, -0.5, 1e-300, 1e300, -1e300]
CONTAINERS = [[], {}, [None], [[]], {"": {}}, {"\ud800": "\0"}, json.loads("[" * 150 + "]" * 150)]
VALUES = [None, True, False, *STRINGS, *INTEGERS, *FLOATS, *CONTAINERS]

SCRATCH = "@scratch"
"""Stands for the test's folder, whose name must not sway what is generated."""


def placed(text, folder):
    """JSON text with the folder in place of `SCRATCH`."""
    return text.replace(SCRATCH, json.dumps(str(folder))[1:-1])
