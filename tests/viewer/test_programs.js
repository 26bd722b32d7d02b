// What only real programs have: code, and time spent waiting.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { exported, folder, perftap, run, shareOf, weightOf } from "./command.js";
import { profilerLack, withProfiler } from "./profiler_cli.js";
import { inBrowser } from "./visitor.js";

function compile(name, source) {
  run("gcc", [
    "-O1",
    "-g",
    "-pthread",
    "-o",
    name,
    fileURLToPath(new URL(source, import.meta.url)),
  ]);
  return `./${name}`;
}

const faults = [
  "-e",
  "page-faults:u",
  "-c",
  "1",
  "--call-graph",
  "dwarf,2048",
  "--ring-size",
  "4M",
];
perftap("record", "-o", "code.data", ...faults, "--", compile("code", "../cli/annotated.c"));
perftap("view", "-o", "code.html", "code.data");
perftap("view", "-o", "bare.html", "--no-source", "code.data");
perftap("record", "-o", "wall.data", "--wall", "--", compile("waiting", "waiting.c"));
perftap("view", "-o", "wall.html", "wall.data");

const has = (name) => (frames) => frames.includes(name);

test("source can be left out", () => {
  const hasSource = (name) => readFileSync(join(folder, name), "utf8").includes("the plain store");
  assert.deepEqual([hasSource("code.html"), hasSource("bare.html")], [true, false]);
});

function codeTests(visitor) {
  const sharesOf = async (text) =>
    (await visitor.rows("#source .body .row")).find((row) => row[3].includes(text)).slice(0, 2);

  test("lines and instructions have the faults that they took", async () => {
    await visitor.open("code.html#tab=code", { width: 1400, height: 1000 });
    await visitor.click(".choices .label", "touch");
    assert.deepEqual(await sharesOf("the plain store"), ["75.0%", "75.0%"]);
    assert.deepEqual(await sharesOf("the inlined store"), ["25.0%", "25.0%"]);
    assert.deepEqual(await sharesOf("the inlined call"), ["", "25.0%"]);
    const selected = async () => (await visitor.rows("#instructions-selected"))[0];
    const [share, address] = await selected();
    assert.equal(share, "75.0%");
    assert.match(perftap("annotate", "code.data"), RegExp(`75.0% +75.0% +${address}\\b`));
    await visitor.click(".caption .link", "Next hottest");
    assert.equal((await selected())[0], "25.0%");
    await visitor.click("#source .label", "        pages[i * PAGE] = 1");
    assert.equal((await selected())[0], "75.0%");

    await visitor.click("[aria-label=Callers] .label", "main");
    assert.match((await sharesOf("the real call")).join(), /^,(99\.\d|100\.0)%$/);
  });

  test("the shares of lines follow the filters", async () => {
    await visitor.open("code.html#tab=code", { width: 1400, height: 1000 });
    await visitor.click(".choices .label", "touch");
    const rows = perftap("export", "--format", "csv", "code.data").split("\n").slice(1);
    const start = +/"start":(\d+)/.exec(readFileSync(join(folder, "code.html"), "utf8"))[1] / 1e6;
    const since = (row) => (parseFloat(row) - start).toFixed(6);
    const touches = rows.filter((row) => row.includes(",touch,"));
    const range = `range=${since(touches[320])}-${since(touches[390])}`;
    await visitor.open(`code.html${await visitor.fragment()}&${range}`, {
      width: 1400,
      height: 1000,
    });
    assert.deepEqual(await sharesOf("the plain store"), ["", ""]);
    assert.deepEqual(await sharesOf("the inlined store"), ["100.0%", "100.0%"]);
  });
}

function waitingTests(visitor) {
  test("each kind of time has export's shares", async () => {
    await visitor.open("wall.html");
    for (const [title, weight, name] of [
      ["Wall-clock time", "wall", "nap"],
      ["Waiting time", "wait", "nap"],
      ["CPU time", "cpu", "compute"],
    ]) {
      await visitor.chooseWeight(title);
      const expected = parseFloat(shareOf(exported("--weight", weight, "wall.data"), has(name)));
      const shown = parseFloat(await visitor.search(`/^${name}$/`));
      assert.ok(
        expected > 0 && Math.abs(shown - expected) < 0.03,
        `${title}: ${shown} ${expected}`,
      );
    }
  });

  test("a wait is listed under the function that asked, and idle threads can go", async () => {
    await visitor.open("wall.html");
    const listed = async (title) =>
      (await visitor.rows(`[aria-label="${title}"] .list button`)).map((row) => row.at(-1));
    assert.deepEqual((await listed("Blocked the longest")).slice(0, 2), ["main", "nap"]);
    assert.ok((await listed("Hottest functions, by self")).every((name) => !/blocked/.test(name)));
    await visitor.click("#idle", "Leave out 1 idle thread");
    assert.match(await visitor.text(".chip"), /^worker/);
    assert.equal((await listed("Blocked the longest"))[0], "nap");
    assert.equal(await visitor.place("#idle"), null);
    await visitor.press("3");
    await visitor.click("#functions .label", "[blocked");
    assert.deepEqual(await listed("Who waits"), ["nap"]);
  });

  test("the timeline shows a wait, and a range takes its part of it", async () => {
    await visitor.open("wall.html#span=0.3-0.5&range=0.35-0.45");
    await visitor.click(".who", "worker");
    assert.match(await visitor.text("#shown"), /^(9\d\.\d|10\d)\sms/);
    await visitor.point(".track[aria-selected=true] canvas");
    assert.match(await visitor.text("#tooltip"), /blocked: (9\d|100)%.*nap/);
  });
}

inBrowser("chromium", (visitor) => {
  codeTests(visitor);
  waitingTests(visitor);
});

if (profilerLack) console.log(`skipped: ${profilerLack}`);
test(
  "the Firefox Profiler gets waits as time and as markers",
  { skip: !!profilerLack },
  async () => {
    perftap("export", "--format", "firefox", "-o", "wall.json", "wall.data");
    await withProfiler("wall.json", (ask) => {
      const worker = ask("thread", "list").threads.find(({ name }) => name === "worker");
      const thread = ["--thread", worker.threadHandle];
      const { functions, weightType } = ask("thread", "functions", ...thread);
      const milliseconds = weightOf(exported("wall.data"), has("nap")) / 1000;
      const { totalSamples } = functions.find(({ name }) => name === "nap");
      assert.equal(weightType, "tracing-ms");
      assert.ok(
        milliseconds > 300 && Math.abs(totalSamples - milliseconds) < 0.1,
        `${totalSamples}`,
      );
      const { categories } = ask("thread", "samples", ...thread).categoryBreakdown;
      assert.ok(["Blocked", "User"].every((kind) => categories.some(({ name }) => name === kind)));
      const markers = ask("thread", "markers", "--has-stack", "--min-duration", "50", ...thread);
      assert.match(JSON.stringify(markers), /\[blocked: \w*nanosleep\w*\]/);
    });
  },
);
