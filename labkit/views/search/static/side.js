// The panel about one node of a tree: its position, and the scores of its moves.

import { unabbreviated } from "./abbreviations.js";
import { barRows, showRow, termKeys } from "./bars.js";
import { textBox } from "../../static/controls.js";
import { colour, html, key, put, putIfNew, sizeOf } from "../../static/dom.js";
import { drawPicture, ring } from "../../static/picture.js";
import { sumPanel } from "./sum.js";
import { showChosen, textRows } from "./texts.js";

/** @import {Frame, Part, Send} from "../../static/dom.js" */

/** The legend of a node's bars, and their rows. `draw` takes a side frame. @param {Send} send */
export function scoreRows(send) {
  const [title, keys] = [html("span", { class: "lk-title" }), html("span", { class: "lk-keys" })];
  const caption = html("div", { class: "lk-legend" }, title, keys);
  const rows = html("div", { class: "lk-fill lk-bars" });
  const finder = textBox("Find", (text) => text.trim() && send("find", { text: text.trim() }));
  finder.className = "lk-typed lk-finder";
  finder.placeholder = "Find here; Enter for the whole tree";
  finder.oninput = () => draw(latest);
  let latest = /** @type {Frame} */ ({});
  let shown = ""; // until it changes, the user may scroll
  /** @param {Frame} side */
  function draw(side) {
    const { bars } = (latest = side);
    finder.hidden = !bars?.text && !finder.value;
    const kind = bars?.reconstructed ? "Reconstructed scores" : "Scores";
    const whose = "player" in side ? ` for player ${side.player ?? "?"}` : "";
    const words = side.caption ?? `${kind}${whose} at ${side.when}`;
    put(title, bars && words);
    const sum = bars?.terms.length > 1 && key(colour("ink"), "their sum", "lk-stroke");
    putIfNew(
      keys,
      ...(bars && !bars.text?.is_numbered ? [...termKeys(bars), !bars.text && sum] : []),
    );
    const pick = (/** @type {number} */ slot) =>
      side.children[slot] !== null && send("select", { node: side.children[slot] });
    if (bars?.text) {
      put(rows, ...textRows(side, finder.value.trim(), pick));
      return setTimeout(() => showChosen(rows));
    }
    put(rows, ...(bars ? barRows(bars, ...sizeOf(rows), pick) : []));
    if (bars && shown !== `${side.when} ${side.title}`) showRow(rows, bars);
    shown = `${side.when} ${side.title}`;
  }
  return { elements: [caption, finder, rows], draw };
}

/** A menu of the root's moves, tried or not, that forks with one forced or excluded. @param {Send} send @param {boolean} force */
function restrictMenu(send, force) {
  const label = force ? "Force" : "Exclude";
  let [root, listed] = [0, ""];
  const element = html("select", {
    "aria-label": `${label} a move`,
    title: `Fork, and search ${force ? "only" : "all but"} one move`,
    onchange() {
      send("restrict", { node: root, force, slot: Number(element.value) });
      element.value = "";
    },
  });
  return {
    element,
    /** @param {number} node @param {string[]} names */
    draw(node, names) {
      [root, element.hidden] = [node, names.length < 2];
      if (listed === JSON.stringify(names)) return;
      listed = JSON.stringify(names);
      const options = names.map((name, value) => html("option", { value }, name));
      put(element, html("option", { value: "", hidden: true }, label), ...options).value = "";
    },
  };
}

/** Where the search has a map, `thumb` is left to the caller. @param {Send} send @returns {Part & {thumb: HTMLElement}} */
export function sidePanel(send) {
  const [title, links, facts] = [
    html("b"),
    html("span", { class: "lk-tools" }),
    html("div", { class: "lk-muted" }),
  ];
  const menus = [true, false].map((force) => restrictMenu(send, force));
  const heading = html(
    "div",
    { class: "lk-heading" },
    title,
    links,
    ...menus.map((menu) => menu.element),
    facts,
  );
  const board = html("div", { class: "lk-thumb" });
  const sum = sumPanel();
  const why = html("p", { class: "lk-why" });
  const scores = scoreRows(send);
  const about = html("div", { class: "lk-about" }, board, why);
  /** @param {string} label @param {string} title @param {() => void} onpointerdown */
  const link = (label, title, onpointerdown) => html("a", { title, onpointerdown }, label);
  const typed = textBox("Tactic", (words) => {
    const text = unabbreviated(words);
    if (text.trim()) send("tactic", { text, node: focus });
    typed.select();
  });
  typed.placeholder = "Type a tactic for this goal, and press Enter";
  typed.title = "Lean's abbreviations work, such as \\le for ≤, and \\< and \\> for ⟨ and ⟩";
  let focus = 0;
  return {
    element: html("div", { class: "lk-side" }, heading, about, typed, ...scores.elements),
    thumb: board,
    draw({ side, tree, can_restrict, can_type, has_map }) {
      const { bars, picture } = side;
      [focus, typed.hidden] = [tree.focus, !can_type];
      const restrict = (/** @type {boolean} */ force) => () =>
        send("restrict", { node: tree.focus, force });
      const isRoot = side.parent === null;
      const hasLinks = can_restrict && !isRoot;
      put(title, side.title).title = side.title;
      put(facts, side.facts);
      put(
        links,
        hasLinks && link("force", "Fork, and search only this move", restrict(true)),
        hasLinks && link("exclude", "Fork, and search all but this move", restrict(false)),
        !isRoot && link("up", "", () => send("select", { node: side.parent })),
      );
      const options = (can_restrict && isRoot && bars?.options) || [];
      const names = options.map((/** @type {Frame} */ option) => option.name);
      menus.forEach((menu) => menu.draw(tree.focus, names));
      const spot = bars && picture.spots?.[bars.chosen];
      const rings = spot ? [ring(spot, "lk-pick", "The move chosen")] : [];
      if (side.sum) sum.draw(side.sum);
      const drawing = !has_map && (!side.sum || !picture.text) && drawPicture(picture, rings);
      if (!has_map) put(board, drawing, side.sum && sum.element);
      put(why, side.why);
      scores.draw(side);
    },
  };
}
