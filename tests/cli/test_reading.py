"""`show` and `export` tell the same conversation, and a session's text stays text in each."""

import json
import os
import re
import subprocess
import sys
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from agent_sidecar.store import payloads
from agent_sidecar_protocol.payloads import PAYLOADS
from tests.harness import edit

KEY = "sk-ant-api03-" + "a1B2c3D4" * 10
FORMS = ["terminal", "text", "markdown", "html"]
UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")
VIEWER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PATCH = "*** Begin Patch\n*** Update File: /w/p.py\n@@\n-was\n+patched\n*** End Patch"
ACP_DIFF = {"type": "diff", "path": "/w/acp.py", "oldText": "old", "newText": "announced"}
# Each event, and what a reader must see of it.
STORY = [
    ("session_init", {"agent": "scout", "task": "Look round", "tools": []}, "Look round"),
    ("message", {"role": "user", "content": [{"type": "image", "data": "AA"}]}, "[image]"),
    ("message", {"role": "user", "content": "Keep <Widget> please"}, "Keep <Widget> please"),
    ("reasoning", {"content": "Pondering", "signature": "s"}, "Reasoning Pondering"),
    ("tool_call", {"id": "1", "name": "Bash", "arguments": '{"cmd": "make all"}'}, "Bash make all"),
    ("tool_result", {"toolCallId": "1", "status": "error", "output": {"code": 2}}, "code 2"),
    ("tool_call", {"id": "2", "name": "apply_patch", "arguments": {"input": PATCH}}, "+patched"),
    ("tool_call", {"id": "3", "name": "edit", "diffs": [ACP_DIFF]}, "+announced"),
    ("tool_call", {"id": "4", "name": "Task", "arguments": {"description": "Dig"}}, "Subagent Dig"),
    ("tool_result", {"toolCallId": "lost", "status": "ok", "output": "orphan"}, "orphan"),
    ("specialist_start", {"jobId": "j1"}, "Subagent started j1"),
    ("specialist_stop", {"jobId": "j1", "status": "completed", "summary": "Dug"}, "Dug"),
    ("session_child", {"session": "kid"}, "Subagent started kid"),
    ("plan", {"entries": [{"content": "Ship", "status": "completed"}]}, "☑ Ship"),
    ("permission_request", {"toolCall": {"title": "Run rm"}}, "Permission asked Run rm"),
    ("permission_response", {"outcome": "selected", "optionId": "allow"}, "answered allow"),
    ("agent_update", {"sessionUpdate": "current_mode_update"}, "current mode update"),
    ("session_compaction", {"summary": "So far"}, "Compacted"),
    ("reset_boundary", {}, "Cleared"),
    (
        "command",
        {"name": "/init", "content": "<command-name>/init</command-name>"},
        "Command /init",
    ),
    ("context", {"content": "A reminder"}, "Context A reminder"),
    ("interruption", {"content": "By the user"}, "Interrupted By the user"),
    ("error", {"message": "Overloaded"}, "Error Overloaded"),
    ("turn_end", {"outcome": "failed", "error": "No credit"}, "The turn failed No credit"),
    ("turn_restored", {"claimId": "c", "attempt": 1}, "restored"),
    ("session_fork", {"parentSessionId": "elder"}, "Forked from elder"),
    ("session_exit", {"kind": "signal"}, "The agent ended signal"),
    ("tombstone", {}, "stopped"),
    ("mine", {"deep": {"list": [1]}}, "Event mine"),
]
HOSTILE = [
    "heading\n&#32;===",
    "<script>a</script><img src=//h.invalid/a onerror=b><style>*{}</style><!-- </pre></details>",
    "![c](http://h.invalid/c) ![d][e]\n\n[e]: http://h.invalid/e",
    '[f](javascript:g) <javascript:g> [h](data:text/html,i) [j](http://h.invalid/"onclick=k)',
    'x\r````\n# b\n~~~ "><img src=x>\nnever closed',
    "\x1b]0;t\x07\x9b2J\u202e\ud800 &#27;&#x202e;&#13; <http://h.invalid/%1b%5b2J>",
    "`a`[]()`<img src=x>` \\![l](http://h.invalid/l) &lt;img src=x&gt; &#10;# m",
    "| a |\n|---|\n| `b\\\\|<img src=x>` |\n\n```mermaid\ngraph\n```",
    "> " * 200 + "<b>" + "*a **b " * 300 + "c** d* " * 300,
]


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def add(call):
    call("session/open", session="s", cwd="/w")

    def add(turn, *events):
        new = [{"type": type, "payload": payload, "turnId": turn} for type, payload, *_ in events]
        return call("event/append", session="s", events=new)["sequences"]

    return add


