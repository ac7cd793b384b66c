"""Random histories, with forks and reopenings, answer as a plain in-memory model does."""

import copy
import json

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.harness import Refused, check, edit, local_turn

TURNS = ["t1", "t2", "t3", "t4"]
LOCALS = ["l1", "l2", "l3"]
EVENTS = ["e1", "e2", "t2"]
KEYS = ["", "k", "\ud83d\0"]
turn_ids, local_ids, event_ids, keys = map(st.sampled_from, (TURNS, LOCALS, EVENTS, KEYS))
texts = st.sampled_from(["", "a", "b"])
# Near twins, so that some are stored against others.
contents = st.sampled_from([None, "", *(f"{list(range(300))}{end}" for end in "xyz")])


class Model:
    """A dict's order is the stored order."""

    def __init__(self):
        self.turns, self.edits, self.locals = {}, {}, {}
        self.metadata, self.drafts, self.reviews = {}, {}, {}

    def turn(self, turn):
        return self.turns.setdefault(turn, {"eventId": None, "checkpointRef": None, "data": None})

    def find(self, loose_id):
        by_event = (turn for turn, row in self.turns.items() if row["eventId"] == loose_id)
        return loose_id if loose_id in self.turns else next(by_event, None)

    def around(self, turn):
        """The ids before a turn, and those after it."""
        order = list(self.turns)
        return order[: order.index(turn)], order[order.index(turn) + 1 :]

    def drop(self, doomed):
        self.turns = {turn: row for turn, row in self.turns.items() if turn not in doomed}
        self.edits = {key: row for key, row in self.edits.items() if row["turnId"] in self.turns}

    def collides(self, mapping):
        renamed = ([mapping[i] for i in ids if i in mapping] for ids in (self.turns, self.locals))
        return any(len(set(ids)) < len(ids) for ids in renamed)

    def rename(self, mapping):
        self.turns = {mapping[turn]: row for turn, row in self.turns.items()}
        for row in [*self.edits.values(), *self.locals.values()]:
            for field in row.keys() & {"turnId", "anchorTurnId"}:
                row[field] = mapping.get(row[field], row[field])
        self.locals = {row["turnId"]: row for row in self.locals.values()}

    def reads(self):
        """Rows for `check` that cover all that is stored."""
        turns = [
            {"turnId": turn, "eventId": row["eventId"], "checkpointRef": row["checkpointRef"]}
            for turn, row in self.turns.items()
        ]
        sides = ("beforeContent", "afterContent")
        blank = dict.fromkeys(("originalPath", "addedLines", "removedLines"))
        edits = [blank | {f: row[f] for f in row if f not in sides} for row in self.edits.values()]
        yield "turn/list", {}, turns
        yield "fileEdit/list", {}, edits
        yield "localTurn/list", {}, sorted(self.locals.values(), key=lambda row: row["seq"])
        yield "metadata/getMany", {"keys": KEYS}, {key: self.metadata.get(key) for key in KEYS}
        yield "review/list", {}, [{"uri": uri, "nonce": nonce} for uri, nonce in self.reviews]
        for chat in KEYS:
            yield "draft/get", {"chat": chat}, self.drafts.get(chat)
        for (call, path), row in self.edits.items():
            content = {side: row[side] for side in sides}
            yield "fileEdit/readContent", {"toolCallId": call, "filePath": path}, content
        for loose_id in [*self.turns, *EVENTS]:
            yield from self._lookups(loose_id)

    def _lookups(self, loose_id):
        turn, params = self.find(loose_id), {"turnId": loose_id}
        row = self.turns.get(turn, {})
        earlier, later = self.around(turn) if row else ([], [])
        refs = [ref for one in earlier if (ref := self.turns[one]["checkpointRef"]) is not None]
        yield "turn/getData", params | {"key": "k"}, row.get("data")
        yield "turn/getNextEventId", params, self.turns[later[0]]["eventId"] if later else None
        yield "turn/getPreviousCheckpointRef", params, refs[-1] if refs else None


