"""How a thread lies in its session's metadata.

    "langgraph/c/<namespace>/<checkpoint> "          a `Record`
    "langgraph/c/<namespace>/<checkpoint> /<task>"   that task's `Writes`
    "langgraph/h/<log>"                              a log's head
    "langgraph/r/<log>/<number of its first item>"   a row of a log's items

The space sorts before all that can be in an escaped id, so keys are in the order of checkpoints.
"""

import sys
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, unquote

import msgspec
import pybase64
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from ...errors import ErrorKind, SidecarError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

T = TypeVar("T")

ALL, CHECKPOINTS, HEADS, ROWS = "langgraph/", "langgraph/c/", "langgraph/h/", "langgraph/r/"

Serialized = tuple[str, bytes]
"""A value as LangGraph's serializer gives it."""


class Run(NamedTuple):
    """Items `start` up to `stop` of a log. The first is in the row that begins at `row`."""

    row: int
    start: int
    stop: int


class Logged(msgspec.Struct, array_like=True):
    """A channel's value that lies in a log: the items of a list, or one large value."""

    log: str
    runs: list[Run]
    is_list: bool

    def numbers(self) -> list[int]:
        return [number for run in self.runs for number in range(run.start, run.stop)]


class Record(msgspec.Struct, array_like=True):
    """`checkpoint` lacks its channels' values, each of which is `inline` or `logged`."""

    parent: str | None
    checkpoint: Serialized
    metadata: Serialized
    inline: dict[str, Serialized]
    logged: dict[str, Logged]


class Writes(msgspec.Struct, array_like=True):
    """What one task wrote: a channel and a value at each index."""

    path: str
    values: dict[int, tuple[str, Serialized]]


class Key(NamedTuple):
    """A key under `CHECKPOINTS`. A record's has no task."""

    namespace: str
    checkpoint: str
    task: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Key":
        namespace, _, rest = text.removeprefix(CHECKPOINTS).partition("/")
        checkpoint, _, task = rest.partition(" ")
        return cls(unquote(namespace), unquote(checkpoint), unquote(task[1:]) if task else None)

    @property
    def text(self) -> str:
        task = "" if self.task is None else f"/{escape(self.task)}"
        return f"{namespace_prefix(self.namespace)}{escape(self.checkpoint)} {task}"


def escape(name: str) -> str:
    return quote(name, safe="")


def namespace_prefix(namespace: str) -> str:
    return f"{CHECKPOINTS}{escape(namespace)}/"


def row_key(log: str, start: int) -> str:
    return f"{ROWS}{log}/{start:09}"


def parse_row_key(key: str) -> tuple[str, int]:
    log, _, start = key.removeprefix(ROWS).partition("/")
    return log, int(start)


class Codec:
    """Turns values into bytes, and records into the strings that metadata holds.

    Encryption comes last, since encrypted values can be neither compared nor compressed.
    """

    # Making a compressor costs more than using one does. Threads take turns at this one.
    _packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.checksum_flag: 1})

    def __init__(self, serde: SerializerProtocol) -> None:
        self.is_plain = type(serde) is JsonPlusSerializer
        """Whether the state is known to be stored in the clear."""
        self._cipher = None
        if type(serde) is EncryptedSerializer:
            self._cipher, serde = serde.cipher, serde.serde
        self.is_standard = type(serde) is JsonPlusSerializer
        """Whether LangGraph's own serializer does the work, encrypted or not."""
        self.dumps, self.loads = serde.dumps_typed, serde.loads_typed

    def pack(self, value: Any) -> str:
        """The format's version, the cipher's name if any, and the data."""
        data = self._packer.compress(msgspec.msgpack.encode(value), self._packer.FLUSH_FRAME)
        cipher, data = self._cipher.encrypt(data) if self._cipher else ("", data)
        return f"1:{'+' + cipher if self._cipher else ''}:{pybase64.b64encode_as_string(data)}"

    def unpack(self, text: str, cls: type[T]) -> T:
        form, _, encoded = text.rpartition(":")
        version, _, cipher = form.partition(":")
        if version.isdecimal() and version != "1":
            raise SidecarError(ErrorKind.NEWER_FORMAT, "a newer release wrote this thread")
        if cipher and not self._cipher:
            raise ValueError("the thread is encrypted: give the saver its EncryptedSerializer")
        try:
            data = pybase64.b64decode(encoded, validate=True)
            if cipher and self._cipher:
                data = self._cipher.decrypt(cipher[1:], data)
            unpacker = zstd.ZstdDecompressor()  # quicker than `zstd.decompress`
            data = unpacker.decompress(data)
            if not unpacker.eof:
                raise ValueError("cut short")
            return msgspec.msgpack.decode(data, type=cls)
        except (ValueError, zstd.ZstdError, msgspec.DecodeError) as error:
            reason = "is damaged, or has another key" if cipher else "is damaged"
            raise SidecarError(ErrorKind.CORRUPT, f"the thread's state {reason}") from error
