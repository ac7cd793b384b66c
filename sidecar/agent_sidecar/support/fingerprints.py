"""Fingerprints of the texts that were erased, by which an import or a capture knows them again.

A fingerprint is a length and a salted hash. Hashing at every offset would be slow, so it also has
a sieve: one salted bit for each of the first 16 bytes, which `bytes.find` can look for.
"""

import hashlib
import json
import secrets
from pathlib import Path
from typing import NamedTuple

from agent_sidecar_protocol import ErrorKind, SidecarError

from . import files, layout
from .secret import Secret, forms_of, utf8

_SIEVE_BYTES = 16


class _Print(NamedTuple):
    sieve: str
    length: int
    digest: str
    escapings: int


class Fingerprints(Secret):
    """Every text that was erased here. It learns each one when it first meets it."""

    def __init__(self, root: Path) -> None:
        super().__init__()
        folder = layout.FINGERPRINTS.at(root)
        names = (name for name in files.names_in(folder) if name.endswith(".json"))
        self._sets = [_read(folder / name) for name in names]

    def __bool__(self) -> bool:
        return bool(self._sets)

    def is_in(self, data: bytes) -> bool:
        for salt, bits, prints in self._sets:
            sifted = data.translate(bits)
            for sieve, length, digest, escapings in prints:
                at = -1
                while (at := sifted.find(sieve.encode(), at + 1)) >= 0:
                    if _digest(salt, form := data[at : at + length]) == digest:
                        self._learn(form, escapings)
                        break
        return super().is_in(data)

    def _learn(self, form: bytes, escapings: int) -> None:
        text = form.decode("utf-8", "surrogatepass")
        for _ in range(escapings):
            text = json.loads(f'"{text}"')
        if text not in self._texts:
            self.add(text)


def remember(root: Path, scratch: Path, parts: set[str]) -> None:
    known = Fingerprints(root)
    if all(known.is_in(utf8(part)) for part in parts):
        return
    salt = secrets.token_bytes(16)
    bits = _bits(salt)
    forms = {utf8(form): depth for part in parts for form, depth in forms_of(part).items()}
    prints = [
        _Print(form[:_SIEVE_BYTES].translate(bits).decode(), len(form), _digest(salt, form), depth)
        for form, depth in forms.items()
    ]
    files.create_file(draft := scratch / f"{secrets.token_hex(8)}.json")
    draft.write_text(json.dumps({"salt": salt.hex(), "prints": prints}))
    files.sync(draft)
    files.move(draft, layout.FINGERPRINTS.at(root) / draft.name)


def _read(path: Path) -> tuple[bytes, bytes, list[_Print]]:
    """A salt, its bit for each byte, and the fingerprints of one text's forms."""
    try:
        stored = json.loads(path.read_bytes())
        salt = bytes.fromhex(stored["salt"])
        return salt, _bits(salt), [_Print(*one) for one in stored["prints"]]
    except (ValueError, TypeError, KeyError):
        message = f"{path} is damaged: delete it, and erase that text again"
        raise SidecarError(ErrorKind.CORRUPT, message) from None


def _bits(salt: bytes) -> bytes:
    return bytes(b"01"[byte & 1] for byte in hashlib.shake_128(salt).digest(256))


def _digest(salt: bytes, form: bytes) -> str:
    return hashlib.sha256(salt + form).hexdigest()
