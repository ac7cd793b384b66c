"""Every format. A file goes to the first one that recognizes it."""

from . import markdown, own_jsonl, vscode_db
from .agents import claude_code, codex, copilot, pi

FORMATS = {
    module.FORMAT.name: module.FORMAT
    for module in (vscode_db, own_jsonl, codex, copilot, pi, claude_code, markdown)
}
