// Bandits side by side: each arm's score, mean and pulls, over curves of regret.

import { breakdown, termKeys, termText, visitsText } from "./bars.js";
import { forkSlider, unforkButton } from "../../static/controls.js";
import {
  brief,
  colour,
  html,
  key,
  put,
  scale,
  sizeOf,
  svg,
  textWidth,
  ticks,
} from "../../static/dom.js";
import { HALF_LINE, space } from "./labels.js";
import { plots } from "../../static/plot.js";

/** @import {Frame, Part, Send} from "../../static/dom.js" */

/**
 * Where each term starts and ends: each begins where the last left off.
 * @param {Frame} option
 * @returns {[number, number][]}
 */
function waterfall(option) {
  let level = 0;
  return option.terms.map((/** @type {number | string} */ term) => [
    level,
    (level += Number(term)),
  ]);
}

const LINE = 14; // pixels

/** The rows of numbers under the arms: the pulls, and each term of the score. @param {Frame} panel */
function numberRows({ arms, bars }) {
  /** @type {(arm: Frame) => string} */
  const pulls = (arm) => visitsText({ visits: arm.before, gain: arm.pulls - arm.before });
  /** @type {(head: string, text: (option: Frame) => string) => {head: string, texts: string[]}} */
  const row = (head, text) => ({ head, texts: bars.options.map(text) });
  /** @type {(term: Frame, index: number) => ReturnType<typeof row>} */
  const termRow = (term, i) => row(term.name, (option) => termText(option.terms[i], 2));
  return [
    { head: "pulls", texts: arms.map(pulls) },
    ...(bars?.terms.length > 1 ? bars.terms.map(termRow) : []),
    ...(bars ? [row("score", (option) => termText(option.score, 2))] : []),
  ];
}

/**
 * @param {Frame} panel
 * @param {number[]} range  The lowest and highest value on the axis.
 * @param {number} lines  How many rows of numbers to leave room for.
 * @param {number} width @param {number} height
 * @param {(arm: number) => void} pull
 */
function drawArms(panel, [low, high], lines, width, height, pull) {
  const rows = numberRows(panel);
  const left = 3 + Math.max(38, ...rows.map(({ head }) => textWidth(head)));
  const [top, bottom] = [8, height - 23 - LINE * lines];
  const rowAt = (/** @type {number} */ index) => bottom + 29 + LINE * index;
  const lane = Math.max(22, (width - left) / panel.arms.length);
  const right = left + lane * panel.arms.length;
  const up = scale(low, high, bottom, top);
  const at = (/** @type {number} */ value) => up(Math.min(Math.max(value, low), high));
  const bar = Math.min(34, lane * 0.42);

  const arms = panel.arms.map((/** @type {Frame} */ arm, /** @type {number} */ index) => {
    const centre = left + lane * (index + 0.5);
    const option = panel.bars?.options[index];
    const [barLeft, dot] = [centre - bar * 0.85, option ? centre + bar * 0.6 : centre];
    const score = option && at(Number(option.score));
    return svg(
      "g",
      {
        class: `lk-arm ${index === panel.pulled ? "lk-chosen" : ""}`,
        "data-pulls": arm.pulls,
        onpointerdown: () => pull(index),
      },
      svg(
        "title",
        {},
        `${option ? `${breakdown(panel.bars, option)}\n` : ""}Click to pull arm ${index}`,
      ),
      svg("rect", {
        class: "lk-band",
        x: centre - lane / 2 + 1,
        y: 0,
        width: lane - 2,
        height,
        rx: 4,
      }),
      ...(option ? waterfall(option) : []).map(([from, to], term) =>
        svg("rect", {
          x: barLeft + (to < from ? bar / 4 : 0),
          width: to < from ? bar / 2 : bar,
          y: Math.min(at(from), at(to)),
          height: Math.abs(at(to) - at(from)),
          fill: colour(panel.bars.terms[term].colour),
          opacity: to === Infinity ? 0.5 : 1,
        }),
      ),
      Number.isFinite(option?.score) &&
        svg("line", {
          class: "lk-score",
          x1: barLeft - 2,
          x2: barLeft + bar + 2,
          y1: score,
          y2: score,
        }),
      option?.score === "Infinity" &&
        svg("text", { class: "lk-mid", x: barLeft + bar / 2, y: top + 8 }, "∞"),
      arm.chance !== null &&
        svg("line", {
          class: "lk-truth",
          x1: dot - bar * 0.4,
          x2: dot + bar * 0.4,
          y1: at(arm.chance),
          y2: at(arm.chance),
        }),
      arm.mean === null &&
        !option &&
        svg("text", { class: "lk-mid lk-unknown", x: centre, y: (top + bottom) / 2 }, "?"),
      arm.mean !== null &&
        svg("line", {
          class: "lk-whisker",
          x1: dot,
          x2: dot,
          y1: at(arm.interval[0]),
          y2: at(arm.interval[1]),
        }),
      arm.mean !== null && svg("circle", { class: "lk-mean", cx: dot, cy: at(arm.mean), r: 3.5 }),
      svg("rect", {
        class: "lk-lever",
        x: centre - Math.min(lane / 2 - 2, 20),
        y: bottom + 4,
        width: Math.min(lane - 4, 40),
        height: 16,
        rx: 4,
      }),
      svg("text", { class: "lk-mid", x: centre, y: bottom + 12 }, String(index)),
    );
  });

  // The pulled arm's numbers have first pick of the room.
  const room = space(right);
  const ranked = [...panel.arms.keys()].sort(
    (a, b) => +(b === panel.pulled) - +(a === panel.pulled),
  );
  const numbers = rows.flatMap(({ head, texts }, line) => {
    room.take([0, rowAt(line), textWidth(head), HALF_LINE]);
    return ranked.map((arm) => {
      const bold = arm === panel.pulled;
      const half = textWidth(texts[arm], { bold }) / 2 + 0.5;
      const box = room.place([[left + lane * (arm + 0.5), rowAt(line)]], half);
      const kind = `lk-mid lk-number ${bold ? "lk-label" : ""}`;
      return box && svg("text", { class: kind, x: box[0], y: box[1] }, texts[arm]);
    });
  });

  return svg(
    "svg",
    { width: right, height },
    ...ticks(low, high, Math.min(4, (bottom - top) / 20)).flatMap((value) => [
      svg("line", { class: "lk-grid", x1: left, x2: right, y1: up(value), y2: up(value) }),
      svg("text", { class: "lk-tick lk-end", x: left - 4, y: up(value) }, brief(value)),
    ]),
    svg(
      "text",
      { class: "lk-tick lk-mid", transform: `translate(7 ${(top + bottom) / 2}) rotate(-90)` },
      bottom - top > 110 ? "reward per pull" : "reward",
    ),
    svg("text", { class: "lk-tick", x: 0, y: bottom + 12 }, "arm"),
    ...rows.map(({ head }, i) => svg("text", { class: "lk-tick", x: 0, y: rowAt(i) }, head)),
    ...arms,
    ...numbers,
  );
}

