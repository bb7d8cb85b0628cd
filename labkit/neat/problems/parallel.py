"""`workers=` for the problems that score in Python."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from labkit.core.memory import Array
from labkit.core.processes import interrupts
from labkit.core.processes.helpers import helpers, spare_cores
from labkit.core.processes.workers import Shards, Work, Workers

if TYPE_CHECKING:
    from labkit.neat.engine.candidates import Candidates

NoteInputs: TypeAlias = Callable[[Array], None]  # is told the rows that a network sees
Scorer: TypeAlias = Callable[[Iterable[Any], NoteInputs | None], Work[list[float]]]

_SHARDS_EACH = 4  # for a worker, so that one with slow networks does not keep the others waiting
_EXECUTOR_SHARDS = 64  # an Executor does not say how many workers it has


class Parallel:
    """A problem that cuts its scoring into shards. Who scores which makes no difference."""

    _workers: Workers = 1

    def __getstate__(self) -> dict[str, Any]:
        """An Executor cannot be pickled, so a copy works alone."""
        return vars(self) | ({"_workers": 1} if isinstance(self._workers, Executor) else {})

    def _process_count(self) -> int:
        return self._workers if isinstance(self._workers, int) else spare_cores()

    def _shard_count(self) -> int:
        if isinstance(self._workers, Executor):
            return _EXECUTOR_SHARDS
        return _SHARDS_EACH * self._process_count()

    def _spread(
        self, score: Scorer, items: Iterable[Any], size: int, candidates: Candidates
    ) -> Work[list[float]]:
        """What `score` gives for all the items, of which a shard has `size`."""
        notes = candidates.samples_inputs
        if self._workers == 1:
            return (yield from score(items, candidates.note_inputs if notes else None))
        items = list(items)
        parts = [items[first : first + size] for first in range(0, len(items), size)]
        shards = Shards([partial(_shard, score, part, notes) for part in parts], self._workers)
        try:
            with closing(shards.work()) as work:
                for _ in work:
                    interrupts.check()
                    yield
        except KeyboardInterrupt:
            if not isinstance(self._workers, Executor):  # the user's code may be stuck there
                helpers(max(self._process_count() - 1, 1)).kill()
            raise
        for _, seen in shards.in_order:
            for rows in seen:
                candidates.note_inputs(rows)
        return [each for scores, _ in shards.in_order for each in scores]


def _shard(score: Scorer, items: list[Any], notes: bool) -> Work[tuple[list[float], list[Array]]]:
    """The scores, and if it `notes` them, the inputs that were seen."""
    seen: list[Array] = []
    scores = yield from score(items, (lambda rows: seen.append(np.array(rows))) if notes else None)
    return scores, seen
