// See view.sh. The million samples are g++'s stacks, dealt at random to 16 threads of four names.
import { closeSync, mkdirSync, openSync, statSync, writeSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { startBrowser } from "../tests/viewer/browser.js";
import { build, exported, folder, perftap, range, run } from "../tests/viewer/command.js";

const SAMPLES = 1e6;
const THREADS = 16;
const DEEPEST = 900;
const RUNS = +(process.env.RUNS ?? 5);

const report = (what, figure) => console.log(`  ${what.padEnd(28)} ${figure}`);
const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

function writePage(name, ...recording) {
  const start = performance.now();
  perftap("view", "-o", name, ...recording);
  report("perftap view", `${((performance.now() - start) / 1000).toFixed(2)} s`);
  report("size", `${(statSync(join(folder, name)).size / 2 ** 20).toFixed(2)} MiB`);
}

function dealSamples(stacks) {
  const offsets = new Map();
  const offsetOf = (name) =>
    offsets.get(name) ?? offsets.set(name, 16 * offsets.size + 16).get(name);
  const deck = stacks.flatMap(({ frames, weight }) => {
    const words = frames.slice(1, DEEPEST).map((name) => `u:${offsetOf(name).toString(16)}`);
    return Array(weight).fill(words.join(";"));
  });
  const lines = openSync(join(folder, "lines"), "w");
  for (const i of range(THREADS)) writeSync(lines, `0 0 100 ${101 + i} pool-${i % 4}\n`);
  for (let i = 0, seed = 1; i < SAMPLES; i++) {
    seed = (seed * 48271) % 0x7fffffff;
    writeSync(lines, `1 0 100 ${101 + (seed % THREADS)} ${deck[(seed >> 4) % deck.length]}\n`);
  }
  closeSync(lines);
  mkdirSync(join(folder, "million"));
  const stdio = [openSync(join(folder, "lines"))];
  run(join(build, "bench/make_recording"), [], { cwd: join(folder, "million"), stdio });
}

/** Milliseconds from the page's start, or from the last input, to the end of the next frame. */
const untilPainted = (page) =>
  page.evaluate(() => globalThis.painted.then((end) => end - globalThis.start));

function watchFrames() {
  const nextFrame = () =>
    new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))));
  globalThis.start = 0;
  addEventListener("load", () => (globalThis.painted = nextFrame()));
  for (const type of ["click", "keydown", "pointermove"]) {
    const note = ({ timeStamp }) =>
      ([globalThis.start, globalThis.painted] = [timeStamp, nextFrame()]);
    addEventListener(type, note, { capture: true });
  }
}

async function timeActions(page, name) {
  const times = {};
  const tools = await page.createCDPSession();
  const cpuTime = async () => {
    const { metrics } = await tools.send("Performance.getMetrics");
    return 1000 * metrics.find((metric) => metric.name === "TaskDuration").value;
  };
  const time = async (what, action) => {
    const before = await cpuTime();
    await action();
    (times[what] ??= []).push([await untilPainted(page), (await cpuTime()) - before]);
  };
  await tools.send("Performance.enable", { timeDomain: "threadTicks" });
  const place = (selector, index = 0) =>
    page.$$eval(selector, (found, i) => found[i].getBoundingClientRect().toJSON(), index);
  for (const i of range(RUNS)) {
    await page.goto("about:blank");
    await time("open", () => page.goto(pathToFileURL(join(folder, name))));
    const box = await place("#boxes > g", 1);
    await time("zoom", () => page.mouse.click(box.x + box.width / 2, box.y + box.height / 2));
    await time("zoom out", () => page.keyboard.press("Escape"));
    const axis = await place(".axis");
    await page.mouse.move(axis.x + axis.width * 0.02 * (i + 1), axis.y + 40);
    await page.mouse.down();
    await time("range", () => page.mouse.move(axis.x + axis.width * 0.9, axis.y + 40));
    await page.mouse.up();
    const thread = await place(".who", 2);
    await time("choose a thread", () => page.mouse.click(thread.x + 30, thread.y + 8));
    await page.keyboard.press("Escape");
    await untilPainted(page);
    await time("invert", () => page.keyboard.press("i"));
    await time("table of functions", () => page.keyboard.press("3"));
  }
  for (const what in times) {
    const [wall, cpu] = [0, 1].map((part) =>
      median(times[what].map((pair) => pair[part])).toFixed(0),
    );
    report(what, `${wall} ms, with ${cpu} ms of CPU time in the page's thread`);
  }
}

const source = fileURLToPath(new URL("workloads/templates.cpp", import.meta.url));
perftap("record", "--", "g++", "-std=c++17", "-O2", "-c", source, "-o", "/dev/null");
const stacks = exported("perf.data");
dealSamples(stacks);

const { browser, stop } = await startBrowser("chromium");
try {
  const page = await browser.newPage();
  await page.setViewport({ width: 1400, height: 860 });
  await page.evaluateOnNewDocument(watchFrames);
  console.log(`g++, ${stacks.reduce((sum, { weight }) => sum + weight, 0)} samples`);
  writePage("g++.html", "perf.data");
  await timeActions(page, "g++.html");
  console.log(`${SAMPLES} samples`);
  writePage("million.html", "--sysroot", "million", "million/perf.data");
  await timeActions(page, "million.html");
} finally {
  await stop();
}
