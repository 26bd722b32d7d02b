// `export --format firefox`, as the Firefox Profiler's own command reads it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { exported, makeRecording, perftap, totalsOf } from "./command.js";
import { profilerLack, withProfiler } from "./profiler_cli.js";

if (profilerLack) {
  console.log(`skipped: ${profilerLack}`);
  process.exit(77);
}

const recording = makeRecording("usual", [
  "0 0 100 101 worker",
  '0 0 200 200 "quoted"',
  "30 0 100 100 main;parse;parse;lex",
  "7 1 100 100 main;allocate",
  "20 0 100 101 serve;u:10",
  "10 0 100 100 main;emit;k:write",
  "5 0 200 200 ...;a\\b",
]);

function shownTotals(ask, ...words) {
  const { functions } = ask("thread", "functions", ...words);
  return new Map(functions.map((one) => [one.name, [one.selfSamples, one.totalSamples]]));
}

test("it has the threads, stacks, times, categories and notes", async () => {
  perftap("export", "--format", "firefox", "-o", "usual.json", ...recording);
  await withProfiler("usual.json", (ask) => {
    const { threads } = ask("thread", "list");
    assert.deepEqual(
      threads.map(({ processName, pid, name, tid }) => [processName, pid, name, tid]),
      [
        ["app", "100", "app", 100],
        ["app", "100", "worker", 101],
        ['"quoted"', "200", '"quoted"', 200],
      ],
    );
    for (const { threadHandle, tid } of threads) {
      const stacks = exported("-t", `${tid}`, ...recording);
      assert.deepEqual(shownTotals(ask, "--thread", threadHandle), totalsOf(stacks));
    }
    const { categories } = ask("thread", "samples").categoryBreakdown;
    assert.deepEqual(
      categories.map(({ name, samples }) => [name, samples]),
      [
        ["JIT", 30],
        ["Kernel", 10],
      ],
    );
    assert.match(JSON.stringify(ask("profile", "meta")), /5 of 65 stacks .* lack their outer/);
    ask("zoom", "push", "0.0595,0.070");
    assert.deepEqual(shownTotals(ask).get("main"), [0, 7]);
  });
});

test("another event is weighed by its period", async () => {
  const choice = ["-e", "page-faults", "--weight", "period", "--by", "line", ...recording];
  perftap("export", "--format", "firefox", "-o", "faults.json", ...choice);
  await withProfiler("faults.json", (ask) =>
    assert.deepEqual(shownTotals(ask), totalsOf(exported(...choice))),
  );
});

test("trace events load too, with a marker for each slice", async () => {
  perftap("export", "--format", "trace-events", "-o", "trace.json", ...recording);
  await withProfiler("trace.json", (ask) => {
    const { threads } = ask("thread", "list");
    assert.deepEqual(threads.map(({ name }) => name).sort(), ['"quoted"', "app", "worker"]);
    const { threadHandle } = threads.find(({ name }) => name === "app");
    const { byType } = ask("thread", "markers", "--thread", threadHandle);
    assert.deepEqual(byType.map(({ markerName, count }) => [markerName, count]).sort(), [
      ["emit", 1],
      ["lex", 1],
      ["main", 2], // The other event's samples leave a gap.
      ["parse", 2],
      ["write", 1],
    ]);
  });
});

test("an empty profile loads", async () => {
  perftap("export", "--format", "firefox", "-o", "empty.json", ...makeRecording("empty", []));
  await withProfiler("empty.json", (ask) =>
    assert.match(JSON.stringify(ask("profile", "meta")), /has no samples/),
  );
});
