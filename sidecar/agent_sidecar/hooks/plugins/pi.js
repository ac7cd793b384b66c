export default function (pi) {
  const sessionOf = ({ cwd, sessionManager }) => ({
    session_id: sessionManager.getSessionId(),
    transcript_path: sessionManager.getSessionFile(),
    cwd,
  });

  pi.on("before_agent_start", async ({ prompt }, context) => {
    const content = await tell("UserPromptSubmit", sessionOf(context), { prompt });
    if (content) return { message: { customType: "agent-sidecar", content, display: true } };
  });
  // Not `agent_end`, which a retry can follow.
  pi.on("agent_settled", async (_, context) => {
    await tell("Stop", sessionOf(context));
  });
  pi.on("session_shutdown", async ({ reason }, context) => {
    if (reason !== "reload") await tell("SessionEnd", sessionOf(context));
  });
}
