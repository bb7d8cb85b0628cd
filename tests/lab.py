"""A real JupyterLab on loopback, started by `labkit lab` and driven through Chromium."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import nbformat
import psutil
from playwright.sync_api import expect, sync_playwright

NOTEBOOK = "window.jupyterapp?.shell.currentWidget"
OVERRIDES = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "docmanager-extension/plugin": {"autosave": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
}


def find_chromium():
    found = (shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome"))
    return os.environ.get("CHROMIUM") or next(filter(None, found), None)


class Tab:
    """One open notebook."""

    def __init__(self, page, path):
        self.page = page
        page.evaluate(
            "path => jupyterapp.commands.execute('docmanager:open', {path}).then(() => null)", path
        )
        self.wait_for_kernel()

    def wait_for_kernel(self):
        self.page.wait_for_function(
            f"{NOTEBOOK}?.sessionContext?.session?.kernel?.status === 'idle'"
        )

    def command(self, name):
        self.page.evaluate("name => jupyterapp.commands.execute(name).then(() => null)", name)

    def python(self, code):
        """Run code beside the notebook, and return what it prints."""
        return self.page.evaluate(
            f"""async (code) => {{
                const future = {NOTEBOOK}.sessionContext.session.kernel.requestExecute({{code}});
                let text = "";
                future.onIOPub = ({{content}}) =>
                    (text += content.name === "stdout" ? content.text : content.evalue ?? "");
                await future.done;
                return text.trim();
            }}""",
            code,
        )

    def start(self, code):
        """Run code without waiting for it."""
        self.page.evaluate(
            f"code => void {NOTEBOOK}.sessionContext.session.kernel.requestExecute({{code}})", code
        )

    def saved(self):
        """The notebook as saving would write it."""
        return json.loads(self.page.evaluate(f"{NOTEBOOK}.model.toString()"))

    def view(self, index=0):
        view = self.page.locator(".lk").nth(index)
        view.scroll_into_view_if_needed()
        view.locator(".lk-scene").wait_for()
        return view


class Lab:
    def __init__(self, browser, folder, address, token):
        self.browser, self.folder, self.address, self.token = browser, folder, address, token
        self._page, self._errors = None, []

    def _load(self):
        """JupyterLab takes seconds to load, so a page serves until a test fails in it."""
        page = self.browser.new_page(viewport={"width": 1280, "height": 720})
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: self._errors.append(str(error)))
        page.goto(f"{self.address}/lab/workspaces/{secrets.token_hex(4)}?token={self.token}")
        page.wait_for_function("window.jupyterapp?.restored.then(() => true)")
        return page

    @contextmanager
    def open(self, *cells, notebook=None):
        """Run All in a new notebook, on a projector's screen."""
        name = secrets.token_hex(4)
        notebook = notebook or nbformat.v4.new_notebook(
            cells=[nbformat.v4.new_code_cell(c) for c in cells]
        )
        notebook.metadata["kernelspec"] = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, self.folder / f"{name}.ipynb")
        page, self._page = self._page or self._load(), None
        self._errors.clear()
        try:
            tab = Tab(page, f"{name}.ipynb")
            tab.command("notebook:run-all-cells")
            yield tab
            assert not self._errors, self._errors
            page.evaluate(f"{NOTEBOOK}.sessionContext.shutdown()")
            page.evaluate(f"{NOTEBOOK}.dispose()")
            self._page = page
        finally:
            if self._page is None:
                page.close()


@contextmanager
def jupyterlab(home):
    """Yield a Lab whose settings and notebooks are all under `home`."""
    folders = {name: home / name for name in ("CONFIG", "DATA", "RUNTIME")}
    env = os.environ | {f"JUPYTER_{name}_DIR": str(path) for name, path in folders.items()}
    env |= {"JUPYTER_TOKEN": secrets.token_hex(16), "IPYTHONDIR": str(home / "ipython")}
    env |= {f"JUPYTERLAB_{name}_DIR": str(home / name) for name in ("SETTINGS", "WORKSPACES")}
    for plugin, values in OVERRIDES.items():
        path = home / "SETTINGS" / "@jupyterlab" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    (folder := home / "notebooks").mkdir()
    command = [sys.executable, "-m", "labkit", "lab", "--folder", str(folder), "--no-browser"]
    command += ["--allow-root", "--port=0", "--ip=127.0.0.1", "--expose-app-in-browser"]
    command += ["--LabApp.extension_manager=readonly"]
    with (home / "server.log").open("w") as log:
        server = psutil.Popen(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
    try:
        for _ in range(900):
            infos = [f for f in folders["RUNTIME"].glob("jpserver-*.json") if f.stat().st_size]
            is_running = "is running at" in (home / "server.log").read_text()
            if (infos and is_running) or server.poll() is not None:  # they come in either order
                break
            time.sleep(0.1)
        assert infos, (home / "server.log").read_text()
        address = f"http://127.0.0.1:{json.loads(infos[0].read_text())['port']}"
        expect.set_options(timeout=40_000)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=find_chromium(), args=["--disable-background-networking"]
            )
            yield Lab(browser, folder, address, env["JUPYTER_TOKEN"])
            browser.close()
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in [*server.children(recursive=True), server]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        server.wait()
