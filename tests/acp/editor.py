"""`python editor.py STEPS COMMAND...`: an editor on the protocol's own package.

STEPS is JSON: the `prompts` to send in this folder, and optionally a session to `load`. It allows
whatever is asked, and prints the session's id, what the agent said and why each turn stopped.
"""

import asyncio
import json
import os
import sys

import acp
from acp.schema import AllowedOutcome, RequestPermissionResponse, TextContentBlock


class Editor:
    def __init__(self):
        self.said = []

    async def session_update(self, update, **_):
        if update.session_update == "agent_message_chunk":
            self.said.append(update.content.text)

    async def request_permission(self, options, **_):
        once = next(one.option_id for one in options if one.kind == "allow_once")
        return RequestPermissionResponse(outcome=AllowedOutcome(outcome="selected", option_id=once))


async def main(command, prompts, load=None):
    editor, cwd, stops = Editor(), os.getcwd(), []
    options = {"env": os.environ, "transport_kwargs": {"stderr": None, "shutdown_timeout": 10}}
    async with acp.spawn_agent_process(editor, *command, **options) as (agent, _):
        await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
        if load:
            await agent.load_session(cwd=cwd, session_id=load, mcp_servers=[])
        session = load or (await agent.new_session(cwd=cwd, mcp_servers=[])).session_id
        for prompt in prompts:
            block = TextContentBlock(type="text", text=prompt)
            answer = await agent.prompt(session_id=session, prompt=[block])
            stops.append(answer.stop_reason)
    print(json.dumps({"session": session, "said": "".join(editor.said), "stops": stops}))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[2:], **json.loads(sys.argv[1])))