class History(RuleBasedStateMachine):
    def __init__(self, sidecar):
        super().__init__()
        self.session, self.model = sidecar.open(), Model()
        self.left_behind = []

    @rule(turn=turn_ids, event=event_ids)
    def set_event_id(self, turn, event):
        self.session.call("turn/setEventId", turnId=turn, eventId=event)
        row = self.model.turn(turn)
        row["eventId"] = row["eventId"] or event

    @rule(turn=turn_ids, ref=texts)
    def set_checkpoint_ref(self, turn, ref):
        self.session.call("turn/setCheckpointRef", turnId=turn, ref=ref)
        self.model.turn(turn)["checkpointRef"] = ref

    @rule(turn=turn_ids, value=texts)
    def set_data(self, turn, value):
        self.session.call("turn/setData", turnId=turn, key="k", value=value)
        self.model.turn(turn)["data"] = value

    @rule(edits=st.lists(st.tuples(turn_ids, keys, texts, contents, contents), max_size=4))
    def store_edits(self, edits):
        for turn, call, path, before, after in edits:
            row = edit(turn, call, path, before=before, after=after)
            self.session.call("fileEdit/store", edit=row)
            self.model.turn(turn)
            self.model.edits.pop((call, path), None)
            self.model.edits[call, path] = row

    @rule(turn=local_ids, anchor=st.none() | turn_ids, seq=st.integers(0, 2))
    def insert_local_turn(self, turn, anchor, seq):
        row = local_turn(turn, anchor, seq) | {"payload": json.dumps({"text": turn})}
        self.session.call("localTurn/insert", record=row)
        self.model.locals.pop(turn, None)
        self.model.locals[turn] = row

    @rule(key=keys, value=texts, present=st.booleans())
    def set_records(self, key, value, present):
        self.model.metadata[key] = value
        self.model.drafts[key] = [value] if present else None
        self.session.call("metadata/set", key=key, value=value)
        self.session.call("draft/set", chat=key, draft=self.model.drafts[key])
        self.session.call("review/mark" if present else "review/unmark", uri=key, nonce=value)
        if present:
            self.model.reviews.setdefault((key, value))
        else:
            self.model.reviews.pop((key, value), None)

    @rule(turn=turn_ids, method=st.sampled_from(["delete", "truncateFrom", "deleteAfter"]))
    def delete_turns(self, turn, method):
        self.session.call(f"turn/{method}", turnId=turn)
        if turn in self.model.turns:
            _, later = self.model.around(turn)
            doomed = {"delete": [turn], "truncateFrom": [turn, *later], "deleteAfter": later}
            self.model.drop(doomed[method])

    @rule(
        shuffled=st.permutations(TURNS + LOCALS),
        left_out=st.sets(turn_ids | local_ids, max_size=2),
        clashes=st.dictionaries(turn_ids, turn_ids, max_size=1),
    )
    def remap(self, shuffled, left_out, clashes):
        pairs = zip(TURNS + LOCALS, shuffled, strict=True)
        mapping = {old: new for old, new in pairs if old not in left_out} | clashes
        answer, model = self.session.attempt("turn/remapIds", mapping=mapping), self.model
        assert answer == (Refused("conflict") if model.collides(mapping) else None)
        if answer is None:
            model.drop(model.turns.keys() - mapping.keys())
            model.locals = {turn: row for turn, row in model.locals.items() if turn in mapping}
            model.rename(mapping)

    @rule(through=st.none() | turn_ids | event_ids, names=st.permutations(TURNS), data=st.data())
    def fork(self, through, names, data):
        model, last = copy.deepcopy(self.model), self.model.find(through) if through else None
        if through and not last:
            refusal = self.session.attempt("session/fork", throughTurnId=through)
            assert refusal == Refused("turnNotFound")
            return
        dropped = model.around(last)[1] if last else []
        model.drop(dropped)
        model.locals = {t: r for t, r in model.locals.items() if r["anchorTurnId"] not in dropped}
        named = data.draw(st.sampled_from([len(names), 1]))
        asked = dict(zip(model.turns, names[:named], strict=False))
        forked = self.session.call("session/fork", throughTurnId=through, turnIdMapping=asked)
        mapping = forked["turnIdMapping"]
        assert mapping.keys() == model.turns.keys()
        assert asked.items() <= mapping.items()
        model.rename(mapping)
        self.left_behind.append((self.session, self.model))
        self.session, self.model = self.session.sidecar.open(forked["session"], create=False), model

    @rule()
    def reopen(self):
        self.session.call("session/close")
        self.session = self.session.sidecar.open(self.session.id, create=False)

    @invariant()
    def reads_agree(self):
        check(self.session, list(self.model.reads()))

    def teardown(self):
        for source, model in self.left_behind:
            check(source, list(model.reads()))


def test_the_sidecar_agrees_with_the_model(sidecar):
    run_state_machine_as_test(
        lambda: History(sidecar),
        settings=settings(
            max_examples=30,
            stateful_step_count=30,
            derandomize=True,
            database=None,
            deadline=None,
            suppress_health_check=[HealthCheck.too_slow],
        ),
    )
