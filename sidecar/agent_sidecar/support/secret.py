"""A text that is to be erased: the forms in which it may be stored, and replacing it."""

import json
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

MARKER = "[ERASED]"
MIN_LENGTH = len(MARKER)
_MIN_CUT = 12
_ESCAPINGS = 3
_AFTER_A_CUT = re.compile(r'…|\\u2026|\.\.\.|"|\Z')
_ANYTHING = re.compile("")
_TITLE_MEMBER = re.compile(r'(?<!\\)("\w*title": ?)("(?:[^"\\]|\\.)*")')


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def forms_of(text: str) -> dict[str, int]:
    """Each way to spell it, with how often JSON has escaped it."""
    forms = {text: 0}
    for depth in range(1, _ESCAPINGS + 1):
        forms = {new: depth for form in forms for new in _escaped(form)} | forms
    return forms


def _escaped(text: str) -> Iterator[str]:
    """As the encoders of Python, JavaScript, PHP, .NET and Go do it."""
    plain, in_ascii = (json.dumps(text, ensure_ascii=flag)[1:-1] for flag in (False, True))
    yield from (plain, in_ascii, in_ascii.replace("/", "\\/"))
    yield re.sub(r"(?<=\\u)[0-9a-f]{4}", lambda digits: digits[0].upper(), in_ascii)
    yield re.sub("[<>&]", lambda char: f"\\u{ord(char[0]):04x}", plain)


class Secret:
    def __init__(self, *texts: str) -> None:
        self._texts: set[str] = set()
        self._forms: list[bytes] = []
        self._pattern = re.compile("(?!)")
        for text in texts:
            self.add(text)

    def add(self, text: str) -> None:
        self._texts.add(text)
        forms = {form for one in self._texts for form in forms_of(one)}
        longest_first = sorted(forms, key=len, reverse=True)
        self._forms = list(map(utf8, longest_first))
        self._pattern = re.compile("|".join(map(re.escape, longest_first)))

    @property
    def longest(self) -> int:
        return len(self._forms[0]) if self._forms else 0

    def is_in(self, data: bytes) -> bool:
        return any(map(data.__contains__, self._forms))

    def erase(self, text: str) -> str:
        """A text that was JSON stays JSON."""
        if not self.is_in(utf8(text)):
            return text
        replaced = self._pattern.sub(MARKER, text)
        if text.lstrip()[:1] in '{["' and not _is_json(replaced) and _is_json(text):
            return json.dumps(self.erase_within(json.loads(text)))
        return replaced

    def erase_within(self, value: Any) -> Any:
        """In the strings, keys and numbers of a JSON value."""
        if isinstance(value, dict):
            return {self.erase(key): self.erase_within(one) for key, one in value.items()}
        if isinstance(value, list):
            return [self.erase_within(one) for one in value]
        if isinstance(value, str):
            return self.erase(value)
        return MARKER if type(value) is int and self.is_in(b"%d" % value) else value

    def erase_across(self, pieces: list[str]) -> list[str]:
        """In a text that came in pieces. The marker goes where the secret began."""
        whole = "".join(pieces)
        characters = list(whole) if self.is_in(utf8(whole)) else []
        if not characters:
            return pieces
        for found in self._pattern.finditer(whole):
            characters[found.start() : found.end()] = [MARKER] + [""] * (len(found[0]) - 1)
        erased, start = [], 0
        for piece in pieces:
            erased.append("".join(characters[start : start + len(piece)]))
            start += len(piece)
        return erased

    def erase_title(self, text: str) -> str:
        """A title is cut to a length and may be added to, so the secret's beginning goes too."""
        return self._erase_beginnings(self.erase(text), _ANYTHING)

    def erase_note(self, text: str) -> str:
        """In the JSON that an import or a capture keeps, which has titles and cut prompts.

        It has paths too, and one that merely begins as the secret does must stay.
        """
        text = _TITLE_MEMBER.sub(lambda m: m[1] + self._erase_quoted_title(m[2]), self.erase(text))
        return self._erase_beginnings(text, _AFTER_A_CUT)

    def _erase_quoted_title(self, quoted: str) -> str:
        erased = self.erase_title(title := json.loads(quoted))
        return quoted if erased == title else json.dumps(erased)

    def _erase_beginnings(self, text: str, followed_by: re.Pattern[str]) -> str:
        on_one_line = {" ".join(one.split()) for one in self._texts}  # as a title has it
        secrets = [one for one in self._texts | on_one_line if len(one) > _MIN_CUT]
        for head in sorted({one[:_MIN_CUT] for one in secrets}):
            start = 0
            while (start := text.find(head, start)) >= 0:
                end = start + max(_shared_length(text[start:], one) for one in secrets)
                if followed_by.match(text, end):
                    text = text[:start] + MARKER + text[end:]
                start += 1
        return text

    def blank(self, data: bytes) -> bytes:
        """With a marker of the same length, for a format that states the lengths of its parts."""
        for form in self._forms:
            data = data.replace(form, MARKER.encode().ljust(len(form), b"*")[: len(form)])
        return data


def _shared_length(one: str, other: str) -> int:
    return sum(1 for _ in takewhile(bool, map(str.__eq__, one, other)))


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
