// An alpha-beta search as a textbook draws it: triangles for MAX and MIN, and boxes for leaves.

import { colour, svg, textWidth } from "../../static/dom.js";
import { space } from "./labels.js";

/** @import {Frame, Send} from "../../static/dom.js" */

const [TOP, FOOT, LEAST_ROW, MOST_ROW] = [36, 20, 72, 125]; // pixels
const SIZE = { size: 13 };

/** Half a node's width. A leaf holds its value. @param {Frame} node */
const halfOf = (node) =>
  node.shape === "leaf" ? Math.max(8, textWidth(node.text, SIZE) / 2 + 1.5) : 16;

/** The width at which no two nodes touch. @param {Frame[]} nodes */
function leastWidth(nodes) {
  const sorted = nodes.toSorted((a, b) => a.depth - b.depth || a.x - b.x);
  const needs = sorted.map((node, i) => {
    const left = sorted[i - 1];
    if (left?.depth !== node.depth) return halfOf(node) / node.x;
    return (halfOf(left) + halfOf(node) + 1) / (node.x - left.x);
  });
  return Math.max(...needs);
}

/** @param {Frame} tree @param {number} height */
function rowHeight(tree, height) {
  const deepest = Math.max(1, ...[...tree.nodes, ...tree.untried].map((node) => node.depth));
  return Math.min(MOST_ROW, Math.max(LEAST_ROW, (height - TOP - FOOT) / deepest));
}

/** @param {Frame} tree @param {number} width @param {number} height @param {Send} send */
export function drawMinimax(tree, width, height, send) {
  /** @type {Frame[]} */
  const nodes = [...tree.nodes, ...tree.untried];
  width = Math.max(width, leastWidth(nodes));
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const [lit, row] = [new Set(tree.path), rowHeight(tree, height)];
  const x = (/** @type {Frame} */ node) => node.x * width;
  const y = (/** @type {Frame} */ node) => TOP + row * node.depth;
  /** The width that a node's neighbours leave it. @param {Frame} node */
  const room = (node) =>
    Math.min(
      150,
      ...nodes
        .filter((other) => other.depth === node.depth && other !== node)
        .map((other) => Math.abs(x(other) - x(node))),
    );
  const state = (/** @type {Frame} */ node) =>
    node.pruned ? "lk-pruned" : node.met ? "" : "lk-waiting";

  /** The point that lies a `share` of the way down the edge to a node. @param {Frame} node @param {number} share */
  const along = (node, share) => {
    const from = /** @type {Frame} */ (byId.get(node.parent));
    const [top, bottom] = [y(from) + 14, y(node) - 13];
    return [x(from) + share * (x(node) - x(from)), top + share * (bottom - top)];
  };

  /** @param {Frame} node @param {string} kind @param {number} thickness */
  const edge = (node, kind, thickness) =>
    svg("path", {
      class: kind,
      d: `M${along(node, 0)}L${along(node, 1)}`,
      "stroke-width": thickness,
    });

  /** @param {Frame} node */
  const outline = (node) => {
    const half = Math.min(room(node) / 2 - 0.5, Math.max(13, halfOf(node) + 2));
    if (node.shape === "chance") return svg("circle", { r: 14 });
    if (node.shape === "unknown") return svg("circle", { r: 5, cy: -8 });
    if (node.shape === "leaf")
      return svg("rect", { x: -half, y: -13, width: 2 * half, height: 26, rx: 2 });
    const [points, paint] =
      node.shape === "max" ? ["0,-14 16,14 -16,14", "player0"] : ["0,14 16,-13 -16,-13", "player1"];
    return svg("polygon", { points, style: node.met && `fill: ${colour(paint)}` });
  };

  const followed = nodes.find((node) => node.depth === tree.follow + 1)?.id;

  /** @param {Frame} node */
  const mark = (node) =>
    svg(
      "g",
      {
        class: `lk-node lk-mark ${state(node)} ${node.id === tree.focus ? "lk-focus" : ""}`,
        transform: `translate(${x(node)} ${y(node)})`,
        "data-node": node.id >= 0 && node.id,
        "data-follow": node.id === ((tree.follow !== null && followed) || tree.focus),
        onpointerdown: (/** @type {Event} */ event) => {
          event.stopPropagation();
          if (node.id >= 0) send("select", { node: node.id });
        },
      },
      svg("title", {}, [node.name || "root", node.text, node.window].filter(Boolean).join("  ")),
      outline(node),
      node.shape === "leaf" && svg("text", { class: "lk-mid" }, node.text),
    );

  // Labels go where they hide nothing, the most telling first. Zooming makes room for the rest.
  const free = space(width);
  nodes.forEach((node) => free.take([x(node), y(node), halfOf(node), 14]));
  const ranked = nodes.toSorted((a, b) => Number(lit.has(b.id)) - Number(lit.has(a.id)));

  /** @param {string} text @param {string} kind @param {(half: number) => number[][]} places */
  const label = (text, kind, places) => {
    const half = textWidth(text, { ...SIZE, bold: kind === "lk-worth" }) / 2 + 1;
    const box = text && free.place(places(half), half, 7);
    return box && svg("text", { class: `lk-mid ${kind}`, x: box[0], y: box[1] }, text);
  };

  /** @param {Frame} node */
  const worth = (node) =>
    label(node.text, "lk-worth", (half) => [
      [x(node) + 17 + half, y(node)],
      [x(node), y(node) + 22],
    ]);

  /** @param {Frame} node */
  const bounds = (node) =>
    label(node.window, "lk-window", (half) => [
      [x(node) - 18 - half, y(node)],
      [x(node), y(node) - 22],
      [x(node), y(node) - 37],
    ]);

  /** @param {Frame} node */
  const moveName = (node) =>
    label(node.name, `lk-move-name ${state(node)}`, () =>
      [0.72, 0.5, 0.3].map((share) => along(node, share)),
    );

  /** The inequality goes across the edges that it has cut. @param {Frame} node */
  const cutLabel = (node) => {
    const skipped = nodes.filter((child) => child.parent === node.id && child.pruned);
    if (!skipped.length) return null;
    const half = textWidth(node.cut) / 2 + 4;
    const places = [0.34, 0.7].map((share) => {
      const [first, last] = [skipped[0], skipped[skipped.length - 1]].map((n) => along(n, share));
      return [Math.max((first[0] + last[0]) / 2, first[0] + half - 8), first[1]];
    });
    const box = free.place(places, half, 9);
    return (
      box &&
      svg(
        "g",
        { class: "lk-cut-off", transform: `translate(${box[0]} ${box[1]})` },
        svg("rect", { x: -half, y: -9, width: 2 * half, height: 18, rx: 4 }),
        svg("text", { class: "lk-mid" }, node.cut),
      )
    );
  };

  const children = nodes.filter((node) => node.depth);
  return svg(
    "svg",
    {
      class: "lk-minimax",
      width,
      height: Math.max(height, ...nodes.map((node) => y(node) + FOOT)),
    },
    ...children.map((node) => lit.has(node.id) && edge(node, "lk-glow", 9)),
    ...children.map((node) =>
      edge(node, `lk-edge ${state(node)}`, node.id === tree.best ? 4 : 1.5),
    ),
    ...nodes.map(mark),
    ...ranked.filter((node) => node.cut).map(cutLabel),
    ...ranked.filter((node) => node.shape !== "leaf").map(worth),
    ...ranked.map(bounds),
    ...children.map(moveName),
  );
}
