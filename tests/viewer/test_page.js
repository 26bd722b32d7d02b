// The page in Chromium. Its figures are compared with those of `export`.
import assert from "node:assert/strict";
import { test } from "node:test";
import { exported, makeRecording, perftap, range, shareOf, totalsOf, weightOf } from "./command.js";
import { countIn, inBrowser } from "./visitor.js";

const HOSTILE = "</script><img src=x onerror=alert(1)><!--<script>";
const CONTROLS = ["#search", "#invert", "#tab-code", "#weight", "#tracks", "#shown", "#boxes > g"];

// A server with two workers, and a helper process. The work changes halfway.
const server = makeRecording("server", [
  "0 0 100 101 worker",
  "0 0 100 102 worker",
  `0 0 200 200 <b>helper`,
  ...range(10).flatMap((i) => [
    `${i < 5 ? 9 : 1} 0 100 100 main;parse;lex`,
    `${i < 5 ? 1 : 7} 0 100 101 serve;render;walk;walk;escape;walk;k:copy`,
    `${1 + (i % 3)} 1 100 101 serve;render;allocate`,
    "2 0 100 102 serve;parse;u:10",
    "1 0 100 102 serve;parse",
    `1 0 200 200 ...;${HOSTILE}`,
  ]),
]);
perftap("view", "-o", "server.html", "--title", HOSTILE, ...server);
perftap("view", "-o", "empty.html", ...makeRecording("empty", []));
const all = exported(...server);

const has = (name) => (frames) => frames.includes(name);
const endsIn = (name) => (frames) => frames.at(-1) === name;

async function select(visitor, name) {
  await visitor.press("3");
  await visitor.click("#functions .body .label", name);
}

function figureTests(visitor) {
  test("the tables and the graph have export's figures", async () => {
    await visitor.open("server.html");
    const share = (passes) => Math.round(parseFloat(shareOf(all, passes)));
    assert.equal(await visitor.share("render"), share(has("render")));
    assert.deepEqual(await visitor.totals(), totalsOf(all));
    await visitor.press("4");
    const modules = await visitor.rows("#modules .body .row");
    const selfOf = (module) => countIn(modules.find((row) => row[2].startsWith(module))[0]);
    assert.deepEqual([selfOf("gone"), selfOf("[jit]")], [20, 70]);
    await visitor.press("2", "i");
    const [[total, , hottest]] = await visitor.rows("#tree .body .row");
    assert.deepEqual([hottest, countIn(total)], ["lex", weightOf(all, endsIn("lex"))]);
  });

  test("a table sorts by any column", async () => {
    await visitor.open("server.html#tab=functions");
    const first = async () => (await visitor.rows("#functions .body .row"))[0][2];
    assert.equal(await first(), "lex");
    await visitor.click("#functions .head button", "Total");
    assert.equal(await first(), "parse");
    await visitor.click("#functions .head button", "Function");
    await visitor.click("#functions .head button", "Function");
    assert.equal(await first(), "walk");
  });

  test("a function has its callers and callees", async () => {
    await visitor.open("server.html");
    await select(visitor, "parse");
    const listed = async (title) =>
      (await visitor.rows(`[aria-label=${title}] button`)).map(([share, , name]) => [name, share]);
    const entry = (name, ...both) => [name, shareOf(all, (f) => both.every((n) => has(n)(f)))];
    assert.deepEqual(await listed("Callers"), [
      entry("main", "main", "parse"),
      entry("serve", "serve", "parse"),
    ]);
    assert.deepEqual((await listed("Callees"))[0], entry("lex", "lex"));
  });

  test("focus, hide and drop change every stack, and Back undoes each", async () => {
    await visitor.open("server.html");
    const changed = (change) =>
      totalsOf(
        all
          .map(({ frames, weight }) => ({ frames: change(frames), weight }))
          .filter((s) => s.frames),
      );
    for (const [key, change] of [
      ["f", (frames) => has("parse")(frames) && ["", ...frames.slice(frames.indexOf("parse"))]],
      ["h", (frames) => frames.filter((name) => name !== "parse")],
      ["d", (frames) => !has("parse")(frames) && frames],
    ]) {
      await select(visitor, "parse");
      await visitor.press(key);
      assert.deepEqual(await visitor.totals(), changed(change), key);
      await visitor.back();
    }
    assert.deepEqual(await visitor.totals(), totalsOf(all));
  });

  test("the event can be switched", async () => {
    await visitor.open("server.html");
    await visitor.chooseWeight("Samples of page-faults");
    const faults = exported("-e", "page-faults", ...server);
    assert.deepEqual(await visitor.totals(), totalsOf(faults));
    assert.match(await visitor.text("#summary"), RegExp(`^${weightOf(faults)} samples of page-f`));
  });
}

