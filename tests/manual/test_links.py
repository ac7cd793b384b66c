"""Every relative link in the manual leads to a file, and to a heading if it names one."""

import re
from collections import Counter
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.manual.pages import ROOT

README = ROOT / "README.md"
DOCS = sorted((ROOT / "docs").glob("*.md"))


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    """Each relative link or image, as its file and its anchor."""
    for inline in (child for token in tokens(page) for child in token.children or ()):
        target = inline.attrGet("href") or inline.attrGet("src")
        if target and not (url := urlsplit(target)).scheme:
            yield (page.parent / unquote(url.path)).resolve() if url.path else page, url.fragment


@cache
def anchors(page):
    """The names that GitHub gives to the headings. It numbers those that repeat."""
    names = Counter(
        re.sub(r"[^\w\- ]", "", "".join(part.content for part in title.children))
        .lower()
        .replace(" ", "-")
        for opening, title in zip(tokens(page), tokens(page)[1:], strict=False)
        if opening.type == "heading_open"
    )
    return {*names, *(f"{name}-{n}" for name, count in names.items() for n in range(1, count))}


@pytest.mark.parametrize("page", [README, *DOCS], ids=lambda page: page.name)
def test_links_resolve(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(DOCS) - {file for file, _ in links(README)} == set()
