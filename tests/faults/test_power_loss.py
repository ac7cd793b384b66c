"""Whenever the power goes or a write fails, what was acknowledged stays, and the rest is whole."""

import random
import shutil
import sys
from concurrent.futures import wait
from pathlib import Path

import attrs
import pytest

import agent_sidecar_protocol as api
from agent_sidecar.engine.in_process import InProcess
from agent_sidecar.store import session_file
from agent_sidecar.support import files
from tests.faults.volatile_disk import FATES, VolatileDisk
from tests.harness import integrity

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="the disk models Linux's system calls"
)

FIRST_FORMAT = Path(__file__).parents[1] / "fixtures" / "formats" / "v1.db"
STORAGE_ERRORS = {api.ErrorKind.IO_ERROR, api.ErrorKind.DISK_FULL}


@pytest.fixture(autouse=True)
def log_is_soon_reused(monkeypatch):
    monkeypatch.setattr(session_file, "CHECKPOINT_COMMITS", 2)


def append(turn, size):
    texts = (random.Random(f"{turn}{n}").randbytes(size).hex() for n in range(2))
    events = [api.NewEvent(type="note", payload=text, turn_id=turn) for text in texts]
    return api.AppendEvents(session="s", events=events)


OPEN, CLOSE = api.OpenSession(session="s"), api.CloseSession(session="s")
EDIT = api.FileEdit(
    turn_id="t1",
    tool_call_id="c",
    file_path="a.py",
    kind="edit",
    before_content=b"a line\n" * 50,
    after_content=b"a line\n" * 51,
)
WRITES = [
    api.CreateTurn(session="s", turn_id="t1"),
    append("t1", 6000),
    api.StoreFileEdit(session="s", edit=EDIT),
    api.PutAttachment(session="s", name="picture", content=b"pixels" * 500),
]
FORK = api.ForkSession(session="s", new_session="fork", turn_id_mapping={"t1": "f1"})
# It has deleted t3 by the time that it meets the conflict.
REFUSED = api.RemapTurnIds(session="s", mapping={"t1": "same", "t2": "same"})
BEFORE_REFUSED = [append("t2", 3000), api.ListTurns(session="s"), append("t3", 10)]
AFTER_REFUSED = [
    api.StoreFileEdit(
        session="s", edit=attrs.evolve(EDIT, turn_id="t3", tool_call_id="d", after_content=b"new")
    ),
    api.DeleteTurn(session="s", turn_id="t1"),
]


def nothing(root):
    root.mkdir()


def first_format(root):
    folder = root / "agentSessionData" / "s"
    folder.mkdir(parents=True)
    shutil.copyfile(FIRST_FORMAT, folder / "session.db")


def written_session(root):
    with InProcess(str(root)) as sidecar:
        for call in (OPEN, *WRITES):
            sidecar.call(call)


SCENARIOS = {
    "commit": (nothing, [OPEN, *WRITES, CLOSE, OPEN, append("t1", 10), CLOSE]),
    "migration": (first_format, [OPEN, api.CreateTurn(session="s", turn_id="new"), CLOSE]),
    "fork": (written_session, [OPEN, append("t1", 10), FORK, CLOSE]),
}
BATCHES = {
    "shared commit": (written_session, [*BEFORE_REFUSED, *AFTER_REFUSED]),
    "shared commit with a refusal": (written_session, [*BEFORE_REFUSED, REFUSED, *AFTER_REFUSED]),
}


def contents(sidecar, session):
    """What a host can read of a session, less the times."""
    sidecar.call(api.OpenSession(session=session, create=False))
    events = sidecar.call(api.ListEvents(session=session, raw=True)).events
    edits = sidecar.call(api.ListFileEdits(session=session))
    found = (
        [turn.turn_id for turn in sidecar.call(api.ListTurns(session=session))],
        [(event.sequence, event.type, event.payload) for event in events],
        [
            sidecar.call(
                api.ReadFileEditContent(
                    session=session, tool_call_id=edit.tool_call_id, file_path=edit.file_path
                )
            )
            for edit in edits
        ],
        sidecar.call(api.ReadAttachment(session=session, name="picture")),
    )
    sidecar.call(api.CloseSession(session=session))
    return found


