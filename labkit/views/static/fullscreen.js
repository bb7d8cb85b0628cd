// A view that fills the screen is laid out a little larger than in a notebook, and then enlarged,
// so that its type grows with it: 12 px becomes 14 at 1280x720, and 21 at 1920x1080.

const [WIDTH, HEIGHT] = [1090, 615]; // the least that it is laid out in

/** Make `view` fill `host` whenever that fills the screen. @param {HTMLElement} host @param {HTMLElement} view */
export function fullScreen(host, view) {
  const isOn = () => document.fullscreenElement === host;
  const watcher = new ResizeObserver(() => {
    const factor = Math.max(1, Math.min(host.clientWidth / WIDTH, host.clientHeight / HEIGHT));
    view.style.setProperty("--enlarged", String(factor));
  });
  watcher.observe(host);
  host.onfullscreenchange = () => {
    if (isOn())
      view.dataset.lmSuppressShortcuts = "true"; // JupyterLab's
    else delete view.dataset.lmSuppressShortcuts;
  };
  return {
    isOn,
    toggle() {
      if (isOn()) document.exitFullscreen();
      else if (document.fullscreenEnabled) host.requestFullscreen().then(() => view.focus());
    },
    close: () => watcher.disconnect(),
  };
}
