// A state's picture: shapes, an image or text.

import { colour, html, key, put, sizeOf, svg, textWidth } from "./dom.js";

/** @import {Frame, Shape} from "./dom.js" */

const LEAST_PIXELS = 12.2; // of text on a main board, whose size is known only to a pixel
const MOST_ENLARGED = 1.6; // or a game's own small print would run together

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

/** The picture with its small text enlarged to be legible. @param {Frame} picture @param {number} unit */
function legible(picture, unit) {
  /** @param {[string, Record<string, any>, string]} element */
  const enlarge = ([tag, attributes, text]) => {
    const size = attributes["font-size"];
    const wanted = Math.min(Math.max(size, LEAST_PIXELS / unit), MOST_ENLARGED * size);
    return [tag, tag === "text" ? { ...attributes, "font-size": wanted } : attributes, text];
  };
  return { ...picture, elements: picture.elements.map(enlarge) };
}

/**
 * Where a badge goes: on its spot, but clear of the picture's own text, and within its edges.
 * @param {Frame} badge @param {Frame} picture
 * @param {number} unit  In pixels. @param {number} size  Of its text, in pixels.
 */
function placeBadge({ spot: [x, y], text, weight }, picture, unit, size) {
  const line = (size + 3) / unit;
  let disc = Math.max(line, 0.48 + 0.2 * Math.sqrt(weight));
  const letters = (textWidth(text, { size, bold: true }) + 5) / unit;
  for (const [tag, place, words] of picture.elements) {
    if (tag !== "text" || Math.abs(place.y - y) >= 0.2) continue;
    const reach = (letters + (place["font-size"] * textWidth(words)) / 12) / 2;
    if (Math.abs(place.x - x) < 0.2) [y, disc] = [y + 0.45 * place["font-size"] + line / 2, line];
    else if (Math.abs(place.x - x) < reach) x = place.x + Math.sign(x - place.x) * reach;
  }
  const width = Math.max(disc, letters);
  x = Math.max(width / 2, Math.min(x, picture.size[0] - width / 2));
  return { x, y: Math.min(y, picture.size[1] - line / 2), width, disc, text, weight };
}

/**
 * Numbers on moves' spots. A weight, from 0 to 1, sets a badge's size and strength. Of two that
 * would collide, the weaker is left out.
 * @param {Frame[]} badges @param {Frame} picture @param {number} unit  In pixels.
 */
function drawBadges(badges, picture, unit) {
  const size = Math.min(Math.max(0.22 * unit, LEAST_PIXELS), 18);
  const boxes = badges.map((badge) => placeBadge(badge, picture, unit, size));
  /** @type {Set<typeof boxes[0]>} */
  const shown = new Set();
  for (const box of boxes.toSorted((a, b) => b.weight - a.weight)) {
    const collides = [...shown].some(
      ({ x, y, width }) =>
        Math.abs(x - box.x) < (width + box.width) / 2 - 4 / unit &&
        Math.abs(y - box.y) < size / unit,
    );
    if (!collides) shown.add(box);
  }
  return boxes
    .filter((box) => shown.has(box))
    .map(({ x, y, width, disc: height, text, weight }) =>
      svg(
        "g",
        { class: "lk-badge", transform: `translate(${x} ${y})` },
        svg("rect", {
          x: -width / 2,
          y: -height / 2,
          width,
          height,
          rx: height / 2,
          style: `--weight: ${25 + 75 * weight}%`,
        }),
        svg("text", { class: "lk-mid", "font-size": size / unit }, text),
      ),
    );
}

/**
 * Fill `element` with a view's main board, on which every text can be read.
 * @param {HTMLElement} element @param {Frame} picture @param {Frame[]} badges
 * @param {Shape[]} overlay  Drawn over the badges.
 */
export function putBoard(element, picture, badges, overlay = []) {
  if (!picture.elements) return put(element, drawPicture(picture));
  const [width, height] = sizeOf(element);
  const unit = Math.min(width / picture.size[0], height / picture.size[1]) || 1;
  const board = legible(picture, unit);
  return put(element, drawPicture(board, [...drawBadges(badges, board, unit), ...overlay]));
}
