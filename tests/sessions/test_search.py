"""Search finds what is there now, whatever is typed."""

import base64
import random
import uuid

import pytest

from tests.harness import Sidecar, edit
from tests.harness.events import message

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
    return [
        hit["session"] for hit in sidecar.call("session/search", query=query, **filters)["hits"]
    ]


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
