// The legend of a tree.

import { brief, colour, html, key } from "../../static/dom.js";
import { shade } from "./nodes.js";

/** @import {Frame} from "../../static/dom.js" */

/** @param {Frame} tree */
const gameKeys = ({ solo, scale, has_chance, has_proofs, gains }) => [
  key(shade(solo ? 1 : 0.8), solo ? `worth ${brief(scale[1])}` : "good for player 0", "lk-round"),
  solo
    ? key(shade(0), `worth ${brief(scale[0])}`, "lk-round lk-outline")
    : key(shade(-0.8), "for player 1", "lk-round"),
  key(colour("paper"), solo ? "end" : "game over", "lk-outline"),
  has_chance && key(colour("paper"), "chance", "lk-outline lk-diamond"),
  has_proofs && key(colour("paper"), "proved", "lk-proof"),
  key(colour("glow"), "path"),
  key(colour("edge"), "visits", "lk-wedge"),
  key(colour("band"), gains[0]?.to === undefined ? "leaf's value" : "node's gain", "lk-outline"),
];

/** @param {Frame} tree @param {Frame | null} look  The keys of a tree that is not a game's. */
export function treeKeys(tree, look) {
  /** @type {(each: string[]) => HTMLElement} */
  const ownKey = ([paint, label, shape]) => key(colour(paint), label, shape);
  const title = "How many children are not drawn. A click on the node unfolds them.";
  const folded = html("span", { title }, html("span", { class: "lk-muted" }, "+n"), " folded");
  return [...(look ? look.keys.map(ownKey) : gameKeys(tree)), !tree.is_minimax && folded];
}
