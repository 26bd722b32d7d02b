// Runs the command of the build that is this program's argument, in a folder of its own.
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const build = resolve(process.argv[2]);
export const folder = mkdtempSync(join(tmpdir(), "perftap-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

/** Returns the folder of one of the packages in package.json, or "" if it is not installed. */
export function findPackage(name) {
  const path = fileURLToPath(new URL(`../../node_modules/${name}`, import.meta.url));
  return existsSync(path) ? path : "";
}

export function run(program, words, options = {}) {
  const defaults = { cwd: folder, encoding: "utf8", stdio: "pipe", maxBuffer: Infinity };
  return execFileSync(program, words, { ...defaults, ...options });
}

export const perftap = (...words) => run(join(build, "perftap"), words);

/** Makes a recording from lines as for tests/profile/make_recording.c, and returns how to read it. */
export function makeRecording(name, lines) {
  run("mkdir", [name]);
  const options = { cwd: join(folder, name), input: `${lines.join("\n")}\n` };
  run(join(build, "tests/profile/make_recording"), [], options);
  return ["--sysroot", name, `${name}/perf.data`];
}

/** The stacks that `export` gives. */
export function exported(...words) {
  const lines = perftap("export", "--format", "folded", ...words).split("\n");
  return lines.filter(Boolean).map((line) => {
    const [, frames, weight] = /^(.*) (\d+)$/.exec(line);
    return { frames: frames.split(";"), weight: +weight };
  });
}

export const weightOf = (stacks, passes = () => true) =>
  stacks.reduce((sum, { frames, weight }) => sum + (passes(frames) ? weight : 0), 0);

export const shareOf = (stacks, passes, decimals = 2) =>
  `${((100 * weightOf(stacks, passes)) / weightOf(stacks)).toFixed(decimals)}%`;

/** Each function's self and total. */
export function totalsOf(stacks) {
  const names = new Set(stacks.flatMap(({ frames }) => frames.slice(1)));
  const totals = (name) => [
    weightOf(stacks, (frames) => frames.at(-1) === name),
    weightOf(stacks, (frames) => frames.includes(name, 1)),
  ];
  return new Map([...names].map((name) => [name, totals(name)]));
}

export const range = (count) => [...Array(count).keys()];
