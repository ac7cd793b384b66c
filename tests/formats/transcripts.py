"""Made-up transcripts in each agent's own form, built a record at a time."""

import json
import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, datetime

from tests.harness.importing import write_log

START = 1_750_000_000


def iso(second):
    return f"{datetime.fromtimestamp(START + second, UTC):%Y-%m-%dT%H:%M:%S}.000Z"


class Log:
    """Its clock advances by a second with each record."""

    def __init__(self, cwd="/w", id=None, second=0):
        self.cwd, self.id, self.second = str(cwd), id or str(uuid.uuid4()), second
        self.records = []
        self.begin()

    def begin(self):
        pass

    def add(self, **record):
        self.second += 1
        self.records.append({"timestamp": iso(self.second), **record})
        return self.records[-1]

    def new_id(self):
        return f"{self.id[:8]}-{self.second}"

    def write(self, folder):
        return write_log(folder / self.name, self.records)

    @property
    def name(self):
        return f"{self.id}.jsonl"


class Claude(Log):
    last = None

    def chain(self, kind, *, after=None, **fields):
        own, parent = self.new_id(), after or self.last
        about = {"sessionId": self.id, "cwd": self.cwd, "version": "2.1.0"}
        self.add(type=kind, uuid=own, parentUuid=parent, **about | fields)
        self.last = own
        return own

    def user(self, content, **fields):
        return self.chain("user", message={"role": "user", "content": content}, **fields)

    def reply(self, content, **fields):
        message = {"role": "assistant", "id": f"msg_{self.new_id()}", "model": "claude"}
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        usage = {"input_tokens": 10, "output_tokens": 1}
        stop = "end_turn" if isinstance(content, str) else "tool_use"
        message |= {"content": blocks, "usage": usage, "stop_reason": stop}
        return self.chain("assistant", message=message, **fields)

    def turn(self, prompt):
        self.user(prompt)
        return self.reply(f"Answered: {prompt}")

    def tool(self, name, arguments, details, **fields):
        call = f"toolu_{self.new_id()}"
        self.reply([{"type": "tool_use", "id": call, "name": name, "input": arguments}], **fields)
        result = {"type": "tool_result", "tool_use_id": call, "content": "done"}
        self.user([result], toolUseResult=details, **fields)
        return call


class Codex(Log):
    """The paginated form. `ordinal` numbers a thread's records through all of its files."""

    def __init__(self, cwd="/w", id=None, second=0, *, ordinal=0, rollout=None, **meta):
        self.ordinal, self.rollout, self.meta = ordinal, rollout, meta
        super().__init__(cwd, id, second)

    def begin(self):
        about = {"id": self.id, "cwd": self.cwd, "cli_version": "0.177.0"}
        self.record("session_meta", **about, history_mode="paginated", **self.meta)

    @property
    def name(self):
        suffix = f"_{self.rollout}" if self.rollout else ""
        return f"sessions/rollout-2025-06-15T15-06-40-{self.id}{suffix}.jsonl"

    def record(self, kind, /, **payload):
        self.add(type=kind, ordinal=self.ordinal, payload=payload)
        self.ordinal += 1

    def item(self, kind, /, **item):
        self.record("event_msg", type="item_completed", item={"type": kind, **item})

    def user(self, text):
        self.record("event_msg", type="task_started", turn_id=f"turn-{self.new_id()}")
        self.record("turn_context", cwd=self.cwd, model="gpt")
        content = [{"type": "input_text", "text": text}]
        self.record("response_item", type="message", role="user", content=content)
        self.item("UserMessage", content=[{"type": "text", "text": text}])

    def reply(self, text):
        content = [{"type": "output_text", "text": text}]
        self.record("response_item", type="message", role="assistant", content=content)
        self.record("token_usage_record", usage={"input_tokens": 10, "output_tokens": 1})

    def turn(self, prompt):
        """Gives what a fork or a revert that goes on from here has as its `history_base`."""
        self.user(prompt)
        self.reply(f"Answered: {prompt}")
        return {"thread_id": self.rollout or self.id, "end_ordinal_exclusive": self.ordinal}

    def patch(self, changes):
        call = {"call_id": f"call_{self.new_id()}"}
        self.record("response_item", type="custom_tool_call", name="apply_patch", input="", **call)
        self.item("FileChange", id=call["call_id"], changes=changes, status="completed")
        self.record("response_item", type="custom_tool_call_output", output="Success", **call)


