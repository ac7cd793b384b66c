"""Session ids from URIs, and disk names from ids."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_sidecar_protocol import disk_name, session_id

AWKWARD = [
    *("../x", "..", ".", "/", "a/b", "a-b", "a\\b", "a:b", "a", "A", "a.", "a ", "a\n", "\0"),
    *(
        "CON",
        "con",
        "nul.txt",
        "com1",
        "x" * 1000,
        "x" * 1001,
        "\xe9",
        "e\u0301",
        "\ud83d",
        "\ud83e",
    ),
]


@pytest.mark.parametrize(
    ("session", "expected"),
    [
        ("plain", "plain"),
        ("copilot:/a/b", "a/b"),
        ("copilot:/a%20b?query#fragment", "a b"),
        ("copilot://host/a", "host-a"),
        ("C:/folder", "C:/folder"),
        ("urn:thing", "urn:thing"),
    ],
)
def test_session_id(session, expected):
    assert session_id(session) == expected
    assert session_id(expected) == expected


def test_a_uri_inside_a_uri_is_refused():
    with pytest.raises(ValueError, match="itself a URI"):
        session_id("outer:/inner:/a")


def test_a_plain_name_is_kept():
    assert disk_name("3f2a-b_1.x") == "3f2a-b_1.x"


def test_awkward_names_and_their_own_disk_names_never_collide():
    names = {*AWKWARD, *map(disk_name, AWKWARD)}
    assert len({disk_name(name).casefold() for name in names}) == len(names)


@settings(derandomize=True, database=None, deadline=None)
@given(st.sampled_from(AWKWARD) | st.text())
def test_a_disk_name_is_one_portable_path_component(name):
    found = disk_name(name)
    assert re.fullmatch(r"[a-z0-9_.~-]{1,100}", found)
    assert not found.endswith(".")
    assert found.partition(".")[0] not in ("con", "nul", "com1")
