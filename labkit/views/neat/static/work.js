// A network at work: a chart of points, lines and an image; or the cart, which moves by itself.

import { clip, colour, key, scale, svg, textWidth, ticks } from "../../static/dom.js";
import { AXIS_HEIGHT, axisBelow, axisBeside, tickLabels, widthOf } from "../../static/plot.js";
import { shade } from "../../search/static/nodes.js";

/** @import {Frame} from "../../static/dom.js" */

/** A text within `room` pixels. @param {string} text @param {number} room */
function within(text, room) {
  let length = text.length;
  while (length > 2 && textWidth(clip(text, length)) > room) length--;
  return clip(text, length);
}

/** @param {Frame} chart @param {number} width @param {number} height */
export function drawChart(chart, width, height) {
  const levels = ticks(chart.y[0], chart.y[1], 5);
  const labels = tickLabels(levels);
  const [left, right, top, bottom] = [16 + widthOf(labels), width - 4, 7, height - AXIS_HEIGHT];
  const [below, beside] = [within(chart.labels[0], width), within(chart.labels[1], bottom)];
  const x = scale(chart.x[0], chart.x[1], left, right);
  const up = scale(chart.y[0], chart.y[1], bottom, top);
  const y = (/** @type {number} */ value) => Math.min(Math.max(up(value), top), bottom);
  const box = {
    x: left,
    y: top,
    width: Math.max(right - left, 0),
    height: Math.max(bottom - top, 0),
  };
  /** @type {number[][]} */
  const points = chart.points ?? [];
  const turned = `translate(8 ${(top + bottom) / 2}) rotate(-90)`;
  return svg(
    "svg",
    { width, height },
    chart.image && svg("image", { ...box, href: chart.image, preserveAspectRatio: "none" }),
    svg("rect", { ...box, class: "lk-axis", fill: "none" }),
    ...axisBelow(ticks(chart.x[0], chart.x[1], 5), x, below, { left, right, bottom, width }),
    ...axisBeside(levels.map(y), labels, left),
    svg("text", { class: "lk-tick lk-mid", transform: turned }, beside),
    ...points.map(([across, down, tint]) =>
      svg("circle", {
        ...{ class: "lk-datum", cx: x(across), cy: y(down), r: points.length < 20 ? 7 : 2.6 },
        style: `fill: ${tint === undefined ? colour("edge") : shade(tint)}`,
      }),
    ),
    ...(chart.lines ?? []).map((/** @type {Frame} */ line) =>
      svg("polyline", {
        class: "lk-line",
        stroke: colour(line.colour),
        points: line.x
          .map(
            (/** @type {number} */ each, /** @type {number} */ i) => `${x(each)},${y(line.y[i])}`,
          )
          .join(" "),
      }),
    ),
  );
}

/** @param {Frame | undefined} chart */
export const chartKeys = (chart) => [
  ...(chart?.lines ?? []).map((/** @type {Frame} */ line) =>
    key(colour(line.colour), line.name, "lk-dash"),
  ),
  ...(chart?.tints ?? []).map((/** @type {string} */ words, /** @type {number} */ i) =>
    key(shade(2 * i - 1), words, "lk-round"),
  ),
];

/** One episode in real time, over and over, with a rest at its end. @param {Frame} cart */
export function drawCart({ position, angle, seconds, track, pole }) {
  const rest = Math.ceil((0.8 * position.length) / seconds);
  /** @param {string} type @param {number[]} values */
  const motion = (type, values) =>
    svg("animateTransform", {
      attributeName: "transform",
      type,
      values: [...values, ...Array(rest).fill(values[values.length - 1])].join(";"),
      dur: `${seconds + 0.8}s`,
      repeatCount: "indefinite",
    });
  const [ink, edge] = [colour("ink"), track + 0.3];
  return svg(
    "svg",
    {
      class: "lk-picture",
      viewBox: `${-edge} -1.5 ${2 * edge} 2.1`,
      role: "img",
      "aria-label": "The cart",
    },
    svg("path", {
      d: `M${-track} 0v.26H${track}V0`,
      fill: "none",
      stroke: colour("muted"),
      "stroke-width": 0.03,
    }),
    svg(
      "g",
      {},
      motion("translate", position),
      svg("rect", { x: -0.28, y: -0.02, width: 0.56, height: 0.26, rx: 0.05, fill: ink }),
      svg(
        "line",
        { y2: -pole, stroke: colour("truth"), "stroke-width": 0.09, "stroke-linecap": "round" },
        motion("rotate", angle),
      ),
    ),
  );
}
