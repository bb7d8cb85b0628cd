// A choice among long texts, as rows that show each one whole, with the best on top.

import { breakdown, termText, visitsText } from "./bars.js";
import { colour, html, key } from "../../static/dom.js";

/** @import {Frame} from "../../static/dom.js" */

/**
 * @param {Frame} side
 * @param {string} wanted  Only rows with this text are listed, if there are any.
 * @param {(slot: number) => void} pick
 */
export function textRows(side, wanted, pick) {
  const { options, terms, text, chosen } = side.bars;
  /** @type {number[]} */
  const scores = options.map((/** @type {Frame} */ option) => Number(option.score ?? -Infinity));
  const finite = scores.filter(Number.isFinite);
  const [low, high] = [Math.min(...finite), Math.max(...finite)];
  const slots = [...scores.keys()];
  // Under a caption they come in order, which may be the lowest first.
  if (!side.caption) slots.sort((a, b) => scores[b] - scores[a] || 0);
  const found = slots.filter((slot) =>
    options[slot].name.toLowerCase().includes(wanted.toLowerCase()),
  );

  /** @param {number} slot */
  const row = (slot) => {
    const option = options[slot];
    const gap = text.is_numbered ? option.name.indexOf(" ") : -1;
    const letters = [...option.name.slice(gap + 1)];
    const share = Math.min(Math.max((scores[slot] - low) / (high - low) || 0, 0), 1);
    const parts = terms.map((/** @type {Frame} */ term, /** @type {number} */ i) =>
      key(colour(term.colour), `${term.name} ${termText(option.terms[i], side.bars.digits)}`),
    );
    const counts = text.is_numbered ? [] : [`visits ${visitsText(option)}`];
    const details = [...counts, ...(terms.length > 1 ? parts : [])];
    return html(
      "div",
      {
        class: `lk-row lk-text-row ${slot === chosen ? "lk-chosen" : ""}`,
        title: breakdown(side.bars, option),
        "data-name": option.name,
        "data-score": option.score,
        onpointerdown: () => pick(slot),
      },
      html("strong", {}, text.is_numbered ? option.name.slice(0, gap) : `${slot + 1}`),
      html(
        "span",
        {},
        html("span", { class: "lk-muted" }, letters.slice(0, text.shared).join("")),
        letters.slice(text.shared).join(""),
        details.length > 0 && html("div", { class: "lk-details lk-muted" }, ...details),
      ),
      html(
        "output",
        {
          style: `background: color-mix(in srgb, ${colour("player0")} ${Math.round(60 * share)}%, transparent)`,
        },
        option.label,
      ),
    );
  };

  const none = !found.length && html("p", { class: "lk-muted" }, "None of these has that text.");
  return [none, ...(found.length ? found : slots).map(row)];
}

/** Scroll the chosen row into sight. @param {HTMLElement} pane */
export function showChosen(pane) {
  const row = pane.querySelector(".lk-chosen");
  if (!(row instanceof HTMLElement)) return;
  const [top, bottom] = [row.offsetTop, row.offsetTop + row.offsetHeight];
  if (top < pane.scrollTop || bottom > pane.scrollTop + pane.clientHeight) pane.scrollTop = top;
}
