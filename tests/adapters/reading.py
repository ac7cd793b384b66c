"""Asks the sidecar about a session that an adapter has stored and closed."""

import agent_sidecar_protocol as wire


class Stored:
    def __init__(self, client, session):
        self.client, self.id = client, session

    async def call(self, method, **params):
        await self.client.call(wire.OpenSession(session=self.id, create=False))
        try:
            return await self.client.call(method(session=self.id, **params))
        finally:
            await self.client.call(wire.CloseSession(session=self.id))

    async def info(self):
        return await self.client.call(wire.GetSessionInfo(session=self.id))

    async def turns(self):
        return [turn.turn_id for turn in await self.call(wire.ListTurns)]

    async def payloads(self, kind):
        page = await self.call(wire.ListEvents, types=[kind], raw=True)
        return [event.payload for event in page.events]

    async def history(self):
        return (await self.call(wire.GetMessages)).events

    async def types(self):
        return [event.type for event in await self.history()]

    async def tokens(self, **params):
        total = (await self.call(wire.GetUsage, **params)).total
        return total.input_tokens, total.output_tokens

    async def edges(self):
        return [(one.turn_id, one.at) for one in await self.call(wire.ListCheckpoints)]

    async def children(self):
        tree = await self.client.call(wire.GetSessionTree(session=self.id))
        return [info for info in tree.sessions if info.kind == "child"]
