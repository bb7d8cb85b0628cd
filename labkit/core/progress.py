"""A progress bar that appears only when work turns out to be long, and notices beside it.

A bar is drawn in a terminal or a notebook, and never into a log or a pipe.
"""

import html
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, Self

_PATIENCE = 1.0
_REDRAW_SECONDS = 0.2  # in a notebook


def _notebook() -> Any:
    """What puts output under the running cell, or None outside a Jupyter kernel."""
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython else None
    return shell.display_pub if shell and hasattr(shell, "kernel") else None


def _is_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def hidden_off_screen(
    are_on: bool, hide: Callable[[], object], show: Callable[[], object]
) -> Iterator[None]:
    """Switch off, for a while, the bars of a library that would draw them into a log."""
    with ExitStack() as stack:
        if are_on and not (_notebook() or _is_terminal()):
            hide()
            stack.callback(show)
        yield


def bars_only_on_screen(transformers: Any) -> AbstractContextManager[None]:
    """Around loading a model."""
    switch = transformers.logging
    return hidden_off_screen(
        switch.is_progress_bar_enabled(), switch.disable_progress_bar, switch.enable_progress_bar
    )


def notify(text: str) -> None:
    """Say why something is slow: on stderr, but not in a notebook, which shows that as an error."""
    if notebook := _notebook():
        notebook.publish({"text/plain": text})
    else:
        print(text, file=sys.stderr)


class _TerminalBar:
    def __init__(self, label: str, unit: str, count: int, total: int | None) -> None:
        from tqdm import tqdm

        # A smoothed rate would count only the moments in which `count` moved.
        self._bar = tqdm(
            desc=label, unit=unit, initial=count, total=total, leave=False, miniters=0, smoothing=0
        )

    def draw(self, count: int, total: int | None, activity: str) -> None:
        self._bar.set_postfix_str(activity, refresh=False)
        self._bar.total = total
        self._bar.update(count - self._bar.n)

    def close(self) -> None:
        self._bar.close()


class _NotebookBar:
    """Plain HTML that is replaced in place. A widget would leave an error behind after a reload."""

    def __init__(self, label: str, unit: str, count: int) -> None:
        self._label, self._unit, self._first = label, unit, count
        self._id, self._is_shown = uuid.uuid4().hex, False
        self._started = self._due = time.monotonic()

    def draw(self, count: int, total: int | None, activity: str) -> None:
        from tqdm import tqdm

        now = time.monotonic()
        if now < self._due:
            return
        self._due = now + _REDRAW_SECONDS
        options: dict[str, Any] = {"unit": self._unit, "postfix": activity, "initial": self._first}
        numbers = tqdm.format_meter(count, total or 0, now - self._started, ncols=0, **options)
        filled = f' value="{count}" max="{total}"' if total else ""
        markup = f"{html.escape(self._label)} <progress{filled}></progress> {html.escape(numbers)}"
        self._show(f"{self._label}: {numbers}", markup)

    def close(self) -> None:
        self._show("", "")

    def _show(self, text: str, markup: str) -> None:
        data = {"text/plain": text, "text/html": markup}
        _notebook().publish(data, transient={"display_id": self._id}, update=self._is_shown)
        self._is_shown = True


class Progress:
    """Call `update` as often as you like; nothing is shown or imported in the first second."""

    def __init__(self, label: str, unit: str, total: int | None, *, enabled: bool = True) -> None:
        self._label, self._unit, self._total = label, f" {unit}", total
        self._due = time.monotonic() + _PATIENCE if enabled else float("inf")
        self._bar: _TerminalBar | _NotebookBar | None = None

    def update(self, count: int, activity: str = "", total: int | None = None) -> None:
        """Say that `count` units are done in all, and what is going on within the next."""
        self._total = total or self._total
        if time.monotonic() > self._due:
            self._due = float("inf")
            if _notebook():
                self._bar = _NotebookBar(self._label, self._unit, count)
            elif _is_terminal():
                self._bar = _TerminalBar(self._label, self._unit, count, self._total)
        if self._bar is not None:
            self._bar.draw(count, self._total, activity)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
