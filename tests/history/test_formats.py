"""`session/messages` in each API's shape, sent through the real clients to a strict mock."""

import base64
import json
import random

import pytest

from tests.harness import Refused, event
from tests.harness.events import call, compaction, message, result, typed
from tests.harness.importing import payloads

FORMATS = ANTHROPIC, CHAT, RESPONSES = "anthropic", "openai-chat", "openai-responses"


def picture(size=24, start=b"\x89PNG\r\n\x1a\n"):
    return base64.b64encode(start + bytes(size)).decode()


PNG = picture()
PNG_URL = f"data:image/png;base64,{PNG}"


def image(data=PNG, media_type="image/png"):
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


def text(words):
    return {"type": "text", "text": words}


def thought(provider, **fields):
    signed = {"provider": provider, "signature": f"by-{provider}"}
    return event("reasoning", content=f"{provider} thinks", **signed, **fields)


def size(history):
    sent = [history[key] for key in ("messages", "system") if key in history]
    texts = (json.dumps(one, ensure_ascii=False, separators=(",", ":")) for one in sent)
    return sum(len(one.encode()) for one in texts)


@pytest.fixture(scope="module")
def model():
    from tests.agents.strict_model import StrictModel  # the clients take seconds to load

    mock = StrictModel()
    mock.signed |= {f"by-{name}": (name, f"{name} thinks") for name in ("anthropic", "openai")}
    mock.signed["hidden"] = ("anthropic", "")
    yield mock
    mock.close()


@pytest.fixture
def sent(model):
    """Gets a history, and sends it as a host would: with a new prompt after a finished answer."""

    def send(session, format, **params):
        got = session.call("session/messages", format=format, **params)
        assert size(got) <= params.get("maxBytes", size(got))
        assert ("system" in got) == (format == ANTHROPIC)
        role = got["messages"][-1].get("role") if got["messages"] else "assistant"
        prompt = [{"role": "user", "content": "Go on."}] if role == "assistant" else []
        model.send(format, got["messages"] + prompt, got.get("system", ""))
        return got

    return send


WHOLE = [
    message("system", "Be brief."),
    message("user", "Compare them."),
    thought("anthropic"),
    thought("openai", id="rs_1"),
    event("reasoning", content="unsigned"),
    event("message", role="assistant", content="Reading.", stopReason="tool_use"),
    call("a", arguments={"path": "a"}),
    call("b", arguments='{"path": "b"}'),
    result("b", status="error", output="gone"),
    result("a", output="a chart", attachments=[image()]),
]


def test_anthropic(session, sent):
    session.append(*WHOLE)
    got = sent(session, ANTHROPIC)
    thinking = {"type": "thinking", "thinking": "anthropic thinks", "signature": "by-anthropic"}
    uses = [{"type": "tool_use", "id": n, "name": "read", "input": {"path": n}} for n in "ab"]
    results = [
        {"type": "tool_result", "tool_use_id": "a", "content": [text("a chart"), image()]},
        {"type": "tool_result", "tool_use_id": "b", "content": [text("gone")], "is_error": True},
    ]
    assert got["system"] == "Be brief."
    assert got["messages"] == [
        {"role": "user", "content": [text("Compare them.")]},
        {"role": "assistant", "content": [thinking, text("Reading."), *uses]},
        {"role": "user", "content": results},
    ]


def test_openai_chat(session, sent):
    session.append(*WHOLE)
    functions = {n: {"name": "read", "arguments": f'{{"path":"{n}"}}'} for n in "ab"}
    calls = [{"id": n, "type": "function", "function": one} for n, one in functions.items()]
    shown = {"type": "image_url", "image_url": {"url": PNG_URL, "detail": "auto"}}
    assert sent(session, CHAT)["messages"] == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Compare them."},
        {"role": "assistant", "content": "Reading.", "tool_calls": calls},
        {"role": "tool", "tool_call_id": "a", "content": "a chart\n[An attachment follows.]"},
        {"role": "tool", "tool_call_id": "b", "content": "[Error]\ngone"},
        {"role": "user", "content": [text("[Attached to the result of call a]"), shown]},
    ]


