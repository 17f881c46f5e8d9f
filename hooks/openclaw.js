// Other people can read and write in a chat channel, so only a conversation at the terminal or the web UI is helped.
const isPrivate = ({ messageProvider, channel }) => [messageProvider, channel].every((name) => !name || name === "webchat");
const tell = (name, { sessionId, workspaceDir }, more) =>
  ask({ hook_event_name: name, session_id: sessionId, cwd: workspaceDir, ...more });

async function onPrompt({ prompt }, context) {
  if (!isPrivate(context) || (context.trigger ?? "user") !== "user") return undefined;
  const text = await tell("UserPromptSubmit", context, { prompt });
  return text ? { appendContext: text } : undefined;
}

export default {
  id: "deja-recall",
  register(api) {
    api.on("before_prompt_build", safely(onPrompt));
    api.on("agent_end", safely(async (_event, context) => void (await tell("Stop", context))));
  },
};
