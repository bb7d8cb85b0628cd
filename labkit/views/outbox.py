"""Keeps a view's latest messages for a page that must ask for them.

Frames are sent from a thread, and Colab is reported to drop such messages
(https://github.com/googlecolab/colabtools/issues/3373). It does deliver a reply to a message.
"""

import itertools
from collections.abc import Callable

from labkit.views.scene import Frame


class Outbox:
    """Numbers each message, and holds the latest of each sort: a frame, a notice and a file."""

    def __init__(self) -> None:
        self._numbers = itertools.count(1)
        self._latest: dict[str, Frame] = {}

    def send(self, sort: str, message: Frame, outlet: Callable[[Frame], None]) -> None:
        """It is kept only once it is sent, so that a reply never overtakes it."""
        numbered = message | {"serial": next(self._numbers)}
        outlet(numbered)
        self._latest = self._latest | {sort: numbered}

    def since(self, serial: int) -> list[Frame]:
        """Those that were sent after that one, in order."""
        missed = (each for each in self._latest.values() if each["serial"] > serial)
        return sorted(missed, key=lambda each: each["serial"])
