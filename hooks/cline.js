const place = {};
const tell = (name, more) => ask({ hook_event_name: name, ...place, ...more });
const appended = (text) => (text ? { appendContext: text } : undefined);

async function beforeRun({ snapshot }) {
  const last = snapshot.messages.findLast((message) => message.role === "user");
  if (snapshot.parentAgentId || !last) return undefined;
  const said = last.content.map((part) => part.text ?? "").join("\n");
  const prompt = /<user_input\b[^>]*>([^]*)<\/user_input>/.exec(said)?.[1] ?? said;
  return appended(await tell("UserPromptSubmit", { prompt }));
}

// A call may run several commands or read several files. Only one is asked about, as hooks have three seconds.
async function afterTool({ toolCall: { toolName }, input, result }) {
  if (toolName === "run_commands") {
    const results = [result.output].flat();
    const { query, success, error, result: printed } = results.find((each) => !each.success) ?? results.at(-1);
    const call = { tool_name: "Bash", tool_input: { command: query }, tool_response: printed || error };
    return appended(await tell(success ? "PostToolUse" : "PostToolUseFailure", call));
  }
  const path = { read_files: input.files?.[0]?.path, editor: input.path }[toolName];
  const tool_name = toolName === "editor" ? "Edit" : "Read";
  return path ? appended(await tell("PostToolUse", { tool_name, tool_input: { path } })) : undefined;
}

export default {
  name: "deja-recall",
  manifest: { capabilities: ["hooks"] },
  setup(_api, context) {
    Object.assign(place, { session_id: context?.session?.sessionId, cwd: context?.cwd ?? context?.workspaceInfo?.rootPath });
  },
  hooks: {
    beforeRun: safely(beforeRun),
    afterTool: safely(afterTool),
    afterRun: safely(async () => void (await tell("Stop"))),
  },
};
