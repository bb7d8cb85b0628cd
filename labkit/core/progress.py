"""A progress bar that appears only when work turns out to be long."""

import time
from typing import Any, Self

_PATIENCE = 1.0


class Progress:
    """Call `update` as often as you like; nothing is shown or imported in the first second."""

    def __init__(self, label: str, unit: str, total: int | None, *, enabled: bool = True) -> None:
        self._options: dict[str, Any] = {"desc": label, "unit": f" {unit}", "total": total}
        self._due = time.monotonic() + _PATIENCE if enabled else float("inf")
        self._bar: Any = None

    def update(self, count: int, activity: str = "", total: int | None = None) -> None:
        """Say that `count` units are done in all, and what is going on within the next."""
        self._options["total"] = total or self._options["total"]
        if self._bar is not None:
            self._bar.set_postfix_str(activity, refresh=False)
            self._bar.update(count - self._bar.n)
        elif time.monotonic() > self._due:
            from tqdm.auto import tqdm

            # A smoothed rate would count only the moments in which `count` moved.
            self._bar = tqdm(initial=count, leave=False, miniters=0, smoothing=0, **self._options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.total = None  # a notebook would keep a bar that is not full, and turn it red
            self._bar.close()
