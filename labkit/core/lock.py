"""A re-entrant lock that takes turns."""

import threading


class TurnLock:
    """A thread that lets go and asks again queues behind one that is already waiting.

    With a plain lock, a thread that steps a run in a tight loop can starve a cell that wants
    to save it.
    """

    def __init__(self) -> None:
        self._gate = threading.Lock()
        self._lock = threading.Lock()
        self._owner: int | None = None
        self._depth = 0

    def __enter__(self) -> None:
        me = threading.get_ident()
        if self._owner != me:
            with self._gate:
                self._lock.acquire()
            self._owner = me
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._owner = None
            self._lock.release()
