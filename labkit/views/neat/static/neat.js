// A NEAT run: one network and its work, the species or its ancestors, and the curves.

import { forkSlider, unforkButton } from "../../static/controls.js";
import { colour, html, key, put, sizeOf, whole } from "../../static/dom.js";
import { drawGraph } from "./graph.js";
import { drawPicture } from "../../static/picture.js";
import { plot } from "../../static/plot.js";
import { paintOf, stream } from "./stream.js";
import { chartKeys, drawCart, drawChart } from "./work.js";

/** @import {Child, Frame, Part, Send} from "../../static/dom.js" */

/** The list of species, or of the shown network's ancestors. @param {Send} send @returns {Part} */
function lists(send) {
  const tabs = ["Species", "Ancestry"].map((name, i) =>
    html("button", { onclick: () => send("ancestry", { on: i > 0 }) }, name),
  );
  const pane = html("div", { class: "lk-fill lk-scroll lk-table lk-list" });
  let drawn = "";
  /** @param {boolean} isChosen @param {() => void} onpointerdown @param {Child[]} cells */
  const row = (isChosen, onpointerdown, ...cells) =>
    html(
      "tr",
      { class: isChosen && "lk-chosen", onpointerdown },
      ...cells.map((cell) => html("td", {}, cell)),
    );
  /** @param {string[]} names */
  const head = (...names) => html("tr", {}, ...names.map((name) => html("th", {}, name)));
  return {
    element: html(
      "div",
      { class: "lk-panel lk-lists" },
      html("div", { class: "lk-tools" }, ...tabs),
      pane,
    ),
    draw({ species, chosen, line, ancestor }) {
      tabs.forEach((tab, i) => (tab.ariaPressed = String(Boolean(line) === i > 0)));
      const wanted = JSON.stringify(line ? [line, ancestor] : [species, chosen]);
      if (wanted === drawn) return;
      drawn = wanted;
      const rows = line
        ? line
            .map((/** @type {Frame} */ each, /** @type {number} */ place) =>
              row(
                place === ancestor,
                () => send("ancestor", { place }),
                whole(each.generation),
                html("span", { class: !each.wiring && "lk-muted" }, each.words),
                each.best,
              ),
            )
            .reverse()
        : species.map((/** @type {Frame} */ each) =>
            row(
              each.id === chosen,
              () => send("species", { species: each.id }),
              key(paintOf(each), String(each.id)),
              whole(each.size),
              each.best,
            ),
          );
      const scrolled = pane.scrollTop;
      const names = line ? ["born", "change", "fitness"] : ["species", "size", "best"];
      pane.classList.toggle("lk-ancestry", Boolean(line));
      put(pane, html("table", {}, head(...names), ...rows)).scrollTop = scrolled;
    },
  };
}

/** @param {Send} send @returns {Part} */
export function neatScene(send) {
  const sentence = html("p", { class: "lk-sentence" });
  const sliders = [0, 1, 2, 3].map(() =>
    forkSlider((name, value) => send("fork", { name, value })),
  );
  const unfork = unforkButton(send);
  const [heading, caption] = [0, 1].map(() => html("div", { class: "lk-heading" }));
  const [wires, keys] = [0, 1].map(() => html("div", { class: "lk-legend" }));
  const [origin, note] = [0, 1].map(() => html("p", { class: "lk-muted" }));
  const graph = html("div", { class: "lk-fill" });
  const work = html("div", { class: "lk-fill lk-board" });
  const [side, bands, fitness, size] = [lists(send), stream(send), plot(send), plot(send)];
  let pictured = "";
  return {
    element: html(
      "div",
      { class: "lk-scene lk-neat" },
      sentence,
      html(
        "div",
        { class: "lk-tools lk-rates" },
        ...sliders.map((each) => each.element),
        unfork.element,
      ),
      note,
      html(
        "div",
        { class: "lk-split" },
        html("div", { class: "lk-main lk-graph" }, heading, origin, graph, wires),
        html("div", { class: "lk-main" }, caption, work, keys),
        side.element,
      ),
      html("div", { class: "lk-plots lk-tall" }, fitness.element, bands.element, size.element),
    ),
    draw(frame) {
      const { network, curves } = frame;
      put(sentence, frame.sentence);
      put(note, frame.note).hidden = !frame.note;
      sliders.forEach((slider, i) => slider.draw(frame.sliders[i] ?? null));
      [unfork, side, bands].forEach((part) => part.draw(frame));
      fitness.draw(curves.x, curves.fitness, frame);
      size.draw(curves.x, curves.size, frame);
      if (!network) {
        pictured = "";
        return [heading, origin, graph, wires, caption, work, keys].forEach((element) =>
          put(element),
        );
      }
      const other =
        network.other && html("a", { onpointerdown: () => send("substrate") }, network.other);
      put(heading, html("b", {}, network.title));
      put(origin, `${network.origin} `, other);
      put(graph, drawGraph(network.graph, ...sizeOf(graph)));
      const has = (/** @type {(link: Frame) => boolean} */ test) => network.graph.links.some(test);
      put(
        wires,
        html("span", { class: "lk-muted" }, network.graph.size),
        key(colour("player0"), "positive", "lk-dash"),
        key(colour("player1"), "negative", "lk-dash"),
        has((link) => link.ends[2] <= link.ends[0]) && html("span", {}, "dotted: loops back"),
        has((link) => link.mark === "new") && key(colour("glow"), "new"),
        has((link) => link.mark === "gone") && key(colour("truth"), "gone", "lk-dash"),
        ...network.graph.signs.map((/** @type {string[]} */ [sign, name]) =>
          html("span", { class: "lk-key" }, html("span", { class: "lk-sign" }, sign), name),
        ),
      );
      const { title, chart, cart, picture } = network.work;
      put(caption, html("b", {}, title));
      put(keys, ...chartKeys(chart));
      if (chart) put(work, drawChart(chart, ...sizeOf(work)));
      else if (pictured !== JSON.stringify(cart ?? picture))
        put(put(work), cart ? drawCart(cart) : drawPicture(picture)); // a film starts anew
      pictured = JSON.stringify(cart ?? picture);
    },
  };
}