def test_openai_responses(session, sent):
    session.append(*WHOLE)
    summary = [{"type": "summary_text", "text": "openai thinks"}]
    shown = {"type": "input_image", "image_url": PNG_URL, "detail": "auto"}
    output = [{"type": "input_text", "text": "a chart"}, shown]
    assert sent(session, RESPONSES)["messages"] == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Compare them."},
        {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "by-openai"},
        {"role": "assistant", "content": "Reading."},
        {"type": "function_call", "call_id": "a", "name": "read", "arguments": '{"path":"a"}'},
        {"type": "function_call", "call_id": "b", "name": "read", "arguments": '{"path":"b"}'},
        {"type": "function_call_output", "call_id": "a", "output": output},
        {"type": "function_call_output", "call_id": "b", "output": "[Error]\ngone"},
    ]


def test_an_unknown_format_is_refused(session):
    assert session.attempt("session/messages", format="gemini") == Refused("invalidParams")


GROUPS = {
    "one after the other": ("a A b B", ["a", "b"]),
    "begun while another runs": ("a b A c C B", ["abc"]),
    "with a note between": ("a note b A B", ["ab"]),
    "with the text recorded last": ("a b say A B", ["ab"]),
    "never answered": ("a b", ["ab"]),
    "answered after a prompt": ("a user b A B", ["a", "b"]),
}


@pytest.mark.parametrize(("log", "groups"), GROUPS.values(), ids=GROUPS)
def test_parallel_calls_stay_together(session, sent, log, groups):
    known = {"note": event("context", content="n"), "say": message("assistant")}
    known |= {"user": message("user"), **{n: call(n) for n in "abc"}}
    session.append(message("user"), *(known.get(n) or result(n.lower()) for n in log.split()))
    replies = [one for one in sent(session, CHAT)["messages"] if one["role"] == "assistant"]
    assert ["".join(call["id"] for call in one["tool_calls"]) for one in replies] == groups


IMAGES = {
    "Anthropic": image(),
    "a wrong media type": image(media_type="image/jpeg"),
    "Chat": {"type": "image_url", "image_url": {"url": PNG_URL}},
    "Responses": {"type": "input_image", "image_url": PNG_URL},
    "MCP and pi": {"type": "image", "data": f"{PNG[:8]}\n{PNG[8:-1]}", "mimeType": "image/png"},
    "Codex": {"type": "image", "url": PNG_URL},
    "Gemini": {"inlineData": {"mimeType": "image/png", "data": PNG}},
    "opencode": {"type": "file", "mime": "image/png", "url": PNG_URL},
    "Copilot": {"type": "blob", "mimeType": "image/png", "data": PNG},
}


@pytest.mark.parametrize("block", IMAGES.values(), ids=IMAGES)
def test_an_image_is_an_image_however_and_wherever_it_was_stored(session, sent, block):
    session.append(message("user", [text("See"), block]))
    session.append(event("message", role="user", content="", attachments=[block]))
    for n, output in enumerate([block, [text("it"), block], {"content": [block]}]):
        session.append(call(n), result(n, output=output))
    for format, shown in [
        (ANTHROPIC, json.dumps(image())),
        (CHAT, f'"image_url": {{"url": "{PNG_URL}"'),
        (RESPONSES, f'"input_image", "image_url": "{PNG_URL}"'),
    ]:
        assert json.dumps(sent(session, format)["messages"]).count(shown) == 5


