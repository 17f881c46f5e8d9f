async function tell(name, context, prompt) {
  try {
    const session_id = context.sessionManager.getSessionId();
    const event = { hook_event_name: name, session_id, cwd: context.cwd, prompt };
    return await ask(event, (message) => context.ui.notify(message, "warning"));
  } catch {
    return ""; // a prompt never fails because of recall
  }
}

export default function (pi) {
  pi.on("before_agent_start", async (event, context) => {
    const content = await tell("UserPromptSubmit", context, event?.prompt);
    return content ? { message: { customType: "deja-recall", content, display: false } } : undefined;
  });
  pi.on("agent_end", async (_event, context) => {
    await tell("Stop", context);
  });
}
