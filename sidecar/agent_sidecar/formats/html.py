"""A session for people to read, as one web page."""

from .format import Export, Format


def _write(out: Export) -> None:
    from ..showing import html  # an import need not load a Markdown parser

    out.write_lines(html.render(*out.shown()), "\n")


FORMAT = Format(name="html", write=_write, is_for_reading=True)
