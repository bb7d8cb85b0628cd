// A network as a layered graph. A link's colour is its weight's sign, and its width the size.

import { colour, svg, textWidth } from "../../static/dom.js";

/** @import {Frame} from "../../static/dom.js" */

const LINE_HEIGHT = 14;

/** A name within `room` pixels. It loses its middle, since names differ most at their ends. @param {string} name @param {number} room */
function shortened(name, room) {
  let [text, kept] = [name, name.length];
  while (textWidth(text) > room && --kept > 1)
    text = `${name.slice(0, Math.ceil(kept / 2))}…${name.slice(-Math.floor(kept / 2))}`;
  return text;
}

/**
 * The labels of the inputs or of the outputs, if they have room. Any that look alike get a number.
 * @param {Frame[]} nodes @param {number} room @param {number} height
 * @returns {Map<Frame, string>}
 */
function labelsOf(nodes, room, height) {
  if (nodes.length * LINE_HEIGHT > height) return new Map();
  const texts = nodes.map((node) => shortened(node.name, room));
  const areDistinct = new Set(texts).size === texts.length;
  return new Map(nodes.map((node, i) => [node, areDistinct ? texts[i] : `${texts[i]} #${i + 1}`]));
}

/** @param {Frame} graph @param {number} width @param {number} height */
export function drawGraph(graph, width, height) {
  /** @type {Frame[]} */
  const nodes = graph.nodes;
  const inner = height - 16;
  const room = Math.max(60, (width - 36 * graph.columns) / 2);
  const [inputs, outputs] = ["input", "output"].map((kind) =>
    labelsOf(
      nodes.filter((node) => node.kind === kind),
      room,
      inner,
    ),
  );
  const [before, after] = [inputs, outputs].map(
    (labels) => 6 + Math.max(0, ...[...labels.values()].map((text) => textWidth(text))),
  );
  const across = (width - before - after) / graph.columns;
  const radius = Math.max(0.5, Math.min(13, inner / graph.tallest / 2.6, across / 3.6));
  const [left, right] = [before + radius, width - after - radius];
  const x = (/** @type {number} */ share) => left + share * (right - left);
  const y = (/** @type {number} */ share) => 12 + share * inner;
  const gap = (right - left) / (graph.columns - 1);
  const hidden = nodes.filter((node) => node.kind === "hidden");
  const areHiddenNamed =
    inner / graph.tallest >= 2 * radius + LINE_HEIGHT + 2 &&
    hidden.every((node) => textWidth(node.name) < gap - 2);
  const most = Math.max(
    1,
    ...graph.links.map((/** @type {Frame} */ link) => Math.abs(link.weight)),
  );

  /**
   * A link is level wherever it is within a column, and bends only between columns, where no node
   * is. One that stays in its column loops out to the left.
   * @param {Frame} link
   */
  function course({ ends, via }) {
    const stops = [ends.slice(0, 2), ...via, ends.slice(2)].map(([a, b]) => [x(a), y(b)]);
    const [[x1, y1], [x2, y2]] = stops;
    if (x1 === x2) {
      const [edge, reach] = [x1 - radius - 1, Math.min(gap - 2 * radius, 2.4 * radius)];
      const apart = y1 === y2 ? radius : 0;
      const bends = `${edge - reach} ${y1 - apart} ${edge - reach} ${y2 + apart}`;
      return `M${x1} ${y1 - apart / 3}H${edge}C${bends} ${edge} ${y2 + apart / 3}H${x2}`;
    }
    // A link that runs back keeps off the one that runs forward between the same nodes.
    if (x2 < x1) for (const end of [stops[0], stops[stops.length - 1]]) end[1] += 0.65 * radius;
    const level = Math.sign(x2 - x1) * (radius + 1);
    const curves = stops.slice(1).map(([toX, toY], i) => {
      const [fromX, fromY] = stops[i];
      const [start, end] = [fromX + level, toX - level];
      const pull = 0.4 * (end - start);
      return `H${start}C${start + pull} ${fromY} ${end - pull} ${toY} ${end} ${toY}H${toX}`;
    });
    return `M${stops[0].join(" ")}${curves.join("")}`;
  }

  /** @param {Frame} link */
  function line(link) {
    const [d, thickness] = [
      course(link),
      0.8 + Math.min(4, radius / 2) * (Math.abs(link.weight) / most),
    ];
    const paint = link.mark === "gone" ? "truth" : link.weight > 0 ? "player0" : "player1";
    const kind = link.mark === "gone" ? "lk-gone" : link.ends[2] > link.ends[0] ? "" : "lk-back";
    return svg(
      "g",
      { class: "lk-wire", "data-mark": link.mark },
      svg("title", {}, link.title),
      link.mark === "new" && svg("path", { class: "lk-glow", d, "stroke-width": thickness + 7 }),
      svg("path", {
        class: kind,
        d,
        stroke: colour(paint),
        "stroke-width": link.mark === "gone" ? 1.5 : thickness,
      }),
    );
  }

  /** @param {Frame} node */
  function disc(node) {
    const { kind, at, sign, title, new: isNew } = node;
    const name =
      kind === "hidden" ? areHiddenNamed && node.name : (inputs.get(node) ?? outputs.get(node));
    const isSigned = radius >= 7 && textWidth(sign) <= 2 * radius + 1;
    const beside = { input: -radius - 4, output: radius + 4 }[/** @type {"input"} */ (kind)];
    const label = beside
      ? { class: beside < 0 ? "lk-end" : "", x: beside }
      : { class: "lk-mid lk-halo", y: -radius - 7 };
    return svg(
      "g",
      { class: "lk-neuron", "data-kind": kind, transform: `translate(${x(at[0])} ${y(at[1])})` },
      svg("title", {}, kind === "input" ? title : `${node.name}: ${title}`),
      svg("rect", {
        ...{ x: -radius, y: -radius, width: 2 * radius, height: 2 * radius },
        rx: kind === "hidden" ? radius : 2,
        fill: colour(isNew ? "band" : "paper"),
        "stroke-width": isNew ? 3 : 1.2,
      }),
      isSigned && svg("text", { class: "lk-mid" }, sign),
      name && svg("text", label, name),
    );
  }

  return svg("svg", { width, height }, ...graph.links.map(line), ...nodes.map(disc));
}
