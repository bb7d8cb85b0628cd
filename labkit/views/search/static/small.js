// A position drawn small, as a node of a tree.

import { colour, svg } from "../../static/dom.js";
import { ring } from "../../static/picture.js";

/** @import {Frame} from "../../static/dom.js" */

/** A picture's size in its own units, and its shapes. @param {Frame} picture */
function shapesOf(picture) {
  if (picture.image)
    return { size: [1, 1], shapes: [svg("image", { href: picture.image, width: 1, height: 1 })] };
  if (picture.elements) {
    /** @type {(element: [string, object, string]) => import("../../static/dom.js").Shape} */
    const shape = ([tag, attributes, text]) => svg(tag, attributes, text);
    const last = picture.last && ring(picture.last, "lk-pick", "The last move");
    return { size: picture.size, shapes: [last, ...picture.elements.map(shape)] };
  }
  /** @type {string[]} */
  const lines = picture.text.trimEnd().split("\n");
  const line = { class: "lk-letters", "font-size": 1, fill: colour("ink") };
  return {
    size: [0.62 * Math.max(2, ...lines.map((each) => each.length)), 1.1 * lines.length],
    shapes: lines.map((text, row) => svg("text", { ...line, y: 1.1 * row + 0.85 }, text)),
  };
}

/** Centred on the origin, in a square. @param {Frame} picture @param {number} side */
export function smallBoard(picture, side) {
  const { size, shapes } = shapesOf(picture);
  const transform = `scale(${side / Math.max(...size)}) translate(${-size[0] / 2} ${-size[1] / 2})`;
  const square = `M${-side / 2} ${-side / 2}h${side}v${side}h${-side}z`;
  return svg(
    "g",
    {},
    svg("path", { d: square, fill: colour("paper") }),
    svg("g", { class: "lk-picture", transform }, ...shapes),
  );
}
