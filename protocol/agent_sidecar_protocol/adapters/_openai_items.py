"""What the items of OpenAI's Responses API mean."""

import json
import os
from collections.abc import Iterator, Sequence

from .. import EditKind, FileEdit
from .. import _conversation as conversation
from .._content import Block, part, parts, string, text_of
from .._conversation import ToolCalls, TypedPayload

COMPACTED = "OpenAI compacted the conversation so far into a form that only its models can read."

_NOT_ARGUMENTS = {"type", "id", "call_id", "status", "caller", "execution", "provider_data"}
_ARGUMENTS = ("arguments", "action", "operation")
_OUTPUTS = ("output", "result", "results", "outputs", "tools", "error")
_EDITS: dict[str | None, EditKind] = {"create_file": "create", "delete_file": "delete"}


def is_input(item: Block) -> bool:
    return item.get("role") in ("user", "system", "developer") and "content" in item


def is_call(item: Block) -> bool:
    """One whose output is an item of its own. The provider's own tools have theirs within."""
    kind = string(item, "type") or ""
    is_searching = kind == "tool_search_call"  # the provider's own has no `call_id`
    return is_searching or ((kind.endswith("_call") or kind == "program") and "call_id" in item)


def is_answer(item: Block) -> bool:
    return item.get("role") == "assistant" and item.get("phase") != "commentary"


def meanings(items: Sequence[Block], calls: ToolCalls) -> Iterator[list[TypedPayload]]:
    """Those of each item in turn. What the model says before a call does not end the turn."""
    goes_on, called = [], False
    for item in reversed(items):
        called = is_call(item) or (called and not is_input(item))
        goes_on.append(called or not is_answer(item))
    for item in items:
        yield _meanings(item, calls, goes_on=goes_on.pop())


def edit_of(output: Block, calls: ToolCalls, turn: str, folder: str | None) -> FileEdit | None:
    """The file that a patch has changed. A patch alone does not give its content."""
    call = calls.open.get(string(output, "call_id") or "")
    operation = part(call, "arguments")
    if (output.get("type"), output.get("status")) != ("apply_patch_call_output", "completed"):
        return None
    if not call or not (path := string(operation, "path")):
        return None
    return FileEdit(
        turn_id=turn,
        tool_call_id=call["id"],
        file_path=os.path.join(folder or "", path),
        kind=_EDITS.get(string(operation, "type"), "edit"),
    )


def _meanings(item: Block, calls: ToolCalls, *, goes_on: bool) -> list[TypedPayload]:
    kind, call_id = string(item, "type") or "", item.get("call_id") or item.get("id")
    if kind.startswith("tool_search_"):
        call_id = item.get("call_id") or "tool_search"
    match item:
        case {"role": "assistant", "content": content}:
            return [conversation.message("assistant", content, "tool_use" if goes_on else None)]
        case {"role": str(role), "content": content}:
            return [conversation.message(role, content)]
        case {"type": "reasoning"}:
            text = text_of(item.get("summary")) or "\n".join(
                string(block, "text") or "" for block in parts(item, "content")
            )
            signature = item.get("encrypted_content")
            thought = conversation.reasoning(text, "openai", signature, item.get("id"))
            return [thought] if text or signature else []
        case {"type": "compaction"}:
            return [conversation.note(COMPACTED)]
        case _ if kind.endswith("_output"):
            return [_result(call_id, item, calls)]
        case _ if is_call(item):
            return [_call(call_id, item, calls)]
        case _ if kind.endswith("_call"):
            return [_call(call_id, item, calls), _result(call_id, item, calls)]
    return []


def _call(call_id: object, item: Block, calls: ToolCalls) -> TypedPayload:
    name = string(item, "name") or item["type"].removesuffix("_call")
    given = [item[key] for key in _ARGUMENTS if item.get(key) is not None]
    left_out = {*_NOT_ARGUMENTS, *_OUTPUTS, "name", "namespace"}
    rest = {key: value for key, value in item.items() if key not in left_out}
    is_whole = given and (isinstance(given[0], dict) or "arguments" in item)
    return calls.call(call_id, name, given[0] if is_whole else rest)


def _result(call_id: object, item: Block, calls: ToolCalls) -> TypedPayload:
    output = next((item[key] for key in _OUTPUTS if item.get(key) is not None), "")
    failed = item.get("status") in ("failed", "incomplete") or bool(item.get("error"))
    match item["type"], output:
        case "shell_call_output", list():
            commands = parts(item, "output")
            texts = (string(one, name) for one in commands for name in ("stdout", "stderr"))
            output = "\n".join(filter(None, texts))
            outcomes = [part(one, "outcome") for one in commands]
            failed |= any(one.get("type") == "timeout" or one.get("exit_code") for one in outcomes)
        case "computer_call_output", {"image_url": str(url)}:
            output = [{"type": "input_image", "image_url": url}]
        case "image_generation_call", str() if output and not failed:
            url = f"data:image/{item.get('output_format') or 'png'};base64,{output}"
            output = [{"type": "input_image", "image_url": url}]
        case (("function_call_output" | "custom_tool_call_output"), _) | (_, str()):
            pass
        case _:
            output = json.dumps(output, ensure_ascii=False)
    return calls.result(call_id, output, failed=failed)
