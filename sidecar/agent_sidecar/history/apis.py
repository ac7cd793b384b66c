"""A conversation in the shape of each model API. These functions read nothing but their input."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from agent_sidecar_protocol import MessageFormat
from agent_sidecar_protocol.framing import to_json

from .conversation import Call, Entry, Reply, Said
from .parts import PDF, Media, Part, Thought

Block = dict[str, Any]

LEFT_OUT = "[Earlier messages are left out.]"
# No longer than the shortest image block, so that putting it for one keeps to a budget.
_NO_IMAGE = "[An image is left out.]"
_PDF_NAME = "document.pdf"
_ANTHROPIC_MAX_IMAGES = 100
_ANTHROPIC_MAX_IMAGE_BYTES = 5 * 1024 * 1024


class Request(NamedTuple):
    """`system` is None for an API that has it among the messages."""

    messages: list[Block]
    system: str | None = None


def anthropic(entries: Sequence[Entry]) -> Request:
    system: list[str] = []
    messages: list[Block] = []

    def add(role: str, content: list[Block]) -> None:
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += content
        elif content:
            messages.append({"role": role, "content": content})

    for entry in entries:
        if isinstance(entry, Reply):
            add("assistant", list(map(_anthropic_block, _items(entry, "anthropic"))))
            add("user", list(map(_anthropic_result, entry.calls)))
        elif entry.role == "user":
            add("user", list(map(_anthropic_block, entry.parts)))
        else:
            system.append(_text(entry.parts))
    for message in messages:
        message["content"] = _thinking_first(message["content"])
    if messages and messages[-1]["role"] == "assistant":
        last = messages[-1]["content"][-1]
        last["text"] = last["text"].rstrip()
    _keep_newest_images(messages)
    return Request(messages, "\n\n".join(dict.fromkeys(system)))


def openai_chat(entries: Sequence[Entry]) -> Request:
    messages: list[Block] = []
    for entry in entries:
        if isinstance(entry, Said):
            messages.append({"role": entry.role, "content": _openai_content(entry, _chat_part)})
            continue
        text = _text(item for item in entry.items if isinstance(item, str | Media))
        messages.append({"role": "assistant", "content": text or None})
        if entry.calls:
            messages[-1]["tool_calls"] = [
                {"id": call.id, "type": "function", "function": _function(call)}
                for call in entry.calls
            ]
        # A tool's message holds only text, so its media follow the last one, as the user's.
        shown: list[Part] = []
        for call in entry.calls:
            output = _openai_output(call)
            if media := [part for part in output if isinstance(part, Media)]:
                shown += [f"[Attached to the result of call {call.id}]", *media]
            content = _text(output, "[An attachment follows.]")
            messages.append({"role": "tool", "tool_call_id": call.id, "content": content})
        if shown:
            messages.append({"role": "user", "content": list(map(_chat_part, shown))})
    return Request(messages)


def openai_responses(entries: Sequence[Entry]) -> Request:
    items: list[Block] = []
    thought_ids: set[str] = set()
    for entry in entries:
        if isinstance(entry, Said):
            items.append({"role": entry.role, "content": _openai_content(entry, _responses_part)})
            continue
        for item in _items(entry, "openai"):
            if isinstance(item, Call):
                items.append({"type": "function_call", "call_id": item.id, **_function(item)})
            elif isinstance(item, str):
                items.append({"role": "assistant", "content": item})
            elif not item.id or item.id not in thought_ids:
                thought_ids.add(item.id)
                items.append(_responses_reasoning(item))
        for call in entry.calls:
            output = _openai_content(Said("user", _openai_output(call)), _responses_part)
            items.append({"type": "function_call_output", "call_id": call.id, "output": output})
    return Request(items)


class Api(NamedTuple):
    render: Callable[[Sequence[Entry]], Request]
    signer: str | None
    """The provider whose reasoning it takes back."""


APIS: dict[MessageFormat, Api] = {
    "anthropic": Api(anthropic, "anthropic"),
    "openai-chat": Api(openai_chat, None),
    "openai-responses": Api(openai_responses, "openai"),
}


def opened_by_user(entries: Sequence[Entry]) -> list[Entry]:
    """With a note before a reply that nothing of the user's precedes."""
    for place, entry in enumerate(entries):
        if isinstance(entry, Reply):
            return [*entries[:place], Said("user", [LEFT_OUT]), *entries[place:]]
        if entry.role == "user":
            break
    return list(entries)


