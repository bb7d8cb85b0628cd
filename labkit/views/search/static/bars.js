// A choice's terms as stacked bars. The numbers are the search's own; nothing is scored here.

import { brief, colour, key, scale, sizeOf, svg, textWidth, whole } from "../../static/dom.js";
import { cutApart } from "./labels.js";

/** @import {Frame} from "../../static/dom.js" */

const HEAD = 16; // pixels
const [ROW, TALLEST_ROW] = [14, 26];
const GAP = 6; // between columns
const LEAST_BAR = 36; // where there is less room, the bars go under the numbers
const STRIP = 7; // which that adds to a row

/**
 * Where each term starts and ends. Terms stack away from zero, each on the side of its sign.
 * @param {Frame} option
 * @returns {[number, number][]}
 */
function stack(option) {
  let [above, below] = [0, 0];
  return option.terms
    .map(Number)
    .map((/** @type {number} */ term) =>
      term >= 0 ? [above, (above += term)] : [below, (below += term)],
    );
}

/** The finite range of some options' stacks. @param {Frame[]} options */
function extent(options) {
  const ends = options.flatMap(stack).flat().filter(Number.isFinite);
  return [ends.reduce((a, b) => Math.min(a, b), 0), ends.reduce((a, b) => Math.max(a, b), 0)];
}

/** An option's numbers, for a tooltip. @param {Frame} bars @param {Frame} option */
export const breakdown = (bars, option) =>
  `${option.name}: score ${option.label}\n` +
  bars.terms
    .map(
      (/** @type {Frame} */ term, /** @type {number} */ i) =>
        `${term.name} = ${option.terms[i] ?? NaN}`,
    )
    .join("\n");

/** @param {Frame} bars */
export const termKeys = (bars) =>
  bars.terms.map((/** @type {Frame} */ term) => key(colour(term.colour), term.label));

/** @param {number | string | null} term @param {number} digits */
export function termText(term, digits) {
  const value = Number(term ?? NaN);
  if (!Number.isFinite(value)) return value > 0 ? "∞" : value < 0 ? "−∞" : "NaN";
  if (Math.abs(value) >= 1000) return brief(value);
  return (Number(value.toFixed(digits)) + 0).toFixed(digits).replace("-", "−");
}

/** An option's visits. Those from before the step on screen are followed by what it added. @param {Frame} option */
export function visitsText({ visits, gain }) {
  const count = Number.isInteger(visits) && visits < 1e5 ? whole(visits) : brief(visits);
  return gain ? `${count}+${gain}` : count;
}

/** The columns of numbers, each with its heading and width. The score's is last. @param {Frame} bars */
function numberColumns(bars) {
  /** @type {Frame[]} */
  const options = bars.options;
  /** @param {string} head @param {(option: Frame) => string} text @param {string} [paint] */
  const column = (head, text, paint) => {
    const texts = options.map(text);
    const widths = texts.map((each, slot) => textWidth(each, { bold: slot === bars.chosen }));
    // A term's long name is left to the legend, and its colour heads the column.
    const shown = paint && textWidth(head) > Math.max(...widths) + GAP ? "" : head;
    return { head: shown, texts, paint, width: GAP + Math.max(textWidth(shown), ...widths) };
  };
  /** @param {Frame} option */
  const prior = ({ prior }) => (prior === null ? "?" : `${Math.round(100 * prior)}%`);
  /** A term that only rules options out needs no numbers. @param {number} index */
  const isGate = (index) =>
    options.some(({ terms }) => terms[index] === "-Infinity") &&
    options.every(({ terms }) => terms[index] === "-Infinity" || terms[index] === 0);
  /** @param {Frame} term @param {number} index */
  const termColumn = (term, index) =>
    !isGate(index) &&
    column(term.name, (option) => termText(option.terms[index], bars.digits), term.colour);
  return [
    column(bars.heads[1], visitsText),
    ...(bars.priors ? [column("prior", prior)] : []),
    ...(bars.terms.length > 1 ? bars.terms.map(termColumn).filter(Boolean) : []),
    column(bars.heads[2] ?? "score", ({ score, label }) => (score === "-Infinity" ? "out" : label)),
  ];
}

/** Where everything goes: the names, the numbers, the bars and last the scores. @param {Frame} bars @param {number} room @param {number} height */
function arrange(bars, room, height) {
  /** @type {string[]} */
  const full = bars.options.map((/** @type {Frame} */ option) => option.name);
  const columns = numberColumns(bars);
  const numbers = columns.reduce((sum, column) => sum + column.width, 0);
  const widthOf = (/** @type {string[]} */ names) =>
    3 + Math.max(textWidth(bars.heads[0]), ...names.map((name) => textWidth(name, { bold: true })));
  const spare = room - numbers - 3;
  let [names, letters] = [full, Math.min(Math.max(...full.map((name) => name.length)), 60) + 1];
  while (widthOf(names) > spare && letters-- > 8)
    names = full.map((name) => cutApart(name, full, letters));

  const width = Math.max(room, widthOf(names) + numbers + 3);
  const isUnder = spare - widthOf(names) - GAP < LEAST_BAR;
  let edge = isUnder ? width - 3 - numbers : widthOf(names);
  const ends = columns.slice(0, -1).map((column) => (edge += column.width));
  const span = isUnder ? [3, width - 3] : [edge + GAP, width - 3 - columns[ends.length].width];
  const least = ROW + (isUnder ? STRIP : 0);
  const row = Math.max(least, Math.min(TALLEST_ROW, (height - HEAD - 1) / names.length));
  return { names, columns, ends: [...ends, width - 3], span, width, row, isUnder };
}

