// The SVG in each browser. Its figures are compared with those of `export`.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { inFirefoxWindow, saveFromFirefox } from "./browser.js";
import { exported, folder, makeRecording, perftap, range, shareOf } from "./command.js";
import { inBrowser } from "./visitor.js";

const LONG_NAME = `std::map<${"std::pair<int+long> ".repeat(90)}end>::operator[]`;
const HOSTILE_NAME = "</text>]]><script>document.documentElement.id='hacked'</script>&amp";
const CONTROLS = ["#search", "#invert", "#fold", "#reset", "#selection"];

function draw(name, lines) {
  const recording = makeRecording(name, lines);
  perftap("flamegraph", "-o", `${name}.svg`, ...recording);
  return exported(...recording);
}

const usual = draw("usual", [
  "40 0 100 100 main;parse;Task::operator()",
  "20 0 100 100 main;parse;parse;k:copy",
  `15 0 100 100 main;emit;${LONG_NAME}`,
  "8 0 100 100 main;operator|;u:10",
  "12 0 100 100 ...;deep",
  `5 0 100 100 main;${HOSTILE_NAME}`,
]);
// 120,000 boxes, of which the sought ones are among the narrowest.
const wide = draw("wide", [
  "9000 0 100 100 main;broad",
  ...range(12_000).map(
    (i) =>
      `${1 + (i === 600)} 0 100 100 main;f${i % 100};g${i % 121};a;b;c;d;e;h;j;k;${i % 40 ? "rest" : "page_fault"}`,
  ),
]);
draw("deep", ["10 0 100 100 main;other", `90 0 100 100 main;${"recurse;".repeat(400)}hot`]);

const has = (text) => (frames) => frames.some((frame) => frame.includes(text));

function pointerTests(visitor) {
  test("a click zooms, and the graph inverts", async () => {
    await visitor.open("usual.svg");
    assert.deepEqual([await visitor.share("parse"), await visitor.share("emit")], [60, 15]);
    await visitor.click("#boxes > g", "parse");
    assert.deepEqual([await visitor.share("Task"), await visitor.share("emit")], [67, 0]);
    await visitor.click("#reset");
    assert.equal(await visitor.share("Task"), 40);
    await visitor.click("#invert");
    assert.ok((await visitor.box("Task")).y < (await visitor.box("main")).y);
    assert.equal(await visitor.page.evaluate(() => document.documentElement.id), "");
  });

  test("a long name is shown whole, and can be copied", async () => {
    await visitor.open("usual.svg");
    await visitor.point("#boxes > g", "std::map<>");
    assert.deepEqual((await visitor.rows("#tooltip"))[0].slice(0, 3), [
      LONG_NAME,
      "[jit]",
      "15 samples (15.00%), self 15.00%",
    ]);
    assert.deepEqual(await visitor.outOfSight("#tooltip"), []);
    await visitor.press("c");
    await visitor.page.waitForSelector("#toast:not(:empty)");
    await visitor.page.focus("#search");
    await visitor.page.keyboard.down("Control");
    await visitor.press("v");
    await visitor.page.keyboard.up("Control");
    assert.equal(await visitor.page.$eval("#search", ({ value }) => value), LONG_NAME);

    await visitor.open("usual.svg", { width: 400, height: 420 });
    await visitor.point("#boxes > g", "opera");
    assert.match(await visitor.text("#tooltip"), /the name goes on/);
    await visitor.click("#boxes > g", "opera");
    assert.equal(await visitor.text("#selection .name"), LONG_NAME);
  });

  test("the root stays in sight when the window shrinks", async () => {
    await visitor.open("deep.svg");
    await visitor.page.$eval("#pane", (pane) => (pane.scrollTop = pane.scrollHeight));
    await visitor.page.setViewport({ width: 1280, height: 500 });
    await visitor.page.waitForFunction(() => document.querySelector("#pane").clientHeight < 500);
    await visitor.settle();
    assert.ok((await visitor.box("all")).inSight);
  });

  test("the tooltip follows the wheel", async () => {
    await visitor.open("deep.svg");
    await visitor.point("#boxes > g", "hot");
    await visitor.page.mouse.wheel({ deltaY: 200 });
    await visitor.page.waitForFunction(
      () => document.querySelector("#tooltip .name").textContent === "recurse",
    );
  });
}

