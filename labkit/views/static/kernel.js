// The line to a kernel. Frames are pushed from a thread there, which some front ends do not pass
// on. So when an answer is overdue the page asks what it has missed, and if it has missed anything
// it goes on asking.

/** @import {Frame} from "./dom.js" */
/** @import {Model} from "./main.js" */

const OVERDUE = 800; // ms
const EAGER = 30; // ms between two questions, while things happen
const LIVELY = 3000; // ms after the last message for which that lasts

/** @param {Model} widget @returns {Model} */
export function kernelLine(widget) {
  let deliver = (/** @type {Frame} */ _) => {};
  let serial = 0; // of the last message heard
  let isOwed = false; // whether a frame must come
  let isLossy = false;
  let isAsking = false;
  let activeAt = 0;
  let timer = 0;

  function ask() {
    isAsking = true;
    widget.send({ do: "missed", after: serial });
  }

  function askLater() {
    clearTimeout(timer);
    if (isAsking || !(isOwed || isLossy)) return;
    const isEager = isLossy && performance.now() - activeAt < LIVELY;
    timer = window.setTimeout(ask, isEager ? EAGER : OVERDUE);
  }

  /** @param {Frame} message */
  function take(message) {
    if (message.serial <= serial) return;
    [serial, activeAt] = [message.serial, performance.now()];
    isOwed = message.playing ?? true;
    deliver(message);
  }

  /** @param {Frame} message */
  function hear(message) {
    if (message.missed) {
      isAsking = false;
      isLossy ||= message.missed.some((/** @type {Frame} */ each) => each.serial > serial);
      message.missed.forEach(take);
    } else take(message);
    askLater();
  }

  return {
    send(/** @type {Frame} */ message) {
      widget.send(message);
      if (message.do === "seen") return;
      [isOwed, activeAt] = [true, performance.now()];
      askLater();
    },
    on(event, listener) {
      deliver = listener;
      widget.on(event, hear);
    },
    off(event) {
      widget.off(event, hear);
      clearTimeout(timer);
    },
  };
}
