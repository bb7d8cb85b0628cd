// A line plot over the timeline, with labels at the ends of its lines. A click goes to that step.
// One that names its own `axis` is no timeline. In one of `lanes`, a line's height means nothing.
// Names that do not fit beside the lines go into a legend, so none is ever cut.

import {
  brief,
  colour,
  html,
  key,
  pointerIn,
  put,
  scale,
  sizeOf,
  svg,
  textWidth,
  ticks,
} from "./dom.js";

/** @import {Frame, Send} from "./dom.js" */

/**
 * @typedef {object} Line
 * @property {string} name
 * @property {string} colour
 * @property {(number | null)[]} y
 * @property {number[]} [x]  Its own, in place of the plot's.
 * @property {number[][]} [band]  The ends of an interval around each point.
 * @property {boolean} [dashed]
 * @property {number} [width]
 * @property {boolean} [ends]  Whether its last point gets a dot.
 * @property {boolean} [faint]  Whether it steps back behind the others.
 * @property {unknown} [pick]  What a click on it sends.
 * @property {string} [hint]  The tooltip of such a line, if it has no name.
 */

const LINE_HEIGHT = 14;
const NARROWEST = 100; // of the lines' area, beside their names
export const AXIS_HEIGHT = 33; // of the ticks and the name under a plot

/** Powers of ten, and in a short range their doubles and halves. @param {number} low @param {number} high */
const logTicks = (low, high) =>
  ticks(Math.floor(Math.log10(low)), Math.log10(high), 6, 1)
    .flatMap((power) => (high / low < 300 ? [1, 2, 5] : [1]).map((factor) => factor * 10 ** power))
    .filter((value) => value >= 0.999 * low && value <= 1.001 * high);

/** The labels of an axis, as short as they can be while no two look alike. @param {number[]} values */
export function tickLabels(values) {
  const isTiny = values.every((value) => Math.abs(value) < 1e-3);
  /** @param {number} value @param {number} digits */
  const write = (value, digits) => {
    const rounded = Number(value.toPrecision(digits));
    const isExtreme = Math.abs(value) >= 1e15 || isTiny || Math.abs(value) < 1e-4;
    if (value && isExtreme) return rounded.toExponential().replaceAll("-", "−");
    return digits === 3 ? brief(value) : String(rounded).replace("-", "−");
  };
  const areExact = values.every(
    (value) => Number(value.toPrecision(3)) === Number(value.toPrecision(12)),
  );
  return values.map((value) => write(value, areExact ? 3 : 12));
}

/**
 * Every nth of some ticks, for the least n that leaves room between their labels.
 * @template {{at: number, size: number}} Tick
 * @param {Tick[]} all
 */
function uncrowded(all) {
  /** @type {(tick: Tick, i: number, kept: Tick[]) => boolean} */
  const isClear = ({ at, size }, i, kept) =>
    !i || Math.abs(at - kept[i - 1].at) >= (size + kept[i - 1].size) / 2;
  for (let stride = 1; ; stride++) {
    const kept = all.filter((_, i) => i % stride === 0);
    if (kept.every(isClear)) return kept;
  }
}

/** The room that the labels of an upright axis take. @param {string[]} labels */
export const widthOf = (labels) => 7 + Math.max(0, ...labels.map((label) => textWidth(label)));

/**
 * The ticks of an upright axis, which end at `left`.
 * @param {number[]} heights @param {string[]} labels @param {number} left
 */
export const axisBeside = (heights, labels, left) =>
  uncrowded(heights.map((at, i) => ({ at, size: LINE_HEIGHT - 1, text: labels[i] }))).map(
    ({ at, text }) => svg("text", { class: "lk-tick lk-end", x: left - 5, y: at }, text),
  );

/**
 * The ticks and the name under a plot, within a drawing of some `width`.
 * @param {number[]} values @param {(value: number) => number} across @param {string} name
 * @param {{left: number, right: number, bottom: number, width: number}} box
 */
export function axisBelow(values, across, name, { left, right, bottom, width }) {
  /** @param {string} text @param {number} middle */
  const placed = (text, middle) => {
    const half = textWidth(text) / 2;
    return { text, at: Math.max(half, Math.min(middle, width - half)), size: 2 * half + 6 };
  };
  /** @param {{text: string, at: number}} label @param {number} y */
  const write = ({ text, at }, y) => svg("text", { class: "lk-tick lk-mid", x: at, y }, text);
  const labels = tickLabels(values).map((text, i) => placed(text, across(values[i])));
  return [
    ...uncrowded(labels).map((label) => write(label, bottom + 12)),
    write(placed(name, (left + right) / 2), bottom + 25),
  ];
}

