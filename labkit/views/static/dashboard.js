// Plots or states, beside a table. A cell with a `pick` is a link.

import { forkSlider, unforkButton } from "./controls.js";
import { colour, html, key, put } from "./dom.js";
import { drawPicture } from "./picture.js";
import { plots } from "./plot.js";

/** @import {Frame, Part, Send} from "./dom.js" */

/** A state as a picture, or as text with some pieces marked. @param {Frame} panel */
function statePanel({ title, picture, pieces, note }) {
  /** @type {(piece: Frame) => HTMLElement} */
  const marked = ({ text, kind }) => html("span", { class: kind ? `lk-${kind}` : null }, text);
  const body = picture
    ? html("div", { class: "lk-fill lk-board" }, drawPicture(picture))
    : html("pre", { class: "lk-code" }, ...pieces.map(marked));
  const below = html("p", { class: "lk-muted" }, note && `Features: ${note}`);
  return html("div", { class: "lk-main" }, html("b", {}, title), body, below);
}

/** @param {Send} send @returns {Part} */
export function dashboardScene(send) {
  const sentence = html("p", { class: "lk-sentence" });
  const slider = forkSlider((name, value) => send("fork", { name, value }));
  const unfork = unforkButton(send);
  const tools = html("div", { class: "lk-tools" }, slider.element, unfork.element);
  const curves = plots(send);
  const panels = html("div", { class: "lk-states" });
  const title = html("div", { class: "lk-title" });
  const pane = html("div", { class: "lk-fill lk-scroll lk-table lk-sheet" });
  const note = html("p", { class: "lk-muted" });
  const side = html("div", { class: "lk-panel" }, title, pane, note);
  let drawn = "";

  /** @param {"th" | "td"} tag @returns {(cell: Frame) => HTMLElement} */
  const cell =
    (tag) =>
    ({ text, colour: paint, hint, pick, share, good }) =>
      html(
        tag,
        {
          title: hint,
          class: `${pick === undefined ? "" : "lk-pickable"} ${good ? "lk-kept" : ""}`,
          style: share !== undefined && `--share: ${100 * share}%`,
          onpointerdown: pick !== undefined && (() => send("pick", { pick })),
        },
        paint ? key(colour(paint), text, "lk-dash") : text,
      );

  return {
    element: html(
      "div",
      { class: "lk-scene lk-dashboard" },
      sentence,
      html(
        "div",
        { class: "lk-split" },
        html("div", { class: "lk-main" }, tools, curves.element, panels),
        side,
      ),
    ),
    draw(frame) {
      const { table } = frame;
      put(sentence, frame.sentence);
      tools.hidden = !frame.slider;
      slider.draw(frame.slider);
      unfork.draw(frame);
      curves.draw([], frame.curves, frame);
      [curves.element.hidden, panels.hidden] = [!frame.curves.length, !frame.panels];
      put(panels, ...(frame.panels ?? []).map(statePanel));
      if (drawn === JSON.stringify(table)) return;
      drawn = JSON.stringify(table);
      put(title, table.title);
      put(note, table.note);
      const rows = table.rows.map((/** @type {Frame[]} */ row) =>
        html("tr", {}, ...row.map(cell("td"))),
      );
      const scrolled = pane.scrollTop;
      const head = html("tr", {}, ...table.head.map(cell("th")));
      put(pane, html("table", {}, head, ...rows)).scrollTop = scrolled;
      const here = frame.panels && pane.querySelector(".lk-kept");
      if (here instanceof HTMLElement) pane.scrollTop = here.offsetTop - pane.clientHeight / 2;
    },
  };
}