/** @param {Send} send @param {number} bandit */
function banditPanel(send, bandit) {
  const heading = html("div", { class: "lk-heading" });
  const slider = forkSlider((name, value) => send("fork", { bandit, name, value }));
  const canvas = html("div", { class: "lk-fill lk-arms" });
  const sentence = html("p", { class: "lk-why" });
  return {
    element: html(
      "div",
      { class: "lk-panel" },
      heading,
      canvas,
      html("div", { class: "lk-knob" }, slider.element),
      sentence,
    ),
    /** @param {Frame} panel @param {number[]} range @param {number} lines */
    draw(panel, range, lines) {
      put(
        heading,
        html("b", { style: `color: ${colour(panel.colour)}` }, panel.name),
        html("div", { class: "lk-muted" }, panel.facts),
      );
      slider.draw(panel.slider);
      put(sentence, panel.sentence);
      put(
        canvas,
        drawArms(panel, range, lines, ...sizeOf(canvas), (arm) => send("pull", { bandit, arm })),
      );
    },
  };
}

/** @param {Send} send @returns {Part} */
export function banditScene(send) {
  const legend = html("div", { class: "lk-legend" });
  const reveal = html("input", {
    type: "checkbox",
    onchange: () => send("reveal", { on: reveal.checked }),
  });
  const unfork = unforkButton(send);
  const row = html("div", { class: "lk-panels" });
  const curves = plots(send);
  curves.element.classList.add("lk-tall");
  /** @type {ReturnType<typeof banditPanel>[]} */
  const panels = [];
  const tools = html(
    "div",
    { class: "lk-tools" },
    legend,
    unfork.element,
    html("label", {}, reveal, "show true chances"),
  );
  return {
    element: html("div", { class: "lk-scene" }, tools, row, curves.element),
    draw(frame) {
      /** @type {Frame[]} */
      const scored = frame.panels.flatMap((/** @type {Frame} */ panel) => panel.bars ?? []);
      const keys = new Map(scored.flatMap(termKeys).map((entry) => [entry.textContent, entry]));
      // A user's rule has a bare "Q" where ours has "Q: average".
      for (const label of keys.keys()) if (label?.includes(":")) keys.delete(label.split(":")[0]);
      put(
        legend,
        ...keys.values(),
        scored.length > 0 && key(colour("ink"), "score", "lk-dash"),
        key(colour("paper"), "mean, with 95% interval", "lk-round lk-outline"),
        scored.length > 0 && html("span", {}, "as before this pull (+1)"),
        frame.reveal && key(colour("truth"), "true chance", "lk-dash"),
      );
      reveal.checked = frame.reveal;
      unfork.draw(frame);
      while (panels.length < frame.panels.length) {
        panels.push(banditPanel(send, panels.length));
        row.append(panels[panels.length - 1].element);
      }
      const ends = scored
        .flatMap((bars) => bars.options)
        .flatMap(waterfall)
        .flat()
        .filter(Number.isFinite);
      const [least, most] = [Math.min(...ends), Math.max(...ends)];
      const range = [
        least < -0.05 ? Math.floor(least * 2) / 2 : 0,
        Math.max(1, Math.ceil(most * 2) / 2),
      ];
      const lines = Math.max(
        ...frame.panels.map((/** @type {Frame} */ each) => numberRows(each).length),
      );
      panels.forEach((panel, index) => panel.draw(frame.panels[index], range, lines));
      curves.draw(frame.x, frame.curves, frame);
    },
  };
}
