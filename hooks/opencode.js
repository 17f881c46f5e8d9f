export const DejaRecall = async ({ client, directory }) => ({
  "chat.message": async (input, output) => {
    try {
      const typed = output.parts.filter((part) => part.type === "text" && !part.synthetic);
      const prompt = typed.map((part) => part.text).join("\n");
      const event = { hook_event_name: "UserPromptSubmit", session_id: input.sessionID, cwd: directory, prompt };
      const toast = (message) => client.tui.showToast({ body: { message, variant: "warning", duration: 20000 } });
      const text = await ask(event, toast);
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
