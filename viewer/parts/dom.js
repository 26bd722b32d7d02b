// Makes elements. Names reach the document as text nodes alone, never as markup.

/** @typedef {Node | string | null | false | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/**
 * An attribute that is null or undefined is removed.
 * @template {Element} Target
 * @param {Target} element
 * @param {Attributes} attributes
 */
export function setAttributes(element, attributes) {
  for (const name in attributes) {
    const value = attributes[name] ?? null;
    if (value === null) element.removeAttribute(name);
    else element.setAttribute(name, `${value}`);
  }
  return element;
}

/**
 * @template {Element} Target
 * @param {Target} element
 * @param {Child[]} children
 */
export function setChildren(element, children) {
  element.replaceChildren();
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * An HTML element, also within an SVG document.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
  setChildren(setAttributes(element, attributes), children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return setChildren(setAttributes(element, attributes), children);
}

/**
 * @param {Attributes} attributes
 * @param {(event: MouseEvent) => void} action
 * @param {Child[]} children
 */
export function button(attributes, action, ...children) {
  const element = html("button", { type: "button", ...attributes }, ...children);
  element.addEventListener("click", action);
  return element;
}

/** @param {string} colour */
export const swatch = (colour) => html("i", { class: "swatch", style: `background: ${colour}` });

/** @typedef {Record<string, (event: KeyboardEvent) => unknown>} Keys */

/**
 * Acts on keys that are pressed without Ctrl, Alt or Meta, and are not typed into a field.
 * @param {HTMLElement | Window} target
 * @param {Keys} keys
 */
export function onKeys(target, keys) {
  target.addEventListener("keydown", (event) => {
    if (!(event instanceof KeyboardEvent) || !Object.hasOwn(keys, event.key)) return;
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target !== target && event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    keys[event.key](event);
  });
}

/**
 * Scrolls as little as it takes to show a part of what is in `pane`, with some room around it.
 * @param {Element} pane
 * @param {number} top
 * @param {number} height
 * @param {number} room
 */
export function reveal(pane, top, height, room) {
  const margin = Math.min(room, (pane.clientHeight - height) / 2);
  const least = top + height + margin - pane.clientHeight;
  if (top < pane.scrollTop || top + height > pane.scrollTop + pane.clientHeight) {
    pane.scrollTop = Math.min(Math.max(pane.scrollTop, least), top - margin);
  }
}