/** The values at the bottom and at the top. @param {Frame} data @returns {number[]} */
function rangeOf(data) {
  if (data.range) return data.range;
  const values = data.lines.flatMap((/** @type {Line} */ line) => line.y.filter((y) => y !== null));
  const least = data.tight && values.length ? 0.95 * Math.min(...values) : Math.min(0, ...values);
  const most = Math.max(least + (values.some(Boolean) ? 0.05 : 1), 0, ...values);
  return data.powers ? [1, Math.max(most, 10)] : [least, most];
}

/**
 * Where the lines' names go: each as near to the end of its line as the others allow.
 * @param {Line[]} lines @param {(value: number) => number} up @param {number} lowest
 */
function nameHeights(lines, up, lowest) {
  const ends = lines
    .map((line) => ({ line, end: up(line.y.findLast((y) => y !== null) ?? NaN), y: 0 }))
    .filter(({ end }) => !Number.isNaN(end))
    .sort((a, b) => a.end - b.end);
  ends.forEach((each, i) => {
    const below = i ? ends[i - 1].y + LINE_HEIGHT : LINE_HEIGHT / 2;
    each.y = Math.max(below, Math.min(each.end, lowest - (ends.length - 1 - i) * LINE_HEIGHT));
  });
  return ends;
}

/** A legend's entry for a line. @param {{colour: string, dashed?: boolean}} line @param {string} name */
export const lineKey = (line, name) =>
  key(colour(line.colour), name, line.dashed ? "lk-dash lk-broken" : "lk-dash");

/**
 * A line with its interval, and the dot at its end.
 * @param {Line} line @param {(y: (number | null)[]) => string[]} points @param {number} radius
 */
function drawLine(line, points, radius) {
  const [path, paint] = [points(line.y), colour(line.colour)];
  const side = (/** @type {number} */ end) => points(line.band?.map((pair) => pair[end]) ?? []);
  const [cx, cy] = (line.ends && path.at(-1)?.split(",")) || [];
  const outline = [...side(0), ...side(1).reverse()].join(" ");
  return {
    band:
      line.band &&
      svg("polygon", { class: "lk-interval", points: outline, stroke: paint, fill: paint }),
    stroke: svg("polyline", {
      class: `lk-line ${path.length === 1 ? "lk-dot" : line.dashed ? "lk-dashed" : ""}`,
      points: (path.length === 1 ? [...path, ...path] : path).join(" "),
      stroke: paint,
      opacity: line.faint && 0.3,
      style: line.width && `stroke-width: ${line.width}`,
    }),
    dot: cx && svg("circle", { cx, cy, r: radius, fill: paint }),
    path,
  };
}

/**
 * @param {Send} send
 * @returns {{element: HTMLElement, draw: (x: number[], data: Frame, frame: Frame) => void}}
 */
