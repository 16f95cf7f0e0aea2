// A plugin for opencode, which has no command hooks: passes its events to `cordon hook opencode`.
import { execFile, spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const cordon = fileURLToPath(new URL("../../bin/cordon", import.meta.url));

export const Cordon = async ({ directory }) => {
  // One session for this instance, which its sub-agents share.
  const session = process.env.CORDON_SESSION || `opencode-${crypto.randomUUID()}`;
  const subagents = new Set();
  const input = (call) => JSON.stringify({ session_id: session, cwd: directory, ...call });
  const describe = ({ tool, callID }, args) =>
    ({ tool_name: tool, tool_use_id: callID, tool_input: args });

  const hook = (event, call) =>
    new Promise((resolve, reject) => {
      const done = (error, reply, message) =>
        error ? reject(new Error(message || `cannot run ${cordon}`)) : resolve(reply);
      const child = execFile(cordon, ["hook", "opencode", ...event], { cwd: directory }, done);
      child.stdin.on("error", () => {});
      child.stdin.end(input(call));
    });

  const end = () => {
    process.off("exit", end);
    spawnSync(cordon, ["hook", "opencode", "end"], { cwd: directory, input: input({}) });
  };
  process.on("exit", end);

  return {
    dispose: async () => end(),
    event: async ({ event }) => {
      const info = event.properties?.info;
      if (event.type.startsWith("session.") && info?.parentID) subagents.add(info.id);
    },
    "shell.env": async (_, { env }) => {
      env.CORDON_SESSION = session;
    },
    "chat.message": async ({ sessionID }) => {
      if (!subagents.has(sessionID)) await hook(["prompt"], {}).catch(() => {});
    },
    // A throw blocks the call. The shell is cordon-bash already.
    "tool.execute.before": async (call, { args }) => {
      const reply = call.tool === "bash" ? "" : await hook([], describe(call, args));
      if (reply) throw new Error(JSON.parse(reply).reason);
    },
    "tool.execute.after": async (call) => {
      if (call.tool !== "bash") await hook(["after"], describe(call, call.args)).catch(() => {});
    },
  };
};
