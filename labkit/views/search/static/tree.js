// The tree debugger: the tree, the root's curves, and a side panel about one node.

import { forkSlider, unforkButton } from "../../static/controls.js";
import { html, put, putIfNew, whole } from "../../static/dom.js";
import { putBoard } from "../../static/picture.js";
import { plot } from "../../static/plot.js";
import { breakControls, findingList } from "./debug.js";
import { treeKeys } from "./keys.js";
import { reportPanel } from "./report.js";
import { sidePanel } from "./side.js";
import { treePane } from "./viewport.js";

/** @import {Frame, Part, Send} from "../../static/dom.js" */

/** The switch to step by phase, and a button for each phase. @param {Send} send @returns {Part} */
function phaseControls(send) {
  const byPhase = html("input", {
    type: "checkbox",
    onchange: () => send("phases", { on: byPhase.checked }),
  });
  const buttons = html("span", { class: "lk-phases" });
  const element = html(
    "span",
    { class: "lk-tools" },
    html("label", {}, byPhase, "by phase"),
    buttons,
  );
  /** @param {string} name @param {number} phase */
  const button = (name, phase) => html("button", { onclick: () => send("phase", { phase }) }, name);
  return {
    element,
    draw({ phases, phase, by_phase, step }) {
      [element.hidden, byPhase.checked] = [!phases, by_phase];
      if (phases && !buttons.children.length) put(buttons, ...phases.map(button));
      [...buttons.children].forEach(
        (each, index) => (each.ariaPressed = String(by_phase && step > 0 && index === phase)),
      );
    },
  };
}

/** @param {Send} send @returns {Part} */
export function treeScene(send) {
  /** @param {string} label @param {string} title @param {() => void} onclick */
  const button = (label, title, onclick) => html("button", { title, onclick }, label);
  let latest = /** @type {Frame} */ ({});
  let showsCurves = false;

  const sentence = html("p", { class: "lk-sentence" });
  const [phases, breaks] = [phaseControls(send), breakControls(send)];
  const slider = forkSlider((name, value) => send("fork", { name, value }));
  const unfork = unforkButton(send);
  const diagnose = button("Diagnose", "Look for bugs, and judge the move", () => send("diagnose"));
  const controls = [phases, slider, breaks, unfork].map((part) => part.element);
  const tools = html("div", { class: "lk-tools lk-wrap lk-spread" }, ...controls, diagnose);
  const caveat = html("p", { class: "lk-muted lk-caveat" });

  const pane = treePane(send);
  const map = html("div", { class: "lk-fill lk-map" });
  const count = html("span", { class: "lk-count" });
  const keys = html("span", { class: "lk-keys" });
  const legend = html("div", { class: "lk-legend" }, keys, count);
  const boards = button("Boards", "Draw each node as its position", () =>
    send("boards", { on: !latest.boards }),
  );
  const curves = button("Curves", "Plot the root's leading moves over all steps", () => {
    showsCurves = !showsCurves;
    draw(latest);
  });
  const footer = html("div", { class: "lk-tools" }, legend, boards, curves, ...pane.buttons);

  const [visits, values] = [plot(send), plot(send)];
  const plots = html("div", { class: "lk-plots" }, visits.element, values.element);
  const [findings, report, side] = [findingList(send), reportPanel(), sidePanel(send)];
  const below = [footer, plots, findings.element, report.element];
  const main = html("div", { class: "lk-main" }, tools, caveat, pane.element, ...below);
  const split = html("div", { class: "lk-split" }, main, side.element);
  const element = html("div", { class: "lk-scene lk-debugger" }, sentence, split);

  /** @param {Frame} frame */
  function drawFooter(frame) {
    const { nodes, size } = frame.tree;
    put(count, size > nodes.length ? `${nodes.length} of ${whole(size)} nodes` : "");
    putIfNew(keys, ...treeKeys(frame.tree, frame.look));
    [boards.hidden, boards.ariaPressed] = [typeof frame.boards !== "boolean", String(frame.boards)];
    [curves.hidden, curves.ariaPressed] = [!frame.curves, String(showsCurves)];
  }

  /** @param {Frame} frame */
  function draw(frame) {
    latest = frame;
    element.classList.toggle("lk-open", Boolean(frame.look));
    element.classList.toggle("lk-textbook", Boolean(frame.tree.is_minimax));
    element.classList.toggle("lk-mapped", frame.has_map);
    if (frame.side.bars?.text) element.classList.add("lk-texts");
    if (frame.has_map && !map.isConnected) {
      pane.element.replaceWith(map);
      put(side.thumb, pane.element);
    }
    if (frame.has_map) putBoard(map, frame.side.picture, []);
    put(sentence, frame.sentence);
    put(caveat, frame.caveat).hidden = !frame.caveat;
    diagnose.hidden = Boolean(frame.offline || frame.look);
    diagnose.ariaPressed = String(Boolean(frame.findings));
    slider.draw(frame.slider);
    [phases, breaks, unfork, findings, report, side].forEach((part) => part.draw(frame));
    drawFooter(frame);
    plots.hidden = !frame.curves || !showsCurves;
    pane.draw(frame.tree, frame.step);
    if (plots.hidden) return;
    visits.draw(frame.curves.x, frame.curves.visits, frame);
    values.draw(frame.curves.x, frame.curves.values, frame);
  }
  return { element, draw };
}