def _items(reply: Reply, signer: str) -> list[str | Thought | Call]:
    """Calls come last, next to their results. Reasoning that led to nothing is refused."""
    items = [
        _NO_IMAGE if isinstance(item, Media) else item
        for item in reply.items
        if not isinstance(item, Thought) or item.provider == signer
    ]
    while items and isinstance(items[-1], Thought):
        items.pop()
    if items and not isinstance(items[-1], Call):
        items.sort(key=lambda item: isinstance(item, Call))
    return items


def _text(parts: Iterable[Part], for_media: str = _NO_IMAGE) -> str:
    return "\n".join(part if isinstance(part, str) else for_media for part in parts)


def _anthropic_block(item: Part | Thought | Call) -> Block:
    match item:
        case str():
            return {"type": "text", "text": item}
        case Thought(is_redacted=True):
            return {"type": "redacted_thinking", "data": item.signature}
        case Thought():
            return {"type": "thinking", "thinking": item.text, "signature": item.signature}
        case Call():
            return {"type": "tool_use", "id": item.id, "name": item.name, "input": item.arguments}
    source = {"type": "base64", "media_type": item.media_type, "data": item.data}
    if item.media_type == PDF:
        return {"type": "document", "source": source}
    if item.url:
        source = {"type": "url", "url": item.url}
    elif item.provider == "anthropic":
        source = {"type": "file", "file_id": item.file_id}
    elif not 0 < len(item.data) <= _ANTHROPIC_MAX_IMAGE_BYTES:
        return _anthropic_block(_NO_IMAGE)
    return {"type": "image", "source": source}


def _anthropic_result(call: Call) -> Block:
    content = list(map(_anthropic_block, call.output))
    block: Block = {"type": "tool_result", "tool_use_id": call.id, "content": content}
    return block | {"is_error": True} if call.failed else block


def _thinking_first(content: list[Block]) -> list[Block]:
    """A message that has thinking must begin with it."""
    is_thinking = [block["type"].endswith("thinking") for block in content]
    if True not in is_thinking:
        return content
    start = is_thinking.index(True)
    end = is_thinking.index(False, start)
    return content[start:end] + content[:start] + content[end:]


def _keep_newest_images(messages: list[Block]) -> None:
    outer = (block for message in messages for block in message["content"])
    blocks = (inner for block in outer for inner in block.get("content", [block]))
    images = [block for block in blocks if block["type"] == "image"]
    for image in images[:-_ANTHROPIC_MAX_IMAGES]:
        del image["source"]
        image.update(_anthropic_block(_NO_IMAGE))


def _function(call: Call) -> Block:
    return {"name": call.name, "arguments": to_json(call.arguments)}


def _openai_output(call: Call) -> list[Part]:
    """OpenAI has no flag for a failure."""
    return ["[Error]", *call.output] if call.failed else call.output


def _openai_content(said: Said, shape: Callable[[Part], Block]) -> str | list[Block]:
    has_media = said.role == "user" and any(isinstance(part, Media) for part in said.parts)
    return list(map(shape, said.parts)) if has_media else _text(said.parts)


def _chat_part(part: Part) -> Block:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if part.file_id:
        return _chat_part(_NO_IMAGE)
    if part.media_type == PDF:
        return {"type": "file", "file": {"filename": _PDF_NAME, "file_data": part.address}}
    return {"type": "image_url", "image_url": {"url": part.address, "detail": part.detail}}


def _responses_part(part: Part) -> Block:
    if isinstance(part, str):
        return {"type": "input_text", "text": part}
    if part.provider == "anthropic":
        return _responses_part(_NO_IMAGE)
    if part.media_type == PDF:
        return {"type": "input_file", "filename": _PDF_NAME, "file_data": part.address}
    place = {"file_id": part.file_id} if part.file_id else {"image_url": part.address}
    return {"type": "input_image", **place, "detail": part.detail}


def _responses_reasoning(thought: Thought) -> Block:
    summary = [{"type": "summary_text", "text": thought.text}] if thought.text else []
    item = {"type": "reasoning", "summary": summary, "encrypted_content": thought.signature}
    return item | {"id": thought.id} if thought.id else item
