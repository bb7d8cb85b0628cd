// Plots or states, beside a table. A cell with a `pick` is a link.

import { forkSlider, unforkButton } from "./controls.js";
import { html, put } from "./dom.js";
import { drawPicture } from "./picture.js";
import { lineKey, plots } from "./plot.js";

/** @import {Frame, Part, Send} from "./dom.js" */

/** A state as a picture, or as text with some pieces marked. @param {Frame} panel */
function statePanel({ title, picture, pieces, note }) {
  /** @type {(piece: Frame) => HTMLElement} */
  const marked = ({ text, kind }) => html("span", { class: kind ? `lk-${kind}` : null }, text);
  const body = picture
    ? html("div", { class: "lk-fill lk-board" }, drawPicture(picture))
    : html("pre", { class: "lk-code" }, ...pieces.map(marked));
  const below = html("p", { class: "lk-muted" }, note);
  return html("div", { class: "lk-main" }, html("b", {}, title), body, below);
}

/** A text that may break after each underscore, as long names must. @param {string} text */
const breakable = (text) => text.split(/(?<=_)(?=\w)/).flatMap((part) => [part, html("wbr")]);

/** A titled table, which hides when it has none to draw. @param {Send} send @param {string} kind */
function sheet(send, kind = "") {
  const title = html("div", { class: "lk-title" });
  const pane = html("div", { class: `lk-fill lk-scroll lk-table lk-sheet ${kind}` });
  const note = html("p", { class: "lk-muted" });
  const element = html("div", { class: "lk-panel" }, title, pane, note);
  let drawn = "";

  /** @param {"th" | "td"} tag @returns {(cell: Frame) => HTMLElement} */
  const cell =
    (tag) =>
    ({ text, colour, dashed, hint, pick, share, good }) =>
      html(
        tag,
        {
          title: hint,
          class: `${pick === undefined ? "" : "lk-pickable"} ${good ? "lk-kept" : ""}`,
          style: share !== undefined && `--share: ${100 * share}%`,
          onpointerdown: pick !== undefined && (() => send("pick", { pick })),
        },
        ...(colour ? [lineKey({ colour, dashed }, text)] : breakable(text)),
      );

  /** @param {Frame | undefined} table */
  function draw(table) {
    element.hidden = !table;
    if (!table || drawn === JSON.stringify(table)) return;
    drawn = JSON.stringify(table);
    put(title, table.title);
    put(note, table.note);
    element.classList.toggle("lk-flowing", Boolean(table.flows));
    const rows = table.rows.map((/** @type {Frame[]} */ row) =>
      html("tr", {}, ...row.map(cell("td"))),
    );
    const scrolled = pane.scrollTop;
    const head = html("tr", {}, ...table.head.map(cell("th")));
    put(pane, html("table", {}, head, ...rows)).scrollTop = scrolled;
    const here = rows[table.follow];
    const below = here?.offsetTop - pane.scrollTop;
    if (below < 40 || below > pane.clientHeight - here?.offsetHeight)
      pane.scrollTop = here.offsetTop - pane.clientHeight / 2;
  }
  return { element, draw };
}

/** A menu of names, of which one is `chosen`. @param {Send} send */
function menu(send) {
  const label = html("span");
  const select = html("select", { onchange: () => send("pick", { pick: select.value }) });
  const element = html("label", { class: "lk-picker" }, label, select);
  let drawn = "";
  /** @param {Frame | undefined} choice */
  function draw(choice) {
    element.hidden = !choice;
    if (!choice || drawn === JSON.stringify(choice)) return;
    drawn = JSON.stringify(choice);
    put(label, (select.ariaLabel = choice.title));
    const option = (/** @type {string} */ name) => html("option", { value: name }, name);
    put(select, ...choice.names.map(option)).value = choice.chosen;
  }
  return { element, draw };
}

/** @param {Send} send @returns {Part} */
export function dashboardScene(send) {
  const sentence = html("p", { class: "lk-sentence" });
  const slider = forkSlider((name, value) => send("fork", { name, value }));
  const unfork = unforkButton(send);
  const choice = menu(send);
  const tools = html("div", { class: "lk-tools" }, choice.element, slider.element, unfork.element);
  const note = html("p", { class: "lk-muted" });
  const curves = plots(send);
  const panels = html("div", { class: "lk-states" });
  const [matrix, table, more] = [sheet(send, "lk-matrix"), sheet(send), sheet(send)];
  const left = html("div", { class: "lk-main" }, tools, curves.element, panels, matrix.element);
  const right = html("div", { class: "lk-main" }, table.element, more.element);
  return {
    element: html(
      "div",
      { class: "lk-scene lk-dashboard" },
      sentence,
      html("div", { class: "lk-split" }, left, right),
      note,
    ),
    draw(frame) {
      put(sentence, frame.sentence);
      put(note, frame.note).hidden = !frame.note;
      tools.hidden = !frame.slider && !frame.menu;
      choice.draw(frame.menu);
      slider.draw(frame.slider);
      unfork.draw(frame);
      [curves.element.hidden, panels.hidden] = [!frame.curves.length, !frame.panels];
      curves.draw([], frame.curves, frame);
      put(panels, ...(frame.panels ?? []).map(statePanel));
      matrix.draw(frame.matrix);
      table.draw(frame.table);
      more.draw(frame.more);
    },
  };
}
