"""Cutting a stream into frames, and making them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_sidecar_protocol.framing import BrokenFraming, FrameReader, Oversized, frame
from agent_sidecar_protocol.limits import MAX_HEADER_BYTES


def read(stream, step, **options):
    reader = FrameReader(**options)
    chunks = (stream[start : start + step] for start in range(0, len(stream), step))
    return [body for chunk in chunks for body in reader.feed(chunk)]


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.text() | st.just("Content-Length: 1\r\n\r\n\ud83d")), st.integers(1, 64))
def test_values_survive_however_the_stream_is_cut(values, step):
    bodies = read(b"".join(map(frame, values)), step)
    assert [json.loads(body.decode()) for body in bodies] == values


def test_headers_may_vary_in_case_and_number():
    assert read(b"Content-Type: x\r\ncontent-length:2\r\n\r\n{}", 5) == [b"{}"]


def test_the_frame_after_an_understated_length_is_found():
    assert read(b"Content-Length: 2\r\n\r\n[1,2]" + frame(3), 100) == [b"[1", b"3"]


@pytest.mark.parametrize(
    "stream",
    [b"Other: 1\r\n\r\n", b"Content-Length: -1\r\n\r\n", b"x" * MAX_HEADER_BYTES],
    ids=["missing", "negative", "endless"],
)
def test_a_frame_without_a_length_is_beyond_recovery(stream):
    with pytest.raises(BrokenFraming):
        read(stream, 4096)


def test_a_frame_past_the_limit_is_skipped_and_one_at_the_limit_is_not():
    *_, skipped, kept = read(frame("123456789") + frame("12345678"), 4, max_bytes=10)
    assert skipped == Oversized(b'"123456789"', b'"123456789"')
    assert kept == b'"12345678"'


def test_well_formed_text_replaces_lone_surrogates_only():
    [body] = read(frame("\ud83d \U0001f600", well_formed_text=True), 100)
    assert json.loads(body) == "\ufffd \U0001f600"
