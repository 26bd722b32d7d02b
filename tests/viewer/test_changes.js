// The differential flame graph and page, against the figures of `diff --json`.
import assert from "node:assert/strict";
import { readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { build, folder, perftap, run } from "./command.js";
import { inBrowser } from "./visitor.js";

const [MUCH_LESS, NOISE, MORE, MUCH_MORE] = ["#5c9fe3", "#e3ddd4", "#f6b0a1", "#ec6f5e"];
const SIDES = ["--sysroot", ".", "before", "after"];

// The first line numbers the functions alike in both, so that one map names them.
for (const [name, scan, sort, emit, last] of [
  ["before", 3000, 1000, 1000, "old"],
  ["after", 3040, 1300, 400, "new"],
]) {
  const counts = [1, scan, sort, emit, 200];
  const stacks = ["parse;scan;sort;emit;old;new", "parse;scan", "sort", "emit", last];
  const input = stacks.map((stack, i) => `${counts[i]} 0 100 100 main;${stack}\n`).join("");
  rmSync(join(folder, "tmp"), { recursive: true, force: true });
  run(join(build, "tests/profile/make_recording"), [], { input });
  renameSync(join(folder, "perf.data"), join(folder, name));
}
perftap("diff", "-o", "changes.svg", ...SIDES);
perftap("diff", "-o", "changes.html", ...SIDES);
const changes = perftap("diff", "--json", ...SIDES)
  .trim()
  .split("\n")
  .map(JSON.parse);
const COLOURS = { parse: NOISE, sort: MORE, emit: MUCH_LESS, new: MUCH_MORE };

test("the still picture is red or blue only beyond the error", () => {
  const svg = readFileSync(join(folder, "changes.svg"), "utf8");
  const boxes = [...svg.matchAll(/<g><title>(\w+) \(.*; ([\d,]+) before\).*fill="(#\w+)"/g)];
  const shown = Object.fromEntries(boxes.map(([, name, ...rest]) => [name, rest]));
  for (const name in COLOURS) assert.equal(shown[name][1], COLOURS[name], name);
  assert.deepEqual([shown.all[0], shown.sort[0]], ["5,201,000,000", "1,000,000,000"]);
});

inBrowser("chromium", (visitor) => {
  const colourOf = (name) =>
    visitor.page.$$eval(
      "#boxes > g",
      (boxes, text) =>
        boxes.find((box) => box.textContent === text)?.firstChild.getAttribute("fill"),
      name,
    );

  test("the live graph has the same colours, and can take its widths from before", async () => {
    await visitor.open("changes.svg");
    for (const name in COLOURS) assert.equal(await colourOf(name), COLOURS[name], name);
    await visitor.point("#boxes > g", "sort");
    assert.match(await visitor.text("#tooltip"), /1.00\ss → 1.30\ss: \+300\sms ± .* \(\+30.0%\)/);
    assert.equal(await colourOf("old"), undefined);
    await visitor.press("w");
    assert.deepEqual([await colourOf("old"), await visitor.share("emit")], [MUCH_LESS, 19]);
    await visitor.press("i");
    assert.equal(await colourOf("sort"), MORE);
  });

  test("the page's table has diff's changes and errors, and no noise above a change", async () => {
    await visitor.open("changes.html#tab=functions");
    const rows = await visitor.rows("#functions .body .row");
    const shown = rows.slice(0, 5).map(([change, , , , name]) => [name, change]);
    assert.deepEqual(
      shown
        .map(([name]) => name)
        .sort()
        .join(),
      changes
        .map((change) => change.function)
        .sort()
        .join(),
    );
    for (const [i, [name, text]] of shown.entries()) {
      const { change, error, significant } = changes.find((one) => one.function === name);
      const [, growth, margin, ratio] = /^(\S+) ms ± (\S+) ms ?(.*)$/.exec(text.replace("−", "-"));
      assert.deepEqual(
        [+growth, margin, Boolean(ratio), significant],
        [change / 1000, (error / 1000).toPrecision(3), i < 4, i < 4],
      );
    }
    const [[, , first]] = await visitor.rows('[aria-label="Grew most"] button');
    assert.equal(first, "sort");
  });
});
