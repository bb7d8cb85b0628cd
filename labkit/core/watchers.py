"""Who wants to hear that something has grown."""

import weakref
from collections.abc import Callable


class Watchers:
    """Bound methods, each kept only for as long as its object lives."""

    def __init__(self) -> None:
        self._methods: list[weakref.WeakMethod[Callable[[], None]]] = []

    def add(self, method: Callable[[], None]) -> None:
        """Call `method` from now on, once however often it is added."""
        alive = [each for each in self._methods if each() not in (None, method)]
        self._methods = [*alive, weakref.WeakMethod(method)]

    def tell(self) -> None:
        """Call them all."""
        for each in self._methods:
            if (method := each()) is not None:
                method()