def state(sidecar, root):
    sessions = files.names_in(root / "agentSessionData")
    return {session: contents(sidecar, session) for session in sessions}


class Trial:
    """Runs a scenario's calls, and judges what a new sidecar finds after a cut."""

    def __init__(self, scenario, folder):
        prepare, self.calls = (SCENARIOS | BATCHES)[scenario]
        self.random = random.Random(scenario)
        self._folder = folder
        prepare(folder / "start")
        root = self.new_root()
        with InProcess(str(root)) as sidecar:
            self._states = [state(sidecar, root)]
            if scenario in BATCHES:
                sidecar.call(OPEN)
            for call in self.calls:
                if call is not REFUSED:
                    sidecar.call(call)
                self._states.append(state(sidecar, root))
        assert self._states[0] != self._states[-1]

    def new_root(self):
        shutil.rmtree(self._folder / "live", ignore_errors=True)
        return shutil.copytree(self._folder / "start", self._folder / "live")

    def moments(self):
        """Before each operation on the disk, and after each reply, with the states allowed then."""
        during, after = [], []

        def remember():
            during.append((disk.moment(), self.allowed(len(after))))

        disk = VolatileDisk(root := self.new_root(), remember)
        with disk.mounted(), InProcess(str(root)) as sidecar:
            for call in self.calls:
                sidecar.call(call)
                after.append((disk.moment(), [self._states[len(after) + 1]]))
        return during, after

    def fail(self, operation):
        """The moment after a failure and one more write, with the states allowed then."""
        disk = VolatileDisk(root := self.new_root(), failing=operation)
        with disk.mounted(), InProcess(str(root)) as sidecar:
            answered = 0
            try:
                for call in self.calls:
                    sidecar.call(call)
                    answered += 1
            except api.SidecarError as error:
                if error.kind not in STORAGE_ERRORS:
                    raise
            assert disk.operations > operation
            allowed = self.allowed(answered)
            assert state(sidecar, root) in allowed, f"operation {operation} failed"
            sidecar.call(OPEN)
            sidecar.call(api.SetMetadata(session="s", key="recovered", value="yes"))
            created = {"s": self._states[1]["s"]}
            return disk.moment(), [one or created for one in allowed]

    def allowed(self, answered):
        """The call under way is there in full, or not at all."""
        return self._states[answered : answered + 2]

    def check(self, moment, allowed, fate, recovered=None):
        root = self._folder / "image"
        shutil.rmtree(root, ignore_errors=True)
        for path, content in moment.image(fate, self.random).items():
            if content is None:
                (root / path).mkdir()
            else:
                (root / path).write_bytes(content)
        with InProcess(str(root)) as sidecar:
            assert state(sidecar, root) in allowed, f"lost or half made: {fate}"
            if recovered:
                sidecar.call(OPEN)
                assert sidecar.call(api.GetMetadata(session="s", key="recovered")) == recovered
            for database in root.glob("agentSessionData/*/session.db"):
                assert integrity(database) == []


class Watched(InProcess):
    """Shows each run of replies to `on_replies`, at the instant when a host would get it."""

    on_replies = staticmethod(lambda replies: None)

    def deliver(self, jobs, outcomes):
        self.on_replies(outcomes)
        super().deliver(jobs, outcomes)


class BatchTrial(Trial):
    """The calls reach the engine at once, and only a reply that it sent counts."""

    def moments(self, failing=None):
        during, after, replies = [], [], []

        def remember(moments):
            moments.append((disk.moment(), self._states[len(replies) :]))

        def send(sent):
            replies.extend(sent)
            remember(after)

        disk = VolatileDisk(root := self.new_root())
        with disk.mounted(), Watched(str(root)) as sidecar:
            sidecar.call(OPEN)
            disk.before_operation = lambda: remember(during)
            disk.failing = None if failing is None else disk.operations + failing
            sidecar.on_replies = send
            wait(sidecar.run(self.calls))
            disk.before_operation, disk.failing = lambda: None, None
        refusals = [
            one.kind.value if isinstance(one, api.SidecarError) else None for one in replies
        ]
        assert refusals == ["conflict" if call is REFUSED else None for call in self.calls]
        # After a failed commit, each call gets one of its own.
        assert len(after) == (1 if failing is None else len(self.calls))
        return during, after


