"""What counts as a word, in the text that is indexed and in a query."""

import re
import unicodedata

import apsw

from .catalogue import TOKENIZER
from .database import Database

# Scripts that are written without spaces. Each character is a word, and a query a phrase of them.
# It is slow to compile, which is left until some text needs it.
_UNSPACED = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
    "\U00020000-\U0003ffff]"
)
_SIGN_AFTER_NAME = re.compile(r"(?:\+(?<=\b[A-Za-z]\+)\+|#(?<=\b[A-Za-z]#))(?![\w+#])")
_BEYOND_ASCII = re.compile(r"[^\x01-\x7f]+")
_UNUSUAL = re.compile(r"[^\w\x01-\x7f]")
_PARTS_OF_WORDS = ("Mn", "Mc", "Me", "Co")
_MAX_TERMS = 64
_MAX_TERM_LENGTH = 1000
_LOWER_CASE = bytes(range(256)).lower()
_ASCII_SIGNS = bytes(c for c in range(128) if not chr(c).isalnum())
_ASCII_SIGNS_AS_SPACES = bytes.maketrans(_ASCII_SIGNS, b" " * len(_ASCII_SIGNS))
_PLAIN_SIGNS_AS_SPACES = bytes(c if c in b"+#_" else _ASCII_SIGNS_AS_SPACES[c] for c in range(256))
_PART = re.compile(r"[0-9]+|[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_HASH = re.compile(r"[0-9a-f]*[0-9][a-f]+[0-9][0-9a-f]*|(?:[^0-9]*[0-9]+(?![0-9])){4}.*")
_LONGEST_NAME = 100
_BETWEEN_NAMES = " \ue002 "
"""A word that no query has, so that a phrase cannot run from one name into the next."""


def terms_of(query: str) -> list[str]:
    """Its words and quoted phrases, leaving out those that are only punctuation."""
    pieces = (quoted or word for quoted, word in re.findall(r'"([^"]+)"|(\S+)', query))
    terms = [piece[:_MAX_TERM_LENGTH] for piece in pieces if re.search(r"[^\W_]", piece)]
    return terms[:_MAX_TERMS]


def words_of(term: str) -> list[str]:
    """With each name in its parts."""
    return _words(_spellings(term)[-1])


def in_order(text: str) -> str:
    """Text as the tokenizer needs it for phrases, followed by the parts of its identifiers."""
    text = _spelt_out(text)
    names = (" ".join(parts) for parts in _split_names(_distinct_words(text)))
    return _BETWEEN_NAMES.join([text, *names]).casefold()


def in_any_order(text: str) -> str:
    """The same words, for an index that keeps no positions. Only the unusual ones take work."""
    data = text.encode("utf-8", "replace").translate(_PLAIN_SIGNS_AS_SPACES)
    pieces = set(data.split())
    plain = {*filter(bytes.islower, filter(bytes.isalpha, pieces)), *filter(bytes.isdigit, pieces)}
    words = _distinct_words(_spelt_out(b" ".join(pieces - plain).decode()))
    parts = map(" ".join, _split_names(words))
    return " ".join([b" ".join(plain).decode(), *words, *parts]).casefold()


def expression(terms: list[str]) -> str:
    """In quotes nothing is an operator. A whole word scores twice, and so outranks a longer one."""

    def phrases(term: str) -> list[str]:
        whole = [_quoted(spelling) for spelling in _spellings(term)]
        return [*whole, *(f"{one}*" for one in whole if _is_prefix(term))]

    return " AND ".join(f"({' OR '.join(phrases(term))})" for term in terms)


def expression_without_phrases(db: Database, terms: list[str]) -> str:
    """It matches all that `expression` does, and text that has the same words apart."""
    name, *options = TOKENIZER.split()
    tokenizer = db.connection.fts5_tokenizer(name, options)

    def all_words(spelling: str, is_prefix: bool) -> str:
        words = tokenizer(
            spelling.encode(),
            apsw.FTS5_TOKENIZE_QUERY,
            None,
            include_offsets=False,
            include_colocated=False,
        )
        joined = " AND ".join(_quoted(str(word)) for word in words or [""])
        return f"({joined}{'*' if is_prefix else ''})"

    either = ((all_words(one, _is_prefix(term)) for one in _spellings(term)) for term in terms)
    return " AND ".join(f"({' OR '.join(spellings)})" for spellings in either)


def matching(terms: list[str], texts: dict[int, str]) -> list[int]:
    """The keys of the texts that have every term, by the same rules as the index."""
    needed = [_squeezed(term) for term in terms]
    likely = {
        key: text for key, text in texts.items() if all(map(_squeezed(text).__contains__, needed))
    }
    if not likely:
        return []
    with Database(None, create=True) as db, db.transaction(write=True):
        db.run(f"CREATE VIRTUAL TABLE t USING fts5(text, content = '', tokenize = '{TOKENIZER}')")
        for key, text in likely.items():
            db.run("INSERT INTO t (rowid, text) VALUES (?, ?)", key, in_order(text))
        return db.column("SELECT rowid FROM t WHERE t MATCH ?", expression(terms))


def _squeezed(text: str) -> bytes:
    """Its letters and digits, without case or accents. A match has those of its term in a row."""
    if not text.isascii():
        text = _UNUSUAL.sub("", unicodedata.normalize("NFKD", _spelt_out(text).casefold()))
    return text.encode().translate(_LOWER_CASE, _ASCII_SIGNS)


def _quoted(words: str) -> str:
    return '"{}"'.format(words.replace('"', " "))


def _is_prefix(term: str) -> bool:
    return bool(re.search(r"[^\W\d_]{4}$", unicodedata.normalize("NFKC", term)[-4:]))


def _spellings(term: str) -> list[str]:
    """As typed, and with its names in parts, so that `NotFound` is found in `ModuleNotFound`."""
    typed = _spelt_out(term)
    in_parts = " ".join(part for word in _words(typed) for part in _parts(word))
    is_same = in_parts == " ".join(_words(typed))
    return [typed.casefold()] if is_same else [typed.casefold(), in_parts.casefold()]


def _words(text: str) -> list[str]:
    return text.encode().translate(_ASCII_SIGNS_AS_SPACES).decode().split()


def _distinct_words(text: str) -> list[str]:
    return list(dict.fromkeys(_words(text)))


def _split_names(words: list[str]) -> list[list[str]]:
    """The parts of each word that has several. Most words are plain, which is quick to see."""
    mixed = (w for w in words if not (w[1:].islower() if w.isalpha() else w.isdigit()))
    return [parts for parts in map(_parts, mixed) if len(parts) > 1]


def _parts(word: str) -> list[str]:
    """`parseHTTPReply2` has four. A hash stays whole, as its pieces mean nothing."""
    if len(word) > _LONGEST_NAME or (not word.isalpha() and _HASH.fullmatch(word)):
        return [word]
    if word.isascii():
        return _PART.findall(word)
    shape = "".join("0" if c.isdigit() else "A" if c.isupper() else "a" for c in word)
    return [word[part.start() : part.end()] for part in _PART.finditer(shape)]


def _spelt_out(text: str) -> str:
    """Prepare text for SQLite's tokenizer, which drops the signs of C++ and C#."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
    if "++" in text or "#" in text:
        text = _SIGN_AFTER_NAME.sub(lambda sign: "\ue000" if sign[0] == "#" else "\ue001", text)
    is_plain = text.isascii() and "\0" not in text
    return text if is_plain else _BEYOND_ASCII.sub(_spelt_beyond_ascii, text)


def _spelt_beyond_ascii(found: re.Match[str]) -> str:
    """Signs go before wide letters and ligatures become plain ones, or `™` would join its word."""
    letters = unicodedata.normalize("NFKC", _UNUSUAL.sub(_as_separator, found[0]))
    return letters if letters.isascii() else re.sub(_UNSPACED, r" \g<0> ", letters)


def _as_separator(found: re.Match[str]) -> str:
    """The tokenizer knows Unicode 6.1, and takes any later emoji or sign for a letter."""
    return found[0] if unicodedata.category(found[0]) in _PARTS_OF_WORDS else " "