/**
 * A row of headings, and one row for each option.
 * @param {Frame} bars
 * @param {number} room @param {number} height  More rows than fit will scroll.
 * @param {(slot: number) => void} pick
 */
export function barRows(bars, room, height, pick) {
  /** @type {Frame[]} */
  const options = bars.options;
  const { names, columns, ends, span, width, row, isUnder } = arrange(bars, room, height);
  const [least, most] = extent(options);
  const isEndless = options.some((option) => option.score === "Infinity");
  const unit = Math.max(-least, most) < 0.25 && !isEndless ? 0.05 : 0.25;
  const low = Math.floor(least / unit) * unit;
  const high = Math.max(Math.ceil(most / unit) * unit + (isEndless ? unit : 0), low + unit);
  const across = scale(low, high, span[0], span[1]);
  const at = (/** @type {number} */ value) => across(Math.min(Math.max(value, low), high));
  const [bottom, best] = [row * options.length, Number(options[bars.chosen].score)];

  const rows = options.map((option, slot) => {
    const y = row * (slot + 0.5) - (isUnder ? STRIP / 2 : 0);
    const [middle, thickness] = isUnder ? [y + 9, STRIP - 2] : [y, 0.64 * row];
    const [y1, y2] = [middle - 0.7 * thickness, middle + 0.7 * thickness];
    const score = Number(option.score ?? NaN);
    return svg(
      "g",
      {
        class: `lk-row ${slot === bars.chosen ? "lk-chosen" : ""} ${score === -Infinity ? "lk-out" : ""}`,
        "data-name": option.name,
        "data-score": option.score,
        onpointerdown: () => pick(slot),
      },
      svg("title", {}, breakdown(bars, option)),
      svg("rect", { class: "lk-band", x: 0, y: row * slot, width, height: row }),
      svg("text", { x: 3, y }, names[slot]),
      ...columns.map(({ texts }, i) =>
        svg("text", { class: "lk-end", x: ends[i], y }, texts[slot]),
      ),
      ...stack(option).map(
        ([from, to], term) =>
          to > -Infinity &&
          svg("rect", {
            "data-term": bars.terms[term].name,
            x: Math.min(at(from), at(to)),
            width: Math.abs(at(to) - at(from)),
            y: middle - thickness / 2,
            height: thickness,
            fill: colour(bars.terms[term].colour),
            opacity: to === Infinity ? 0.5 : 1,
          }),
      ),
      Number.isFinite(score) &&
        svg("line", { class: "lk-score", x1: at(score), x2: at(score), y1, y2 }),
    );
  });

  const headings = columns.flatMap(({ head, paint, width }, i) => [
    svg("text", { class: "lk-tick lk-end", x: ends[i], y: 6 }, head),
    paint &&
      svg("rect", {
        ...{ x: ends[i] - width + GAP, width: width - GAP, fill: colour(paint) },
        ...(head ? { y: 13, height: 3 } : { y: 5, height: 9 }),
      }),
  ]);
  /** @param {string} kind @param {number} value */
  const upright = (kind, value) =>
    !isUnder && svg("line", { class: kind, x1: at(value), x2: at(value), y1: 0, y2: bottom });
  return [
    svg(
      "svg",
      { class: "lk-sticky", width, height: HEAD },
      svg("text", { class: "lk-tick", x: 3, y: 6 }, bars.heads[0]),
      ...headings,
    ),
    svg(
      "svg",
      { width, height: bottom },
      ...rows,
      upright("lk-axis", 0),
      Number.isFinite(best) && upright("lk-now", best),
    ),
  ];
}

/** Scroll the chosen row into sight, if the rows don't all fit. @param {Element} pane @param {Frame} bars */
export function showRow(pane, bars) {
  const room = sizeOf(pane)[1] - HEAD;
  const row = Number(pane.lastElementChild?.getAttribute("height")) / bars.options.length;
  if (row * bars.options.length <= room) return;
  // Reading the scroll position lays the page out, so it waits until the browser has done that.
  setTimeout(() => {
    const y = row * bars.chosen;
    if (y < pane.scrollTop || y + row > pane.scrollTop + room)
      pane.scrollTop = row * Math.round((y - room / 2) / row);
  });
}
