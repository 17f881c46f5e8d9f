// Written by `deja install`, which overwrites any change.
import { spawn } from "node:child_process";

const ARGV = ["@ARGV@"];
const TOOLS = ["@TOOLS@"]; // those after which deja may have something to say
const TIMEOUT_MS = 2000;

// Nothing that an agent does fails because of recall.
const safely = (handler) => (...given) => (async () => handler(...given))().catch(() => undefined);

// Send one event to deja's hook. Resolves to the text for the model, or to "" whatever goes wrong.
// A message for the user alone is passed to `show`.
function ask(event, show) {
  return new Promise((resolve) => {
    const child = spawn(ARGV[0], ARGV.slice(1), { stdio: ["pipe", "pipe", "ignore"] });
    const chunks = [];
    const finish = (reply) => {
      clearTimeout(timer);
      resolve(reply);
    };
    const timer = setTimeout(() => {
      child.kill("SIGKILL");
      child.stdout?.destroy();
      finish("");
    }, TIMEOUT_MS);
    child.on("error", () => finish(""));
    child.on("close", () => finish(Buffer.concat(chunks).toString()));
    child.stdout.on("data", (chunk) => chunks.push(chunk));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(event) + "\n");
  })
    .then(JSON.parse)
    .then(({ additionalContext, systemMessage }) => {
      if (typeof systemMessage === "string") Promise.resolve(systemMessage).then(show).catch(() => {});
      return additionalContext;
    })
    .then((text) => (typeof text === "string" ? text : ""))
    .catch(() => "");
}

