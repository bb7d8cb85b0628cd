// Room for labels in a drawing, and names that stay apart when they are cut.

import { clip } from "../../static/dom.js";

/** @typedef {[x: number, y: number, halfWidth: number, halfHeight: number]} Box */

export const HALF_LINE = 6.5; // of 12 px text

/** Hands out boxes that overlap no earlier one. @param {number} width */
export function space(width) {
  /** @type {Box[]} */
  const taken = [];
  /** @param {Box} box */
  const isFree = ([x, y, across, down]) =>
    x >= across &&
    x + across <= width &&
    y >= down &&
    taken.every(
      (other) =>
        Math.abs(y - other[1]) >= down + other[3] || Math.abs(x - other[0]) >= across + other[2],
    );
  return {
    take: (/** @type {Box} */ box) => void taken.push(box),
    /**
     * Take the first free one of some places, after moving it inside the drawing's edges.
     * @param {number[][]} places  Centres.
     * @param {number} across @param {number} down  Half the box's size.
     */
    place(places, across, down = HALF_LINE) {
      const box = places
        .map(([x, y]) => [Math.min(Math.max(x, across), width - across), y, across, down])
        .find((each) => isFree(/** @type {Box} */ (each)));
      if (box) taken.push(/** @type {Box} */ (box));
      return box;
    },
  };
}

/** @param {string} one @param {string} other */
function sharedStart(one, other) {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length += 1;
  return length;
}

/**
 * A name in so many letters. If its start would not tell it from `others`, its middle gives way.
 * @param {string} name @param {string[]} others @param {number} letters
 */
export function cutApart(name, others, letters) {
  if (name.length <= letters) return name;
  const shared = others.map((other) => (other === name ? 0 : sharedStart(name, other)));
  const parting = Math.max(0, ...shared);
  if (parting < letters - 1) return clip(name, letters);
  const head = Math.floor((letters - 2) / 3);
  const tail = letters - head - 1;
  const from = Math.min(parting - Math.floor((tail - 2) / 3), name.length - tail);
  return `${name.slice(0, head)}…${clip(name.slice(from), tail)}`;
}
