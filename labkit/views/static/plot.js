// A line plot over the timeline, with labels at the ends of its lines. A click goes to that step.

import { brief, clip, colour, html, put, scale, sizeOf, svg, ticks } from "./dom.js";

/** @import {Frame, Send} from "./dom.js" */

const LINE_HEIGHT = 12;

/**
 * @param {Send} send
 * @returns {{element: HTMLElement, draw: (x: number[], data: Frame, frame: Frame) => void}}
 */
export function plot(send) {
  const title = html("div", { class: "lk-title" });
  const area = html("div", { class: "lk-fill" });

  /** @param {number[]} x @param {Frame} data @param {Frame} frame */
  function draw(x, data, frame) {
    put(title, data.title);
    /** @type {{name: string, colour: string, y: (number | null)[]}[]} */
    const lines = data.lines;
    const values = lines.flatMap((line) => line.y.filter((y) => y !== null));
    const low = Math.min(0, ...values);
    const high = Math.max(low + (values.some(Boolean) ? 0.05 : 1), 0, ...values);
    const longest = Math.min(16, Math.max(2, ...lines.map((line) => line.name.length)));
    const [width, height] = sizeOf(area);
    const [left, right] = [36, width - 8 - 8.4 * longest];
    const [top, bottom] = [6, height - 28];
    const last = Math.max(x[x.length - 1], x[0] + 1);
    const across = scale(x[0], last, left, right);
    const up = scale(low, high, bottom, top);
    const stepAt = scale(left, right, x[0], last);
    const onpointerdown = (/** @type {PointerEvent} */ event) =>
      send("seek", { step: Math.round(stepAt(event.clientX - area.getBoundingClientRect().left)) });
    const now = across(Math.min(Math.max(frame.step, x[0]), last));

    const ends = lines
      .map((line) => ({ line, y: up(line.y.findLast((y) => y !== null) ?? NaN) }))
      .filter((end) => !Number.isNaN(end.y))
      .sort((a, b) => a.y - b.y);
    ends.forEach((end, i) => {
      const below = i ? ends[i - 1].y + LINE_HEIGHT : top;
      end.y = Math.max(below, Math.min(end.y, bottom - (ends.length - 1 - i) * LINE_HEIGHT));
    });

    /** @param {(number | null)[]} y */
    const points = (y) =>
      y
        .flatMap((value, i) =>
          value === null ? [] : `${across(x[i]).toFixed(1)},${up(value).toFixed(1)}`,
        )
        .join(" ");
    const canvas = svg(
      "svg",
      { onpointerdown },
      ...(ticks(low, high, 3).length > 1 ? ticks(low, high, 3) : ticks(low, high, 5)).flatMap(
        (value) => [
          svg("line", { class: "lk-grid", x1: left, x2: right, y1: up(value), y2: up(value) }),
          svg("text", { class: "lk-tick lk-end", x: left - 5, y: up(value) }, brief(value)),
        ],
      ),
      ...ticks(x[0], last, (right - left) / 55, 1).map((value) =>
        svg("text", { class: "lk-tick lk-mid", x: across(value), y: bottom + 9 }, brief(value)),
      ),
      svg(
        "text",
        { class: "lk-tick lk-mid", x: (left + right) / 2, y: bottom + 21 },
        `${frame.unit}s`,
      ),
      ...lines.map((line) =>
        svg("polyline", { class: "lk-line", points: points(line.y), stroke: colour(line.colour) }),
      ),
      svg("rect", {
        class: "lk-future",
        x: now,
        y: 0,
        width: Math.max(right - now + 1, 0),
        height: Math.max(bottom + 2, 0),
      }),
      svg("line", { class: "lk-now", x1: now, x2: now, y1: 0, y2: bottom }),
      ...ends.map(({ line, y }) =>
        svg(
          "text",
          { class: "lk-label", x: right + 5, y, style: `fill: ${colour(line.colour)}` },
          clip(line.name, 16),
        ),
      ),
    );
    put(area, canvas);
  }

  return { element: html("div", { class: "lk-plot" }, title, area), draw };
}
