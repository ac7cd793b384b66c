"""Search finds what is there now, whatever is typed."""

# The wide letters are meant.
# ruff: noqa: RUF001

import base64
import random
import unicodedata
import uuid

import pytest

from tests.harness import Sidecar, edit
from tests.harness.events import call, message, result, typed

TEXTS = {
    "dash": "rename foo-bar in a.py",
    "apart": "bar then foo, a big py",
    "cpp": "port it to C++ and C#",
    "plain-c": "written in C, NEAR the café",
    "emoji": "🧪tests fix🥳, re\u0301sume\u0301",
    "chinese": "请帮我修复数据库连接的问题",
    "long": "filler " * 500 + "the AudioWorkletNode\nstutters \ud83d" + " filler" * 500,
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    process = Sidecar(tmp_path_factory.mktemp("search")).initialize()
    for name, text in TEXTS.items():
        process.open(name).append(message("user", text))
    yield process
    process.kill()


def found(sidecar, query, **filters):
    return [session for (session,) in hits(sidecar, query, "session", **filters)]


def test_whatever_is_typed_is_a_query(library):
    expected = {
        "foo-bar": {"dash"},
        "foo bar": {"dash", "apart"},
        '"then foo"': {"apart"},
        'a.py "': {"dash"},
        "C++": {"cpp"},
        "c#": {"cpp"},
        "CAFE near": {"plain-c"},
        "tests fix résumé": {"emoji"},
        "数据库": {"chinese"},
        "修复": {"chinese"},
        "库数": set(),
        "audioworklet": {"long"},
        **{odd: set() for odd in ('"', "", "*", "zz OR foo", "text: (^x", "\0\ud83d", "q " * 9999)},
    }
    assert {query: set(found(library, query)) for query in expected} == expected


def test_a_snippet_is_one_well_formed_line_around_the_match(library):
    [hit] = library.call("session/search", query="stutters")["hits"]
    assert "the AudioWorkletNode stutters \ufffd filler" in hit["snippet"]
    assert (hit["kind"], hit["sequence"], len(hit["snippet"]) < 210) == ("message", 1, True)


def test_the_index_follows_writes_truncation_and_deletion(library):
    session = library.open(title="quokka plans")
    session.notify("event/append", events=[message("user", "wombat") | {"turnId": "t"}])
    session.notify("fileEdit/store", edit=edit("t", "c", "/zoo/numbat.py", after=""))
    assert [found(library, word) for word in ("quokka", "wombat", "numbat")] == [[session.id]] * 3
    session.notify("turn/deleteAll")
    session.notify("session/update", title="dingo")
    assert [found(library, word) for word in ("quokka", "wombat", "numbat")] == [[]] * 3
    session.call("session/delete")
    assert found(library, "dingo") == []
    session.call("session/undelete")
    assert found(library, "dingo") == [session.id]


def test_images_are_not_indexed(library):
    data = "SECRETPIXELS/" + base64.b64encode(random.Random(1).randbytes(3000)).decode()
    blocks = [{"type": "image", "data": data}, {"text": f"platypus data:image/png;base64,{data}"}]
    session = library.open()
    session.append(message("user", blocks))
    assert (found(library, "platypus"), found(library, "SECRETPIXELS")) == ([session.id], [])


def test_filters_and_ranking(library):
    word = f"w{uuid.uuid4().hex}"
    titled = library.open(title=word, cwd="/p/app/src")
    talked = library.open(cwd="/p/apple")
    talked.append(message("user", f"{word} among many other words"))
    talked.call("fileEdit/store", edit=edit("t", "c", "/p/apple/main.py", after=""))
    at = library.call("session/search", query=word, cwd="/p/apple")["hits"][0]["at"]
    assert found(library, word) == [titled.id, talked.id]
    assert found(library, word, limit=1) == found(library, word, cwd="/p/app/") == [titled.id]
    assert (
        found(library, word, file="main.py")
        == found(library, "", file="apple/main.py")
        == [talked.id]
    )
    assert found(library, word, file="ain.py") == found(library, word, after=at + 1) == []
    assert talked.id in set(found(library, word, after=at)) - set(found(library, word, before=at))


def hits(sidecar, query, *fields, **params):
    answer = sidecar.call("session/search", query=query, includeToolUse=True, **params)["hits"]
    return [tuple(hit.get(field) for field in fields) for hit in answer]


def decomposed(text):
    return unicodedata.normalize("NFD", text)


SPELLINGS = {
    "This was fixed in PR4821 last week": (["4821", "pr4821", '"in PR4821 last"'], ["482"]),
    "The bug is in loadHarvestSchedule": (
        ["harvest", "loadHarvestSchedule", "loadharvest", "HarvestSchedule", "harvest_schedule"],
        ["vest", "ScheduleHarvest"],
    ),
    "parseHTTPReply oldURLs größeÄndern": (["http", "urls", "ändern", "GRÖSSE"], ["reply-old"]),
    "commit 3f27a9c1e": (["3f27a9c1e"], ["27"]),
    "어제 배포를 되돌렸다": ([decomposed("배포")], ["포배"]),
    decomposed("파일 이름은 시간표.md 입니다"): (["시간표"], []),
    "ｗｉｄｅ oﬃce ﾃﾞｰﾀ Brand™": (["wide", "office", "データ", "brand", "ＢＲＡＮＤ"], []),
    "हिन्दी में G++ naïve\0end \ud83d": (["हिन्दी", "g++", "naive", "end"], ["g#"]),
}
HOLDERS = {
    "message": lambda text: message("user", text),
    "command": lambda text: typed("command", {"name": "!", "content": text}),
    "toolCall": lambda text: call("c", arguments={"command": [text]}),
    "toolResult": lambda text: result("c", output=text),
}


@pytest.mark.parametrize("kind", HOLDERS)
def test_words_are_found_inside_identifiers_and_in_any_form(library, kind):
    library.open(cwd=f"/{kind}").append(*map(HOLDERS[kind], SPELLINGS))
    for sequence, (present, absent) in enumerate(SPELLINGS.values(), 1):
        expected = {query: [(kind, sequence)] for query in present} | {one: [] for one in absent}
        assert {q: hits(library, q, "kind", "sequence", project=kind) for q in expected} == expected


def test_a_snippet_finds_the_match_in_another_form(library):
    library.open(cwd="/forms").append(
        message("user", decomposed("é 가 " * 300 + "Ｔａｐｉｒ 식당"))
    )
    for query in ("tapir", "식당"):
        [(snippet,)] = hits(library, query, "snippet", project="forms")
        assert snippet.endswith("Ｔａｐｉｒ 식당")


def test_what_is_searched_of_tool_use(library):
    pixels = {"type": "image", "source": {"data": "PIXELS"}}
    library.open(cwd="/use").append(
        call("a", arguments='{"cmd": "cd x\\ngit push -u origin", "timeout": 9000}'),
        result("a", output=f"opening {'. ' * 2000} middle {'. ' * 2000} ModuleNotFoundError"),
        result("b", output=[pixels, {"type": "text", "text": "screenshot"}]),
        result("c", output='{"output": "one\\nescaped"}'),
        typed("tool_result", ["odd"]),
        typed("context", {"content": "injected"}),
        typed("command", {"name": "!", "content": "make"}),
        typed("context", {"content": "<bash-stdout>no rule</bash-stdout>"}),
    )
    expected = {"git push -u origin": 1, "9000": 1, "opening NotFound": 2, "screenshot": 3}
    expected |= {"escaped": 4, "odd": 5, "make": 7, '"no rule"': 8}
    for query, sequence in expected.items():
        assert hits(library, query, "sequence", project="use") == [(sequence,)], query
    for query in ("middle", "PIXELS", "injected", "git screenshot", '"push git"'):
        assert found(library, query, project="use") == [], query


def test_conversation_ranks_above_output_and_each_hit_has_its_place(library):
    talked, printed = library.open(), library.open()
    talked.append(
        call("a", arguments={"pattern": "okapi"}),
        message("user", "a long story of an okapi and much else") | {"turnId": "one"},
        message("user", "next") | {"turnId": "two"},
        *[typed("filler")] * 300,
        result("a", output="okapi"),
    )
    talked.call("fileEdit/store", edit=edit("two", "c", "/zoo/bongo.py", after=""))
    printed.append(result("a", output="okapi okapi") | {"turnId": "one"})
    assert found(library, "okapi") == [talked.id, printed.id]
    assert hits(library, "okapi", "session", "kind", "turnNumber", "place", hitsPerSession=9) == [
        (talked.id, "message", 1, "@1:2"),
        (talked.id, "toolResult", 2, "@2:304"),
        (talked.id, "toolCall", None, "@0:1"),
        (printed.id, "toolResult", 1, "@1:1"),
    ]
    assert found(library, "okapi", hitsPerSession=2, limit=1) == [talked.id] * 2
    assert hits(library, "bongo", "place") == [("@2",)]
    [(at,)] = hits(library, '"okapi okapi"', "at")
    assert printed.id in found(library, "okapi", after=at)
    assert printed.id not in found(library, "okapi", before=at)


def test_the_index_follows_tool_use_as_it_changes(library):
    session = library.open()
    for word, partial in ("gerenuk", True), ("dibatag", False):
        session.append(call("c", arguments=word, partial=partial) | {"id": "e", "turnId": "t"})
        assert found(library, word) == [session.id]
    assert found(library, "gerenuk") == []
    session.append(result("c", output="kudu") | {"turnId": "t"})
    assert found(library, "kudu") == found(library, "dibatag") == [session.id]
    session.call("turn/deleteAll")
    assert found(library, "kudu") == []


def test_a_client_that_does_not_ask_for_tool_use_gets_none(library):
    word = f"w{uuid.uuid4().hex}"
    library.open(word).append(*(holding(word) for holding in HOLDERS.values()))
    assert {kind for (kind,) in hits(library, word, "kind", hitsPerSession=9)} >= set(HOLDERS)
    for params in ({"query": word}, {"query": "", "after": 0}):
        plain = library.call("session/search", hitsPerSession=9, **params)["hits"]
        assert {"message"} <= {hit["kind"] for hit in plain} <= {"title", "message", "path"}
