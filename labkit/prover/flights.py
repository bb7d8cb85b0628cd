"""Samples in flight: one thread asks the proposer, while Lean's workers check what it gave."""

import dataclasses
import re
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial

from labkit.core.errors import LabkitError
from labkit.prover.check import NO_GOALS, Check
from labkit.prover.lean import Lean
from labkit.prover.proposer import FENCE, Proposer, Request, ask
from labkit.prover.records import Draw
from labkit.prover.source import clean
from labkit.prover.theorem import Theorem

_CASES = re.compile(r"^ *(\||calc\b)", re.MULTILINE)  # what may go on after a finished block
_WAIT = 0.02  # seconds


def verify(lean: Lean, theorem: Theorem, proof: str, heartbeats: int) -> Check:
    """Check a sample. If no goals are left at its cut, the part before is checked as a whole proof.

    "No goals" may be only an inner block's. It makes no leaf from which nothing could follow.
    """
    check = lean.check(theorem, proof, heartbeats=heartbeats)
    segments = list(check.segments)
    while len(segments) > 1 and segments[-2].goal == segments[-1].goal == NO_GOALS:
        segments.pop()
    if check.complete or not segments or segments[-1].goal != NO_GOALS:
        return check
    again = lean.check(theorem, check.proof[: segments[-1].end], heartbeats=heartbeats)
    if again.kept == again.proof and not again.passed:  # these are the goals around the block
        segments = list(again.segments)
    elif again.passed or not _CASES.search(again.proof):
        segments.pop()
    verdict = again or dataclasses.replace(check, segments=tuple(segments))
    return dataclasses.replace(verdict, seconds=check.seconds + again.seconds)


class Flights:
    """Work under way. It holds nothing that cannot be done again from the draws."""

    def __init__(self, lean: Lean, proposer: Proposer) -> None:
        self._lean, self._proposer = lean, proposer
        self._thread = ThreadPoolExecutor(1, "labkit proposer")
        self._batches: dict[int, Future[dict[int, Future[Check]]]] = {}  # by each draw's number

    def __contains__(self, draw: Draw) -> bool:
        return draw.number in self._batches

    def launch(self, draws: Sequence[Draw], requests: Sequence[Request], heartbeats: int) -> None:
        """Start a batch."""
        batch = self._thread.submit(self._propose, draws, requests, heartbeats)
        self._batches |= {draw.number: batch for draw in draws}

    def _propose(
        self, draws: Sequence[Draw], requests: Sequence[Request], heartbeats: int
    ) -> dict[int, Future[Check]]:
        pairs = list(zip(draws, requests, strict=True))
        if unasked := [(draw, request) for draw, request in pairs if draw.text is None]:
            texts = ask(self._proposer, [request for _, request in unasked])
            for (draw, _), text in zip(unasked, texts, strict=True):
                draw.text = clean(text).partition(FENCE)[0].rstrip() + "\n"
        return {
            draw.number: self._lean.submit(
                partial(verify, self._lean, r.theorem, f"{r.prefix}{draw.text}", heartbeats)
            )
            for draw, r in pairs
        }

    def land(self, draw: Draw) -> Check | None:
        """A draw's check, if it is ready within a moment. After an error all must start again."""
        try:
            if not wait([batch := self._batches[draw.number]], _WAIT).done:
                return None
            if (future := batch.result().get(draw.number)) is None or future.cancelled():
                raise LabkitError("Lean was closed during the search.")
            if not wait([future], _WAIT).done:
                return None
            check = future.result()
        except Exception:
            self.call_off()
            raise
        del self._batches[draw.number]
        return check

    def call_off(self) -> None:
        """Drop all that has not begun."""
        batches, self._batches = set(self._batches.values()), {}
        for batch in batches:
            if not batch.cancel() and batch.done() and not batch.exception():
                for check in batch.result().values():
                    check.cancel()
