// A folded tree whose nodes have long names, such as tactics or rules.

import { clip, colour, svg, textWidth } from "../../static/dom.js";
import { cutApart } from "./labels.js";

/** @import {Frame, Send} from "../../static/dom.js" */

const [LEAST_ROW, ROW] = [26, 32]; // pixels
const HALF = 10; // a pill's half height
const LINE = 14;
const [LEAST_PILL, WIDEST] = [56, 260];
const SHORT = 7; // letters that fit any pill

/** The lines that a tree's pills may have below their first. @param {Frame} tree */
function moreLines(tree) {
  if (tree.nodes.some((/** @type {Frame} */ node) => node.text)) return 4;
  const isLong = (/** @type {Frame} */ node) => node.depth && node.name.length > SHORT;
  return tree.nodes.some(isLong) ? 1 : 0;
}

/**
 * A text in at most so many lines, broken between words if it then fits.
 * @param {string} text @param {string[]} others  Those that it must not look like.
 * @param {number} letters @param {number} most
 * @returns {string[]}
 */
function wrap(text, others, letters, most) {
  const words =
    text.match(new RegExp(`\\S.{0,${letters - 1}}(?= |$)|\\S{1,${letters}}`, "gu")) ?? [];
  if (words.length <= most) return words;
  const kept = words.slice(0, most).join(" ").length - 2;
  if (others.every((other) => other === text || !other.startsWith(text.slice(0, kept))))
    return [...words.slice(0, most - 1), clip(words.slice(most - 1).join(" "), letters)];
  return cutApart(text, others, letters * most).match(new RegExp(`.{1,${letters}}`, "gu")) ?? [];
}

/**
 * Each node's centre and width. Pills share out their row, and move aside for a long neighbour.
 * @param {Frame[]} nodes @param {number} width
 * @param {(node: Frame) => number} need  The width at which a node's text takes one line.
 */
function shareRows(nodes, width, need) {
  /** @type {Map<Frame, {x: number, room: number}>} */
  const places = new Map();
  for (const depth of new Set(nodes.map((node) => node.depth))) {
    const row = nodes.filter((node) => node.depth === depth).sort((a, b) => a.x - b.x);
    const spots = row.map((node) => ({ x: node.x * width, room: Math.min(need(node), WIDEST) }));
    let left = width;
    spots
      .toSorted((a, b) => a.room - b.room)
      .forEach((spot, i) => (left -= spot.room = Math.min(spot.room, left / (row.length - i))));
    /** @param {number} edge @param {number} sign  Push them away from one edge. */
    const pushed = (edge, sign, centres = spots.map((spot) => spot.x)) => {
      for (const i of sign > 0 ? spots.keys() : [...spots.keys()].reverse()) {
        centres[i] = sign * Math.max(sign * centres[i], sign * edge + spots[i].room / 2);
        edge = centres[i] + (sign * spots[i].room) / 2;
      }
      return centres;
    };
    const [one, other] = [pushed(width, -1, pushed(0, 1)), pushed(0, 1, pushed(width, -1))];
    row.forEach((node, i) => places.set(node, { ...spots[i], x: (one[i] + other[i]) / 2 }));
  }
  return places;
}

/**
 * @param {Frame} tree
 * @param {number} width @param {number} height
 * @param {Send} send
 */