def test_what_an_api_cannot_take_becomes_a_note(session, sent):
    svg, path = (
        image(picture(start=b"<svg "), "image/svg+xml"),
        {"type": "local_image", "path": "p"},
    )
    uploaded = {"type": "input_image", "file_id": "file-1"}
    pdf = {**image(picture(start=b"%PDF-1.7"), "application/pdf"), "type": "document"}
    linked = {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}
    session.append(message("user", [svg, path, uploaded, pdf, linked]))
    session.append(message("assistant", [image()]))
    for format, kinds in [
        (ANTHROPIC, "text text text document image"),
        (CHAT, "text text text file image_url"),
        (RESPONSES, "input_text input_text input_image input_file input_image"),
    ]:
        asked, answered = sent(session, format)["messages"]
        assert [part["type"] for part in asked["content"]] == kinds.split()
        assert asked["content"][1]["text"] == "[An image is left out: p]"
        assert "[An image is left out.]" in json.dumps(answered)


def test_anthropic_gets_no_more_or_larger_images_than_it_takes(session, sent):
    session.append(message("user", [*[image()] * 101, image(picture(4 * 2**20))]))
    [said] = sent(session, ANTHROPIC)["messages"]
    assert [block["type"] for block in said["content"]] == ["text", *["image"] * 100, "text"]


def test_a_tools_own_json_stays_json(session, sent):
    found = [{"type": "file", "path": "a.png"}, {"url": "https://example.com/a.png"}, "b"]
    session.append(message("user"), call("a"), result("a", output=found))
    assert json.loads(sent(session, CHAT)["messages"][-1]["content"]) == found


def test_reasoning_inside_a_stored_answer_goes_only_to_its_signer(session, sent):
    hidden = {"type": "redacted_thinking", "data": "hidden"}
    use = {"type": "tool_use", "id": "a", "name": "read", "input": {}}
    session.append(message("user"), message("assistant", [hidden, use]), call("a"), result("a"))
    assert sent(session, ANTHROPIC)["messages"][1]["content"] == [hidden, use]
    for format in (CHAT, RESPONSES):
        assert "hidden" not in json.dumps(sent(session, format)["messages"])


@pytest.mark.parametrize("stop", ["aborted", "error", "tool_use"])
def test_half_an_answer_is_never_the_last_word(session, sent, stop):
    session.append(
        message("user"), event("message", role="assistant", content="I", stopReason=stop)
    )
    last = sent(session, ANTHROPIC)["messages"][-1]
    assert last == {"role": "user", "content": [text("[The answer above was cut off.]")]}


@pytest.mark.parametrize("prompts", [[], [message("user", "Count.")]])
def test_a_subagent_is_told_its_task_once(session, sent, prompts):
    session.append(event("session_init", task="Count."), *prompts, *[message("assistant")] * 40)
    for budget in ({}, {"maxBytes": 200}):
        got = sent(session, CHAT, **budget)["messages"]
        assert [one["content"] for one in got].count("Count.") == 1


@pytest.mark.parametrize("format", FORMATS)
def test_the_system_prompt_summary_and_task_stay_under_a_budget(session, sent, format):
    session.append(message("system", "RULES"), message("user", "OLD"), compaction(2, "SUMMARY"))
    session.append(message("user", [text("TASK"), image(picture(60_000))]))
    for n in range(40):
        signed = [thought("anthropic"), thought("openai", id=f"rs_{n}")]
        session.append(*signed, call(n), result(n, output=f"{'ż' * 20_000} END{n}"))
    got = sent(session, format, maxBytes=30_000)
    words = json.dumps([got.get("system"), got["messages"]])
    marks = ["RULES", "SUMMARY", "TASK", "An image of", "left out.", "are clipped.", "END39"]
    assert sorted(marks, key=words.index) == marks
    assert (got["trimmed"], "OLD" in words, "END0" in words) == (True, False, False)


@pytest.mark.parametrize("format", FORMATS)
def test_a_budget_is_met_to_the_byte(session, sent, format):
    session.append(*WHOLE, message("user", "żółć"), message("user"))
    whole = sent(session, format)
    assert sent(session, format, maxBytes=size(whole)) == whole
    assert sent(session, format, maxBytes=size(whole) - 1)["trimmed"]