export function plot(send) {
  const title = html("div", { class: "lk-title" });
  const keys = html("div", { class: "lk-legend" });
  const area = html("div", { class: "lk-fill" });
  const element = html("div", { class: "lk-plot" }, title, keys, area);

  /** @param {Line} line */
  const picking = ({ pick }) => pick !== undefined && (() => send("pick", { pick }));

  /** @param {number[]} x @param {Frame} data @param {Frame} frame */
  function draw(x, data, frame) {
    /** @type {Line[]} */
    const lines = data.lines;
    put(title, data.title);
    element.classList.toggle("lk-wide", Boolean(data.wide));
    const [width, height] = sizeOf(area);
    const [top, bottom] = [7, Math.max(height - AXIS_HEIGHT, 8)];

    const [low, high] = rangeOf(data);
    const heights = data.powers
      ? logTicks(low, high)
      : ticks(low, high, ticks(low, high, 3).length > 1 && height < 140 ? 3 : 5);
    const levels = data.lanes ? ticks(low, high, lines.length, 1) : heights;
    const labels = data.percent
      ? tickLabels(levels.map((value) => 100 * value)).map((label) => `${label}%`)
      : tickLabels(levels);
    const left = data.lanes ? 8 : Math.max(30, widthOf(labels));
    const lift = data.powers ? Math.log10 : Number;
    const upright = scale(lift(low), lift(high), bottom, top);
    const up = (/** @type {number} */ value) => upright(lift(value));

    const named = lines.filter((line) => line.name);
    const gap = lines.some(picking) ? 22 : 6; // there, a leader joins a line to its name
    const widest = Math.max(0, ...named.map((line) => textWidth(line.name, { bold: true })));
    const margin = gap + widest + 2;
    const fits =
      margin <= Math.min(width / 2, width - left - NARROWEST) &&
      named.length * LINE_HEIGHT <= bottom + 4;
    const hasLegend = data.keys || !fits;
    put(keys, ...named.map((line) => hasLegend && lineKey(line, line.name)));
    const right = width - Math.max(12, hasLegend ? 0 : margin);

    const last = Math.max(x[x.length - 1], data.log ? 2 * x[0] : x[0] + 1);
    const bend = data.log ? Math.log10 : Number;
    const straight = scale(bend(x[0]), bend(last), left, right);
    const across = (/** @type {number} */ value) => straight(bend(value));
    const marks = data.log ? logTicks(x[0], last) : ticks(x[0], last, (right - left) / 45, 1);
    const now = across(Math.min(Math.max(frame.step, x[0]), last));

    /** @param {PointerEvent} event */
    function seek(event) {
      const place = scale(left, right, bend(x[0]), bend(last))(pointerIn(event, area)[0]);
      send("seek", { step: Math.round(data.log ? 10 ** place : place) });
    }

    const drawn = lines.map((line, i) => {
      const own = line.x ?? x;
      const points = (/** @type {(number | null)[]} */ y) =>
        y.flatMap((value, j) =>
          value === null ? [] : `${across(own[j]).toFixed(1)},${up(value).toFixed(1)}`,
        );
      return drawLine(line, points, data.lanes ? 6 : 3 + 0.7 * (lines.length - i));
    });

    /** @param {Line} line @param {number} i */
    const handle = (line, i) =>
      picking(line) &&
      svg(
        "polyline",
        { class: "lk-handle", points: drawn[i].path.join(" "), onpointerdown: picking(line) },
        svg("title", {}, line.name || line.hint),
      );

    /** @param {{line: Line, end: number, y: number}} place */
    const name = ({ line, end, y }) => [
      picking(line) &&
        svg("path", {
          class: `lk-leader ${line.dashed ? "lk-dashed" : ""}`,
          d: `M${right + 2} ${end}L${right + gap - 3} ${y}`,
          stroke: colour(line.colour),
        }),
      svg(
        "text",
        {
          ...{ class: "lk-label", x: right + gap, y, style: `fill: ${colour(line.colour)}` },
          ...{ opacity: line.faint && 0.55, onpointerdown: picking(line) },
        },
        line.name,
      ),
    ];

    const axis = data.axis ?? data.counts ?? `${frame.unit}s`;
    const future = { x: now, y: 0, width: Math.max(right - now + 1, 0), height: bottom + 2 };
    const canvas = svg(
      "svg",
      { class: data.axis && "lk-timeless", onpointerdown: !data.axis && seek },
      ...levels.map((value) =>
        svg("line", { class: "lk-grid", x1: left, x2: right, y1: up(value), y2: up(value) }),
      ),
      ...(data.lanes ? [] : axisBeside(levels.map(up), labels, left)),
      ...axisBelow(marks, across, axis, { left, right, bottom, width }),
      ...drawn.map((each) => each.band),
      ...drawn.map((each) => each.stroke),
      ...drawn.map((each) => each.dot),
      !data.axis && svg("rect", { class: "lk-future", ...future }),
      !data.axis && svg("line", { class: "lk-now", x1: now, x2: now, y1: 0, y2: bottom }),
      ...lines.map(handle),
      ...nameHeights(hasLegend ? [] : named, up, bottom - 1).flatMap(name),
    );
    put(area, canvas);
  }

  return { element, draw };
}

/**
 * As many plots as a frame has.
 * @param {Send} send
 * @returns {{element: HTMLElement, draw: (x: number[], curves: Frame[], frame: Frame) => void}}
 */
export function plots(send) {
  const element = html("div", { class: "lk-plots" });
  /** @type {ReturnType<typeof plot>[]} */
  const parts = [];
  return {
    element,
    draw(x, curves, frame) {
      while (parts.length < curves.length) parts.push(plot(send));
      put(element, ...parts.slice(0, curves.length).map((part) => part.element));
      curves.forEach((data, index) => parts[index].draw(data.x ?? x, data, frame));
    },
  };
}