export function drawPills(tree, width, height, send) {
  /** @type {Frame[]} */
  const nodes = tree.nodes;
  const inRow = (/** @type {Frame} */ { depth }) => nodes.filter((n) => n.depth === depth).length;
  width = Math.max(width, LEAST_PILL * Math.max(...nodes.map(inRow)));
  const names = nodes.map((node) => node.name);
  const letter = textWidth("0", { code: true });
  const followed = nodes.filter((node) => node.depth === tree.follow).at(-1);
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const [lit, solution] = [new Set(tree.path), new Set(tree.solution)];
  const folded = (/** @type {Frame} */ node) => (node.folded ? ` +${node.folded}` : "");
  const need = (/** @type {Frame} */ node) =>
    letter * ((node.text ?? node.name).length + folded(node).length) + 13;
  const places = shareRows(nodes, width, need);
  const x = (/** @type {Frame} */ node) => places.get(node)?.x ?? 0;
  const tall = LINE * moreLines(tree);
  // Rows close up a little before the root has to scroll out of sight.
  const deepest = Math.max(1, ...nodes.map((node) => node.depth));
  const row = Math.max(LEAST_ROW, Math.min(ROW, Math.floor((height - 29) / deepest) - tall));
  const y = (/** @type {Frame} */ { depth }) => 14 + row * depth + tall * Math.max(depth - 1, 0);
  const foot = (/** @type {Frame} */ node) => HALF + (node.depth ? tall : 0);

  /** @param {Frame} node @param {string} kind @param {number} thickness */
  const edge = (node, kind, thickness) => {
    const from = /** @type {Frame} */ (byId.get(node.parent));
    const [top, bottom] = [y(from) + foot(from), y(node) - HALF];
    const middle = (top + bottom) / 2;
    const d = `M${x(from)} ${top}C${x(from)} ${middle} ${x(node)} ${middle} ${x(node)} ${bottom}`;
    return svg("path", { class: kind, d, "stroke-width": thickness });
  };

  /** @param {Frame} node */
  const pill = (node) => {
    const more = folded(node);
    const letters = Math.max(3, Math.floor(((places.get(node)?.room ?? 0) - 12) / letter));
    const count = tall && node.depth ? tall / LINE + 1 : 1;
    const wrapped = node.text
      ? [`#${node.id}`, ...wrap(node.text, [], letters, count - 1)]
      : wrap(node.name, names, letters, count);
    // The count of folded children goes on the first line that has room for it.
    const isFull = wrapped.every((line) => line.length + more.length > letters);
    const lines = isFull && wrapped.length < count ? [...wrapped, ""] : wrapped;
    const counted = lines.findIndex((line) => line.length + more.length <= letters);
    const widths = lines.map((line, i) => line.length + (i === counted ? more.length : 0));
    const half = (letter * Math.max(...widths) + 8) / 2;
    const top = node.text ? 0 : (LINE * (count - lines.length)) / 2;
    const share = Math.round(8 + 52 * node.strength);
    return svg(
      "g",
      {
        class: `lk-node lk-pill ${lit.has(node.id) ? "lk-lit" : ""} ${node.id === tree.focus ? "lk-focus" : ""}`,
        transform: `translate(${x(node)} ${y(node)})`,
        "data-node": node.id,
        "data-visits": node.visits,
        "data-follow": node === followed,
        "data-solution": solution.has(node.id),
        onpointerdown: (/** @type {Event} */ event) => {
          event.stopPropagation();
          send("select", { node: node.id });
        },
      },
      svg("title", {}, `${node.name}\n${node.about}`),
      svg("rect", {
        x: -half,
        y: -HALF,
        width: 2 * half,
        height: HALF + foot(node),
        rx: node.over ? 1 : 7,
        style: `fill: color-mix(in srgb, ${colour(node.colour)} ${share}%, ${colour("paper")})`,
      }),
      ...lines.map((line, i) =>
        svg(
          "text",
          { class: "lk-mid", y: top + LINE * i },
          line,
          i === counted && svg("tspan", { class: "lk-more" }, more),
        ),
      ),
    );
  };

  const children = nodes.slice(1);
  const path = children.filter((node) => lit.has(node.id));
  return svg(
    "svg",
    {
      width,
      height: Math.max(height, ...nodes.map((node) => y(node) + foot(node) + 5)),
    },
    ...children.map((node) => edge(node, "lk-edge", 1.5)),
    ...path.map((node) => edge(node, "lk-glow", 7)),
    ...path.map((node) => edge(node, "lk-edge lk-lit", 1.5)),
    ...children.map((node) => solution.has(node.id) && edge(node, "lk-edge lk-solution", 4)),
    ...nodes.map(pill),
  );
}