def test_any_log_under_any_budget_is_accepted(shared_sidecar, sent, long):
    chance, big = random.Random(2), 'a "big"\n' * 200
    contents = ["", " x ", big, "\ud800", None, 7, {"k": big}, [], [[big]], [" "], [image()]]
    contents += [[text(big), image(picture(900)), {"type": []}], [{"type": "thinking"}]]
    arguments = [None, '{"a":', '{"a":NaN}', '{"a":"\\ud800"}', "[" * 2000, [1], {"body": big}]
    ids = ["a", "b", "", 7, "call|item" * 9]

    def any_event():
        content, known, pick = chance.choice(contents), chance.choice(ids), chance.choice
        stop = pick(["stop", "tool_use", "aborted", []])
        return pick(
            [
                message(pick(["user", "system", "developer", "tool", " assistant "]), content),
                event("message", role="assistant", content=content, stopReason=stop),
                thought("anthropic"),
                thought("openai", id="rs_1"),
                event("reasoning", provider="anthropic", signature="hidden", redacted=True),
                *[call(known, name=pick(["a.b", "", None]), arguments=pick(arguments))] * 2,
                *[result(known, output=content, status=pick(["ok", "interrupted", {}]))] * 2,
                event("specialist_start", jobId="j"),
                event("specialist_stop", jobId="j", summary=content, toolCallId=pick([known, []])),
                event(pick(["context", "command", "session_init"]), content=content, task=content),
                compaction(chance.randrange(8), big),
                typed(pick(["message", "tool_call", "tool_result", "reasoning"]), content),
            ]
        )

    for _ in range(300 if long else 12):
        session = shared_sidecar.open()
        session.append(*(any_event() for _ in range(25)))
        for format in FORMATS:
            whole = size(sent(session, format))
            sent(session, format, maxBytes=chance.randint(4, whole))
        session.call("session/close")


def test_every_shared_transcript_in_each_format_at_three_budgets(sidecar, shared_data, model, sent):
    folders = [shared_data / "transcripts", shared_data / "recordings"]
    folders.append(shared_data.parent / "agents" / "samples")
    count = 0
    for path in sorted(path for folder in folders for path in folder.rglob("*.json*")):
        if (done := sidecar.attempt("session/import", path=str(path))) == Refused("foreignFormat"):
            continue  # a log of hooks or of a protocol
        for name in done["sessions"]:
            session, count = sidecar.open(name, create=False), count + 1
            signed = [one for one in payloads(session, "reasoning") if "signature" in one]
            model.signed |= {one["signature"]: (one["provider"], one["content"]) for one in signed}
            for format in FORMATS:
                whole = size(session.call("session/messages", format=format))
                for budget in (whole, whole // 3, whole // 20):
                    got = sent(session, format, maxBytes=max(budget, 4))
                    assert got["trimmed"] == (max(budget, 4) < whole), path
            session.call("session/close")
    assert count >= 30


def user(*content):
    return {"role": "user", "content": list(content) or "Hello"}


def assistant(*content):
    return {"role": "assistant", "content": list(content)}


USE = {"type": "tool_use", "id": "a", "name": "read", "input": {}}
USED = {"type": "tool_result", "tool_use_id": "a", "content": "x"}
THINKING = {"type": "thinking", "thinking": "anthropic thinks", "signature": "by-anthropic"}
FUNCTION = {"name": "read", "arguments": "{}"}
ANSWER = {"role": "tool", "tool_call_id": "a", "content": "x"}
SHOWN = {"type": "image_url", "image_url": {"url": PNG_URL}}
CALL = {"type": "function_call", "call_id": "a", **FUNCTION}
OUTPUT = {"type": "function_call_output", "call_id": "a", "output": "x"}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "by-openai"}
INPUT_IMAGE = {"type": "input_image", "image_url": PNG_URL, "detail": "auto"}


def asks(call_id="a", **function):
    one = {"id": call_id, "type": "function", "function": FUNCTION | function}
    return {"role": "assistant", "tool_calls": [one]}