@pytest.fixture
def read(run):
    def read(form, *options):
        if form in ("markdown", "html"):
            return run("export", "s", "-", "--format", form, *options).out
        flag = "--text" if form == "text" else "--messages"
        return run("show", "s", flag, *options, terminal=form == "terminal").out

    return read


def as_page(form, source):
    return Page(VIEWER.render(source) if form == "markdown" else source)


def said(role, content):
    return "message", {"role": role, "content": content}


def ran(id, command, output):
    return (
        ("tool_call", {"id": id, "name": "Bash", "arguments": {"command": command}}),
        ("tool_result", {"toolCallId": id, "status": "ok", "output": output}),
    )


def test_the_story_has_every_known_event():
    unshown = {"provider_usage", "source_record", "sdk_item", "message_delta"}
    assert set(PAYLOADS) - unshown <= {type for type, *_ in STORY}


@pytest.mark.parametrize("form", FORMS)
def test_each_event_is_recognisable_and_none_is_json(add, call, read, form):
    add("t", *STORY)
    lines = "".join(f"line {n}\n" for n in range(50))
    change = edit("t", "alone", "/w/a.txt", before=lines, after=lines.replace("e 20", "e twenty"))
    call("fileEdit/store", session="s", edit=change)
    is_page = form in ("markdown", "html")
    text = as_page(form, read(form)).text if is_page else read(form, "--full")
    text = " ".join(text.replace(":", "").split())
    for *_, expected in STORY:
        assert expected in text
    assert "a.txt (+1 -1)" in text and "@@ -18,7 +18,7 @@ line 17" in text
    assert "-line 20 +line twenty" in text and "line 30" not in text
    assert '{"' not in text and "{'" not in text


@pytest.mark.parametrize("form", FORMS)
def test_a_payload_of_any_shape_is_shown(add, read, form):
    odd = dict.fromkeys(("content", "arguments", "output", "name", "entries", "diffs"), (1, {}))
    types = sorted({type for type, *_ in STORY})
    add("t", *((type, one) for type in types for one in (None, 1, "x", [[]], odd)))
    add("t", said("user", "the end"))
    assert "the end" in read(form)


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_a_reply_renders(add, read, form):
    reply = (
        "# Top\n\n**b** `V<T>` [l](https://h.invalid/a_(b))\n\n1. x\n   - y\n\n|a|\n|-|\n|`\\|`|"
    )
    add("t", said("assistant", f"{reply}\n\n> q\n\n```py\nz = 1\n```"))
    page = as_page(form, read(form))
    assert {"h4", "strong", "code", "ol", "table", "blockquote", "pre"} <= set(page.tags)
    assert {("href", "https://h.invalid/a_(b)"), ("class", "language-py")} <= set(page.attributes)
    assert "b V<T> l" in page.text


