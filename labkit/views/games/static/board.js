// A board, with what a search thinks of its moves, its players and its tools.

import { colour, html, key, put, svg } from "../../static/dom.js";
import { putBoard, rightKey } from "../../static/picture.js";
import { moveList, paint, searchPane } from "./sheet.js";

/** @import {Frame, Part, Send} from "../../static/dom.js" */

/** The board and its legend. A move with no spot on it gets a button. @param {Send} send @returns {Part} */
function boardPane(send) {
  const board = html("div", { class: "lk-fill lk-board" });
  const buttons = html("div", { class: "lk-options" });
  const keys = html("div", { class: "lk-legend" });
  const overlays = html("div", { class: "lk-phases" });
  const below = html("div", { class: "lk-tools lk-below-board" }, keys, overlays);
  let overlaysDrawn = "";

  /** @param {Frame} frame */
  function drawOverlays({ picture, search }) {
    /** @type {string[]} */
    const names = picture.elements && search ? search.overlays : [];
    if (overlaysDrawn === (overlaysDrawn = `${search?.overlay} of ${names}`)) return;
    const button = (/** @type {string} */ name) =>
      html(
        "button",
        {
          "aria-pressed": String(name === search.overlay),
          onclick: () => send("overlay", { name }),
        },
        name,
      );
    put(overlays, ...names.map(button));
  }

  /** @param {Frame} frame */
  function draw(frame) {
    const { picture } = frame;
    /** @type {Frame[]} */
    const badges = frame.search?.badges ?? [];
    /** @type {{name: string, spot?: number[], move: () => void}[]} */
    const options = frame.options.map((/** @type {string} */ name, /** @type {number} */ slot) => ({
      name,
      spot: picture.spots?.[slot],
      move: () => send("move", { step: frame.step, slot }),
    }));
    const targets = options.flatMap(({ name, spot, move }) =>
      spot
        ? svg(
            "g",
            { class: "lk-target", "data-move": name, onclick: move },
            svg("title", {}, name),
            svg("rect", { x: spot[2], y: spot[3], width: spot[4], height: spot[5] }),
            svg("circle", { cx: spot[0], cy: spot[1], r: 0.34, fill: paint(frame.mover) }),
          )
        : [],
    );
    put(
      buttons,
      ...options.map(
        ({ name, spot, move }) =>
          !spot && html("button", { "data-move": name, onclick: move }, name),
      ),
    );
    const last = picture.last && `move ${frame.step}, ${frame.moves[frame.step - 1].name}`;
    put(
      keys,
      last && key(colour("paper"), last, "lk-round lk-outline"),
      rightKey(picture),
      badges.length > 0 && key(colour("glow"), frame.search.meaning, "lk-round"),
    );
    drawOverlays(frame);
    putBoard(board, picture, badges, targets);
  }
  return { element: html("div", { class: "lk-main" }, board, buttons, below), draw };
}

/** Who plays, whose turn it is, and the score. @returns {Part} */
function seatList() {
  const element = html("div", { class: "lk-seats" });
  /** @param {Frame} frame */
  function draw(frame) {
    const seat = (/** @type {string} */ name, /** @type {number} */ player) =>
      html(
        "div",
        { class: player === frame.mover && "lk-turn" },
        key(paint(player), `Player ${player}${name && `: ${name}`}`, "lk-round"),
        html("span", { class: "lk-score" }, frame.scores[player]),
      );
    put(element, ...frame.seats.map(seat)).hidden = frame.seats.length < 2;
  }
  return { element, draw };
}

/** @param {Send} send @returns {Part} */
function toolRow(send) {
  /** @param {string} label @param {string} title @param {string} command */
  const button = (label, title, command, details = {}) =>
    html("button", { title, onclick: () => send(command, details) }, label);
  const buttons = {
    undo: button("Undo", "Take back your last move, or the start of this game", "undo"),
    hint: button("Hint", "Let your opponent search your position", "hint"),
    restart: button("New game", "This game is kept", "restart", { swap: false }),
    swap: button("Swap sides", "Start a new game. This one is kept", "restart", { swap: true }),
    follow: button("Follow this position", "See what each net makes of it", "follow"),
  };
  const review = html(
    "button",
    {
      title: "Judge each move by perfect play",
      onclick: () => send("review", { on: review.ariaPressed !== "true" }),
    },
    "Review",
  );
  const { undo, hint, restart, swap, follow } = buttons;
  return {
    element: html("div", { class: "lk-tools lk-wrap" }, undo, restart, swap, review, hint, follow),
    draw(frame) {
      for (const [name, each] of Object.entries(buttons)) each.hidden = !frame.tools[name];
      hint.ariaDisabled = String(!frame.options.length);
      undo.ariaDisabled = String(!frame.can_undo);
      review.ariaPressed = String(frame.reviewing);
    },
  };
}

/** The heading of the moves. Once there are several games, it chooses one. @param {Send} send @returns {Part} */
function gamePicker(send) {
  const picker = html("select", {
    "aria-label": "Game",
    onchange() {
      send("game", { number: picker.selectedIndex + 1 });
      /** @type {HTMLElement | null} */ (picker.closest(".lk"))?.focus({ preventScroll: true });
    },
  });
  let drawn = "";
  return {
    element: html("div", { class: "lk-tools lk-game-picker" }, html("b", {}, "Moves"), picker),
    draw({ games = [], game }) {
      picker.hidden = games.length < 2;
      if (drawn === (drawn = JSON.stringify([games, game]))) return;
      const option = (/** @type {string} */ words, /** @type {number} */ index) =>
        html("option", {}, `Game ${index + 1}: ${words}`);
      put(picker, ...games.map(option)).selectedIndex = game - 1;
    },
  };
}

/** @param {Send} send @returns {Part} */
export function boardScene(send) {
  const sentence = html("p", { class: "lk-sentence" });
  const board = boardPane(send);
  const beside = [seatList(), toolRow(send), searchPane(send), gamePicker(send), moveList(send)];
  const side = html("div", { class: "lk-side" }, ...beside.map((part) => part.element));
  return {
    element: html(
      "div",
      { class: "lk-scene lk-playing" },
      sentence,
      html("div", { class: "lk-split" }, board.element, side),
    ),
    draw(frame) {
      put(sentence, frame.sentence);
      for (const part of [board, ...beside]) part.draw(frame);
    },
  };
}
