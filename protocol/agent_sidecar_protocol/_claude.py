"""What the entries of Claude Code's transcripts mean, for its importer and the SDK's adapter."""

import re
from collections.abc import Mapping
from typing import Any

from ._content import Block, blocks, number, part, string, text_of

INTERRUPTED = "[Request interrupted"
NOT_TYPED = ("<local-command-", "<bash-std", "<task-notification>", "<teammate-message")
LEADING_NOTE = re.compile(r"\s*<(system-reminder|ide_\w+)>.*?</\1>\s*", re.DOTALL)
NO_MODEL = "<synthetic>"
EDITING_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")

_COMMAND = re.compile(r"<(command-name|bash-input)>(.*?)</\1>", re.DOTALL)
_ARGUMENTS = re.compile(r"<command-args>(.*?)</command-args>", re.DOTALL)
_TOKENS = {
    "inputTokens": "input_tokens",
    "outputTokens": "output_tokens",
    "cacheReadTokens": "cache_read_input_tokens",
    "cacheWriteTokens": "cache_creation_input_tokens",
}


def is_programs_own(entry: Block) -> bool:
    """Whether a flag says that no person sent this user entry."""
    return bool(entry.get("isMeta")) or part(entry, "origin").get("kind") not in (None, "human")


def is_queued_prompt(attachment: Block) -> bool:
    """Whether a `queued_command` is something that a person typed while the agent worked."""
    is_prompt = attachment.get("commandMode") in (None, "prompt")
    is_typed = not text_of(attachment.get("prompt")).startswith(NOT_TYPED)
    return is_prompt and is_typed and not is_programs_own(attachment)


def separated(content: list[Block]) -> tuple[str, str]:
    """What the person typed, and the notes that the program has put before it."""
    typed, injected = [], []
    for text in (text_of([block]) for block in content):
        end = 0
        while note := LEADING_NOTE.match(text, end):
            end = note.end()
        typed.append(text[end:])
        injected.append(text[:end].strip())
    return "\n".join(filter(None, typed)), "\n".join(filter(None, injected))


def command_in(typed: str) -> tuple[str, str | None] | None:
    """A slash command's name and its words as they were typed. A shell command is `!` and None."""
    if not (typed.startswith(("<command-", "<bash-input>")) and (found := _COMMAND.search(typed))):
        return None
    if found[1] != "command-name":
        return "!", None
    arguments = _ARGUMENTS.search(typed)
    return found[2], f"{found[2]} {arguments[1] if arguments else ''}".strip()


def first_kept(boundary: Block) -> str:
    """The `uuid` of the first entry that a compaction has left in place, or an empty text."""
    kept = part(boundary, "compactMetadata", "preservedSegment")
    listed = part(boundary, "compactMetadata", "preservedMessages").get("uuids")
    return string(kept, "headUuid") or text_of(blocks(listed)[:1])


def growth(entry: Block, counted: Mapping[str, float]) -> tuple[dict[str, Any], dict[str, float]]:
    """What an entry adds to the usage `counted` for its reply, and the new count.

    Each entry of a reply repeats the reply's running totals.
    """
    usage = part(entry, "message", "usage")
    totals = {ours: number(usage, own) for ours, own in _TOKENS.items()}
    totals["cost"] = number(entry, "costUSD")
    added = {key: n - counted.get(key, 0) for key, n in totals.items() if n > counted.get(key, 0)}
    return added, {key: max(n, counted.get(key, 0)) for key, n in totals.items()}
