export const DejaRecall = async ({ directory }) => ({
  "chat.message": async (input, output) => {
    try {
      const typed = output.parts.filter((part) => part.type === "text" && !part.synthetic);
      if (!typed.length) return;
      const prompt = typed.map((part) => part.text).join("\n");
      const text = await ask({ hook_event_name: "UserPromptSubmit", session_id: input.sessionID, cwd: directory, prompt });
      if (!text) return;
      const { id, sessionID, messageID } = output.parts.at(-1); // parts are ordered by id
      output.parts.push({ id: `${id}deja`, sessionID, messageID, type: "text", synthetic: true, text });
    } catch {
      // A prompt never fails because of recall.
    }
  },
  event: async (input) => {
    if (input?.event?.type !== "session.idle") return;
    await ask({ hook_event_name: "Stop", session_id: input.event.properties?.sessionID, cwd: directory });
  },
});