class Gemini(Log):
    def begin(self):
        self.records.append({"sessionId": self.id, "projectHash": "0" * 64, "startTime": iso(0)})

    def user(self, text):
        return self.add(id=self.new_id(), type="user", content=[{"text": text}])

    def reply(self, text):
        tokens = {"input": 10, "output": 1}
        return self.add(id=self.new_id(), type="gemini", content=text, model="g", tokens=tokens)

    def turn(self, prompt):
        asked = self.user(prompt)
        self.reply(f"Answered: {prompt}")
        return asked["id"]

    def tool(self, name, arguments, shown):
        """The reply is written twice: as it came, and with its call."""
        reply, call = self.reply("Working."), f"call-{self.new_id()}"
        answer = {"functionResponse": {"id": call, "response": {"output": "done"}}}
        made = {"id": call, "name": name, "args": arguments, "status": "success"}
        made |= {"result": [answer], "resultDisplay": shown}
        self.records.append(reply | {"toolCalls": [made]})
        self.add(id=self.new_id(), type="user", content=[answer])


class Pi(Log):
    last = None

    def begin(self):
        self.add(type="session", version=3, id=self.id, cwd=self.cwd)

    @property
    def name(self):
        return f"2025-06-15T15-06-40-000Z_{self.id}.jsonl"

    def entry(self, kind, **fields):
        self.last = self.add(type=kind, id=self.new_id(), parentId=self.last, **fields)["id"]
        return self.last

    def user(self, text):
        return self.entry("message", message={"role": "user", "content": text})

    def reply(self, content, stop="stop"):
        message = {"role": "assistant", "content": content, "model": "m", "stopReason": stop}
        return self.entry("message", message=message | {"usage": {"input": 10, "output": 1}})

    def turn(self, prompt):
        self.user(prompt)
        return self.reply(f"Answered: {prompt}")

    def tool(self, name, arguments, details):
        call = f"call|{self.new_id()}"
        self.reply(
            [{"type": "toolCall", "id": call, "name": name, "arguments": arguments}], "toolUse"
        )
        result = {"role": "toolResult", "toolCallId": call, "content": "", "details": details}
        self.entry("message", message=result)


class Copilot(Log):
    def begin(self):
        self.event("session.start", sessionId=self.id, context={"cwd": self.cwd})

    @property
    def name(self):
        return f"{self.id}/events.jsonl"

    def event(self, kind, /, **data):
        return self.add(type=kind, id=self.new_id(), data=data)

    def user(self, text):
        self.event("user.message", content=text)

    def reply(self, text):
        self.event("assistant.message", content=text, model="m")
        self.event("session.usage_record", usage={"inputTokens": 10, "outputTokens": 1})

    def turn(self, prompt):
        self.user(prompt)
        self.reply(f"Answered: {prompt}")

    def tool(self, name, arguments, result):
        call = {"toolCallId": f"call_{self.new_id()}"}
        request = {**call, "name": name, "arguments": arguments}
        self.event("assistant.message", content="", toolRequests=[request])
        self.event("tool.execution_complete", **call, success=True, result=result)


LOGS = [Claude, Codex, Gemini, Pi, Copilot]


class Opencode(closing):
    """Its database, which stays open with a write-ahead log, as while the agent runs."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.path, self.now = folder / "opencode.db", START * 1000
        self.db = sqlite3.connect(self.path, isolation_level=None)
        self.db.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE session (
                id PRIMARY KEY, parent_id, directory, title, version, revert, time_created
            );
            CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data);
            CREATE TABLE part (id PRIMARY KEY, message_id, data);
        """)
        super().__init__(self.db)

    def __enter__(self):
        return self

    def session(self, name, parent=None):
        row = name, parent, "/w", "New session - 2025", "1.19.5", None, self.now
        self.db.execute("INSERT INTO session VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        return name

    def message(self, session, role, *parts, id=None, is_complete=True, **info):
        """With an `id`, it takes the place of that message."""
        self.now += 1000
        name = id or f"msg_{self.now}"
        created = int(name.removeprefix("msg_"))
        info |= {"role": role, "time": {"created": created}}
        if role == "assistant" and is_complete:
            info["time"]["completed"] = self.now
            info |= {"finish": "stop", "modelID": "m", "tokens": {"input": 10, "output": 1}}
        row = name, session, created, self.now, json.dumps(info)
        self.db.execute("REPLACE INTO message VALUES (?, ?, ?, ?, ?)", row)
        for index, part in enumerate(parts):
            data = json.dumps({"type": "text", "text": part} if isinstance(part, str) else part)
            self.db.execute("REPLACE INTO part VALUES (?, ?, ?)", (f"{name}_{index}", name, data))
        return name

    def turn(self, session, prompt):
        asked = self.message(session, "user", prompt)
        self.message(session, "assistant", f"Answered: {prompt}")
        return asked
