"""The commands take and show the id that an SDK gave its session."""

from tests.harness.events import message

OWN = "3f2a9c1e-0000-4000-8000-000000000000"
MAIN = f"claude-sdk/-w/{OWN}"
SUBAGENT = f"{MAIN}/subagents%2Fagent-a2cd0f2cba877ff82"


def test_what_search_prints_finds_the_session(run, call):
    for session, word in ((MAIN, "rhubarb"), (SUBAGENT, "parsnip")):
        call("session/open", session=session)
        call("event/append", session=session, events=[message("user", word)])
    assert run("search", "rhubarb", terminal=True).out.startswith("3f2a9c1e ")
    assert run("search", "parsnip", terminal=True).out.startswith("a2cd0f2c")
    for typed, session in ((OWN, MAIN), ("3f2a9c1e", MAIN), ("a2cd0f2c", SUBAGENT)):
        assert f"Session  {session}\n" in run("show", typed, terminal=True).out

    call("session/open", session=f"claude-sdk/-other/{OWN}")
    assert "any of 2 sessions" in run("show", OWN, code=1).err
