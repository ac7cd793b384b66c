"""Every format. A file goes to the first one that recognizes it."""

from . import html, markdown, own_jsonl, vscode_db
from .agents import claude_code, codex, copilot, gemini, opencode, pi

FORMATS = {
    module.FORMAT.name: module.FORMAT
    for module in (
        opencode,
        vscode_db,
        own_jsonl,
        codex,
        copilot,
        pi,
        gemini,
        claude_code,
        markdown,
        html,
    )
}
