"""One story: `python -m tests.faults.stories.story FOLDER SEED STEPS [--small-disk]`.

The model knows each session's turns, with the tree before and after each. After every step:

- nothing that was acknowledged is gone;
- a call that failed has changed nothing, and one that was killed all or nothing;
- every byte that left the tree can be had back;
- a rewind has given the earlier tree, but for what it named.
"""

import json
import os
import random
import sys
from collections import Counter
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from tests.faults.stories.folder import Folder, differing, files_of, is_ignored, is_under
from tests.harness import Gone, Refused, edit, event
from tests.harness.fuse import Fuse
from tests.harness.preloaded import Preloaded
from tests.harness.workspace import Workspace

PAGE = 4096


@dataclass
class Turn:
    id: str
    kind: str
    before: dict
    after: dict = None
    events: list = field(default_factory=list)
    subagents: list = field(default_factory=list)


@dataclass
class Model:
    id: str
    turns: list = field(default_factory=list)
    note: str = None
    undos: dict = field(default_factory=dict)
    """For each saved state: the turns that it brings back, if any, and the files that it holds."""


class Story:
    def __init__(self, top, seed, *, small_disk):
        self.chance, self.top, self.small_disk = random.Random(seed), top, small_disk
        self.disk = top / "disk"
        self.folder = Folder(self.disk / "work", self.chance)
        if seed % 3:
            Workspace(self.folder.path)
        self.store = "private" if seed % 2 else None
        self.parent, self.fuse = Preloaded(Path.cwd()), Fuse(top / "fuse")
        self.sidecars = [self.start(), self.start()]
        self.models, self.snapshots, self.checkouts = [Model("first")], [], []
        self.by_user, self.counts = {}, Counter()
        self.sidecars[0].open("first", cwd=str(self.folder.path)).call("session/close")

    def start(self):
        return self.parent.start(self.disk / "data", fuse=self.fuse).initialize()

    def tell(self, steps):
        actions = [self.turn] * 5 + [self.rewind] * 4 + [self.user_edit, self.undo] * 2
        actions += [self.fork, self.export, self.checkout, self.checkout]
        try:
            for self.step in range(steps):
                self.chance.shuffle(self.sidecars)
                action, model = self.chance.choice(actions), self.chance.choice(self.models)
                print(self.step, action.__name__, model.id, file=sys.stderr)
                action(model)
                self.check(self.sidecars[1])
            self.get_everything_back()
        finally:
            for sidecar in self.sidecars:
                sidecar.kill()
            self.parent.close()
        return self.counts

    @contextmanager
    def opened(self, model, which=0):
        session = self.sidecars[which].open(model.id, create=False)
        yield session
        if session.sidecar in self.sidecars:
            session.call("session/close")

    def check(self, sidecar):
        for model in self.models:
            session = sidecar.open(model.id, create=False)
            assert session.call("metadata/get", key="note") == model.note
            assert session.turn_ids() == [turn.id for turn in model.turns]
            said = [one for one in session.events() if one["type"] != "session_fork"]
            assert said == [one for turn in model.turns for one in turn.events]
            offered = {one["session"] for one in session.call("restore/plan")["restore"]}
            assert offered - {model.id} == {one for turn in model.turns for one in turn.subagents}
            assert {one["undoId"] for one in session.call("session/listUndos")} == set(model.undos)
            session.call("session/close")
        assert not [path for path in self.folder.tree() if ".agent-sidecar-" in path]

    def turn(self, model):
        chance = self.chance
        kind = chance.choice(["whole"] * 4 + ["open", "killed", "no checkpoint"])
        turn = Turn(f"t{self.step}", kind, self.folder.tree())
        place = {"turnId": turn.id, "workspace": str(self.folder.path), "store": self.store}
        named = {"turnId": turn.id} if chance.random() < 0.7 else {}
        with self.opened(model) as session:

            def say(one):
                session.append(one | named)
                turn.events.append(one)

            session.call("turn/create", turnId=turn.id)
            if kind != "no checkpoint":
                session.call("checkpoint/create", at="start", **place)
            say(event("message", role="user", content=turn.id))
            for number in range(chance.randint(1, 4)):
                work, name = (
                    chance.choice(["shell", "shell", "edit", "subagent"]),
                    self.folder.plain_file(),
                )
                if work == "shell" or not name:
                    say(event("tool_call", id=f"{turn.id}-{number}", name="Bash", arguments={}))
                    self.folder.change()
                else:
                    self.edit_tool(session, turn, name, f"{turn.id}-{number}", work == "subagent")
            turn.after = self.folder.tree()
            model.turns = [*model.turns, turn]
            session.call("metadata/set", key="note", value=turn.id)
            model.note = turn.id
            if kind == "whole":
                session.call("checkpoint/create", **place)
            elif kind == "killed":
                self.replace_first()
        self.counts[f"turns: {kind}"] += 1

    def edit_tool(self, session, turn, name, call, by_subagent):
        if by_subagent:
            session = session.sidecar.prepare(callingSession=session.id, newSession=f"sub-{call}")
            session.append(
                event("session_init", task="work"), event("message", role="user", content="")
            )
            turn.subagents.append(session.id)
        before, after = self.folder.rewrite(name)
        path = str(self.folder.path / name)
        session.call("fileEdit/store", edit=edit(turn.id, call, path, before=before, after=after))
        if by_subagent:
            session.call("run/release")
            session.call("session/close")
            self.counts["subagents"] += 1

    def user_edit(self, _):
        before = files_of(self.folder.tree())
        self.folder.change()
        seen = {data for _, data in before.values()}
        self.by_user |= {
            p: one for p, one in files_of(self.folder.tree()).items() if one[1] not in seen
        }

    def fork(self, model):
        if len(self.models) < 3 and model.turns:
            kept = model.turns[: self.chance.randint(1, len(model.turns))]
            fork = Model(f"fork-{self.step}", note=model.note)
            fork.turns = [Turn(one.id, one.kind, one.before, one.after, one.events) for one in kept]
            self.sidecars[0].call(
                "session/fork",
                session=model.id,
                newSession=fork.id,
                throughTurnId=kept[-1].id,
                turnIdMapping={turn.id: turn.id for turn in kept},
            )
            self.models.append(fork)
            self.counts["forks"] += 1

    def rewind(self, model):
        if not model.turns:
            return
        chance = self.chance
        first = max(chance.randrange(len(model.turns)) for _ in range(2))
        params = {"turnId": model.turns[first].id, "at": "start"}
        if first and chance.random() < 0.3:
            params = {"turnId": model.turns[first - 1].id, "at": "end"}
        params |= {"force": chance.random() < 0.7, "conversation": chance.random() < 0.8}
        before, turns = self.folder.tree(), model.turns
        result = self.put_back(
            model, "session/rewind", params, turns[:first] if params["conversation"] else None
        )
        if result:
            self.check_rewind(result, turns[first:], before)

    def check_rewind(self, result, turns, before):
        after = self.folder.tree()
        conflicts = {one["path"].rstrip("/") for one in result["conflicts"]}
        named = conflicts | {one["path"] for one in result["leftOut"]}
        warnings = [one for one in result.get("warnings", []) if "ignored" not in one]
        was, now = files_of(before), files_of(after)
        assert differing(was, now) <= {one["path"] for one in result["changes"]}
        for path in differing(was, now) - conflicts:
            is_users = path in was and self.by_user.get(path) == was[path]
            was_found = any(files_of(turn.before).get(path) == was.get(path) for turn in turns)
            assert not is_users or was_found, f"the user's {path} went without a conflict"
        if warnings:
            return
        if [*(turn.before for turn in turns[1:]), before] == [turn.after for turn in turns]:
            left = differing(after, turns[0].before)
            if not named and not result.get("warnings"):
                assert not left, f"not the earlier tree: {left}"
                self.counts["rewinds to the exact tree"] += 1
        expected, last = dict(was), {}
        for turn in reversed(turns):
            found, made = files_of(turn.before), files_of(turn.after)
            for path in differing(found, made):
                expected[path] = found.get(path)
                last.setdefault(path, made.get(path))
        for path, wanted in expected.items():
            cancels_out = path in last and last[path] == wanted
            is_new_ignored = is_ignored(path) and result.get("warnings")
            is_as_it_was = now.get(path) == files_of(turns[0].before).get(path)
            if not (is_as_it_was or cancels_out or is_new_ignored or is_under(path, named)):
                assert now.get(path) == wanted, _history(path, turns, before, after, result)

    def undo(self, model):
        if model.undos:
            undo_id = self.chance.choice(list(model.undos))
            params = {"undoId": undo_id, "force": True}
            self.put_back(model, "session/undoRewind", params, model.undos[undo_id][0])

    def put_back(self, model, method, params, turns):
        """A rewind or an undo, after which the session has `turns` unless that is None."""
        before = self.folder.tree()
        with self.opened(model, 1) as watcher, self.opened(model) as session:
            planned = session.call(method, dryRun=True, **params)
            assert self.folder.tree() == before
            result = self.troubled(lambda: session.call(method, **params))
            watcher.turn_ids()  # the least of calls must settle what a killed process left
            after = self.folder.tree()
            [*new] = {one["undoId"] for one in watcher.call("session/listUndos")} - set(model.undos)
            if not new:
                assert result is None or isinstance(result, Refused)
                assert after == before, differing(after, before)
                return None
            assert result in (None, planned | {"undoId": new[0]})
            gone = dict(files_of(before).items() - files_of(after).items())
            earlier = None if turns is None else model.turns
            model.undos[new[0]] = earlier, gone
            back = watcher.call("session/undoRewind", undoId=new[0])
            assert self.folder.tree() == before, differing(self.folder.tree(), before)
            again = watcher.call("session/undoRewind", undoId=back["undoId"])
            assert self.folder.tree() == after, differing(self.folder.tree(), after)
            model.undos |= {back["undoId"]: (turns, {}), again["undoId"]: (earlier, {})}
            model.turns = model.turns if turns is None else turns
        self.counts[method] += 1
        return planned

    def export(self, model):
        with self.opened(model) as session:
            if session.call("checkpoint/list"):
                session.call("snapshot/export", target=(target := f"{self.top}/{self.step}.tar"))
                self.snapshots.append((model, target, model.turns, model.note, self.folder.tree()))

    def checkout(self, _):
        if not self.snapshots:
            return
        model, source, turns, note, saved = self.chance.choice(self.snapshots)
        with self.opened(model) as session:
            session.call("metadata/set", key="note", value=(mark := f"before {self.step}"))
            model.note, before = mark, self.folder.tree()
            result = self.troubled(lambda: session.sidecar.call("snapshot/checkout", source=source))
        with self.opened(model, 1) as other:
            has_landed = other.call("metadata/get", key="note") != mark
        after = self.folder.tree()
        if not has_landed:
            assert result is None or isinstance(result, Refused)
            assert after == before, differing(after, before)
            return
        assert not isinstance(result, Refused)
        ignored = [path for path in (*before, *saved) if is_ignored(path)]
        assert {p: before[p] for p in before if is_ignored(p)} == {
            p: after[p] for p in after if is_ignored(p)
        }
        for path in differing(after, saved):
            holds_ignored = any(is_under(one, [path]) for one in ignored)
            assert is_ignored(path) or holds_ignored, f"{path} is not as it was saved"
        if result:
            back = self.sidecars[1].call("snapshot/undoCheckout", undoId=result["undoId"])
            assert self.folder.tree() == before, differing(self.folder.tree(), before)
            self.check(self.sidecars[0])
            self.sidecars[0].call("snapshot/undoCheckout", undoId=back["undoId"])
            assert self.folder.tree() == after, differing(self.folder.tree(), after)
            self.checkouts.append(
                (result["undoId"], files_of(before).items() - files_of(after).items())
            )
        model.turns, model.note = turns, note
        self.counts["checkouts"] += 1

    def troubled(self, call):
        """The call's result or refusal, or None if it was killed. Half the calls meet a fault."""
        fault = self.chance.choice([None, None, None, "kill", "kill", "full"])
        trouble = nullcontext()
        if fault == "kill":
            trouble = self.fuse.lit(self.chance.randrange(25))
        elif fault == "full" and self.small_disk:
            trouble = self.full_disk(self.chance.choice([0, 40, 80, 120, 200, 400, 800]))
        try:
            with trouble:
                return call()
        except Gone:
            self.replace_first()
            self.counts["kills in a call"] += 1
            return None
        except Refused as refusal:
            assert refusal.kind in ("conflict", "diskFull"), refusal
            self.counts[f"refused: {refusal.kind}"] += 1
            return refusal

    @contextmanager
    def full_disk(self, spare_pages):
        before, room = self.folder.tree(), os.statvfs(self.disk)
        with open(self.disk / "ballast", "wb") as file:
            os.posix_fallocate(file.fileno(), 0, room.f_bavail * room.f_frsize - spare_pages * PAGE)
        try:
            yield
        except Refused:
            assert self.folder.tree() == before, "it was not rolled back while the disk was full"
            raise
        finally:
            (self.disk / "ballast").unlink()

    def replace_first(self):
        self.sidecars[0].kill()
        self.sidecars[0] = self.start()

    def get_everything_back(self):
        """However long ago a file left the tree, its undo still brings it back."""
        for model in self.models:
            with self.opened(model) as session:
                for undo_id, (_, gone) in model.undos.items():
                    if gone:
                        self.folder.wipe()
                        session.call("session/undoRewind", undoId=undo_id)
                        assert gone.items() <= files_of(self.folder.tree()).items()
        for undo_id, gone in self.checkouts:
            self.folder.wipe()
            self.sidecars[0].call("snapshot/undoCheckout", undoId=undo_id)
            assert not gone - files_of(self.folder.tree()).items()


def _history(path, turns, before, after, result):
    def of(tree):
        return repr(tree.get(path))[:20]

    past = [f"{turn.id} ({turn.kind}): {of(turn.before)} to {of(turn.after)}" for turn in turns]
    return f"{path} went from {of(before)} to {of(after)}, unnamed, after {past}: {result}"


if __name__ == "__main__":
    os.umask(0o022)
    top, seed, steps, *flags = sys.argv[1:]
    story = Story(Path(top), int(seed), small_disk=bool(flags))
    print(json.dumps(story.tell(int(steps))))
