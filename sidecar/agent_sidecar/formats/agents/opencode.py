"""opencode's sessions: in its database, which may be in use, or in the JSON that it exports.

Either gives the session's row and then its messages, each with its parts.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

from agent_sidecar_protocol import SidecarError
from agent_sidecar_protocol import _conversation as conversation
from agent_sidecar_protocol.payloads import StopReason

from ...sessions import cataloguing
from ...store import catalogue, session_file
from ...store.database import Database
from ...store.failures import as_sidecar_errors
from ...store.whole_file import opencode, untrusted
from ...workspace import hunks
from ..format import Import
from ..homes import READERS_VERSION
from ..jsonl import Record, microseconds, number, part, parts, string
from ..transcripts.declaring import transcript_format
from ..transcripts.reader import Origin
from ..transcripts.taking_in import take_in
from ..transcripts.transcript import Document, Transcript
from .handed_over import HandoverReader

_UNNAMED = ("New session - ", "Child session - ")


@attrs.define
class Opencode(HandoverReader):
    tool = "opencode"

    created: int = 0

    @staticmethod
    def recognizes(record: Record) -> bool:
        return (string(part(record, "info"), "id") or "").startswith("ses") and "messages" in record

    @staticmethod
    def origin_of(path: Path, head: list[Record]) -> Origin:
        return Origin(string(head[0], "id"), string(head[0], "parentID"))

    def read(self, record: Record) -> None:
        log, info = self.log, part(record, "info")
        if "session" in record:
            self._session(part(record, "session"))
        elif "revert" in record:  # until the next prompt deletes them, the messages are still there
            if (before := log.before(string(part(record, "revert"), "messageID"))) is not None:
                log.go_back_to(before)
        else:
            log.begin(string(info, "id"), part(info, "time").get("created"))
            log.progress.is_inherited = log.at < self.created  # a fork copies them with their times
            if info.get("role") == "user":
                self._user(parts(record, "parts"))
            elif info.get("role") == "assistant":
                self._assistant(info, parts(record, "parts"))
            log.keep(record, is_known=info.get("role") in ("user", "assistant"))

    def _session(self, info: Record) -> None:
        log, title = self.log, string(info, "title") or ""
        self.created = microseconds(part(info, "time").get("created")) or 0
        log.note_first(cwd=string(info, "directory"))
        log.note_version(string(info, "version"))
        log.title("generated", None if title.startswith(_UNNAMED) else title)

    def _user(self, pieces: list[Record]) -> None:
        texts = [one for one in pieces if one.get("type") == "text" and not one.get("ignored")]
        for text in texts:
            self.look_for_mark(part(text, "metadata"))
        typed = _text([one for one in texts if not one.get("synthetic")])
        attached = [one for one in pieces if one.get("type") == "file"]
        if self.is_handed_over:
            self.handed_over_prompt(typed)
        elif self.origin.is_subagent and typed:
            self.log.task(typed)
        elif typed or attached:
            self.log.prompt(typed, attached)
        self.log.context(_text([one for one in texts if one.get("synthetic")]))

    def _assistant(self, info: Record, pieces: list[Record]) -> None:
        log, error = self.log, part(info, "error")
        if not self.is_handed_over:
            log.note(model=string(info, "modelID"), provider=string(info, "providerID"))
        text = _text([one for one in pieces if one.get("type") == "text"])
        calls = [one for one in pieces if one.get("type") == "tool"]
        if info.get("summary") is True and text and not error:
            log.compaction(text, log.last)
        else:
            for thought in (one for one in pieces if one.get("type") == "reasoning"):
                signature = part(thought, "metadata", "anthropic").get("signature")
                log.reasoning(string(thought, "text"), provider="anthropic", signature=signature)
            log.reply(text, "tool_use" if calls or not info.get("finish") else "stop")
        for call in calls:
            log.call(string(call, "callID"), call.get("tool"), part(call, "state").get("input"))
        for call in calls:
            self._result(string(call, "callID"), call.get("tool"), part(call, "state"))
        if error:
            stop: StopReason = "aborted" if error.get("name") == "MessageAbortedError" else "error"
            if stop == "error":
                log.add("error", error)
            log.add(*conversation.message("assistant", "", stop))
        tokens = part(info, "tokens")
        log.usage(
            None,
            inputTokens=number(tokens, "input"),
            outputTokens=number(tokens, "output") + number(tokens, "reasoning"),
            cacheReadTokens=number(part(tokens, "cache"), "read"),
            cacheWriteTokens=number(part(tokens, "cache"), "write"),
            cost=number(info, "cost"),
        )

    def _result(self, call: str | None, tool: Any, state: Record) -> None:
        if state.get("status") not in ("completed", "error"):
            return
        about, arguments = part(state, "metadata"), part(state, "input")
        failed = state["status"] == "error" or (tool == "bash" and bool(about.get("exit")))
        output = [state.get("output") or state.get("error"), *parts(state, "attachments")]
        self.log.result(call, output, failed=failed)
        if tool == "task" and (child := string(about, "sessionId")):
            agent = string(arguments, "subagent_type")
            self.log.note_subagent(self.session_id(child), tool_call_id=call, agent=agent)
        if not (failed or self.is_handed_over):
            self._edit(call, tool, arguments, about)

    def _edit(self, call: str | None, tool: Any, arguments: Record, about: Record) -> None:
        edits, path = self.log.edits, string(arguments, "filePath")
        if tool == "write" and about.get("exists") is False:
            edits.create(call, path, string(arguments, "content"))
        elif tool == "write":
            edits.change(call, path, None, string(arguments, "content"))
        elif tool in ("apply_patch", "patch"):
            edits.apply_patch(call, string(arguments, "patchText") or "")
        elif tool in ("edit", "multiedit"):
            for one in [part(result) for result in parts(about, "results")] or [about]:
                before, after = (
                    string(part(one, "filediff"), side) for side in ("before", "after")
                )
                diff = string(one, "diff") if before is None else None
                patch = diff and hunks.annotated(diff, "removed")
                edits.change(call, path, before, after, patch=patch)


def _text(pieces: list[Record]) -> str:
    return "\n".join(filter(None, (string(piece, "text") for piece in pieces)))


@attrs.define(kw_only=True)
class _StoredSession(Transcript):
    db: Database
    info: Record
    _ids: list[str] | None = None

    @property
    def message_ids(self) -> list[str]:
        if self._ids is None:
            self._ids = opencode.message_ids(self.db, self.info["id"])
        return self._ids

    def can_go_on(self, place: Any) -> bool:
        return bool(place == self._place(place[0]))

    def _place(self, count: int) -> list[Any]:
        return [count, _digest([self.message_ids[:count], self.info["revert"]])]

    def records(self, place: Any) -> Iterator[Record]:
        yield {"session": self.info}
        is_final = True
        for message in opencode.messages(self.db, self.message_ids[place[0] if place else 0 :]):
            info = message["info"]
            is_final = info.get("role") != "assistant" or "completed" in part(info, "time")
            yield message
        yield {"revert": self.info["revert"]}
        self.place = self._place(len(self.message_ids)) if is_final else None


def _read_database(file: Import) -> None:
    imports = cataloguing.query(file.storage, catalogue.imports)
    read_before = {name: stamp for *_, stamps in imports for name, stamp in stamps.items()}
    with untrusted.opened(file.path, read_only=True) as db, db.transaction(write=False):
        rows = opencode.sessions(db)
        rows = _family_of(file.only, rows) if file.only else rows
        for index, row in enumerate(rows):
            file.task.step(file.path.name, index / len(rows))
            info = _info_of(row)
            name, stamp = f"{file.name}#{row['id']}", f"{READERS_VERSION}:{_digest(row)}"
            if read_before.get(name) == stamp:
                file.sessions.append(Opencode.session_id(row["id"]))
                continue
            began = microseconds(row.get("time_created")) or file.modified
            transcript = _StoredSession(name=name, stamp=stamp, began=began, db=db, info=info)
            take_in(Opencode, file, Opencode.origin_of(file.path, [info]), transcript)


def _family_of(session: str, rows: list[Record]) -> list[Record]:
    found: dict[str, Record] = {}
    for row in rows:  # parents come first
        if Opencode.session_id(row["id"]) == session or row.get("parent_id") in found:
            found[row["id"]] = row
    return list(found.values())


def _info_of(row: Record) -> Record:
    """A session's row, in the form of an export."""
    info = {**row, "parentID": row.get("parent_id"), "time": {"created": row.get("time_created")}}
    with suppress(TypeError, ValueError):
        return info | {"revert": json.loads(row.get("revert") or "")}
    return info | {"revert": None}


def _read(file: Import) -> None:
    if not (whole := file.document):
        _read_database(file)
        return
    info = part(whole, "info")
    records = [{"session": info}, *parts(whole, "messages"), {"revert": info.get("revert")}]
    transcript = Document(
        name=file.name, stamp=file.stamp, began=file.modified, read=lambda: records
    )
    take_in(Opencode, file, Opencode.origin_of(file.path, [info]), transcript)


def _recognizes(file: Import) -> bool:
    if file.path.suffix != ".db":
        return Opencode.recognizes(file.document)
    with suppress(SidecarError), as_sidecar_errors():
        if not session_file.read_header(file.path).is_ours and file.path.name != "session.db":
            with untrusted.opened(file.path, read_only=True) as db:
                return opencode.is_opencodes(db)
    return False


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]


FORMAT = transcript_format(
    Opencode,
    recognizes=_recognizes,
    read=_read,
)
