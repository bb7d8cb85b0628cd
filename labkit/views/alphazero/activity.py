"""Whether a run is at work or paused, whatever drives it: Play, Step, a cell or another view."""

import math
import threading
import time
from typing import Any

from labkit.core.run import Run
from labkit.core.watchers import Watchers

_QUIET_SECONDS = 0.4  # with no work, after which a run counts as paused


class Activity:
    """A run tells when it has worked, but not when it stops. This tells its `watchers` that."""

    def __init__(self, run: Run[Any, Any]) -> None:
        self.watchers = Watchers()
        self._quiet_at, self._timer = -math.inf, threading.Timer(0, self.watchers.tell)
        run.subscribe(self._note_work)

    def _note_work(self) -> None:
        self._quiet_at = time.monotonic() + _QUIET_SECONDS

    def is_working(self) -> bool:
        """Whether it has just worked. If so, the watchers hear when to ask again."""
        self._timer.cancel()
        left = self._quiet_at - time.monotonic()
        if left > 0:
            self._timer = threading.Timer(left, self.watchers.tell)
            self._timer.daemon = True
            self._timer.start()
        return left > 0
