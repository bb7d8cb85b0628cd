// The page that the tree debugger's `to_html` writes.

import { whole } from "../../static/dom.js";
import { data, index, replay, seek, table } from "../../static/recording.js";

/** @import {Frame} from "../../static/dom.js" */

/** `value` with its packed lists looked up. @param {any} value @returns {any} */
function unpack(value) {
  if (!value || typeof value !== "object" || Array.isArray(value)) return value;
  if (value.$) return value.$.map((/** @type {number} */ number) => table[number]);
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, unpack(each)]));
}

/** @type {Frame[]} */
const frames = data.frames;
const breaks = { ...data.frame.breaks };
let selected = /** @type {number | null} */ (data.focus);
let target = data.focus ?? 0; // of the breakpoint "node"

/** The side panel about a node at the step on screen. @param {number} node */
function sideOf(node) {
  const why = "This page holds no numbers for this node at this step.";
  const about = { ...unpack(data.nodes[node]), facts: "", why, bars: null };
  const stored = data.scores[frames[index].scores[node]];
  if (!stored) return about;
  const { bars, children, ...rest } = unpack(stored);
  /** @type {(fixed: any[], slot: number) => Frame} */
  const option = ([name, prior], slot) => {
    const [label, visits, ...terms] = bars.columns.map((/** @type {any[]} */ each) => each[slot]);
    const score = label.replace("−", "-").replace("∞", "Infinity").replace(/[≤≥] /, "");
    return { name, prior, terms, score, label, visits, gain: slot === bars.chosen && bars.gain };
  };
  const options = bars?.fixed[0].map(option);
  return { ...about, ...rest, children: children[0], bars: bars && { ...bars, options } };
}

/** The steps at which the breakpoint holds. @returns {number[]} */
function hits() {
  /** @type {Record<string, (path: number[]) => boolean>} */
  const tests = {
    node: (path) => path.includes(target),
    depth: (path) => path.length - 1 > breaks.depth,
  };
  const test = tests[breaks.kind];
  if (!test) return data.hits[breaks.kind] ?? [];
  return frames.filter((frame) => test(frame.tree.path)).map((frame) => frame.step);
}

/** @param {number[]} found  The hits among the page's steps. @param {number} step */
function tally(found, step) {
  const [place, count, all] = [found.indexOf(step) + 1, found.length, data.all_hits[breaks.kind]];
  const words = place
    ? `hit ${whole(place)} of ${whole(count)}`
    : `${whole(count)} hit${count === 1 ? "" : "s"}`;
  if (frames.length > data.frame.length || all === count) return words;
  return `${words} in this page${all ? `, of ${whole(all)}` : ""}`;
}

function describe() {
  const { step, sentence, report } = frames[index];
  const [tree, found] = [unpack(frames[index].tree), hits()];
  const root = tree.nodes[0].id;
  /** @param {Frame} node */
  const withBoard = (node) => ({ ...node, picture: unpack(data.nodes[node.id].picture) });
  if (data.has_boards) tree.nodes = tree.nodes.map(withBoard);
  let focus = selected ?? (data.frame.look ? tree.focus : root);
  while (focus !== root && (focus === null || focus < root || focus >= tree.size))
    focus = data.nodes[focus]?.parent ?? root;
  return {
    ...{ step, sentence, report },
    tree: { ...tree, focus },
    side: sideOf(focus),
    curves: data.curves[root],
    breaks: data.frame.breaks && {
      ...breaks,
      words: breaks.kind === "off" ? "" : tally(found, step),
      previous: found[0] < step,
      next: found[found.length - 1] > step,
      hits: found.filter((_, i) => i % Math.ceil(found.length / 300) === 0),
    },
  };
}

/** @type {Record<string, (details: Frame) => unknown>} */
const COMMANDS = {
  select({ node }) {
    if (node === null || node in data.nodes) selected = node === selected ? null : node;
    target = selected ?? target;
  },
  find({ text }) {
    const hasText = (/** @type {Frame} */ node) =>
      node.name.toLowerCase().includes(text.toLowerCase());
    const found = unpack(frames[index].tree).nodes.filter(hasText);
    const next = found.find((/** @type {Frame} */ node) => node.id > (selected ?? 0)) ?? found[0];
    selected = next?.id ?? selected;
  },
  break: ({ kind, depth }) => Object.assign(breaks, { kind, depth }),
  hit({ forward }) {
    const now = frames[index].step;
    seek(forward ? hits().find((step) => step > now) : hits().findLast((step) => step < now));
  },
  finding({ index: place }) {
    const { step, node } = data.frame.findings.found[place];
    selected = node;
    seek(step);
  },
};

replay(describe, COMMANDS, hits);
