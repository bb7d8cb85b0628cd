// Building elements. Text only ever goes in as text nodes, so it is never read as markup.
//
// `html` makes an element. `svg` only describes one, and `put` then changes what is on the page to
// match, which is several times quicker than drawing anew.

/** @typedef {{tag: string, attributes: Record<string, any>, children: Child[]}} Shape */
/** @typedef {Node | Shape | string | null | undefined | false} Child */
/** @typedef {Record<string, any>} Frame  Plain data from Python; see the scenes. */
/** @typedef {(command: string, details?: object) => void} Send */
/** @typedef {{element: HTMLElement, draw: (frame: Frame) => void}} Part */

/** @type {WeakMap<Node, Shape>} What each SVG element was last made to match. */
const drawn = new WeakMap();

/**
 * Names that start with "on" are listeners. Null, undefined and false leave an attribute out.
 * @param {Element} element
 * @param {Record<string, any>} attributes @param {Record<string, any>} before
 */
function set(element, attributes, before = {}) {
  for (const name of Object.keys({ ...before, ...attributes })) {
    const value = attributes[name] ?? false;
    if (value === (before[name] ?? false)) continue;
    if (name.startsWith("on")) Reflect.set(element, name, value || null);
    else if (value === false) element.removeAttribute(name);
    else element.setAttribute(name, value);
  }
}

/** The node for `child`: `old` brought up to date, if it will do. @param {Node | Shape | string} child @param {Node | undefined} old */
function realise(child, old) {
  if (child instanceof Node) return child;
  if (typeof child === "string") {
    if (!(old instanceof Text)) return new Text(child);
    if (old.data !== child) old.data = child;
    return old;
  }
  const before = old && drawn.get(old)?.tag === child.tag ? drawn.get(old) : undefined;
  const element = before
    ? /** @type {Element} */ (old)
    : document.createElementNS("http://www.w3.org/2000/svg", child.tag);
  set(element, child.attributes, before?.attributes);
  drawn.set(element, child);
  return put(element, ...child.children);
}

/**
 * Make `children` the children of `element`.
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 * @returns {E}
 */
export function put(element, ...children) {
  let old = element.firstChild;
  for (const child of children) {
    if (!child) continue;
    const [node, next] = [realise(child, old ?? undefined), old?.nextSibling ?? null];
    if (!old) element.append(node);
    else if (node !== old) old.replaceWith(node);
    old = next;
  }
  while (old) {
    const next = old.nextSibling;
    old.remove();
    old = next;
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, any>} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  set(element, attributes);
  return put(element, ...children);
}

/** @type {(tag: string, attributes?: Record<string, any>, ...children: Child[]) => Shape} */
export const svg = (tag, attributes = {}, ...children) => ({ tag, attributes, children });

/** @type {WeakMap<Element, [number, number]>} */
const sizes = new WeakMap();
const watcher = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (!target.isConnected) {
      watcher.unobserve(target);
      sizes.delete(target);
    } else if (target.clientWidth) {
      sizes.set(target, [target.clientWidth, target.clientHeight]);
      target.dispatchEvent(new Event("lk-resize", { bubbles: true }));
    }
  }
});

/** An element's width and height, without making the browser lay the page out. @param {Element} element */
export function sizeOf(element) {
  if (!sizes.has(element)) {
    sizes.set(element, [element.clientWidth, element.clientHeight]);
    watcher.observe(element);
  }
  return /** @type {[number, number]} */ (sizes.get(element));
}

/** @param {string} name  A colour of the style sheet. */
export const colour = (name) => `var(--lk-${name})`;

const COMPACT = Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** A whole number with commas. */
export const whole = Intl.NumberFormat("en-US", { maximumFractionDigits: 0 }).format;

/** A number in few characters, such as 12k. @param {number} value */
export const brief = (value) => COMPACT.format(value).replace("K", "k").replace("-", "−");

/** Like `brief`, but it keeps the digits that tell close ticks apart. @param {number} value */
export const short = (value) =>
  Math.abs(value) >= 1e4 ? brief(value) : String(Number(value.toPrecision(5))).replace("-", "−");

/** @param {string} text @param {number} length */
export const clip = (text, length) =>
  text.length > length ? `${text.slice(0, length - 1)}…` : text;

/** Like `put`, for elements with no listeners. If they look like those there, those stay. @param {Element} element @param {Child[]} children */
export function putIfNew(element, ...children) {
  const wanted = html("div", {}, ...children);
  if (wanted.innerHTML !== element.innerHTML) element.replaceChildren(...wanted.childNodes);
}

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

const ruler = /** @type {CanvasRenderingContext2D} */ (
  document.createElement("canvas").getContext("2d")
);
/** @type {Map<string, number>} */
const widths = new Map();

/** The page's font. Asking for it makes the browser work out all styles, so that is done once. */
const families = {
  ui: "system-ui, sans-serif",
  code: "monospace",
};
for (const kind of /** @type {const} */ (["ui", "code"]))
  families[kind] =
    getComputedStyle(document.body).getPropertyValue(`--jp-${kind}-font-family`) || families[kind];

/** How wide a text is drawn in SVG, in pixels. @param {string} text */
export function textWidth(text, { size = 12, bold = false, code = false } = {}) {
  const font = `${bold ? 700 : 400} ${size}px ${code ? families.code : families.ui}`;
  const like = text.replace(/\d/g, "0"); // digits are equally wide
  const name = `${size} ${bold} ${code} ${like}`;
  if (!widths.has(name)) {
    if (widths.size > 20_000) widths.clear();
    ruler.font = font;
    widths.set(name, ruler.measureText(like).width);
  }
  return /** @type {number} */ (widths.get(name));
}

/**
 * Where a pointer is in an element, in the pixels that it is drawn in. Full screen enlarges those.
 * @param {MouseEvent} event @param {HTMLElement} element
 */
export function pointerIn(event, element) {
  const box = element.getBoundingClientRect();
  const enlarged = box.width / element.offsetWidth;
  return [(event.clientX - box.left) / enlarged, (event.clientY - box.top) / enlarged];
}