@pytest.mark.parametrize("form", FORMS)
def test_hostile_text_stays_text(add, call, read, form):
    call("session/open", session="s", title=HOSTILE[1] + HOSTILE[5])
    for n, text in enumerate(HOSTILE):
        keys = ("role", "content", "name", "summary", "output", "status", "message", "task")
        payload = dict.fromkeys(keys, text) | {"arguments": {"command": text, text: text}}
        add("t", said("user", text), (text, text), *((type, payload) for type, *_ in STORY))
        safe = text.replace("\ud800", "")
        call("fileEdit/store", session="s", edit=edit("t", str(n), safe, before="", after=safe))
    add("u", said("user", "the end"))
    source = read(form) if form in ("markdown", "html") else read(form, "--full")
    assert not UNPRINTABLE.search(source)
    if form in ("terminal", "text"):
        assert "<script>a</script>" in source
        return
    page = as_page(form, source)
    assert "<script>a</script>" in page.text
    assert not {"script", "img", "b", "link", "iframe"} & set(page.tags)
    assert [page.tags.count(tag) for tag in ("style", "h1", "h2")] == [form == "html", 1, 2]
    allowed = {
        "class",
        "id",
        "href",
        "open",
        "data-turn",
        "charset",
        "http-equiv",
        "name",
        "content",
    }
    assert {name for name, _ in page.attributes} <= allowed
    links = [value for name, value in page.attributes if name == "href"]
    assert all(link.startswith(("http://h.invalid/", "#turn-")) for link in links)
    assert ("class", "language-mermaid") not in page.attributes


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_redaction_comes_before_any_cut(add, call, read, form):
    call("session/open", session="s", title=f"Use {KEY}"[:30])
    arguments = json.dumps({"url": "u", "password": "hunter2hunter2"})
    add("t", said("user", f"Use {KEY}"), *ran("1", "x" * 135 + f" {KEY}", f"\x1b[1m{KEY}\x1b[0m"))
    add("t", ("tool_call", {"id": "2", "name": "login", "arguments": arguments}))
    change = edit("t", "2", "/w/c.yml", before="", after="password: hunter2hunter2\n")
    call("fileEdit/store", session="s", edit=change)
    record = {"turnId": "l", "anchorTurnId": "t", "payload": KEY, "chatUri": "c", "seq": 0}
    call("localTurn/insert", session="s", record=record)
    assert KEY in read(form) and "hunter2" in read(form)
    redacted = read(form, "--redact")
    assert "REDACTED" in redacted and not re.search("a1B2|hunter2", redacted)


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_an_edit_of_a_secrets_value_alone_is_redacted(add, call, read, form):
    change = {"old_string": "plum1==", "new_string": "plum2"}
    patch = "*** Begin Patch\n*** Update File: .env\n@@ A=plum0\n-DB=plum1\n+DB=plum2\n"
    calls = [
        {"arguments": {"file_path": "/w/db.py", **change}},
        {"arguments": {"file_path": "/w/.env.local", "instruction": "Use plum2", **change}},
        {"arguments": {"file_path": "C:\\w\\prod.env", "edits": [change]}},
        {"arguments": {"path": "secrets.yaml", "new_str": "plum2"}},
        {"arguments": {"input": patch}},
        {"diffs": [{"path": "/w/.env", "oldText": "plum1", "newText": "plum2"}]},
        {"arguments": {"path": ".env.example", "old_str": "pear1", "new_str": "pear2"}},
    ]
    add("t", *(("tool_call", {"id": str(n), "name": "Edit", **one}) for n, one in enumerate(calls)))
    add("t", ("tool_result", {"toolCallId": "1", "status": "error", "output": "No plum1== here"}))
    before, after = (f'password = "{value}"\n' for value in change.values())
    call("fileEdit/store", session="s", edit=edit("t", "0", "/w/db.py", before=before, after=after))
    assert "plum2" in read(form)
    redacted = as_page(form, read(form, "--redact")).text
    assert "plum" not in redacted
    for kept in ("db.py (only secrets changed)", "+DB=[REDACTED]", "+pear2"):
        assert kept in redacted


@pytest.mark.parametrize("form", FORMS)
def test_a_range_of_turns(add, read, form):
    for n in range(1, 5):
        add(f"t{n}", said("user", f"ask{n}"))
        add(None, said("assistant", f"answer{n}"))
    for typed, numbers in {
        "@3": "3",
        "@2..@3": "23",
        "@2-3": "23",
        "t3..": "34",
        "..@1": "1",
    }.items():
        found = re.findall(r"(?:ask|answer)(\d)", read(form, "--turn", typed))
        assert found == sorted(numbers * 2), typed


@pytest.mark.parametrize("form", ["text", "html", "json"])
def test_a_range_reads_only_its_part_of_the_log(add, read, run, monkeypatch, form):
    asked, answered = ran("1", "make", "made late")
    add("t1", *[said("assistant", "early")] * 200)
    add("t2", said("user", "Build"), asked)
    add("t3", answered)
    add("t4", *[said("assistant", "later")] * 200)
    unpacked, unpack = [], payloads.unpack
    monkeypatch.setattr(payloads, "unpack", lambda *row: unpacked.append(row) or unpack(*row))
    if form == "json":
        assert len(run("show", "s", "--turn", "@2").json["events"]) == 2
    else:
        assert "made late" in read(form, "--turn", "@2")
    assert 0 < len(unpacked) < 50


