"""Metadata can be listed, deleted and compared-and-set."""

import itertools

from tests.harness import Refused, check

KEYS = ["", "a", "a\0", "a%", "a/1", "a/2", "a/\ud800", "a/\ue000", "a/\U0010ffff", "b", "\udc80x"]


def test_a_list_is_the_sorted_keys_in_its_range(session):
    for key in reversed(KEYS):
        session.notify("metadata/set", key=key, value=f"of {key}")
    bounds = [None, "a", "a/2", "a/\ud800"]
    for prefix, after, before, descending, limit in itertools.product(
        ["", "a", "a%", "a\0", "a/", "\udc80", "c"], bounds, bounds, [False, True], [None, 2]
    ):
        keys = [key for key in sorted(KEYS, reverse=descending) if key.startswith(prefix)]
        keys = [key for key in keys if (not after or key > after) and (not before or key < before)]
        page = {"after": after, "before": before, "descending": descending, "limit": limit}
        found = session.call("metadata/getMany", prefix=prefix, **page)
        assert list(found.items()) == [(key, f"of {key}") for key in keys[:limit]]


def test_a_write_with_a_condition_happens_only_if_it_holds(session):
    def put(outcome, **params):
        return "metadata/set", {"key": "k", **params}, outcome

    conflict, both = Refused("conflict"), Refused("conflictingOptions")
    check(
        session,
        [
            put(conflict, value="1", expected={"value": ""}),
            put(None, value="", expected={"value": None}),
            put(conflict, value="1", expected={"value": None}),
            put(None, value="1", expected={"value": ""}),
            put(conflict, delete=True, expected={"value": "2"}),
            put(Refused("invalidParams"), valeu="2"),
            put(both, value="2", delete=True),
            ("metadata/get", {"key": "k"}, "1"),
            put(None, delete=True, expected={"value": "1"}),
            put(None, delete=True),
            ("metadata/getMany", {"keys": ["k"]}, {"k": None}),
            ("metadata/getMany", {}, Refused("invalidParams")),
            ("metadata/getMany", {"keys": ["k"], "prefix": ""}, both),
        ],
    )


def test_deleting_all_that_is_listed_spares_the_sidecar_s_own_keys(sidecar, spawn, tmp_path):
    source, path = spawn(tmp_path / "other").initialize().open("s"), str(tmp_path / "s.jsonl")
    source.call("metadata/set", key="mine", value="1")
    source.call("session/export", format="jsonl", targetPath=path)
    sidecar.call("session/import", path=path)
    session, own = sidecar.open("s", create=False), "agentSidecar.importReceipt"
    assert (receipt := session.call("metadata/get", key=own))

    assert session.call("metadata/getMany", prefix="", limit=1) == {"mine": "1"}
    session.call("metadata/set", key="mine", delete=True)
    assert session.call("metadata/getMany", prefix="") == {}
    assert session.attempt("metadata/set", key=own, delete=True) == Refused("invalidParams")
    assert session.call("metadata/get", key=own) == receipt
