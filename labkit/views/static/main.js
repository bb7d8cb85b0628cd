// The widget: it sends commands to Python, and paints the newest frame that comes back.

import { followScene } from "../alphazero/static/follow.js";
import { trainingScene } from "../alphazero/static/training.js";
import { boardScene } from "../games/static/board.js";
import { neatScene } from "../neat/static/neat.js";
import { panelScene } from "../panel/static/panel.js";
import { samplerScene, scrubberScene } from "../progress/static/progress.js";
import { banditScene } from "../search/static/bandit.js";
import { compareScene } from "../search/static/compare.js";
import { treeScene } from "../search/static/tree.js";
import { transport } from "./controls.js";
import { dashboardScene } from "./dashboard.js";
import { html, put } from "./dom.js";
import { fullScreen } from "./fullscreen.js";
import { kernelLine } from "./kernel.js";

/** @import {Frame, Part, Send} from "./dom.js" */
/** @typedef {{send: (message: object) => void, on: Listen, off: Listen}} Model */
/** @typedef {(event: string, listener: (frame: Frame) => void) => void} Listen */

/** @type {Record<string, (send: Send) => Part>} */
const SCENES = {
  panel: panelScene,
  tree: treeScene,
  compare: compareScene,
  bandit: banditScene,
  board: boardScene,
  training: trainingScene,
  follow: followScene,
  neat: neatScene,
  dashboard: dashboardScene,
  sampler: samplerScene,
  scrubber: scrubberScene,
};
/** @type {Record<string, string>} */
const WAITING = {
  diagnose: "Diagnosing…",
  download: "Saving…",
  hit: "Looking…",
  tactic: "Lean is checking…",
};
const KEPT_FRAMES = 300;
const SEEN_EVERY = 10; // frames
const SLOW = 150; // ms without an answer, after which kept frames stand in
const STALLED = 1500; // ms, after which the user is told

