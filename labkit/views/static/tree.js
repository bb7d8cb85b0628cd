// The tree debugger: the tree, the root's curves, and a side panel about one node.

import { barRows, showRow, termKeys } from "./bars.js";
import { forkSlider, unforkButton } from "./controls.js";
import { colour, html, key, put, sizeOf, svg, whole } from "./dom.js";
import { drawPicture, ring } from "./picture.js";
import { plot } from "./plot.js";

/** @import {Frame, Part, Send} from "./dom.js" */

/** @param {number | null} mean  For player 0. */
const shade = (mean) =>
  `color-mix(in srgb, ${colour((mean ?? 0) < 0 ? "player1" : "player0")} ${Math.round(75 * Math.sqrt(Math.abs(mean ?? 0)))}%, ${colour("paper")})`;

/**
 * @param {Frame} tree
 * @param {number} width @param {number} height
 * @param {Send} send
 */
function drawTree(tree, width, height, send) {
  /** @type {Frame[]} */
  const nodes = tree.nodes;
  const byId = new Map(nodes.map((node) => [node.id, node]));
  // Edges fan out most near the root, so the first rows get the most room.
  const reach = (/** @type {number} */ depth) => depth + 0.45 * Math.min(depth, 3);
  const gap = Math.max(19, (height - 44) / reach(tree.rows));
  const widest = Math.max(7, Math.min(12.5, width / 54));
  const radiusAt = (/** @type {number} */ depth) =>
    depth < 2 ? widest + (depth ? 0 : 3) : Math.min(widest * 0.84, gap / 2.3);
  const x = (/** @type {Frame} */ node) => 2 + node.x * (width - 4);
  const y = (/** @type {Frame} */ node) => 18 + gap * reach(node.depth);
  const isClearBelow = (/** @type {Frame} */ node) =>
    !nodes.some(
      (other) =>
        node.depth > 1 &&
        other.depth === node.depth + 1 &&
        Math.abs(x(other) - x(node)) < 2 * widest,
    );
  const lit = new Set(tree.path);
  const most = Math.max(nodes[0].visits, 1);
  const short = (/** @type {string} */ name) => (name.length > 3 ? `${name.slice(0, 2)}…` : name);
  /** @param {string} name @param {number} radius */
  const font = (name, radius) => `font-size: ${radius * (name.length > 2 ? 0.85 : 1.12)}px`;

  /** From the foot of a node to the top of its child. @param {Frame} from @param {Frame} to */
  const curve = (from, to) => {
    const [top, bottom] = [y(from) + radiusAt(from.depth) - 2, y(to) - radiusAt(to.depth) + 1];
    return `M${x(from)} ${top}Q${x(to)} ${(top + bottom) / 2} ${x(to)} ${bottom}`;
  };

  /** @param {Frame} node @param {string} kind @param {number} extra */
  const edge = (node, kind, extra) =>
    svg("path", {
      class: kind,
      d: curve(/** @type {Frame} */ (byId.get(node.parent)), node),
      "stroke-width": extra + 1 + 6 * Math.sqrt(node.visits / most),
    });

  /** @param {Frame} node */
  const disc = (node) => {
    const size = radiusAt(node.depth);
    const label = node.depth ? short(node.name) : "root";
    const kind = `lk-node ${lit.has(node.id) ? "lk-lit" : ""} ${node.id === tree.focus ? "lk-focus" : ""}`;
    const mean =
      node.mean === null ? "not yet evaluated" : `mean ${node.mean.toFixed(2)} for player 0`;
    return svg(
      "g",
      {
        class: kind,
        transform: `translate(${x(node)} ${y(node)})`,
        "data-node": node.id,
        "data-visits": node.visits,
        onpointerdown: (/** @type {Event} */ event) => {
          event.stopPropagation();
          send("select", { node: node.id });
        },
      },
      svg("title", {}, `${node.name || "root"}: ${whole(node.visits)} visits, ${mean}`),
      svg("rect", {
        x: -size,
        y: -size,
        width: 2 * size,
        height: 2 * size,
        rx: node.over ? 2 : size,
        style: `fill: ${shade(node.mean)}`,
        "stroke-dasharray": node.mean === null && "3 2",
      }),
      svg("text", { class: "lk-mid", style: font(label, size) }, label),
      node.folded > 0 &&
        isClearBelow(node) &&
        svg("text", { class: "lk-mid lk-folded", y: size + 6 }, `+${node.folded}`),
    );
  };

  const children = nodes.slice(1);
  const path = children.filter((node) => lit.has(node.id));
  const leaf = byId.get(tree.path[tree.path.length - 1]);
  const deepest = Math.max(...nodes.map(y));
  return svg(
    "svg",
    {
      width,
      height: Math.max(height, deepest + 24),
      onpointerdown: () => send("select", { node: null }),
    },
    ...children.map((node) => edge(node, "lk-edge", 0)),
    ...path.map((node) => edge(node, "lk-glow", 5)),
    ...path.map((node) => edge(node, "lk-edge lk-lit", 0)),
    ...tree.untried.map((/** @type {Frame} */ move) =>
      svg(
        "g",
        { class: "lk-untried", transform: `translate(${x(move)} ${y({ depth: 1 })})` },
        svg("title", {}, `${move.name}: not tried yet`),
        svg("circle", { r: widest }),
        svg("text", { class: "lk-mid", style: font(move.name, widest) }, short(move.name)),
      ),
    ),
    ...nodes.map(disc),
    leaf &&
      tree.value &&
      svg(
        "g",
        {
          class: "lk-value",
          transform: `translate(${Math.min(Math.max(x(leaf), 20), width - 20)} ${y(leaf) + radiusAt(leaf.depth) + 9})`,
        },
        svg("rect", { x: -20, y: -7, width: 40, height: 14, rx: 4 }),
        svg("text", { class: "lk-mid" }, tree.value),
      ),
  );
}

