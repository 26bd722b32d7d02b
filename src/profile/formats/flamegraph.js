// Redraws the flame graph from the data beside it, to fit the window and to zoom, search and invert.
// Names reach the page through textContent alone.
"use strict";
(() => {
  const SVG = "http://www.w3.org/2000/svg";
  const HTML = "http://www.w3.org/1999/xhtml";
  const NARROWEST_BOX = 0.4;
  const SHORTEST_CUT = 4;
  const NARROWEST_PAGE = 640;
  const CONTROLS_WIDTH = 520;
  const TOOLTIP_OFFSET = 14;

  const byId = (id) => document.getElementById(id);
  const svg = document.documentElement;
  const data = JSON.parse(byId("data").textContent);
  const { margin, header, row, characterTenths, padding, baseline } = data.layout;
  const frames = data.frames.map(([label, colour, place, abridged]) => ({
    label, colour, place, abridged: abridged ?? label,
  }));
  const trees = data.trees.map(unpack);
  const total = trees[0][0].weight;
  const state = { inverted: data.inverted, focus: null, matches: null };
  const drawn = new WeakMap();

  // Five numbers a node, in preorder. The gap is the weight of omitted nodes to its left.
  function unpack({ nodes: numbers }) {
    const nodes = [];
    const ends = [0];
    for (let at = 0; at < numbers.length; at += 5) {
      const [depth, frame, gap, weight, self] = numbers.slice(at, at + 5);
      const start = ends[depth] + gap;
      nodes.push({ depth, frame: frames[frame], start, weight, self });
      ends[depth] = start + weight;
      ends[depth + 1] = start;
    }
    return nodes;
  }

  function set(element, attributes) {
    for (const name in attributes) element.setAttribute(name, attributes[name]);
    return element;
  }

  function add(parent, namespace, tag, attributes = {}, text = "") {
    const element = set(document.createElementNS(namespace, tag), attributes);
    if (text) element.textContent = text;
    return parent.appendChild(element);
  }

  const share = (weight) => `${((100 * weight) / total).toFixed(2)}%`;
  const unit = (weight) => (weight === 1 ? data.unit : data.units);
  const amount = (weight) => `${weight.toLocaleString("en")} ${unit(weight)} (${share(weight)})`;

  function fit({ label, abridged }, width) {
    const room = Math.floor((10 * (width - 2 * padding)) / characterTenths);
    if (label.length <= room) return label;
    if (room < SHORTEST_CUT) return "";
    return abridged.length <= room ? abridged : `${[...abridged].slice(0, room - 2).join("")}..`;
  }

  // The nodes within the focus, and those that lead to it, which take the whole width.
  function layOut(width) {
    const tree = trees[+state.inverted];
    const focus = state.focus ?? tree[0];
    const scale = width / focus.weight;
    const boxes = [];
    for (const node of tree) {
      const from = Math.max(node.start - focus.start, 0);
      const to = Math.min(node.start + node.weight - focus.start, focus.weight);
      if ((to - from) * scale >= NARROWEST_BOX) {
        const outer = node.depth < focus.depth;
        boxes.push({ node, outer, x: margin + from * scale, width: (to - from) * scale });
      }
    }
    return boxes;
  }

  function drawBox(parent, { node, outer, x, width }, y) {
    const match = state.matches?.has(node.frame);
    const group = add(parent, SVG, "g", { class: `${outer ? "outer" : ""} ${match ? "match" : ""}` });
    const inner = width > 2 ? width - 0.6 : width;
    const rect = { x, y, width: inner, height: row - 1, rx: 2, fill: node.frame.colour };
    drawn.set(add(group, SVG, "rect", rect), node);
    const text = fit(node.frame, width);
    if (text) add(group, SVG, "text", { x: x + padding, y: y + baseline }, text);
  }

  function draw() {
    const width = Math.max(pane.clientWidth, NARROWEST_PAGE);
    const boxes = layOut(width - 2 * margin);
    const rows = boxes.reduce((most, box) => Math.max(most, box.node.depth + 1), 0);
    const height = Math.max(rows * row + margin, pane.clientHeight);
    const rowOf = (depth) => (state.inverted ? depth * row : height - margin - (depth + 1) * row);
    const group = document.createDocumentFragment();
    for (const box of boxes) drawBox(group, box, rowOf(box.node.depth));
    byId("boxes").replaceChildren(group);
    set(byId("boxes"), { class: state.matches ? "live searching" : "live" });
    set(canvas, { width, height });
    set(byId("legend"), { transform: `translate(${width - margin})` });
    set(controls.parentNode, { x: width - margin - CONTROLS_WIDTH + 2 });
    resetButton.disabled = !state.focus;
    set(invertButton, { "aria-pressed": state.inverted });
    hideTooltip();
  }

  // A graph that grows upwards keeps its distance from the bottom, so that rows stay in place.
  function redraw() {
    const fromBottom = pane.scrollHeight - pane.scrollTop;
    draw();
    if (!state.inverted) pane.scrollTop = pane.scrollHeight - fromBottom;
  }

  function drawFromRoot() {
    state.focus = null;
    draw();
    pane.scrollTop = state.inverted ? 0 : pane.scrollHeight;
  }

  function zoom(node) {
    state.focus = node.depth > 0 ? node : null;
    redraw();
  }

  function invert() {
    state.inverted = !state.inverted;
    drawFromRoot();
  }

  // A query matches as plain text, or else as a regular expression, in either letter case.
  function matcher(query) {
    const plain = (label) => label.toLowerCase().includes(query.toLowerCase());
    try {
      const pattern = new RegExp(query, "i");
      return (label) => plain(label) || pattern.test(label);
    } catch {
      return plain;
    }
  }

  // The weight of the stacks with a match. A match within another is not counted again.
  function matchedWeight() {
    let weight = 0;
    let end = 0;
    for (const node of trees[0]) {
      if (node.start >= end && state.matches.has(node.frame)) {
        weight += node.weight;
        end = node.start + node.weight;
      }
    }
    return weight;
  }

  function search() {
    const matches = matcher(searchField.value);
    const found = () => new Set(frames.slice(1).filter((frame) => matches(frame.label)));
    state.matches = searchField.value ? found() : null;
    const bound = data.trees[0].complete ? "" : "at least ";
    matched.textContent = state.matches ? `${bound}${share(matchedWeight())} matched` : "";
    redraw();
  }

  function hideTooltip() {
    set(tooltip.parentNode, { visibility: "hidden" });
  }

  function showTooltip(event) {
    const node = drawn.get(event.target);
    if (!node) return hideTooltip();
    const own = node.self > 0 && !state.inverted ? `, self ${share(node.self)}` : "";
    tooltip.replaceChildren();
    for (const line of [node.frame.label, node.frame.place, amount(node.weight) + own]) {
      add(tooltip, HTML, "div", {}, line);
    }
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    const below = event.clientY + TOOLTIP_OFFSET + height < innerHeight;
    set(tooltip.parentNode, {
      x: Math.max(Math.min(event.clientX + TOOLTIP_OFFSET, innerWidth - width - margin), 0),
      y: event.clientY + (below ? TOOLTIP_OFFSET : -TOOLTIP_OFFSET - height),
      visibility: "visible",
    });
  }

  function pressKey(event) {
    const command = event.ctrlKey || event.metaKey;
    if (event.key === "Escape") {
      searchField.value = "";
      pane.focus();
      state.focus = null;
      search();
    } else if (command ? event.key === "f" : event.key === "/" && event.target !== searchField) {
      event.preventDefault();
      searchField.focus();
    } else if (event.key === "i" && !command && event.target !== searchField) {
      invert();
    }
  }

  // The boxes move to a pane that scrolls below the header.
  const page = add(svg, SVG, "foreignObject", { width: "100%", height: "100%" });
  const pane = add(page, HTML, "div", { id: "pane", tabindex: 0, style: `top: ${header}px` });
  const canvas = add(pane, SVG, "svg");
  canvas.append(byId("boxes"));
  svg.append(byId("header"));
  const bar = add(byId("header"), SVG, "foreignObject", { y: 8, width: CONTROLS_WIDTH, height: 32 });
  const controls = add(bar, HTML, "div", { id: "controls" });
  const matched = add(controls, HTML, "span", { id: "matched" });
  const searchField = add(controls, HTML, "input", {
    id: "search", type: "search", placeholder: "Search  ( / )", "aria-label": "Search",
  });
  const invertButton = add(controls, HTML, "button", { id: "invert" }, "Invert");
  const resetButton = add(controls, HTML, "button", { id: "reset" }, "Reset zoom");
  const layer = add(svg, SVG, "foreignObject", { width: 560, height: 240, "pointer-events": "none" });
  const tooltip = add(layer, HTML, "div", { id: "tooltip" });

  searchField.addEventListener("input", search);
  invertButton.addEventListener("click", invert);
  resetButton.addEventListener("click", drawFromRoot);
  svg.addEventListener("click", (event) => drawn.has(event.target) && zoom(drawn.get(event.target)));
  svg.addEventListener("mousemove", showTooltip);
  svg.addEventListener("mouseleave", hideTooltip);
  addEventListener("keydown", pressKey);
  addEventListener("resize", redraw);

  svg.removeAttribute("viewBox");
  set(svg, { width: "100%", height: "100%" });
  drawFromRoot();
  pane.focus();
})();
