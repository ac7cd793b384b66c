"""What the real agents write, against what the mock model told them to do."""

import json

import pytest

from tests.agents.mock_model import EDITED, FILE, WRITTEN
from tests.harness.importing import at_home, import_path, imported, payloads, prompts, tokens

pytestmark = pytest.mark.timeout(1200)

PROMPTS = ["Start the notes [steps: write shell]", "Reword them [steps: read edit fail]"]


def test_a_real_session_is_imported_whole_and_rewound(agent, spawn, tmp_path):
    sidecar = spawn(env=at_home(agent.home)).initialize()
    for prompt in PROMPTS:
        agent.turn(prompt)
        assert sidecar.call("session/import")["warnings"] == []
    assert (agent.project / FILE).read_text() == EDITED

    [listed] = sidecar.listed(hideEmpty=True)
    session, answers = sidecar.open(listed, create=False), agent.answers()
    info = session.call("session/info")
    assert (info["host"], info["cwd"]) == (agent.program.tool, str(agent.project))
    assert [prompt.strip('"') for prompt in prompts(session)] == PROMPTS  # opencode adds quotes
    replies = [one["content"] for one in payloads(session, "message") if one["role"] != "user"]
    assert replies == [answer.text for answer in answers]
    calls = [call["name"] for call in payloads(session, "tool_call")]
    assert calls == [answer.tool.rpartition("/")[2] for answer in answers if answer.tool]
    results = payloads(session, "tool_result")
    assert [result["status"] for result in results] == ["ok", "ok", "ok", "ok", "error"]
    assert "printed by the shell" in str(results[1]["output"])
    assert tokens(session) == {
        (agent.program.model, "inputTokens"): sum(answer.input_tokens for answer in answers),
        (agent.program.model, "outputTokens"): sum(answer.output_tokens for answer in answers),
    }

    fresh = spawn(tmp_path / "fresh", env=at_home(agent.home)).initialize()
    fresh.call("session/import")
    assert imported(fresh.open(listed, create=False)) == imported(session)
    if agent.program.tool == "opencode":
        [own] = json.loads(agent.run("session", "list", "--format", "json"))
        (export := tmp_path / "export.json").write_text(agent.run("export", own["id"]))
        [exported] = import_path(spawn(tmp_path / "exported").initialize(), export)
        assert imported(exported) == imported(session)

    first, second = session.turn_ids()
    edits = [(edit["turnId"], edit["filePath"]) for edit in session.call("fileEdit/list")]
    assert edits == [(turn, str(agent.project / FILE)) for turn in (first, second)]
    rewound = session.call("session/rewind", turnId=first)
    assert (agent.project / FILE).read_text() == WRITTEN
    session.call("session/undoRewind", undoId=rewound["undoId"])
    assert (agent.project / FILE).read_text() == EDITED