function searchTests(visitor) {
  test("a search gives the share of the stacks that have a match", async () => {
    await visitor.open("usual.svg");
    for (const [query, passes, reading = ""] of [
      ["operator()", has("operator()")],
      ["[cut short]", has("[cut short]")],
      ["operator|", has("operator|")],
      ["std::map<>::operator[]", has("std::map")],
      ["..operator[]", has("std::map")],
      ["PARSE ", has("parse")],
      ["gone", has("gone+0x"), ", by module"],
      ["^(emit|deep)$", (frames) => has("emit")(frames) || has("deep")(frames), ", as a pattern"],
    ]) {
      assert.equal(await visitor.search(query), `${shareOf(usual, passes)} matched${reading}`);
    }
  });

  test("boxes that are too narrow to draw count, and Enter goes to each", async () => {
    await visitor.open("wide.svg");
    assert.equal(await visitor.search("page_fault"), `${shareOf(wide, has("page_fault"))} matched`);
    assert.ok(await visitor.place("#boxes .hides-match"));
    await visitor.press("/", "Enter");
    assert.match(await visitor.text("#selection"), /^page_fault.* 2 samples/);
    assert.deepEqual(await visitor.outOfSight("#boxes .match"), []);
    await visitor.press("Enter");
    assert.match(await visitor.text("#selection"), /^page_fault.* 1 sample /);
  });
}

function stateTests(visitor, browser) {
  const view = async () => [await visitor.share("Task"), await visitor.text("#matched")];

  test("the view is in the address, in the history, and in a saved copy", async () => {
    await visitor.open("usual.svg");
    await visitor.search("copy");
    await visitor.click("#boxes > g", "parse");
    const fragment = await visitor.fragment();
    await visitor.click("#invert");
    await visitor.back();
    assert.deepEqual(await view(), [67, "20.00% matched"]);
    await visitor.back();
    assert.deepEqual(await view(), [40, "20.00% matched"]);
    await visitor.open(`usual.svg${fragment}`);
    assert.deepEqual(await view(), [67, "20.00% matched"]);
    if (browser !== "firefox") return;
    await saveFromFirefox(visitor.browser, join(folder, "saved.svg"));
    await visitor.open("saved.svg");
    assert.deepEqual(await view(), [67, "20.00% matched"]);
    await visitor.press("Escape");
    assert.deepEqual(await view(), [40, ""]);
  });

  test("keys reach the frames and the controls", async () => {
    await visitor.open("usual.svg");
    await visitor.press("ArrowUp", "ArrowUp", "ArrowUp");
    assert.equal(await visitor.text("#selection .name"), "parse");
    await visitor.press("ArrowLeft", "ArrowLeft", "Enter");
    assert.equal(await visitor.share("emit"), 100);
    await visitor.press("Backspace", "Home", "End");
    assert.equal(await visitor.text("#selection .name"), "Task::operator()");
    await visitor.press("/", "Tab", "Tab", "Enter");
    assert.ok(await visitor.place('#invert[aria-pressed="true"]'));
  });

  test("a narrow window has every control", async () => {
    await visitor.open("usual.svg#search=parse", { width: 480, height: 600 });
    assert.deepEqual(await visitor.outOfSight(...CONTROLS, "#matched", "#boxes > g"), []);
  });

  test("a deep recursion opens at its hot function, and folds", async () => {
    await visitor.open("deep.svg");
    assert.ok((await visitor.box("hot")).inSight);
    await visitor.click("#fold");
    assert.ok((await visitor.box("hot")).inSight && (await visitor.box("all")).inSight);
    assert.equal(await visitor.share("hot"), 90);
  });
}

async function assertFitsAtZoom(visitor, zoom) {
  await visitor.page.waitForFunction((ratio) => devicePixelRatio === ratio, {}, zoom);
  await visitor.settle();
  await visitor.point("#boxes > g", "parse");
  assert.equal(await visitor.text("#tooltip .name"), "parse");
  assert.deepEqual(await visitor.outOfSight(...CONTROLS, "#boxes > g", "#tooltip"), []);
  const { width } = await visitor.box("all");
  assert.ok(width > 0.9 * (await visitor.page.evaluate(() => innerWidth)));
}

for (const browser of ["chromium", "firefox"]) {
  inBrowser(browser, (visitor) => {
    if (browser === "firefox") {
      test("it fits the window at any zoom", async () => {
        await visitor.open("usual.svg", null);
        for (const zoom of [1.25, 2, 1]) {
          await inFirefoxWindow(visitor.browser, `gBrowser.selectedBrowser.fullZoom = ${zoom}`);
          await assertFitsAtZoom(visitor, zoom);
        }
      });
    }
    for (const declare of [pointerTests, searchTests, stateTests]) declare(visitor, browser);
  });
}

for (const zoom of [1.25, 2]) {
  const declare = (visitor) =>
    test("it fits the window", async () => {
      await visitor.open("usual.svg", null);
      await assertFitsAtZoom(visitor, zoom);
    });
  inBrowser("chromium", declare, { zoom });
}
