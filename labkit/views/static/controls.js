// The transport bar that every view has, and the slider that forks a run.

import { html, put, svg, whole } from "./dom.js";

/** @import {Frame, Part, Send} from "./dom.js" */

const ICONS = {
  start: "M3 3h2v10H3zM13 3v10L6 8z",
  back: "M10.5 2.5L5 8l5.5 5.5 1.4-1.4L7.8 8l4.1-4.1z",
  step: "M5.5 2.5L11 8l-5.5 5.5-1.4-1.4L8.2 8 4.1 3.9z",
  play: "M4 2v12l10-6z",
  full: "M1 1h5v2H3v3H1zM10 1h5v5h-2V3h-3zM1 10h2v3h3v2H1zM13 10h2v5h-5v-2h3z",
  pause: "M3.5 2.5h3v11h-3zM9.5 2.5h3v11h-3z",
};

/** @type {Record<string, string>} */
const ABOVE = {
  tree: "the tree",
  training: "training",
  dashboard: "the table",
  panel: "the overview",
};

/** @param {string} path */
const icon = (path) => svg("svg", { viewBox: "0 0 16 16" }, svg("path", { d: path }));

/**
 * @param {Send} send
 * @param {(step: number) => void} scrub
 * @param {() => void} fillScreen
 * @returns {Part & {toggle: () => void}}
 */
export function transport(send, scrub, fillScreen) {
  let playing = false;
  let held = false; // while the timeline is dragged, frames must not move it
  let marksDrawn = "";

  /** @param {string} label @param {string} path @param {() => void} onclick */
  const button = (label, path, onclick) =>
    html("button", { class: "lk-icon", title: label, "aria-label": label, onclick }, icon(path));

  const start = button("To start", ICONS.start, () => scrub(0));
  const back = button("Back", ICONS.back, () => send("back"));
  const step = button("Step", ICONS.step, () => send("step"));
  const play = button("Play", ICONS.play, toggle);
  play.classList.add("lk-primary");
  const speed = html("select", {
    "aria-label": "Speed",
    title: "Speed",
    onchange: () => send("speed", { value: Number(speed.value) }),
  });
  const timeline = html("input", {
    type: "range",
    min: 0,
    "aria-label": "Timeline",
    oninput: () => scrub(timeline.valueAsNumber),
    onpointerdown: () => (held = true),
    onpointerup: () => (held = false),
    onpointercancel: () => (held = false),
  });
  const marks = html("div", { class: "lk-marks" });
  const place = html("span", { class: "lk-place" });
  const films = [
    html("option", { value: "gif" }, "GIF film"),
    html("option", { value: "mp4" }, "MP4 film"),
  ];
  const save = html(
    "select",
    {
      "aria-label": "Save the figure",
      title: "Save a figure, a film or a page",
      class: "lk-save",
      onchange() {
        send("download", { kind: save.value });
        save.value = "";
      },
    },
    html("option", { value: "", hidden: true }, "Save"),
    html("option", { value: "png" }, "PNG"),
    html("option", { value: "svg" }, "SVG"),
    html("option", { value: "pdf" }, "PDF"),
    ...films,
    html("option", { value: "html" }, "HTML page"),
  );
  const full = button("Full screen", ICONS.full, fillScreen);
  full.hidden = !document.fullscreenEnabled;
  const leave = html("button", { onclick: () => send("leave") });
  const overview = html("button", { onclick: () => send("overview") });

  /** @param {boolean} value */
  function setPlaying(value) {
    if (playing === value) return;
    playing = value;
    play.title = play.ariaLabel = playing ? "Pause" : "Play";
    play.querySelector("path")?.setAttribute("d", playing ? ICONS.pause : ICONS.play);
  }

  function toggle() {
    send(playing ? "pause" : "play");
    setPlaying(!playing);
  }

  /** @param {Frame} frame */
  function draw(frame) {
    setPlaying(frame.playing);
    for (const part of [start, back, step, play, speed, track, place, ...films])
      part.hidden = !frame.unit;
    save.hidden = Boolean(frame.offline);
    leave.hidden = !frame.above;
    put(leave, `Back to ${ABOVE[frame.above] ?? "the board"}`);
    put(overview, frame.overview).hidden = !frame.overview;
    // Not `disabled`: a button that is disabled while it has the focus swallows the arrow keys.
    start.ariaDisabled = back.ariaDisabled = String(frame.step === 0);
    step.ariaDisabled = String(frame.at_end);
    play.ariaDisabled = String(frame.at_end && !frame.length);
    if (speed.length !== frame.speeds.length)
      put(
        speed,
        ...frame.speeds.map((/** @type {number} */ value) =>
          html("option", { value }, `${whole(value)} / s`),
        ),
      );
    if (document.activeElement !== speed) speed.value = frame.speed;
    if (!held) {
      timeline.max = frame.length;
      timeline.value = frame.step;
    }
    put(place, `${frame.unit} `, html("b", {}, whole(frame.step)), ` of ${whole(frame.length)}`);
    const wanted = JSON.stringify([frame.marks, frame.breaks?.hits, frame.length]);
    if (wanted === marksDrawn) return;
    marksDrawn = wanted;
    const hit = { text: "A hit", kind: "lk-hit", at: true };
    const hits = (frame.breaks?.hits ?? []).map((/** @type {number} */ step) => ({ ...hit, step }));
    put(
      marks,
      ...[...hits, ...(frame.marks ?? [])].map((/** @type {Frame} */ mark) =>
        html("i", {
          class: mark.kind,
          style: `left: ${(100 * mark.step) / (frame.length || 1)}%`,
          title: `${mark.text} ${mark.at ? "in" : "after"} ${frame.unit} ${whole(mark.step)}`,
          onclick: () => scrub(mark.step),
        }),
      ),
    );
  }

  const track = html("div", { class: "lk-timeline" }, timeline, marks);
  return {
    element: html(
      "div",
      { class: "lk-bar" },
      leave,
      overview,
      start,
      back,
      step,
      play,
      speed,
      track,
      place,
      save,
      full,
    ),
    draw,
    toggle,
  };
}

