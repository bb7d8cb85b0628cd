// Building elements. Text only ever goes in as text nodes, so it is never read as markup.

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, any>} Frame  Plain data from Python; see the scenes. */
/** @typedef {(command: string, details?: object) => void} Send */
/** @typedef {{element: HTMLElement, draw: (frame: Frame) => void}} Part */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, any>} attributes  Names that start with "on" are listeners.
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined && value !== false && !name.startsWith("on"))
      element.setAttribute(name, String(value));
  }
  return put(element, ...children);
}

/**
 * Replace an element's children.
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function put(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, any>} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Record<string, any>} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} name  A colour of the style sheet. */
export const colour = (name) => `var(--lk-${name})`;

/** @param {number} value */
export const whole = (value) => Math.round(value).toLocaleString("en-US");

/** A number in few characters, such as 12k. @param {number} value */
export const brief = (value) =>
  Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 })
    .format(value)
    .replace("K", "k")
    .replace("-", "−");

/** @param {string} text @param {number} length */
export const clip = (text, length) =>
  text.length > length ? `${text.slice(0, length - 1)}…` : text;

/** One entry of a legend. @param {string} paint @param {string} label */
export const key = (paint, label, shape = "") =>
  html("span", { class: "lk-key" }, html("i", { class: shape, style: `--key: ${paint}` }), label);

/**
 * Map [low, high] onto [start, end].
 * @param {number} low @param {number} high @param {number} start @param {number} end
 * @returns {(value: number) => number}
 */
export const scale = (low, high, start, end) => (value) =>
  start + ((value - low) / (high - low || 1)) * (end - start);

/** About `count` round numbers from `low` to `high`. @param {number} low @param {number} high @param {number} count */
export function ticks(low, high, count, least = 0) {
  const rough = Math.max((high - low) / count, least) || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const gap = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const found = [];
  for (let i = Math.ceil(low / gap - 1e-9); i * gap <= high + gap * 1e-9; i++)
    found.push(i * gap + 0);
  return found;
}
