// Two searches side by side: each one's tree, and its choice at the node where they differ.

import { html, put, whole } from "../../static/dom.js";
import { treeKeys } from "./keys.js";
import { scoreRows } from "./side.js";
import { treePane } from "./viewport.js";

/** @import {Part, Send} from "../../static/dom.js" */

/** @param {Send} send @returns {Part} */
function half(send) {
  const [title, course] = [html("b"), html("div", { class: "lk-muted" })];
  const pane = treePane(send);
  const heading = html("div", { class: "lk-heading" }, title, ...pane.buttons, course);
  const why = html("p", { class: "lk-why" });
  const scores = scoreRows(send);
  return {
    element: html("div", { class: "lk-panel" }, heading, pane.element, why, ...scores.elements),
    draw({ name, went, tree, side, step }) {
      put(title, name);
      put(course, went);
      pane.draw(tree, step);
      put(why, `${side.title}. ${side.why}`);
      scores.draw(side);
    },
  };
}

/** @param {Send} send @returns {Part} */
export function compareScene(send) {
  const sentence = html("p", { class: "lk-sentence" });
  const parting = html("button", { onclick: () => send("parting") });
  const halves = [0, 1].map((panel) =>
    half((command, details) => send(command, { ...details, panel })),
  );
  const panels = html("div", { class: "lk-panels" }, ...halves.map((each) => each.element));
  const top = html("div", { class: "lk-tools" }, sentence, parting);
  const legend = html("div", { class: "lk-legend" });
  return {
    element: html("div", { class: "lk-scene lk-compare" }, top, panels, legend),
    draw(frame) {
      put(sentence, frame.sentence);
      parting.hidden = frame.parting === null;
      put(parting, `Go to ${whole(frame.parting)}`);
      put(legend, ...treeKeys(frame.panels[0].tree, frame.look));
      halves.forEach((each, index) => each.draw({ ...frame.panels[index], step: frame.step }));
    },
  };
}
