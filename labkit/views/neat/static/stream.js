// The species as bands over the generations. A click shows one's best, at that generation.

import { colour, html, pointerIn, put, scale, sizeOf, svg, ticks } from "../../static/dom.js";
import { AXIS_HEIGHT, axisBelow } from "../../static/plot.js";

/** @import {Frame, Part, Send} from "../../static/dom.js" */

const BORN = "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0 -6 0";
const DIED = "m-3 -3l6 6m0 -6l-6 6";

/** @param {Frame} species */
export const paintOf = (species) => species.paint ?? colour(species.colour);

/** @param {Send} send @returns {Part} */
export function stream(send) {
  const area = html("div", { class: "lk-fill" });
  const title = html("div", { class: "lk-title" }, "Species' shares (○ born, × died out)");
  return {
    element: html("div", { class: "lk-plot lk-stream" }, title, area),
    draw({ curves, step, chosen }) {
      const [width, height] = sizeOf(area);
      const [left, right, bottom] = [8, width - 10, Math.max(height - AXIS_HEIGHT, 8)];
      const [first, last] = [curves.x[0], Math.max(curves.x[curves.x.length - 1], curves.x[0] + 1)];
      const [x, y] = [scale(first, last, left, right), scale(0, 1, bottom, 4)];
      const now = x(Math.min(Math.max(step, first), last));
      /** @type {Frame[]} */
      const all = curves.stream;

      /** @param {Frame} species */
      function band(species) {
        const { id, band: rows } = species;
        const side = (/** @type {number} */ end) =>
          rows.map(
            (/** @type {number[]} */ row) => `${x(row[0]).toFixed(1)},${y(row[end]).toFixed(1)}`,
          );
        const onpointerdown = (/** @type {PointerEvent} */ event) => {
          const at = scale(left, right, first, last)(pointerIn(event, area)[0]);
          const alive = rows.filter((/** @type {number[]} */ row) => row[2] > row[1]);
          const step = Math.min(Math.max(Math.round(at), alive[0][0]), alive[alive.length - 1][0]);
          send("species", { species: id, step });
        };
        return svg(
          "polygon",
          {
            ...{ class: "lk-species", "data-species": id, fill: paintOf(species), onpointerdown },
            points: [...side(1), ...side(2).reverse()].join(" "),
            opacity: chosen === null || chosen === id ? 1 : 0.35,
          },
          svg("title", {}, `Species ${id}`),
        );
      }

      /** @param {number[]} row @param {string} sign */
      const event = (row, sign) =>
        svg("path", { class: "lk-event", d: `M${x(row[0])} ${y(row[1])}${sign}` });
      const marked = all.length <= 60 ? all : all.filter((species) => species.id === chosen);
      const marks = ticks(first, last, (right - left) / 45, 1);
      const canvas = svg(
        "svg",
        {},
        ...all.map(band),
        ...marked.map(({ born, band }) => born && event(band[0], BORN)),
        ...marked.map(({ extinct, band }) => extinct && event(band[band.length - 1], DIED)),
        ...axisBelow(marks, x, "generations", { left, right, bottom, width }),
        svg("rect", {
          class: "lk-future",
          x: now,
          y: 0,
          width: Math.max(width - now, 0),
          height: bottom + 2,
        }),
        svg("line", { class: "lk-now", x1: now, x2: now, y1: 0, y2: bottom }),
      );
      put(area, canvas);
    },
  };
}
