// The scripts' arithmetic, against the same figures worked out naively from lists of stacks.
import assert from "node:assert/strict";
import { test } from "node:test";
import { unpack, unpackDifferences } from "../../viewer/model/columns.js";
import { Measure } from "../../viewer/model/measure.js";
import { abridge, fit } from "../../viewer/model/names.js";
import { findMatches, matchingCalls } from "../../viewer/model/search.js";
import { Stacks, applyStep, foldRecursion } from "../../viewer/model/stacks.js";
import { markedWeight, neighbours, totalsBy } from "../../viewer/model/totals.js";
import { InvertedTree, UprightTree, pathTo } from "../../viewer/model/trees.js";

const FUNCTIONS = [..."@abcde"].map((name, id) => ({ id, name, module: "" }));
const [, A, B] = FUNCTIONS;
const idOf = (letter) => FUNCTIONS.findIndex(({ name }) => name === letter);

/** Rows of a stack, which is a letter a frame, and a weight. */
function randomRows(seed) {
  const random = (limit) => (seed = (seed * 48271) % 0x7fffffff) % limit;
  const stack = () => Array.from({ length: 1 + random(9) }, () => "abcde"[random(5)]).join("");
  return Array.from({ length: 60 }, () => [stack(), random(7)]);
}

function shapeOf(rows) {
  const prefixes = rows.flatMap(([stack]) => [...stack].map((_, i) => stack.slice(0, i + 1)));
  const paths = ["", ...new Set(prefixes)].sort();
  const rises = Int32Array.from(paths, (path, i) => i && paths[i - 1].length + 1 - path.length);
  const functions = Int32Array.from(paths, (path) => idOf(path.at(-1) ?? "@"));
  const rowStacks = Int32Array.from(rows, ([stack]) => paths.indexOf(stack));
  return { stacks: Stacks.fromRises(rises, functions), rowStacks };
}

const measureOf = (rows, shape = shapeOf(rows)) =>
  new Measure(
    shape,
    Float64Array.from(rows, ([, weight]) => weight),
  );

const weightOf = (rows, passes) =>
  rows.reduce((sum, [stack, weight]) => sum + (passes(stack) ? weight : 0), 0);

const spell = (call) =>
  pathTo(call)
    .map(({ name }) => name)
    .join("");

function assertTreeIs(tree, rows, call = tree.root) {
  const path = spell(call);
  assert.equal(
    call.total,
    weightOf(rows, (stack) => stack.startsWith(path)),
    path,
  );
  const children = tree.children(call);
  assert.equal(
    children.reduce((sum, child) => sum + child.total, 0),
    weightOf(rows, (stack) => stack.startsWith(path) && stack !== path),
  );
  assert.equal(new Set(children.map(({ func }) => func)).size, children.length);
  for (const child of children) assertTreeIs(tree, rows, child);
}

function property(name, check) {
  test(name, () => {
    for (let seed = 1; seed <= 20; seed++) check(randomRows(seed * 7919));
  });
}

const mapStacks = (rows, change) =>
  rows.map(([stack, weight]) => [change(stack), weight]).filter(([stack]) => stack !== null);

property("the trees have the weight of every path", (rows) => {
  assertTreeIs(new UprightTree(FUNCTIONS, measureOf(rows)), rows);
  const reversed = mapStacks(rows, (stack) => [...stack].reverse().join(""));
  assertTreeIs(new InvertedTree(FUNCTIONS, measureOf(rows), []), reversed);
});

property("focus, hide, drop and folding change each stack as they say", (rows) => {
  const fold = (stack) => [...stack].reduce((kept, frame) => kept.split(frame, 1)[0] + frame, "");
  const step = (verb, func) => (shape) => applyStep(shape, { verb, func });
  for (const [reshape, change] of [
    [step("focus", A), (stack) => /a.*/.exec(stack)?.[0] ?? null],
    [step("hide", A), (stack) => stack.replaceAll("a", "")],
    [step("drop", A), (stack) => (stack.includes("a") ? null : stack)],
    [foldRecursion, fold],
    [
      (shape) => step("focus", B)(step("drop", A)(shape)),
      (stack) => (stack.includes("a") ? null : (/b.*/.exec(stack)?.[0] ?? null)),
    ],
  ]) {
    const measure = measureOf(rows, reshape(shapeOf(rows)));
    assertTreeIs(new UprightTree(FUNCTIONS, measure), mapStacks(rows, change));
  }
});