/** @param {Model} model @param {HTMLElement} parent */
function mount(model, parent) {
  /** @type {Frame | undefined} */
  let frame;
  /** @type {Part & {kind: string} | undefined} */
  let scene;
  /** @type {Map<number, Frame>} Frames by step, to scrub through while a cell holds the kernel. */
  const kept = new Map();
  /** @type {number | null} Where the timeline was dragged while an answer was awaited. */
  let wanted = null;
  let saving = false;
  let askedAt = 0;
  let unseen = 0;
  let request = 0;
  let timer = 0;
  let standInTimer = 0;

  /** @type {Send} */
  function send(command, details = {}) {
    if (wanted !== null && command !== "seek") model.send({ do: "seek", step: wanted });
    wanted = null;
    model.send({ do: command, ...details });
    saving ||= command === "download";
    if (askedAt) return;
    askedAt = performance.now();
    timer = window.setTimeout(
      () => put(notice, WAITING[command] ?? "Waiting for the kernel, which is busy or gone…"),
      STALLED,
    );
  }

  /** One seek is in flight at a time, so that dragging builds no queue. @param {number} step */
  function scrub(step) {
    if (askedAt) wanted = step;
    else send("seek", { step });
    const standIn = () => {
      const old = askedAt && kept.get(step);
      if (old && frame) show({ ...old, length: frame.length, playing: false });
    };
    clearTimeout(standInTimer);
    standInTimer = window.setTimeout(standIn, askedAt + SLOW - performance.now());
  }

  /** All outputs of one view hear of a figure; the one that asked saves it. @param {Frame} file */
  function save({ download, data }) {
    if (saving)
      html("a", { download, href: `data:application/octet-stream;base64,${data}` }).click();
    saving = false;
  }

  /** @param {Frame} next */
  function receive(next) {
    if (next.download) return save(next);
    if (next.notice) {
      clearTimeout(timer);
      return put(notice, next.notice);
    }
    if (next.epoch !== frame?.epoch) kept.clear();
    if (!next.by_phase) kept.set(next.step, next);
    if (kept.size > KEPT_FRAMES) kept.delete([...kept.keys()][0]);
    askedAt = 0;
    unseen += 1;
    clearTimeout(timer);
    put(notice);
    show(next);
    if (wanted !== null) send("seek", { step: wanted });
  }

  /** Only the newest frame is painted, and only when the page is in sight. @param {Frame | undefined} next */
  function show(next) {
    frame = next;
    request ||= requestAnimationFrame(paint);
  }

  function paint() {
    request = 0;
    if (!frame) return;
    if (!root.clientWidth) {
      // A change of theme hides the page too briefly to be observed, so watch afresh.
      resize.unobserve(root);
      return resize.observe(root);
    }
    if (scene?.kind !== frame.kind) {
      scene = { ...SCENES[frame.kind](send), kind: frame.kind };
      put(stage, scene.element);
    }
    bar.draw(frame);
    if (!frame.broken) scene?.draw(frame);
    put(holds, frame.holds).hidden = !frame.holds;
    root.classList.toggle("lk-recorded", Boolean(frame.is_still));
    problem.hidden = !frame.error;
    if (frame.error && problem.firstChild?.textContent !== frame.error.message)
      put(
        problem,
        html("summary", {}, frame.error.message),
        html("pre", {}, frame.error.traceback),
      );
    Object.assign(root.dataset, {
      kind: frame.kind,
      step: frame.step,
      length: frame.length,
      playing: frame.playing,
    });
    if (unseen >= SEEN_EVERY) {
      unseen = 0;
      model.send({ do: "seen" });
    }
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    /** @type {Record<string, () => void>} */
    const keys = {
      ArrowLeft: () => send("back"),
      ArrowRight: () => send("step"),
      PageUp: () => send("back"), // as a presenter's remote sends them
      PageDown: () => send("step"),
      " ": bar.toggle,
      Home: () => scrub(0),
      f: screen.toggle,
    };
    // A slider or a menu that has the focus keeps only the keys up and down.
    const ownKeys =
      event.target instanceof Element && event.target.matches("[type=number], [type=text]");
    if (screen.isOn()) event.stopPropagation(); // or it would edit the notebook, out of sight
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.stopPropagation(); // or JupyterLab takes the key
    if (ownKeys) return;
    event.preventDefault();
    keys[event.key]();
  }

  const bar = transport(send, scrub, () => screen.toggle());
  const holds = html("p", { class: "lk-muted" });
  const gone = html(
    "p",
    { class: "lk-gone-kernel" },
    "The kernel has restarted. Run the cell again.",
  );
  const stage = html("div", { class: "lk-stage" });
  const notice = html("div", { class: "lk-notice", role: "status" });
  const problem = html("details", { class: "lk-error", role: "alert", hidden: true });
  const root = html(
    "div",
    {
      class: "lk",
      tabindex: 0,
      onkeydown,
      // A redraw removes what was clicked, so the view itself takes the focus, and with it the keys.
      onmousedown: (/** @type {MouseEvent} */ event) => {
        if (
          event.target instanceof Element &&
          event.target.closest("input, select, label, pre, p, summary")
        )
          return;
        event.preventDefault();
        event.stopPropagation();
        root.focus({ preventScroll: true });
      },
    },
    bar.element,
    problem,
    stage,
    holds,
    notice,
    gone,
  );
  parent.append(root);
  const screen = fullScreen(parent, root);

  const resize = new ResizeObserver(() => root.clientWidth && show(frame));
  resize.observe(root);
  root.addEventListener("lk-resize", () => show(frame));
  model.on("msg:custom", receive);
  send("hello");
  return () => {
    model.off("msg:custom", receive);
    resize.disconnect();
    screen.close();
    cancelAnimationFrame(request);
    clearTimeout(timer);
  };
}

/** Fill a page of its own, which takes its theme from the system. @param {Model} model */
export function mountPage(model) {
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const follow = () => (document.body.dataset.jpThemeLight = String(!dark.matches));
  dark.addEventListener("change", follow);
  follow();
  mount(model, document.body.appendChild(html("div", { class: "lk-host" })));
  /** @type {HTMLElement} */ (document.querySelector(".lk")).focus();
}

export default () => {
  let mounted = 0;
  return {
    /** @param {{model: Model, el: HTMLElement}} context */
    render({ model, el }) {
      el.classList.add("lk-host");
      model.on("comm_live_update", () => el.classList.add("lk-dead")); // the kernel restarts
      const unmount = mount(kernelLine(model), el);
      mounted += 1;
      return () => {
        unmount();
        mounted -= 1;
        if (!mounted) model.send({ do: "pause" }); // nobody is left to press it
      };
    },
  };
};
