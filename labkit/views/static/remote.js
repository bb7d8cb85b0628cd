// The page of `labkit view`: the usual view, talking to a small server in place of a kernel.

import { mountPage } from "./main.js";

const frames = new EventSource("frames");
/** @type {Promise<unknown>} Commands go one at a time, in order, once frames can be heard. */
let queue = new Promise((resolve) => (frames.onopen = resolve));

mountPage({
  send(message) {
    const post = () => fetch("commands", { method: "POST", body: JSON.stringify(message) });
    queue = queue.then(post).catch(() => {}); // the view itself says when no answer comes
  },
  on: (_, listener) => (frames.onmessage = ({ data }) => listener(JSON.parse(data))),
  off: () => frames.close(),
});