def trial_of(scenario, folder):
    return (BatchTrial if scenario in BATCHES else Trial)(scenario, folder)


def cut_power(trial, long):
    """Returns the number of operations, and that of the images checked."""
    during, after = trial.moments()
    cuts = [(*moment, fate) for moment in during for fate in FATES]
    if not long:
        cuts = trial.random.sample(cuts, 15)
    cuts = [(*moment, fate) for moment in after for fate in (FATES if long else ["dropped"])] + cuts
    for cut in cuts:
        trial.check(*cut)
    return len(during), len(cuts)


@pytest.mark.parametrize("scenario", SCENARIOS | BATCHES)
def test_a_power_cut_loses_nothing_acknowledged(scenario, tmp_path, long, record_property):
    operations, cuts = cut_power(trial_of(scenario, tmp_path), long)
    record_property("writes, syncs and renames", operations)
    record_property("power cuts", cuts)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_failed_write_or_sync_loses_nothing(scenario, tmp_path, long, record_property):
    trial = Trial(scenario, tmp_path)
    operations = range(len(trial.moments()[0]))
    chosen = operations if long else trial.random.sample(operations, 3)
    for operation in chosen:
        moment, allowed = trial.fail(operation)
        trial.check(moment, allowed, "dropped", recovered="yes")
    record_property("failed operations", len(chosen))


def test_the_calls_of_a_failed_shared_commit_land_one_by_one(tmp_path, long, record_property):
    trial = BatchTrial("shared commit with a refusal", tmp_path)
    operations = range(len(trial.moments()[0]))
    chosen = operations if long else operations[-1:]  # the sync, which leaves a whole commit behind
    for operation in chosen:
        during, after = trial.moments(failing=operation)
        for moment in after:
            trial.check(*moment, "dropped")
        for moment in trial.random.sample(during[operation + 1 :], 3):
            trial.check(*moment, "torn")
    record_property("failed operations", len(chosen))


def test_a_session_whose_name_could_not_be_synced_is_not_written_to(tmp_path):
    trial = Trial("commit", tmp_path)
    during, _ = trial.moments()
    while_creating = sum(allowed == trial.allowed(0) for _, allowed in during)
    for operation in (0, while_creating - 1):  # the syncs of the first new name and of the last
        trial.check(*trial.fail(operation), "dropped", recovered="yes")


def test_a_session_whose_maker_was_killed_before_its_name_was_synced_lasts(tmp_path):
    trial = Trial("fork", tmp_path)
    disk = VolatileDisk(root := trial.new_root())
    with disk.mounted(), InProcess(str(root)) as sidecar:
        (root / "agentSessionData" / "s").rename(root / "draft")
        files.sync(root / "agentSessionData")
        (root / "draft").rename(root / "agentSessionData" / "s")
        for call in trial.calls[:2]:
            sidecar.call(call)
        moment = disk.moment()
    trial.check(moment, trial.allowed(2)[:1], "dropped")


@pytest.mark.parametrize("scenario", ["commit", "shared commit"])
def test_the_check_fails_with_synchronous_off(scenario, tmp_path, monkeypatch):
    unsafe = f"{session_file._SETTINGS} PRAGMA synchronous = OFF;"
    monkeypatch.setattr(session_file, "_SETTINGS", unsafe)
    with pytest.raises(AssertionError, match="lost or half made"):
        cut_power(trial_of(scenario, tmp_path), long=False)


@pytest.mark.parametrize("is_left_out", [Path.is_file, Path.is_dir], ids=["files", "folders"])
def test_the_check_fails_when_a_fork_is_not_synced(is_left_out, tmp_path, monkeypatch):
    trial, sync = Trial("fork", tmp_path), files.sync
    monkeypatch.setattr(files, "sync", lambda path: is_left_out(path) or sync(path))
    with pytest.raises((AssertionError, api.SidecarError), match=r"lost or half made|is empty"):
        cut_power(trial, long=False)
