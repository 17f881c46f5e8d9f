const textOf = (parts) => parts.map((part) => part.text ?? "").join("\n");

// opencode 1 and Kilo Code.
const server = async ({ client, directory }) => {
  const toast = (message) => client.tui.showToast({ body: { message, variant: "info", duration: 10000 } });
  const tell = (name, session_id, more) => ask({ hook_event_name: name, session_id, cwd: directory, ...more }, toast);
  return {
    "chat.message": safely(async (input, output) => {
      const prompt = textOf(output.parts.filter((part) => part.type === "text" && !part.synthetic));
      const text = await tell("UserPromptSubmit", input.sessionID, { prompt });
      if (!text) return;
      const { id, sessionID, messageID } = output.parts.at(-1); // parts are ordered by id
      output.parts.push({ id: `${id}deja`, sessionID, messageID, type: "text", synthetic: true, text });
    }),
    "tool.execute.after": safely(async ({ tool, sessionID, args }, result) => {
      if (!TOOLS.includes(tool)) return;
      const tool_response = { output: result.output, exit_code: result.metadata?.exit };
      const text = await tell("PostToolUse", sessionID, { tool_name: tool, tool_input: args, tool_response });
      if (text) result.output += `\n\n${text}`;
    }),
    event: safely(async ({ event }) => {
      if (event.type === "session.idle") await tell("Stop", event.properties.sessionID);
    }),
  };
};

// opencode 2, which would save a change to the prompt as the user's words. The block is saved as the message's
// metadata instead, and added to each request.
async function setup({ location, session, tool, event }) {
  const tell = (name, session_id, more) => ask({ hook_event_name: name, session_id, cwd: location.directory, ...more });
  const onPrompt = async (input) => {
    const text = await tell("UserPromptSubmit", input.sessionID, { prompt: input.prompt.text });
    if (text) input.metadata = { ...input.metadata, deja: text };
  };
  const onRequest = ({ messages }) => {
    messages.forEach((message, n) => {
      const text = message.metadata?.deja;
      if (text) messages[n] = { ...message, content: [...message.content, { type: "text", text }] };
    });
  };
  const onResult = async (call) => {
    if (call.status !== "completed" || !TOOLS.includes(call.tool)) return;
    const { content = [], metadata } = call.result;
    const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
    const tool_response = { output: textOf(parts), exit_code: metadata?.exit };
    const text = await tell("PostToolUse", call.sessionID, { tool_name: call.tool, tool_input: call.input, tool_response });
    if (text) call.result = { ...call.result, content: [...parts, { type: "text", text }] };
  };
  await session.hook("prompt", safely(onPrompt));
  await session.hook("context", safely(onRequest));
  await tool.hook("execute.after", safely(onResult));
  let stopping;
  safely(async () => {
    for await (const { type, data } of event.subscribe()) {
      if (type === "session.execution.succeeded") stopping = safely(tell)("Stop", data.sessionID);
    }
  })();
  return () => stopping; // a private server shuts down as soon as it has replied
}

export default { id: "deja-recall", server, setup };
