"""Reading a session's Markdown. Raw HTML stays text, and an image becomes a link."""

import re
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from ..support.printable import printable

_SAFE_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
_LANGUAGE = re.compile(r"[A-Za-z0-9+#-]{1,20}")
# A viewer runs or draws these, and a drawing can fetch.
_ACTIVE_LANGUAGES = re.compile(
    r"mermaid|math|katex|plantuml|puml|vega|(geo|topo)json|stl|dataview|graphviz|dot$|kroki", re.I
)
_DUNDER = re.compile(r"__\w{1,100}__")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_DEEPEST = 16
_LONGEST = 200_000


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_SAFE_LINK.match(url))


@cache
def parser() -> MarkdownIt:
    """References are off since their definitions would vanish from the text."""
    made = _Parser("commonmark", {"html": False, "breaks": True, "xhtmlOut": False})
    made.inline.ruler.before("emphasis", "dunder", _dunder)
    return made.enable(["table", "strikethrough"]).disable(["image", "reference"])


def _dunder(state: StateInline, silent: bool) -> bool:
    """A name such as `__init__` is text, and no emphasis."""
    if found := _DUNDER.match(state.src, state.pos, state.posMax):
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return bool(found)


def parse(text: str) -> list[Token]:
    """A text of which the parser would drop some, being too long, deep or wide, is a code block."""
    text = printable(text)
    if len(text) > _LONGEST:
        return verbatim(text)
    tokens = parser().parse(text)
    if _has_overfull_row(text, tokens):
        return verbatim(text)
    for block in tokens:
        for token in (block, *(block.children or ())):
            if token.level > _DEEPEST:
                return verbatim(text)
            token.content = printable(token.content)  # an entity or a link's text is decoded
        if block.type == "fence":
            name = block.info.strip().partition(" ")[0]
            is_inert = _LANGUAGE.fullmatch(name) and not _ACTIVE_LANGUAGES.match(name)
            block.info = name if is_inert else "text"
    return tokens


def _has_overfull_row(text: str, tokens: list[Token]) -> bool:
    """Whether a table's row has text beyond the columns of its header."""
    lines, columns = re.split(r"\r\n?|\n", text), 0
    for token in tokens:
        if token.type == "table_open":
            columns = 0
        elif token.type == "th_open":
            columns += 1
        elif token.type == "tr_open" and columns and token.map:
            row = lines[token.map[0]].lstrip("> \t").removeprefix("|")
            if "".join(_CELL_BORDER.split(row)[columns:]).strip():
                return True
    return False


def verbatim(text: str) -> list[Token]:
    return [Token("fence", "code", 0, content=f"{printable(text)}\n", info="text", block=True)]


def below_headings(tag: str) -> int:
    """A message's headings rank under the page's own, which take levels 1 to 3."""
    return min(int(tag[1]) + 3, 6)
