// Reads a profile with the Firefox Profiler's own command, which keeps it in a daemon.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { findPackage, folder, run } from "./command.js";

const home = findPackage("@firefox-devtools/profiler-cli");
const env = {
  ...process.env,
  PROFILER_CLI_SESSION_DIR: join(folder, "sessions"),
  PROFILER_CLI_NO_SYMBOLICATE: "1",
};
const command = (...words) => run("node", [join(home, "dist/profiler-cli.js"), ...words], { env });

export const profilerLack = home ? "" : "npm ci has not been run";

/** It gives its daemon half a second to start, which a busy machine may need more than. */
async function load(file) {
  const MOST_TRIES = 100;
  for (let tries = 0; ; tries++) {
    try {
      return tries === 0 ? command("load", file) : command("status");
    } catch (error) {
      if (tries === 0 ? !/did not become ready/.test(error.stderr) : tries === MOST_TRIES)
        throw error;
      await sleep(500);
    }
  }
}

/** Calls `use` with a function that asks a question and returns the answer's JSON. */
export async function withProfiler(file, use) {
  try {
    await load(file);
    use((...words) => JSON.parse(command(...words, "--json")));
  } finally {
    command("stop", "--all");
  }
}
