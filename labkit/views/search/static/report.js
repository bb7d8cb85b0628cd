// What a step wrote, under a tree: a sample's lines of proof beside Lean's message.

import { html, put } from "../../static/dom.js";

/** @import {Frame, Part} from "../../static/dom.js" */

/** Ways to take a proof away. @param {Frame} proof */
function proofLinks({ name, text }) {
  const href = `data:text/plain;charset=utf-8,${encodeURIComponent(text)}`;
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    put(link, "copied");
  };
  const link = html("a", { role: "button", onclick: copy }, "copy the proof");
  return [navigator.clipboard && link, html("a", { href, download: `${name}.lean` }, "save it")];
}

/** A step's lines of text, each of a kind, beside a message. @returns {Part} */
export function reportPanel() {
  const [left, right] = [0, 1].map(() => html("div", { class: "lk-legend" }));
  const [lines, message] = [0, 1].map(() => html("pre", { class: "lk-code" }));
  const element = html("div", { class: "lk-report" }, left, right, lines, message);
  let drawn = "";
  return {
    element,
    draw({ report, proof }) {
      element.hidden = !report;
      if (!report || drawn === JSON.stringify([report, proof])) return;
      drawn = JSON.stringify([report, proof]);
      /** @type {(part: Frame, tag?: "div" | "span") => HTMLElement} */
      const marked = ({ text, kind }, tag = "div") =>
        html(tag, { class: `lk-${kind}` }, text || " ");
      put(left, ...report.keys.map((/** @type {Frame} */ each) => marked(each, "span")));
      put(right, html("b", {}, report.title), ...(proof ? proofLinks(proof) : []));
      put(lines, ...report.lines.map((/** @type {Frame} */ line) => marked(line)));
      const summary = html("summary", {}, "The model's reasoning");
      put(
        message,
        report.reasoning && html("details", {}, summary, report.reasoning),
        report.message,
      );
      const first = lines.querySelector(":not(.lk-before)");
      if (first instanceof HTMLElement) lines.scrollTop = first.offsetTop - 30;
    },
  };
}
