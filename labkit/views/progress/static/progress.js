// Progress rewards: a sampler's clips, and one episode under a model.

import { forkSlider, textBox, unforkButton } from "../../static/controls.js";
import { colour, html, key, put, scale, sizeOf, svg, ticks } from "../../static/dom.js";
import { plot } from "../../static/plot.js";

/** @import {Frame, Part, Send} from "../../static/dom.js" */

const percent = (/** @type {number} */ share) => `${Math.round(100 * share)}%`;

/** Frames of the episode run across, and the clip's positions down. @param {Frame} frame @param {number} width @param {number} height */
function drawWalk({ walk, frames, strip }, width, height) {
  const edge = width / strip.length / 2;
  const across = scale(0, frames - 1, edge, width - edge);
  const down = scale(0, Math.max(walk.length - 1, 1), 9, height - 36);
  /** @type {number[][]} */
  const points = walk.map((/** @type {number} */ index, /** @type {number} */ i) => [
    across(index),
    down(i),
  ]);
  return svg(
    "svg",
    { width, height },
    ...ticks(0, frames - 1, 8, 1).flatMap((index) => [
      svg("line", {
        class: "lk-grid",
        x1: across(index),
        x2: across(index),
        y1: 0,
        y2: height - 28,
      }),
      svg("text", { class: "lk-tick lk-mid", x: across(index), y: height - 20 }, String(index)),
    ]),
    svg(
      "text",
      { class: "lk-tick lk-mid", x: width / 2, y: height - 7 },
      "frame of the episode (the clip walks downwards)",
    ),
    svg("polyline", { class: "lk-line", points: points.join(" "), stroke: colour("exploit") }),
    ...points.map(([cx, cy]) => svg("circle", { cx, cy, r: 4, fill: colour("exploit") })),
  );
}

/** One position of a clip, over its target. @param {Frame} position */
const target = ({ image, index, progress, success, real }) =>
  html(
    "div",
    { class: real ? null : "lk-out" },
    html("img", { src: image, alt: `Frame ${index}` }),
    html("span", { class: "lk-muted" }, real ? String(index) : "pad"),
    html(
      "div",
      {
        class: "lk-gauge",
        style: `--share: ${percent(Math.abs(progress ?? 0))}; --key: ${colour(success ? "player0" : progress < 0 ? "truth" : "exploit")}`,
      },
      real && (progress === null ? "?" : progress.toFixed(2)),
    ),
  );

/** @param {Send} send @returns {Part} */
export function samplerScene(send) {
  const sentence = html("p", { class: "lk-sentence" });
  const title = html("div", { class: "lk-title" });
  const [strip, clip] = ["lk-strip", "lk-strip lk-clip"].map((kind) =>
    html("div", { class: kind }),
  );
  const walk = html("div", { class: "lk-fill" });
  const caption = html("b");
  const legend = html(
    "div",
    { class: "lk-legend" },
    caption,
    key(colour("exploit"), "progress"),
    key(colour("player0"), "done"),
    html("span", {}, "? not known"),
  );
  const sliders = [0, 1, 2, 3].map(() =>
    forkSlider((name, value) => send("fork", { name, value })),
  );
  const shares = sliders.map(() => html("div", { class: "lk-share" }));
  const unfork = unforkButton(send);
  const side = html(
    "div",
    { class: "lk-panel lk-mix" },
    html("div", { class: "lk-title" }, "Weights, and the mix that results"),
    ...sliders.flatMap((slider, i) => [slider.element, shares[i]]),
    html("p", { class: "lk-muted" }, "A strategy that cannot apply gives its share to the others."),
    unfork.element,
  );
  const main = html("div", { class: "lk-main" }, title, strip, walk, legend, clip);
  return {
    element: html(
      "div",
      { class: "lk-scene" },
      sentence,
      html("div", { class: "lk-split" }, main, side),
    ),
    draw(frame) {
      put(sentence, frame.sentence);
      put(title, frame.title);
      put(caption, `${frame.caption}: frames over their targets`);
      put(
        strip,
        ...frame.strip.map((/** @type {string} */ src) =>
          html("div", {}, html("img", { src, alt: "" })),
        ),
      );
      put(walk, drawWalk(frame, ...sizeOf(walk)));
      put(clip, ...frame.positions.map(target));
      unfork.draw(frame);
      frame.mix.forEach((/** @type {Frame} */ { slider, asked, got }, /** @type {number} */ i) => {
        sliders[i].draw(slider);
        put(shares[i], `${percent(got)} of clips (asked: ${percent(asked)})`);
        shares[i].style.setProperty("--share", percent(got));
      });
    },
  };
}

const PLAYS = {
  forward: "As it happened",
  rewind: "Rewind from here",
  frozen: "Freeze here",
  reverse: "Reverse",
};

/** @param {Send} send @returns {Part} */
export function scrubberScene(send) {
  const sentence = html("p", { class: "lk-sentence" });
  const episode = html("select", {
    "aria-label": "Episode",
    onchange: () => send("episode", { number: Number(episode.value) }),
  });
  const typed = textBox("Instruction", (task) => send("task", { task }));
  const known = html("select", {
    "aria-label": "Known instructions",
    onchange: () => send("task", { task: known.value }),
  });
  const buttons = Object.entries(PLAYS).map(([how, label]) =>
    html("button", { "data-how": how, onclick: () => send("play_as", { how }) }, label),
  );
  const rewind = buttons[Object.keys(PLAYS).indexOf("rewind")];
  const picture = html("img", { class: "lk-picture", alt: "The frame" });
  const curve = plot(send);
  let listed = "";
  return {
    element: html(
      "div",
      { class: "lk-scene lk-scrubber" },
      sentence,
      html("div", { class: "lk-tools" }, episode, ...buttons),
      html("div", { class: "lk-tools" }, "Instruction", typed, known),
      html(
        "div",
        { class: "lk-split" },
        html("div", { class: "lk-fill lk-board" }, picture),
        curve.element,
      ),
    ),
    draw(frame) {
      put(sentence, frame.sentence);
      if (listed !== JSON.stringify([frame.episodes, frame.tasks])) {
        listed = JSON.stringify([frame.episodes, frame.tasks]);
        /** @type {(text: string, value: number | string) => HTMLElement} */
        const option = (text, value) => html("option", { value }, text);
        put(episode, ...frame.episodes.map(option));
        put(
          known,
          option("Pick another…", ""),
          ...frame.tasks.map((/** @type {string} */ task) => option(task, task)),
        );
      }
      [episode.value, known.value, picture.src] = [frame.episode, "", frame.image];
      if (document.activeElement !== typed) typed.value = frame.task;
      buttons.forEach((button) => (button.ariaPressed = String(button.dataset.how === frame.how)));
      rewind.ariaDisabled = String(!frame.can_rewind);
      curve.draw(frame.x, frame.curve, frame);
    },
  };
}
