// A state's picture: shapes, an image or text.

import { colour, html, key, svg } from "./dom.js";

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
    ...(picture.right ?? []).map(
      (/** @type {number[] | null} */ spot) => spot && ring(spot, "lk-right", "A best move"),
    ),
    ...overlay,
  );
}

/** A ring around a move's spot. @param {number[]} spot @param {string} kind @param {string} title */
export const ring = ([x, y], kind, title) =>
  svg("circle", { class: kind, cx: x, cy: y, r: 0.46 }, svg("title", {}, title));

/** The legend's entry for the rings around best moves, if there are any. @param {Frame} picture */
export const rightKey = (picture) =>
  picture.right?.some(Boolean) &&
  key(colour("paper"), "best under perfect play", "lk-round lk-right");

/** A number on a move's spot. Its weight, from 0 to 1, sets its size and strength. @param {Frame} badge */
export const badge = ({ spot: [x, y], text, weight }) =>
  svg(
    "g",
    { class: "lk-badge", transform: `translate(${x} ${y})` },
    svg("circle", { r: 0.24 + 0.1 * Math.sqrt(weight), style: `--weight: ${25 + 75 * weight}%` }),
    svg("text", { class: "lk-mid", "font-size": 0.19 }, text),
  );
