// The page that `to_html` writes. It answers the view's commands from frames made beforehand.

import { whole } from "./dom.js";
import { mountPage } from "./main.js";

/** @import {Frame} from "./dom.js" */

const bytes = Uint8Array.from(atob(document.getElementById("data")?.textContent ?? ""), (letter) =>
  letter.charCodeAt(0),
);
const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
const { table, data } = await new Response(text).json();

/** `value` with its packed lists looked up. @param {any} value @returns {any} */
function unpack(value) {
  if (!value || typeof value !== "object" || Array.isArray(value)) return value;
  if (value.$) return value.$.map((/** @type {number} */ number) => table[number]);
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, unpack(each)]));
}

/** @type {Frame[]} */
const frames = data.frames;
const last = frames.length - 1;
const breaks = { ...data.frame.breaks };
let index = 0;
let selected = /** @type {number | null} */ (data.focus);
let target = data.focus ?? 0; // of the breakpoint "node"
let speed = 3;
let timer = 0;
let epoch = 0;
let deliver = (/** @type {Frame} */ _) => {};

/** The node's scores in this step, or else in the latest that passed it. @param {number} node */
function sideOf(node) {
  const about = { ...unpack(data.nodes[node]), facts: "", bars: null };
  const stored = frames.findLast((frame, i) => i <= index && frame.scores[node])?.scores[node];
  if (!stored) return about;
  const { bars, children, ...rest } = unpack(stored);
  /** @type {(fixed: any[], slot: number) => Frame} */
  const option = ([name, prior], slot) => {
    const [label, visits, ...terms] = bars.columns.map((/** @type {any[]} */ each) => each[slot]);
    const score = label.replace("−", "-").replace("∞", "Infinity");
    return { name, prior, terms, score, label, visits };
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

function show() {
  const { step, sentence, report } = frames[index];
  const [tree, found] = [unpack(frames[index].tree), hits()];
  const root = tree.nodes[0].id;
  let focus = selected ?? (data.frame.look ? tree.focus : root);
  while (focus !== root && (focus === null || focus < root || focus >= tree.size))
    focus = data.nodes[focus]?.parent ?? root;
  const [place, count] = [found.indexOf(step) + 1, whole(found.length)];
  const tally = place
    ? `hit ${whole(place)} of ${count}`
    : `${count} hit${count === "1" ? "" : "s"}`;
  deliver({
    ...data.frame,
    ...{ step, sentence, report, speed, epoch, playing: timer > 0, at_end: index === last },
    tree: { ...tree, focus },
    side: sideOf(focus),
    curves: data.curves[root],
    breaks: data.frame.breaks && {
      ...breaks,
      words: breaks.kind === "off" ? "" : tally,
      previous: found[0] < step,
      next: found[found.length - 1] > step,
      hits: found.filter((_, i) => i % Math.ceil(found.length / 300) === 0),
    },
  });
}

function pause() {
  clearInterval(timer);
  timer = 0;
}

/** Go to the nearest step that the page holds. @param {number | undefined} step */
function seek(step) {
  pause();
  const distance = (/** @type {number} */ i) => Math.abs(frames[i].step - Number(step));
  frames.forEach((_, i) => distance(i) < distance(index) && (index = i));
}

function tick() {
  const from = frames[index].step;
  index = Math.min(index + Math.ceil(speed / 30), last);
  const hit = hits().find((step) => step > from && step <= frames[index].step);
  if (hit || index === last) seek(hit);
  show();
}

function play() {
  pause();
  if (index === last) index = 0;
  timer = setInterval(tick, (1000 * Math.ceil(speed / 30)) / speed);
}

/** @type {Record<string, (details: Frame) => unknown>} */
const COMMANDS = {
  play,
  pause,
  seek: ({ step }) => seek(step),
  step: () => seek(frames[index + 1]?.step),
  back: () => seek(frames[index - 1]?.step),
  speed({ value }) {
    speed = value;
    if (timer) play();
  },
  select({ node }) {
    if (node === null || node in data.nodes) selected = node === selected ? null : node;
    target = selected ?? target;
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

seek(data.start);
mountPage({
  send(/** @type {Frame} */ message) {
    if (message.do === "seen") return;
    COMMANDS[message.do]?.(message);
    epoch += 1;
    queueMicrotask(show); // after the view has begun to wait for it
  },
  on: (_, listener) => (deliver = listener),
  off: pause,
});
