// Uses a flame graph of the usual recording as a person would, and leaves a line for each step.
"use strict";
(() => {
  const log = [];
  const byId = (id) => document.getElementById(id);
  const box = (name) =>
    [...byId("boxes").children].find((group) => group.textContent === name)?.firstChild;
  const width = (name) => box(name)?.getBBox().width ?? 0;
  const share = (name) => Math.round((100 * width(name)) / width("all"));
  const isAbove = (upper, lower) => box(upper).getBBox().y < box(lower).getBBox().y;

  // The event goes to whatever is on top at that place, as a real pointer's would.
  function point(type, element) {
    const { x, y, width, height } = element.getBoundingClientRect();
    const place = { clientX: x + width / 2, clientY: y + height / 2, bubbles: true };
    document.elementFromPoint(place.clientX, place.clientY).dispatchEvent(new MouseEvent(type, place));
  }

  function search(query) {
    byId("search").value = query;
    byId("search").dispatchEvent(new Event("input"));
    return `${byId("matched").textContent} in ${document.querySelectorAll(".match").length}`;
  }

  log.push(`start: parse ${share("parse")}, emit ${share("emit")}, upright ${isAbove("main", "all")}`);
  point("mousemove", box("deep"));
  log.push(`tooltip: ${[...byId("tooltip").children].map((line) => line.textContent).join("|")}`);
  point("click", box("parse"));
  log.push(`zoom: parse ${share("parse")}, scan ${share("scan")}, emit ${share("emit")}`);
  point("click", byId("reset"));
  log.push(`reset: parse ${share("parse")}`);
  log.push(`recursive search: ${search("PARSE")}`);
  log.push(`pattern search: ${search("^(emit|deep)$")}`);
  log.push(`plain search: ${search("[cut")}`);
  dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
  log.push(`escape: ${document.querySelectorAll(".match").length} match`);
  point("click", byId("invert"));
  log.push(`inverted: scan ${share("scan")}, callers below ${isAbove("scan", "emit")}`);
  log.push(`root id: "${document.documentElement.id}"`);
  document.documentElement.replaceChildren(`\n${log.join("\n")}\n`);
})();
