"""The OpenAI SDK's hooks. They record what a `Session` is told too late, or never."""

from typing import Any, cast

import attrs
from agents import (
    Agent,
    AgentHookContext,
    ModelResponse,
    RunContextWrapper,
    RunHooks,
    Tool,
    TResponseInputItem,
)
from agents.tool_context import ToolContext

from .. import OpenSession, PrepareRun, UsagePayload
from .._content import Block
from . import _items, _openai_items
from ._openai_log import Log


@attrs.define
class _ToolRun:
    """A function tool at work. If it is an agent, its run is a child of the caller's session."""

    caller: Log
    child: Log | None = None
    recorded: int = 0
    """How many of the child's input items are stored."""


class Hooks(RunHooks[Any]):
    def __init__(self, log: Log) -> None:
        self._log = log
        self._agent: Agent[Any] | None = None
        self._callers: dict[str, Log] = {}  # the child that made each of these calls
        self._tools: dict[str, _ToolRun] = {}

    async def on_llm_start(
        self,
        context: RunContextWrapper[Any],
        agent: Agent[Any],
        system_prompt: str | None,
        input_items: list[TResponseInputItem],
    ) -> None:
        if not isinstance(context, ToolContext) or not (run := self._run_of(context)):
            self._agent, self._log.is_ending = agent, False
            return
        if run.child is None:
            request = PrepareRun(
                calling_session=run.caller.session,
                agent=agent.name,
                tool_call_id=context.tool_call_id,
            )
            child = await _items.make_child(self._log.sidecar, request)
            run.child = Log(self._log.sidecar, OpenSession(session=child), None)
        if new := input_items[run.recorded :]:
            await run.child.add(cast(list[Block], new))
            run.recorded = len(input_items)

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        run, output = self._run_of(context), cast(list[Block], response.to_input_items())
        await (run.child if run and run.child else self._log).add_response(
            output, _usage(agent, response)
        )
        if run and run.child:
            calls = list(filter(_openai_items.is_call, output))
            self._callers.update(
                (call["call_id"], run.child) for call in calls if call["type"] == "function_call"
            )
            if output and not calls:  # no later request will bring these
                await run.child.add(output)
                run.recorded += len(output)

    async def on_tool_start(
        self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool
    ) -> None:
        if isinstance(context, ToolContext):
            caller = self._callers.pop(context.tool_call_id, self._log)
            self._tools[context.tool_call_id] = _ToolRun(caller)

    async def on_tool_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool, result: object
    ) -> None:
        if isinstance(context, ToolContext):
            self._tools.pop(context.tool_call_id, None)

    async def on_agent_end(
        self, context: AgentHookContext[Any], agent: Agent[Any], output: Any
    ) -> None:
        self._log.is_ending |= agent is self._agent

    def _run_of(self, context: RunContextWrapper[Any]) -> _ToolRun | None:
        """The SDK gives an agent that runs as a tool the context of that call."""
        return self._tools.get(context.tool_call_id) if isinstance(context, ToolContext) else None


def _usage(agent: Agent[Any], response: ModelResponse) -> UsagePayload:
    details = response.usage.input_tokens_details
    read, written = details.cached_tokens or 0, getattr(details, "cache_write_tokens", 0) or 0
    usage = UsagePayload(
        inputTokens=max(response.usage.input_tokens - read - written, 0),
        outputTokens=response.usage.output_tokens,
        cacheReadTokens=read,
        cacheWriteTokens=written,
    )
    if isinstance(model := getattr(agent.model, "model", agent.model), str):
        usage["model"] = model
    return usage
