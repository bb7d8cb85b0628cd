// What stands beside a board: the search behind a move or the review, and the list of moves.

import { colour, html, put, whole } from "../../static/dom.js";

/** @import {Frame, Part, Send} from "../../static/dom.js" */

/** A player's colour; chance is -1. @param {number} player */
export const paint = (player) => colour(player < 0 ? "muted" : `player${player}`);

/** The most visited moves of a search, as a table. @param {Frame} search @param {Send} send */
function searchTable(search, send) {
  /** @type {Frame[]} */
  const moves = search.moves;
  const priors = moves[0].prior !== null;
  /** @param {"th" | "td"} tag @param {(string | Node | false)[]} cells */
  const row = (tag, cells, isPlayed = false) =>
    html(
      "tr",
      { class: isPlayed && "lk-chosen" },
      ...cells.map((cell) => cell !== false && html(tag, {}, cell)),
    );
  const bar = (/** @type {Frame} */ move) =>
    html(
      "span",
      { class: "lk-share", style: `--share: ${(100 * move.visits) / (moves[0].visits || 1)}%` },
      whole(move.visits),
    );
  return [
    html(
      "div",
      { class: "lk-heading" },
      html("b", {}, search.title),
      search.step &&
        html("button", { onclick: () => send("open", { step: search.step }) }, "Open its tree"),
    ),
    html(
      "table",
      {},
      row("th", ["move", "visits", priors && "prior", `average${search.whose}`]),
      ...moves.map((move) =>
        row("td", [move.name, bar(move), priors && move.prior, move.value], move.played),
      ),
    ),
  ];
}

/** The moves that exact play finds fault with. @param {Frame} frame @param {Send} send */
function mistakeList(frame, send) {
  /** @type {Frame[]} */
  const moves = frame.moves;
  const rows = moves.flatMap(({ mistake, grave, player }, index) =>
    mistake
      ? html(
          "div",
          {
            class: `lk-mistake ${index + 1 === frame.step ? "lk-chosen" : ""}`,
            "data-step": index + 1,
            style: `--key: ${colour(`player${player}`)}`,
          },
          html(
            "span",
            { onclick: () => send("seek", { step: index + 1 }) },
            html("b", { class: grave && "lk-grave" }, `${index + 1}. `),
            mistake,
          ),
          html("button", { onclick: () => send("retry", { step: index + 1 }) }, "Retry"),
        )
      : [],
  );
  const none = html("p", { class: "lk-muted" }, "No move so far has thrown anything away.");
  return rows.length ? rows : [none];
}

/** @param {Frame} move @param {number} step @param {Frame} frame @param {Send} send */
const moveChip = (move, step, frame, send) =>
  html(
    "span",
    {
      class: `lk-move ${step === frame.step ? "lk-chosen" : ""}`,
      "data-step": step,
      style: `--key: ${paint(move.player)}`,
    },
    html(
      "button",
      { title: move.mistake, onclick: () => send("seek", { step }) },
      html("span", { class: "lk-muted" }, `${step}. `),
      move.name,
      move.mistake && html("b", { class: "lk-grave" }, move.grave ? " ??" : " ?"),
    ),
    move.searched &&
      html(
        "button",
        {
          class: "lk-link",
          title: "The tree behind this move",
          onclick: () => send("open", { step }),
        },
        "tree",
      ),
  );

/**
 * A list that scrolls to its entry for the step on screen whenever that changes, and otherwise stays put.
 * @param {string} kind
 */
function followingList(kind) {
  const element = html("div", { class: `lk-fill lk-scroll ${kind}` });
  let [stepDrawn, entriesDrawn] = ["", ""];
  /** @param {HTMLElement[]} entries @param {Frame} frame */
  function draw(entries, frame) {
    // A button that is replaced between press and release gets no click.
    const markup = entries.map((entry) => entry.outerHTML).join("");
    if (entriesDrawn !== (entriesDrawn = markup)) {
      const scrolled = element.scrollTop;
      put(element, ...entries).scrollTop = scrolled;
    }
    if (stepDrawn === (stepDrawn = `${frame.game} ${frame.step} ${element.clientHeight}`)) return;
    const chosen = entries.findLastIndex((entry) => Number(entry.dataset.step) <= frame.step);
    const here = /** @type {HTMLElement | undefined} */ (element.children[chosen]);
    if (here)
      element.scrollTop =
        here.offsetTop - Math.max(element.clientHeight - here.offsetHeight, 0) / 2;
    else element.scrollTop = 0;
  }
  return { element, draw };
}

/** The review if it is on, or else the search behind the move on screen. @param {Send} send @returns {Part} */
export function searchPane(send) {
  const heading = html("b", {}, "Mistakes, judged by perfect play");
  const own = html("p", { class: "lk-own" });
  const list = followingList("lk-table");
  /** @param {Frame} frame */
  const help = (frame) =>
    html(
      "p",
      { class: "lk-muted" },
      frame.options.length > 0 && "Click a move to play it. ",
      !frame.options.length && !frame.at_end && "Press Play, or step forward. ",
      "After a move that was searched, the search shows here and over the board.",
    );
  return {
    element: html("div", { class: "lk-search" }, own, heading, list.element),
    draw(frame) {
      heading.hidden = !frame.reviewing;
      put(own, frame.own_verdict).hidden = !frame.own_verdict;
      if (frame.reviewing) list.draw(mistakeList(frame, send), frame);
      else list.draw(frame.search ? searchTable(frame.search, send) : [help(frame)], frame);
    },
  };
}

/** @param {Send} send @returns {Part} */
export function moveList(send) {
  const list = followingList("lk-moves");
  return {
    element: list.element,
    draw(frame) {
      /** @type {Frame[]} */
      const moves = frame.moves;
      list.draw(
        moves.map((move, index) => moveChip(move, index + 1, frame, send)),
        frame,
      );
    },
  };
}
