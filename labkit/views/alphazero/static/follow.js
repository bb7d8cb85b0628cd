// One position through the iterations: the net's prior over the board, and how it got there.

import { colour, html, key, put } from "../../static/dom.js";
import { putBoard, rightKey } from "../../static/picture.js";
import { plots } from "../../static/plot.js";

/** @import {Part, Send} from "../../static/dom.js" */

/** @param {Send} send @returns {Part} */
export function followScene(send) {
  const sentence = html("p", { class: "lk-sentence" });
  const board = html("div", { class: "lk-fill lk-board" });
  const legend = html("div", { class: "lk-legend" });
  const curves = plots(send);
  const main = html("div", { class: "lk-main" }, board, legend);
  return {
    element: html(
      "div",
      { class: "lk-scene lk-follow" },
      sentence,
      html("div", { class: "lk-split" }, main, curves.element),
    ),
    draw(frame) {
      put(sentence, frame.sentence);
      put(
        legend,
        frame.badges.length > 0 && key(colour("glow"), frame.meaning, "lk-round"),
        rightKey(frame.picture),
      );
      putBoard(board, frame.picture, frame.badges);
      curves.draw(frame.x, frame.curves, frame);
    },
  };
}