const FORKS = "Forks the run from the step on screen. The original stays as it is.";

/**
 * A slider for one number, most often a setting. Letting go of it calls `change`.
 * @param {(name: string, value: number) => void} change
 * @param {string} effect  What that does, for the tooltip.
 * @returns {{element: HTMLElement, draw: (slider: Frame | null) => void}}
 */
export function forkSlider(change, effect = FORKS) {
  let name = "";
  let moving = false;
  const label = html("span");
  const show = (/** @type {number} */ value) =>
    put(label, `${name} = ${Number.isInteger(value) ? value : Number(value.toPrecision(3))}`);
  const input = html("input", {
    type: "range",
    oninput: () => {
      moving = true;
      show(input.valueAsNumber);
    },
    onchange: () => {
      moving = false;
      change(name, input.valueAsNumber);
    },
    onpointerup: () => (moving = false),
  });
  const element = html("label", { class: "lk-slider" }, label, input);
  return {
    element,
    draw(slider) {
      element.hidden = !slider;
      if (!slider || moving) return;
      name = input.ariaLabel = slider.name;
      element.title = [slider.tip, slider.effect ?? effect].filter(Boolean).join("\n\n");
      element.style.setProperty("--letters", String(name.length + 6)); // so the label keeps its width
      Object.assign(input, {
        min: slider.min,
        max: slider.max,
        step: slider.step,
        value: slider.value,
      });
      show(slider.value);
    },
  };
}

/** The button that drops all forks. @param {Send} send @returns {Part} */
export function unforkButton(send) {
  const element = html(
    "button",
    { title: "Go back to the original run", onclick: () => send("unfork") },
    "Undo fork",
  );
  return { element, draw: (frame) => void (element.hidden = !frame.forked) };
}

/** A line to type, which Enter submits. @param {string} label @param {(text: string) => void} submit */
export function textBox(label, submit) {
  const box = html("input", {
    type: "text",
    class: "lk-typed",
    "aria-label": label,
    spellcheck: "false",
    "data-lm-suppress-shortcuts": "true",
    // JupyterLab takes Enter as it goes down.
    onkeyup: (/** @type {KeyboardEvent} */ event) => event.key === "Enter" && submit(box.value),
  });
  return box;
}
