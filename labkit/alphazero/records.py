"""What an iteration leaves behind."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from labkit.alphazero.settings import OPPONENTS
from labkit.core.files import Saved
from labkit.core.memory import Array
from labkit.games.matches import MatchResult, Tally


class Losses(tuple[float, ...]):
    """A loss for each batch. It prints as its ends."""

    def __repr__(self) -> str:
        return f"({self[0]:.3f}, ..., {self[-1]:.3f})" if len(self) > 2 else super().__repr__()


class Iteration(NamedTuple):
    """One step of AlphaZero. A score is None if that opponent is not played."""

    step: int
    games: int
    positions: int  # new training examples
    policy_loss: float  # the mean over the batches
    value_loss: float
    held_out_policy_loss: float | None
    held_out_value_loss: float | None
    vs_random: float | None
    vs_depth_1: float | None
    vs_depth_2: float | None
    vs_depth_3: float | None
    vs_perfect: float | None
    batch_policy_losses: Losses
    batch_value_losses: Losses


class Timing(NamedTuple):
    """The seconds of an iteration's work, not counting pauses."""

    self_play: float
    training: float
    matches: float


class Report(NamedTuple):
    """All that is kept of an iteration, apart from its games and weights."""

    games: int
    positions: int
    losses: Array  # (batches, 2): policy and value
    held_out: tuple[float, float] | None
    matches: dict[str, MatchResult]
    timing: Timing

    def record(self, step: int) -> Iteration:
        """Its row of the history. Timings stay out, since a seed doesn't fix them."""
        scores = [self.matches[name].score if name in self.matches else None for name in OPPONENTS]
        row: list[Any] = [
            *self.losses.mean(axis=0, dtype=float).tolist(),
            *(self.held_out or (None, None)),
            *scores,
            *map(Losses, self.losses.T.tolist()),
        ]
        return Iteration(step, self.games, self.positions, *row)


def as_columns(reports: Sequence[Report]) -> dict[str, Array]:
    """The history. A column holds objects if its entries are not all numbers."""
    records = [report.record(step) for step, report in enumerate(reports, 1)]
    columns = {}
    for index, name in enumerate(Iteration._fields):
        entries = [record[index] for record in records]
        numbers = all(isinstance(entry, int | float) for entry in entries)
        columns[name] = np.array(entries) if numbers else np.fromiter(entries, object)
    return columns


def dump_reports(reports: Sequence[Report], saved: Saved) -> None:
    """Add `reports` to `saved`."""
    losses = [np.zeros((0, 2), np.float32), *(report.losses for report in reports)]
    saved.arrays["losses"] = np.concatenate(losses)
    saved.data["reports"] = [
        {
            "games": report.games,
            "positions": report.positions,
            "batches": len(report.losses),
            "held_out": report.held_out,
            "matches": {name: [m.as_first, m.as_second] for name, m in report.matches.items()},
            "timing": report.timing,
        }
        for report in reports
    ]


def restore_reports(saved: Saved) -> list[Report]:
    """What `dump_reports` added."""
    reports, rest = [], saved.arrays["losses"]
    for data in saved.data["reports"]:
        losses, rest = np.split(rest, [data["batches"]])
        matches = {
            name: MatchResult(Tally(*first), Tally(*second))
            for name, (first, second) in data["matches"].items()
        }
        held_out, timing = data["held_out"] and tuple(data["held_out"]), Timing(*data["timing"])
        reports.append(Report(data["games"], data["positions"], losses, held_out, matches, timing))
    return reports
