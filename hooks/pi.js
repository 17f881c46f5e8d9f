function tell(name, context, more) {
  const event = { hook_event_name: name, session_id: context.sessionManager.getSessionId(), cwd: context.cwd, ...more };
  return ask(event, (message) => context.ui.notify(message, "info"));
}

async function onPrompt({ prompt }, context) {
  const content = await tell("UserPromptSubmit", context, { prompt });
  return content ? { message: { customType: "deja-recall", content, display: false } } : undefined;
}

async function onResult({ toolName, input, content, isError }, context) {
  if (!TOOLS.includes(toolName)) return undefined;
  const call = { tool_name: toolName, tool_input: input, tool_response: content.map((part) => part.text ?? "").join("\n") };
  const text = await tell(isError ? "PostToolUseFailure" : "PostToolUse", context, call);
  return text ? { content: [...content, { type: "text", text }] } : undefined;
}

export default function (pi) {
  pi.on("before_agent_start", safely(onPrompt));
  pi.on("tool_result", safely(onResult));
  pi.on("agent_end", safely(async (_event, context) => void (await tell("Stop", context))));
}
