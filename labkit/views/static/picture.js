// A state's picture: shapes, an image or text.

import { html, svg } from "./dom.js";

/** @import {Frame, Shape} from "./dom.js" */

/**
 * @param {Frame} picture
 * @param {Shape[]} overlay  Drawn over a picture of shapes, in its units.
 */
export function drawPicture(picture, overlay = []) {
  if (picture.image)
    return html("img", { class: "lk-picture", src: picture.image, alt: "The position" });
  if (!picture.elements) {
    /** @type {string[]} */
    const lines = picture.text.split("\n");
    const style = `--rows: ${lines.length}; --columns: ${Math.max(1, ...lines.map((line) => line.length))}`;
    return html("pre", { class: "lk-picture", style }, picture.text);
  }
  return svg(
    "svg",
    {
      class: "lk-picture",
      viewBox: `0 0 ${picture.size[0]} ${picture.size[1]}`,
      role: "img",
      "aria-label": "The position",
    },
    ...picture.elements.map((/** @type {[string, object, string]} */ [tag, attributes, text]) =>
      svg(tag, attributes, text),
    ),
    picture.last && ring(picture.last, "lk-last", "The last move"),
    ...overlay,
  );
}

/** A ring around a move's spot. @param {number[]} spot @param {string} kind @param {string} title */
export const ring = ([x, y], kind, title) =>
  svg("circle", { class: kind, cx: x, cy: y, r: 0.46 }, svg("title", {}, title));
