// A board to play on, with a search's visits over its moves and the list of moves so far.

import { colour, html, key, put, svg, whole } from "./dom.js";
import { drawPicture } from "./picture.js";

/** @import {Frame, Part, Send} from "./dom.js" */

/** @param {number} share */
const percent = (share) => `${Math.round(100 * share)}%`;

/** A move's share of the visits, as a disc on its spot. @param {Frame} move @param {number} top */
const badge = ({ spot: [x, y], share }, top) =>
  svg(
    "g",
    { class: "lk-badge", transform: `translate(${x} ${y})` },
    svg("circle", {
      r: 0.2 + 0.1 * Math.sqrt(share / top),
      "fill-opacity": 0.45 + 0.55 * (share / top),
    }),
    svg("text", { class: "lk-mid", "font-size": 0.19 }, percent(share)),
  );

/** The most visited moves of a search, as a table. @param {Frame} search @param {Send} send */
function searchTable(search, send) {
  /** @type {Frame[]} */
  const moves = [...search.moves].sort((a, b) => b.visits - a.visits).slice(0, 7);
  const priors = moves[0].prior !== null;
  /** @param {"th" | "td"} tag @param {(string | Node | false)[]} cells */
  const row = (tag, cells) =>
    html("tr", {}, ...cells.map((cell) => cell !== false && html(tag, {}, cell)));
  const bar = (/** @type {Frame} */ move) =>
    html(
      "span",
      { class: "lk-share", style: `--share: ${percent(move.visits / (moves[0].visits || 1))}` },
      whole(move.visits),
    );
  return [
    html(
      "div",
      { class: "lk-heading" },
      html("b", {}, search.step ? `Move ${search.step}'s search` : "The search so far"),
      search.step &&
        html("button", { onclick: () => send("open", { step: search.step }) }, "Open its tree"),
    ),
    html(
      "table",
      {},
      row("th", ["move", "visits", priors && "prior", `average for player ${search.player}`]),
      ...moves.map((move) =>
        row("td", [move.name, bar(move), priors && percent(move.prior), move.value]),
      ),
    ),
  ];
}

/** @param {Send} send @returns {Part} */
export function boardScene(send) {
  const sentence = html("p", { class: "lk-sentence" });
  const board = html("div", { class: "lk-fill lk-board" });
  const buttons = html("div", { class: "lk-options" });
  const legend = html("div", { class: "lk-legend" });
  const seats = html("div", { class: "lk-seats" });
  const search = html("div", { class: "lk-search" });
  const moves = html("div", { class: "lk-fill lk-scroll lk-moves" });
  const tools = html(
    "div",
    { class: "lk-tools" },
    html("button", { onclick: () => send("restart", { swap: false }) }, "New game"),
    html("button", { onclick: () => send("restart", { swap: true }) }, "Swap sides"),
  );
  const main = html("div", { class: "lk-main" }, board, buttons, legend);
  const side = html(
    "div",
    { class: "lk-side" },
    seats,
    tools,
    search,
    html("div", { class: "lk-title" }, "Moves"),
    moves,
  );
  return {
    element: html(
      "div",
      { class: "lk-scene" },
      sentence,
      html("div", { class: "lk-split" }, main, side),
    ),
    draw(frame) {
      const { picture } = frame;
      /** @type {Frame[]} */
      const visited =
        frame.search?.moves.filter(
          (/** @type {Frame} */ move) => move.spot && move.share >= 0.005,
        ) ?? [];
      const top = Math.max(...visited.map((move) => move.share));
      /** @type {{name: string, spot?: number[], move: () => void}[]} */
      const options = frame.options.map(
        (/** @type {string} */ name, /** @type {number} */ slot) => ({
          name,
          spot: picture.spots?.[slot],
          move: () => send("move", { step: frame.step, slot }),
        }),
      );
      const targets = options.flatMap(({ name, spot, move }) =>
        spot
          ? svg(
              "g",
              { class: "lk-target", "data-move": name, onclick: move },
              svg("title", {}, name),
              svg("rect", { x: spot[2], y: spot[3], width: spot[4], height: spot[5] }),
              svg("circle", {
                cx: spot[0],
                cy: spot[1],
                r: 0.34,
                fill: colour(`player${frame.mover}`),
              }),
            )
          : [],
      );
      put(sentence, frame.sentence);
      put(board, drawPicture(picture, [...visited.map((move) => badge(move, top)), ...targets]));
      put(
        buttons,
        ...options.map(
          ({ name, spot, move }) =>
            !spot && html("button", { "data-move": name, onclick: move }, name),
        ),
      );
      put(
        legend,
        picture.last && key(colour("paper"), "last move", "lk-round lk-outline"),
        visited.length > 0 &&
          key(colour("glow"), `share of player ${frame.search.player}'s visits`, "lk-round"),
      );
      put(
        seats,
        ...frame.seats.map((/** @type {string} */ name, /** @type {number} */ player) =>
          html(
            "div",
            { class: player === frame.mover && "lk-turn" },
            key(colour(`player${player}`), `Player ${player}: ${name}`, "lk-round"),
          ),
        ),
      );
      const hint = html(
        "p",
        { class: "lk-muted" },
        "Click a move to play it. After a searching player has moved, its visits show here and over the board.",
      );
      put(search, ...(frame.search ? searchTable(frame.search, send) : [hint]));
      put(
        moves,
        ...frame.moves.map((/** @type {Frame} */ move, /** @type {number} */ index) =>
          html(
            "span",
            {
              class: `lk-move ${index + 1 === frame.step ? "lk-chosen" : ""}`,
              style: `--key: ${colour(`player${move.player}`)}`,
            },
            html(
              "button",
              { onclick: () => send("seek", { step: index + 1 }) },
              `${index + 1}. ${move.name}`,
            ),
            move.searched &&
              html(
                "button",
                {
                  class: "lk-open",
                  title: "The tree behind this move",
                  onclick: () => send("open", { step: index + 1 }),
                },
                "tree",
              ),
          ),
        ),
      );
    },
  };
}
