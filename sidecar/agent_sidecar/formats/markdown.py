"""A session for people to read, as Markdown."""

from .format import Export, Format


def _write(out: Export) -> None:
    from ..showing import markdown  # an import need not load a Markdown parser

    out.write_lines(markdown.render(*out.shown()), "\n\n")


FORMAT = Format(name="markdown", write=_write, is_for_reading=True)