def answers(*content):
    return [user(), assistant(*content), user()]


BAD = [
    (ANTHROPIC, "first message", [assistant(text("x")), user()]),
    (ANTHROPIC, "last message", [user(), assistant(text("x"))]),
    (ANTHROPIC, "a parameter", [{"role": "system", "content": "x"}, user()]),
    (ANTHROPIC, "not be empty", answers()),
    (ANTHROPIC, "not be blank", [user(text(" "))]),
    (ANTHROPIC, "needs a result", answers(USE)),
    (ANTHROPIC, "needs a call", [user(USED)]),
    (ANTHROPIC, "results must come first", [user(), assistant(USE), user(text("x"), USED)]),
    (ANTHROPIC, "unique", [user(), *[assistant(USE), user(USED)] * 2]),
    (ANTHROPIC, "call id", answers(USE | {"id": "a|b"})),
    (ANTHROPIC, "tool name", answers(USE | {"name": "a.b"})),
    (ANTHROPIC, "wrong shape", answers(USE | {"input": "{}"})),
    (ANTHROPIC, "wrong shape", [user(SHOWN)]),
    (ANTHROPIC, "wrong shape", [user(text("x") | {"extra": 1})]),
    (ANTHROPIC, "come last", answers(THINKING)),
    (ANTHROPIC, "thinking must come first", answers(text("x"), THINKING, text("x"))),
    (ANTHROPIC, "signature", answers(THINKING | {"thinking": "changed"}, text("x"))),
    (ANTHROPIC, "signature", answers({"type": "redacted_thinking", "data": "by-openai"}, USE)),
    (ANTHROPIC, "only the user|wrong shape", answers(image())),
    (ANTHROPIC, "media type", [user(image(media_type="image/gif"))]),
    (ANTHROPIC, "base64", [user(image(PNG + "[clipped]"))]),
    (ANTHROPIC, "too large", [user(image(picture(4 * 2**20)))]),
    (ANTHROPIC, "too many", [user(*[image()] * 101)]),
    (CHAT, "not be empty", []),
    (CHAT, "not be empty", [user(), {"role": "assistant", "content": None}]),
    (CHAT, "not be empty", [user(), {"role": "assistant", "content": "x", "tool_calls": []}]),
    (CHAT, "needs a result", [user(), asks(), user(), ANSWER]),
    (CHAT, "needs a call", [user(), ANSWER]),
    (CHAT, "unique", [user(), *[asks(), ANSWER] * 2]),
    (CHAT, "call id", [user(), asks("a" * 41)]),
    (CHAT, "JSON object", [user(), asks(arguments="{"), ANSWER]),
    (CHAT, "wrong shape", [user(), asks(arguments={}), ANSWER]),
    (CHAT, "wrong shape", [user(), asks(), ANSWER | {"content": [SHOWN]}]),
    (CHAT, "wrong shape", answers(THINKING)),
    (CHAT, "invalid URL", [user(SHOWN | {"image_url": {"url": "a.png"}})]),
    (RESPONSES, "not be empty", []),
    (RESPONSES, "needs a result", [user(), CALL]),
    (RESPONSES, "needs a call", [user(), OUTPUT]),
    (RESPONSES, "tool name", [user(), CALL | {"name": "a.b"}, OUTPUT]),
    (RESPONSES, "come last", [user(), REASONING, user()]),
    (RESPONSES, "unique", [user(), REASONING, REASONING, CALL, OUTPUT]),
    (RESPONSES, "signature", [user(), REASONING | {"encrypted_content": "by-anthropic"}, CALL]),
    (RESPONSES, "wrong shape", [user(text("x"))]),
    (RESPONSES, "only the user", answers(INPUT_IMAGE)),
]


@pytest.mark.parametrize(("format", "rule", "messages"), BAD)
def test_the_mock_refuses_each_kind_of_bad_history(model, format, rule, messages):
    with pytest.raises(model.REFUSALS, match=rule):
        model.send(format, messages)
