"""An agent on the protocol's own package. It deletes the file that a prompt names, if allowed."""

import asyncio
import os

import acp
from acp import schema


def text(words):
    return schema.TextContentBlock(type="text", text=words)


class Agent:
    def on_connect(self, editor):
        self._editor = editor

    async def initialize(self, protocol_version, **_):
        info = schema.Implementation(name="scripted", version="1")
        return acp.InitializeResponse(protocol_version=protocol_version, agent_info=info)

    async def new_session(self, **_):
        return acp.NewSessionResponse(session_id="s")

    async def prompt(self, session_id, prompt, **_):
        async def send(model, name, **fields):
            update = model(session_update=name, **fields)
            await self._editor.session_update(session_id=session_id, update=update)

        path = prompt[0].text
        await send(schema.AgentThoughtChunk, "agent_thought_chunk", content=text("It must go."))
        step = schema.PlanEntry(content="Delete it", priority="high", status="pending")
        await send(schema.AgentPlanUpdate, "plan", entries=[step])
        await send(schema.ToolCallStart, "tool_call", tool_call_id="c", title="delete")
        await self._editor.request_permission(
            session_id=session_id,
            tool_call=schema.ToolCallUpdate(tool_call_id="c", raw_input={"path": path}),
            options=[schema.PermissionOption(option_id="yes", name="Yes", kind="allow_once")],
        )
        os.unlink(path)
        output = schema.ContentToolCallContent(type="content", content=text("Deleted"))
        done = {"tool_call_id": "c", "status": "completed", "content": [output]}
        await send(schema.ToolCallProgress, "tool_call_update", **done)
        for piece in ("It is ", "gone."):
            await send(schema.AgentMessageChunk, "agent_message_chunk", content=text(piece))
        return acp.PromptResponse(stop_reason="end_turn")


if __name__ == "__main__":
    asyncio.run(acp.run_agent(Agent()))