function timelineTests(visitor) {
  const ids = async () => (await visitor.rows(".who")).map((cells) => cells.join(" "));

  test("threads are under their process, and choosing some filters the rest", async () => {
    await visitor.open("server.html");
    assert.deepEqual(await ids(), [
      ...["All ", "app 100", "app 100", "worker 101", "worker 102", "<b>helper 200"],
    ]);
    await visitor.click(".who", "worker102");
    assert.deepEqual(await visitor.totals(), totalsOf(exported("-t", "102", ...server)));
    await visitor.page.keyboard.down("Control");
    await visitor.click(".who", "<b>helper");
    await visitor.page.keyboard.up("Control");
    assert.deepEqual(await visitor.totals(), totalsOf(exported("-t", "102,200", ...server)));
    await visitor.click(".chip");
    await visitor.click(".process .who");
    assert.deepEqual(await visitor.totals(), totalsOf(exported("-p", "100", ...server)));
  });

  test("a dragged range filters the rest, and its address brings it back", async () => {
    await visitor.open("server.html");
    await visitor.dragRange(0.31, 0.72);
    const fragment = await visitor.fragment();
    const [times] = /[\d.]+,[\d.]+/.exec(await visitor.page.$eval(".chip", ({ title }) => title));
    const stacks = exported("--time", times, ...server);
    assert.ok(weightOf(stacks) > 0.3 * weightOf(all) && weightOf(stacks) < 0.5 * weightOf(all));
    assert.deepEqual(await visitor.totals(), totalsOf(stacks));
    await visitor.open(`server.html${fragment}`);
    assert.deepEqual(await visitor.totals(), totalsOf(stacks));
    await visitor.press("Escape");
    assert.deepEqual(await visitor.totals(), totalsOf(all));
  });

  test("keys choose a thread and a range", async () => {
    await visitor.open("server.html");
    await visitor.page.focus("#tracks");
    await visitor.press("ArrowDown", "ArrowDown", "ArrowDown", "Enter", "ArrowRight", "ArrowRight");
    assert.match(await visitor.fragment(), /range=0\.0\d+-0\.0\d+&threads=101_/);
  });
}

function mannerTests(visitor) {
  test("names stay text, and the profile's notes are on the page", async () => {
    await visitor.open("server.html");
    assert.equal(await visitor.page.title(), `${HOSTILE} - perftap`);
    assert.equal(await visitor.text("#title"), HOSTILE);
    const notes = await visitor.text("[aria-label=Notes]");
    assert.match(notes, /10 of 130 stacks .* lack their outer frames/);
    assert.match(notes, /\/bin\/gone/);
    await select(visitor, HOSTILE);
    assert.equal(await visitor.text("#details .name"), HOSTILE);
    assert.equal(await visitor.page.$("img"), null);
  });

  test("it fits a phone and a wall, in light and dark", async () => {
    for (const size of [
      { width: 380, height: 740 },
      { width: 3000, height: 1600 },
    ]) {
      await visitor.open("server.html", size);
      assert.deepEqual(await visitor.outOfSight(...CONTROLS), []);
    }
    const red = () =>
      visitor.page.$eval(".app", (app) => +/\d+/.exec(getComputedStyle(app).backgroundColor)[0]);
    assert.ok((await red()) > 200);
    await visitor.page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
    assert.ok((await red()) < 60);
    await visitor.press("t");
    assert.ok((await red()) > 200);
  });

  test("an empty profile says why, and nonsense in the address is passed over", async () => {
    await visitor.open("empty.html");
    assert.deepEqual(await visitor.outOfSight("#nothing", ".note"), []);
    await visitor.press("2", "3", "4", "5", "i", "f", "w");
    await visitor.open("server.html#tab=x&weight=%&range=9-a&threads=1.&steps=hide-&zoom=.&sort=-");
    assert.deepEqual(await visitor.totals(), totalsOf(all));
  });
}

inBrowser("chromium", (visitor) => {
  for (const declare of [figureTests, timelineTests, mannerTests]) declare(visitor);
});
inBrowser("firefox", timelineTests);
