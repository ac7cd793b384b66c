"""Entries as Markdown. A message is parsed and written anew, with all of its text escaped."""

import re
from collections.abc import Generator, Iterable, Iterator
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from ..support.printable import printable
from . import prose
from .entries import Entry, clipped
from .front import Front

_LONGEST_OUTPUT = 4000
_LONGEST_DIFF = 50_000
_MARKUP = re.compile(r"[\\`*_\[\]<>&#|~$@{}]|:(?=//)|(?<=www)\.|!$|^ *[-+=:]|(?<=\d)[.)](?= |$)")
_NUMBERING = re.compile(r"\s*\d+$")
_WRAPPERS = {"em": "*", "strong": "**", "s": "~~"}
_RULES = {"text-align:center": ":-:", "text-align:right": "--:"}


def render(front: Front, entries: Iterable[Entry]) -> Generator[str, None, None]:
    """The document, a block at a time."""
    yield f"# {_line(front.title)}"
    yield "\n".join(f"- {name}: {_line(fact)}" for name, fact in front.facts.items())
    turn, speaker = 0, None
    for entry in entries:
        if entry.kind == "local":
            turn = 0
            yield from ("## Local turn", _fenced(entry.output))
            continue
        if entry.turn != turn:
            turn, speaker = entry.turn, None
            yield f"## Turn {turn}"
        # The agent's steps stand under its name, and not under the prompt's.
        is_step = entry.kind in ("reasoning", "tool", "subagent", "edit", "plan")
        name = entry.line if entry.is_message else "Assistant" if is_step else speaker
        if name and (name != speaker or entry.kind == "prompt"):
            speaker = name
            yield f"### {_line(name)}"
        yield from filter(None, [_prose(entry.prose)] if entry.is_message else _step(entry))


def _step(entry: Entry) -> Iterator[str]:
    subject = _code(entry.subject) if entry.kind in ("tool", "command") else _line(entry.subject)
    status = entry.status and f"*({_line(entry.status)})*"
    line = " ".join(filter(None, (f"**{_line(entry.label)}**", subject, status)))
    yield f"> {line}" if entry.kind in ("compaction", "interruption", "error") else f"→ {line}"
    for diff in entry.diffs:
        yield _line(diff.heading)
        if diff.lines:
            yield _fenced(clipped("\n".join(diff.lines), _LONGEST_DIFF), "diff")
    texts = (clipped(text, _LONGEST_OUTPUT) for text in (entry.details, entry.output) if text)
    body = [*filter(None, [_prose(entry.prose)]), *map(_fenced, texts)]
    if body and entry.is_folded:  # the only HTML, and none of the session's text is in a tag
        body = [f"<details><summary>{entry.size or 'More'}</summary>", *body, "</details>"]
    yield from body


def _prose(text: str) -> str:
    """The result is read back as a viewer would, and is fenced if anything in it is active."""
    written = _blocks(Node(prose.parse(text)))
    if "<" in written or "![" in written:
        blocks = _viewer().parse(written)
        types = {token.type for block in blocks for token in (block, *(block.children or ()))}
        if types & {"html_block", "html_inline", "image"}:
            return _fenced(text)
    return written


@cache
def _viewer() -> MarkdownIt:
    return MarkdownIt("commonmark").enable(["table", "strikethrough"])


def _blocks(parent: Node) -> str:
    is_tight = any(child.hidden for child in parent.children)
    return ("\n" if is_tight else "\n\n").join(map(_block, parent.children))


def _block(node: Node) -> str:
    match node.type:
        case "heading":
            title = _inline(node).replace("  \n", " ")
            return f"{'#' * prose.below_headings(node.tag)} {title}"
        case "fence" | "code_block":
            return _fenced(node.content.removesuffix("\n"), node.info or "text")
        case "blockquote":
            return "\n".join(f"> {line}" for line in _blocks(node).split("\n"))
        case "bullet_list" | "ordered_list":
            items = []
            for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                mark = f"{number if node.type == 'ordered_list' else ''}{node.markup} "
                items.append(mark + _blocks(item).replace("\n", "\n" + " " * len(mark)))
            return "\n".join(items)
        case "table":
            rows = [row.children for part in node.children for row in part.children]
            cells = [[re.sub(r"(?<!\\)\|", r"\\|", _inline(one)) for one in row] for row in rows]
            cells.insert(1, [_RULES.get(str(one.attrs.get("style")), "---") for one in rows[0]])
            return "\n".join(f"| {' | '.join(row)} |" for row in cells)
        case "hr":
            return "___"
    return _inline(node).strip()


def _inline(node: Node) -> str:
    inner = "".join(map(_inline, node.children))
    match node.type:
        case "text":
            return _escaped(node.content.replace("\n", " ").replace("\t", " "))
        case "code_inline":
            return _code(node.content)
        case "softbreak" | "hardbreak":
            return "  \n"
        case "link":
            address = re.sub(r"[()]", r"\\\g<0>", str(node.attrs["href"]))
            return f"[{inner}]({address})" if address else inner
    mark = _WRAPPERS.get(node.type, "")
    return f"{mark}{inner}{mark}"


def _escaped(text: str) -> str:
    def escape(found: re.Match[str]) -> str:
        is_harmless = found[0] in ".)" and text[found.start() - 1] != "w"
        if is_harmless and not _NUMBERING.match(text, 0, found.start()):
            return found[0]  # only a number at the start of a line begins a list
        return f"{found[0][:-1]}\\{found[0][-1]}"

    return _MARKUP.sub(escape, text)


def _line(text: str) -> str:
    return _escaped(" ".join(printable(text).split()))


def _code(text: str) -> str:
    ticks = _ticks(text, 1)
    pad = " " if text[:1] in "` " or text[-1:] in "` " else ""
    return text and f"{ticks}{pad}{printable(text)}{pad}{ticks}"


def _fenced(text: str, language: str = "text") -> str:
    fence = _ticks(text, 3)
    return f"{fence}{language}\n{printable(text)}\n{fence}"


def _ticks(text: str, fewest: int) -> str:
    return "`" * max(max(map(len, re.findall("`+", text)), default=0) + 1, fewest)
