// The pane of a tree: a drag pans it, and its buttons or Ctrl with the wheel zoom it.
// Zooming mostly spreads the nodes, so that labels which had no room appear.

import { html, pointerIn, put, sizeOf } from "../../static/dom.js";
import { drawTree } from "./nodes.js";

/** @import {Frame, Send} from "../../static/dom.js" */

const [STEP, MOST] = [1.4, 8]; // of the zoom
const DRAG = 4; // pixels, under which a press is a click
const MARGIN = 24; // kept around the node that is followed

/** @param {Send} send */
export function treePane(send) {
  const pane = html("div", { class: "lk-fill lk-tree", onpointerdown: press });
  let tree = /** @type {Frame} */ ({});
  let zoom = 1;
  let followed = "";

  /** Returns whether all of the tree is in sight. */
  function paint() {
    const [width, height] = sizeOf(pane);
    const magnified = zoom ** 0.4;
    const room = [width, height].map((side) => (side * zoom) / magnified);
    const drawing = drawTree(tree, room[0], room[1], send);
    const own = drawing.attributes;
    own.viewBox = `0 0 ${own.width} ${own.height}`;
    [own.width, own.height] = [own.width, own.height].map((side) => Math.floor(side * magnified));
    put(pane, drawing);
    [zoomOut.ariaDisabled, zoomIn.ariaDisabled] = [String(zoom === 1), String(zoom === MOST)];
    return own.width <= width && own.height <= height;
  }

  /** The point `[x, y]` of the pane stays where it is. @param {number} factor @param {number[]} point */
  function zoomBy(factor, [x, y] = [pane.clientWidth / 2, 0]) {
    const [left, top] = [pane.scrollLeft + x, pane.scrollTop + y];
    const shares = [left / pane.scrollWidth, top / pane.scrollHeight];
    zoom = zoom * factor < 1.01 ? 1 : Math.min(zoom * factor, MOST);
    paint();
    pane.scrollTo(shares[0] * pane.scrollWidth - x, shares[1] * pane.scrollHeight - y);
  }

  /** A press on no node: a drag, or else a click that lets the selection go. @param {PointerEvent} event */
  function press(event) {
    if (event.target === pane || event.button) return; // on a scroll bar
    const [x, y] = pointerIn(event, pane);
    const [left, top] = [pane.scrollLeft, pane.scrollTop];
    let isDrag = false;
    pane.setPointerCapture(event.pointerId);
    pane.onpointermove = (move) => {
      const [toX, toY] = pointerIn(move, pane);
      isDrag ||= Math.hypot(toX - x, toY - y) > DRAG;
      if (isDrag) pane.scrollTo(left + x - toX, top + y - toY);
    };
    pane.onpointerup = () => !isDrag && send("select", { node: null });
    pane.onlostpointercapture = () => (pane.onpointermove = pane.onpointerup = null);
  }

  /** Scroll the node at which the search works into sight. */
  function follow() {
    const node = pane.querySelector("[data-follow]")?.getBoundingClientRect();
    if (!node) return;
    const box = pane.getBoundingClientRect();
    const enlarged = box.width / pane.offsetWidth;
    /** @param {number} before @param {number} after  How far it sticks out each way. */
    const shift = (before, after) =>
      before > 0 ? -before / enlarged - MARGIN : after > 0 ? after / enlarged + MARGIN : 0;
    pane.scrollBy(
      shift(box.left - node.left, node.right - box.right),
      shift(box.top - node.top, node.bottom - box.bottom),
    );
  }

  pane.addEventListener(
    "wheel",
    (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // a pinch comes with Ctrl
      event.preventDefault();
      const turns = Math.max(-1, Math.min(-event.deltaY / 50, 1));
      zoomBy(STEP ** turns, pointerIn(event, pane));
    },
    { passive: false },
  );
  /** @param {string} label @param {string} sign @param {number} factor */
  const button = (label, sign, factor) =>
    html("button", { title: label, "aria-label": label, onclick: () => zoomBy(factor) }, sign);
  const [zoomOut, zoomIn] = [button("Zoom out", "−", 1 / STEP), button("Zoom in", "+", STEP)];

  return {
    element: pane,
    buttons: [zoomOut, zoomIn],
    /** @param {Frame} next @param {number} step */
    draw(next, step) {
      tree = next;
      const fits = paint();
      // Until this changes the user may scroll. Reading positions waits for the browser's layout.
      const place = `${step} ${tree.follow}`;
      if (followed !== place && zoom === 1 && !fits) setTimeout(follow);
      followed = place;
    },
  };
}