/** @param {Send} send @returns {Part} */
function sidePanel(send) {
  const heading = html("div", { class: "lk-heading" });
  const board = html("div", { class: "lk-thumb" });
  const why = html("p", { class: "lk-why" });
  const caption = html("div", { class: "lk-legend" });
  const rows = html("div", { class: "lk-fill lk-scroll lk-bars" });
  return {
    element: html(
      "div",
      { class: "lk-side" },
      heading,
      html("div", { class: "lk-about" }, board, why),
      caption,
      rows,
    ),
    draw({ side }) {
      const { bars, picture } = side;
      put(
        heading,
        html("b", { title: side.title }, side.title),
        side.parent !== null &&
          html("a", { onpointerdown: () => send("select", { node: side.parent }) }, "up"),
        html("div", { class: "lk-muted" }, side.facts),
      );
      const spot = bars && picture.spots?.[bars.chosen];
      put(board, drawPicture(picture, spot ? [ring(spot, "lk-pick", "The move chosen")] : []));
      put(why, side.why);
      const title = html(
        "span",
        { class: "lk-title" },
        `Scores for player ${side.player} at ${side.when}`,
      );
      put(
        caption,
        ...(bars ? [title, ...termKeys(bars), key(colour("ink"), "their sum", "lk-stroke")] : []),
      );
      const pick = (/** @type {number} */ slot) =>
        side.children[slot] !== null && send("select", { node: side.children[slot] });
      put(rows, bars && barRows(bars, ...sizeOf(rows), pick));
      if (bars) showRow(rows, bars);
    },
  };
}

/** @param {Send} send @returns {Part} */
export function treeScene(send) {
  const sentence = html("p", { class: "lk-sentence" });
  const byPhase = html("input", {
    type: "checkbox",
    onchange: () => send("phases", { on: byPhase.checked }),
  });
  const phases = html("span", { class: "lk-phases" });
  const slider = forkSlider((name, value) => send("fork", { name, value }));
  const unfork = unforkButton(send);
  const canvas = html("div", { class: "lk-fill lk-scroll lk-tree" });
  const count = html("span", { class: "lk-count" });
  const legend = html(
    "div",
    { class: "lk-legend" },
    key(shade(0.8), "good for player 0", "lk-round"),
    key(shade(-0.8), "for player 1", "lk-round"),
    key(colour("paper"), "game over", "lk-outline"),
    key(colour("glow"), "path"),
    key(colour("edge"), "width: visits", "lk-wedge"),
  );
  const [visits, values] = [plot(send), plot(send)];
  const side = sidePanel(send);
  const tools = html(
    "div",
    { class: "lk-tools" },
    html("label", {}, byPhase, "by phase"),
    phases,
    slider.element,
    unfork.element,
  );
  const plots = html("div", { class: "lk-plots" }, visits.element, values.element);
  const main = html("div", { class: "lk-main" }, tools, canvas, count, legend, plots);
  return {
    element: html(
      "div",
      { class: "lk-scene" },
      sentence,
      html("div", { class: "lk-split" }, main, side.element),
    ),
    draw(frame) {
      put(sentence, frame.sentence);
      byPhase.checked = frame.by_phase;
      if (!phases.children.length)
        put(
          phases,
          ...frame.phases.map((/** @type {string} */ name, /** @type {number} */ phase) =>
            html("button", { onclick: () => send("phase", { phase }) }, name),
          ),
        );
      [...phases.children].forEach(
        (button, phase) =>
          (button.ariaPressed = String(frame.by_phase && frame.step > 0 && phase === frame.phase)),
      );
      slider.draw(frame.slider);
      unfork.draw(frame);
      const size = frame.tree.size;
      put(
        count,
        size > frame.tree.nodes.length ? `${frame.tree.nodes.length} of ${whole(size)} nodes` : "",
      );
      count.title = "The rest are folded. Click a node to unfold it.";
      put(canvas, drawTree(frame.tree, ...sizeOf(canvas), send));
      visits.draw(frame.curves.x, frame.curves.visits, frame);
      values.draw(frame.curves.x, frame.curves.values, frame);
      side.draw(frame);
    },
  };
}