property("a stack counts once for a function, and for one caller and one callee", (rows) => {
  const measure = measureOf(rows);
  const { self, total } = totalsBy(measure, null, FUNCTIONS.length);
  const { callers, callees } = neighbours(measure, A.id);
  for (const { id, name } of FUNCTIONS.slice(1)) {
    const actual = [self[id], total[id], new Map(callers).get(id), new Map(callees).get(id)];
    const tests = [
      (stack) => stack.endsWith(name),
      (stack) => stack.includes(name),
      (stack) => stack[stack.indexOf("a") - 1] === name,
      (stack) => stack.includes("a") && stack[stack.lastIndexOf("a") + 1] === name,
    ];
    assert.deepEqual(
      actual.map((weight) => weight ?? 0),
      tests.map((passes) => weightOf(rows, passes)),
    );
  }
});

property("the matches come heaviest first, and add up to the matched weight", (rows) => {
  const measure = measureOf(rows);
  const marked = Uint8Array.of(0, 1, 1, 0, 0, 0);
  const expected = weightOf(rows, (stack) => /[ab]/.test(stack));
  assert.equal(markedWeight(measure, marked), expected);
  for (const Tree of [UprightTree, InvertedTree]) {
    const found = [...matchingCalls(new Tree(FUNCTIONS, measure, []), marked)];
    const weights = found.map((call) => call.total);
    assert.deepEqual(
      weights,
      weights.toSorted((left, right) => right - left),
    );
    assert.equal(
      weights.reduce((sum, weight) => sum + weight),
      expected,
    );
  }
});

test("columns hold large numbers, repeats and differences", () => {
  assert.deepEqual(
    [...unpack("AfgBB*C/////////f", new Float64Array(7))],
    [0, 31, 32, 1, 1, 1, 2 ** 50 - 1],
  );
  assert.deepEqual([...unpackDifferences("KDA*B", new Int32Array(4))], [5, 3, 3, 3]);
});

test("a name loses its template arguments, its scopes, and then its end", () => {
  assert.equal(abridge("map<a<b>, c->d>::operator<<int>"), "map<>::operator<<int>");
  assert.equal(abridge("<T as Trait<U>>::run"), "<T as Trait<>>::run");
  const name = "vector<int>::push_back";
  assert.deepEqual(
    [22, 21, 11, 9, 8, 3].map((columns) => fit(name, columns)),
    [name, "vector<>::push_back", "..push_back", "push_back", "push_b..", ""],
  );
  assert.equal(fit("日本語の名前", 7), "日本..");
  for (const [label, columns, shown] of [
    ["compress/flate.(*writer).findMatch", 22, "..(*writer).findMatch"],
    ["net/http.serve.func1", 9, "serve.f.."],
    ["void java.util.TreeMap.clear()", 16, "..TreeMap.clear"],
    ["merge_sorted.part.0", 10, "merge_so.."],
    ["libsqlite3.so.0.8.6+0xfc0b0", 16, "libsql..+0xfc0b0"],
    ["parse_statement (lexer.c:88)", 20, "parse.. (lexer.c:88)"],
  ]) {
    assert.equal(fit(label, columns), shown);
    const functions = ["all", label, "other"].map((text, id) => ({ id, name: text, module: "" }));
    assert.deepEqual([...findMatches(functions, shown).marked], [0, 1, 0], shown);
  }
});

test("a query is read in one way only", () => {
  const functions = [
    ["all", ""],
    ["Task::operator()", "/bin/parser"],
    ["operator new", "/lib/libstdc++.so.6"],
    ["libstdc++.so.6+0x12a0", "/lib/libstdc++.so.6"],
    ["std::map<int, long>::operator[]", "/bin/parser"],
    ["parse", "/bin/parser"],
  ].map(([name, module], id) => ({ id, name, module }));
  for (const [query, expected] of [
    ["operator()", "text 1"],
    ["operator|", "nothing "],
    ["operator||", "nothing "],
    ["operator*", "nothing "],
    ["[cut short]", "nothing "],
    ["all", "nothing "],
    [" PARSE\t", "text 5"],
    ["std::map<>::operator[]", "text 4"],
    ["std::map<>::op..", "text 4"],
    ["parser", "module 1,4,5"],
    ["libstdc++", "module 2,3"],
    ["/lib/libstdc++.so.6", "module 2,3"],
    ["libstdc++.so.6+0x12a0", "text 3"],
    ["new|parse", "pattern 2,5"],
    ["^(task|std)", "pattern 1,4"],
    ["/op[a-z]r/", "pattern 1,2,4"],
    ["^(", "bad pattern "],
  ]) {
    const { reading, marked } = findMatches(functions, query);
    assert.equal(`${reading} ${[...marked.keys()].filter((id) => marked[id])}`, expected, query);
  }
  assert.equal(findMatches(functions, " "), null);
});
