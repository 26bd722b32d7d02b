// Uses a page or an SVG as a person would: with a real pointer and real keys.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, afterEach, before, describe } from "node:test";
import { pathToFileURL } from "node:url";
import { findBrowser, startBrowser } from "./browser.js";
import { findPackage, folder } from "./command.js";

export const countIn = (cell) => parseInt(cell.replace(",", "")) || 0;

class Visitor {
  /** Errors in scripts, and requests for anything but the file itself. */
  mishaps = [];

  async start(name, options) {
    Object.assign(this, await startBrowser(name, options));
    this.page = await this.browser.newPage();
    this.page.setDefaultTimeout(120_000);
    this.page.on("pageerror", (error) => this.mishaps.push(error));
    this.page.on("request", (request) => {
      // Firefox's own start page may still be loading what it embeds.
      const isEmbedded = request.url().startsWith("data:");
      if (!request.isNavigationRequest() && !isEmbedded) this.mishaps.push(request.url());
    });
  }

  /** `size` is null for that of the browser's own window. */
  async open(file, size = { width: 1280, height: 800 }) {
    const [name, hash = ""] = file.split("#");
    await this.page.goto("about:blank");
    if (size) await this.page.setViewport(size);
    await this.page.goto(pathToFileURL(join(folder, name)) + (hash && `#${hash}`));
    await this.settle();
  }

  settle() {
    return this.page.evaluate(
      () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
    );
  }

  /** The address, once it has caught up with what is shown. */
  async fragment() {
    await this.page.waitForFunction(
      () => location.hash.slice(1) === document.documentElement.getAttribute("data-state"),
    );
    return this.page.evaluate(() => location.hash);
  }

  back() {
    return this.page.evaluate(
      () =>
        new Promise((done) => {
          addEventListener("popstate", () => done(), { once: true });
          history.back();
        }),
    );
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  text(selector) {
    return this.page.$eval(selector, (element) => element.textContent);
  }

  /** The texts of the children of each element that the selector finds. */
  rows(selector) {
    return this.page.$$eval(selector, (rows) =>
      rows.map((row) =>
        [...row.children].map((cell) => cell.innerText.replace(/\s+/g, " ").trim()),
      ),
    );
  }

  /** Where the first element with a text that starts so is. Null if there is none. */
  place(selector, text = "") {
    const find = (elements, start) => {
      const found = elements.find(({ textContent }) => textContent.startsWith(start));
      if (!found) return null;
      const { left, top, width, height } = found.getBoundingClientRect();
      const [x, y] = [left + width / 2, top + height / 2];
      const isWhole =
        left >= 0 && top >= 0 && left + width <= innerWidth + 1 && top + height <= innerHeight + 1;
      const target = document.elementFromPoint(x, y);
      const isOnTop = found.contains(target) || getComputedStyle(found).pointerEvents === "none";
      return { left, width, x, y, inSight: isWhole && isOnTop, kind: found.getAttribute("class") };
    };
    return this.page.$$eval(selector, find, text);
  }

  box(name) {
    return this.place("#boxes > g", name);
  }

  /** A box's width, in percent of the graph's. */
  async share(name) {
    return Math.round((100 * ((await this.box(name))?.width ?? 0)) / (await this.box("all")).width);
  }

  async point(selector, text) {
    const place = await this.place(selector, text);
    assert.ok(place?.inSight, `${selector} ${text} is not in sight`);
    await this.page.mouse.move(place.x, place.y);
    return place;
  }

  async click(selector, text, options) {
    const { x, y } = await this.point(selector, text);
    await this.page.mouse.click(x, y, options);
  }

  async search(query) {
    await this.press("/", "Backspace");
    await this.page.keyboard.type(query);
    const result = await this.text("#matched");
    await this.press("ArrowDown");
    return result;
  }

  async chooseWeight(title) {
    assert.deepEqual(await this.page.select("#weight", title), [title]);
  }

  /** From one fraction of the timeline's width to another. */
  async dragRange(from, to) {
    const { left, width, y } = await this.place(".track canvas");
    await this.page.mouse.move(Math.round(left + from * width), y);
    await this.page.mouse.down();
    await this.page.mouse.move(Math.round(left + to * width), y, { steps: 2 });
    await this.page.mouse.up();
  }

  /** Each function's self and total, in samples, as the page's table shows them. */
  async totals() {
    await this.press("3");
    const rows = await this.rows("#functions .body .row");
    return new Map(rows.map(([self, total, name]) => [name, [countIn(self), countIn(total)]]));
  }

  /** The names among `selectors` whose element cannot be seen. */
  async outOfSight(...selectors) {
    const places = await Promise.all(selectors.map((selector) => this.place(selector)));
    return selectors.filter((_, i) => !places[i]?.inSight);
  }
}

/** Declares tests that share one browser. */
export function inBrowser(name, declare, options = {}) {
  if (!findBrowser(name)) return console.log(`skipped: ${name} is not installed`);
  if (!findPackage("puppeteer-core")) return console.log("skipped: npm ci has not been run");
  describe(options.zoom ? `${name} at ${100 * options.zoom}%` : name, () => {
    const visitor = new Visitor();
    before(() => visitor.start(name, options));
    after(() => visitor.stop());
    afterEach(() => assert.deepEqual(visitor.mishaps.splice(0), []));
    declare(visitor, name);
  });
}
