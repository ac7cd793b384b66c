export const AgentSidecar = async ({ client, directory }) => {
  const prompted = new Set();
  // opencode does not wait for `event`, so the next prompt and the exit wait for this.
  let latest = Promise.resolve();
  const send = (event, id, more) =>
    (latest = latest.then(() => tell(event, { session_id: id, cwd: directory }, more)));

  async function isSubagent(id) {
    try {
      return Boolean((await client.session.get({ path: { id } })).data.parentID);
    } catch {
      return false;
    }
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (!prompted.has(sessionID) && (await isSubagent(sessionID))) return;
      prompted.add(sessionID);
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const prompt = typed.map((part) => part.text).join("\n");
      const text = await send("UserPromptSubmit", sessionID, { prompt });
      if (!text) return;
      const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}0`; // parts are ordered by their ids
      parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    event: async ({ event }) => {
      const id = event.properties?.sessionID;
      if (event.type === "session.idle" && prompted.has(id)) await send("Stop", id);
    },
    dispose: async () => {
      for (const id of prompted) send("SessionEnd", id);
      await latest;
    },
  };
};