@pytest.mark.parametrize("form", FORMS)
def test_a_slash_command_that_is_a_prompt_too_is_shown_once(add, read, form):
    typed = "<command-name>/fix</command-name>\n<command-args>it all</command-args>"
    command = ("command", {"name": "/fix", "content": typed})
    add("t", command, ("context", {"content": "Expanded"}), said("user", "/fix it all"))
    assert re.findall("/fix it all|Expanded", read(form).split("Turn")[1]) == [
        "/fix it all",
        "Expanded",
    ]
    assert 'id="event-1"' in read("html")


def test_what_cannot_be_done_is_refused(add, run, tmp_path):
    add("t1", said("user", "one")), add("t2", said("user", "two"))
    assert "comes after" in run("show", "s", "--turn", "@2..@1", code=2).err
    assert "has 2 turns" in run("export", "s", "a.html", "--turn", "@1..@3", code=1).err
    run("export", "s", "a.jsonl", "--redact", code=2)
    run("export", "s", "-", "--format", "vscode", terminal=True, code=2)
    request = {"session": "s", "format": "jsonl", "targetPath": str(tmp_path / "a.jsonl")}
    run("call", "session/export", json.dumps(request | {"redact": True}), code=1)
    assert run("export", "s", "-").out.startswith("# ")
    assert not [*tmp_path.glob("a.*"), *tmp_path.glob("-")]


def test_a_place_opens_at_its_hit(add, run, read):
    steps = [event for n in range(9) for event in ran(str(n), f"run{n}", f"printed{n}")]
    result = add("t", said("user", "Go"), *steps)[14]
    shown = read("terminal", "--turn", f"@1:{result}")
    assert re.findall(r"Go|run\d|printed\d", shown) == [
        "Go",
        "run5",
        "run6",
        "printed6",
        "run7",
        "run8",
    ]
    assert len(run("show", "s", "--turn", f"@1:{result}").json["events"]) == 10
    assert "no event 99" in run("show", "s", "--turn", "@1:99", "--text").err
    anchors = [value for name, value in Page(read("html")).attributes if name == "id"]
    assert anchors == ["turn-1", *(f"event-{n}" for n in range(1, 20))]


@pytest.mark.parametrize("form", FORMS)
def test_rendering_drops_no_text_and_unwraps_a_result_of_codex(add, read, form):
    wrapped = json.dumps({"output": "Success.\nM p.py", "metadata": {"exit_code": 0}})
    table = "| cmd | why |\n|--|--|\n| `ls | wc` | IMPORTANT |"
    add("t", said("user", "Hi"), said("user", "See __init__.py"), said("assistant", table))
    add("t", *ran("1", "patch", wrapped))
    shown = read(form, *["--full"] * (form == "terminal"))
    text = as_page(form, shown).text
    assert all(part in text for part in ("__init__.py", "IMPORTANT", "M p.py"))
    assert "metadata" not in text


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a pseudo-terminal")
@pytest.mark.parametrize("lines", [1, 100])
def test_only_what_overflows_the_window_is_paged(add, data_dir, tmp_path, lines):
    add("t", said("user", "row\n" * lines))
    pager = tmp_path / "pager"
    pager.write_text(f"#!/bin/sh\ncat > '{tmp_path}/paged'\n")
    pager.chmod(0o700)
    command = [sys.executable, "-m", "agent_sidecar", "show", "s", "-m", "--data-dir", data_dir]
    ours, theirs = os.openpty()
    environment = os.environ | {"PAGER": str(pager), "LINES": "24", "TERM": "xterm"}
    subprocess.run(command, stdin=theirs, stdout=theirs, env=environment, check=True)
    is_paged = (tmp_path / "paged").exists()
    seen = (tmp_path / "paged").read_bytes() if is_paged else os.read(ours, 10_000)
    os.close(ours), os.close(theirs)
    assert (is_paged, seen.count(b"row")) == (lines > 24, lines)
