"""Episodes that lie one after another in one video file, as in LeRobot v3.0.

Each one's start is given in seconds. LeRobot finds those by adding up durations, so they can drift
(https://github.com/huggingface/lerobot/issues/3177). From half a frame on, the nearest frame is
the wrong one. The frame counts do not drift.
"""

import warnings
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from labkit.core.errors import InputError
from labkit.core.memory import Array
from labkit.progress.data.video import Video

_OFF_THE_GRID = 0.25  # of a frame


class Span(NamedTuple):
    """Where an episode is said to lie."""

    start: float  # seconds
    episode: int
    length: int  # frames


class PackedVideo:
    """The file, and the `spans` of all the episodes in it. It is not opened until it is needed."""

    def __init__(self, path: Path, spans: list[Span], fps: float) -> None:
        self.path, self._spans, self._fps = path, sorted(spans), fps

    @cached_property
    def starts(self) -> dict[int, float]:
        """The time of each episode's first frame."""
        times = Video(self.path).times
        said, episodes, lengths = map(np.array, zip(*self._spans, strict=True))
        if lengths.sum() == len(times):
            starts = self._by_counting(said, times[np.cumsum(lengths) - lengths], episodes)
        else:  # such as after episodes were deleted, and their frames were not
            starts = said
            self._check_uncounted(times)
        return dict(zip(episodes.tolist(), starts.tolist(), strict=True))

    def _by_counting(self, said: Array, counted: Array, episodes: Array) -> Array:
        has_drifted = np.abs(said - counted) * self._fps > _OFF_THE_GRID
        if has_drifted.any():
            warnings.warn(
                f"In {self.path}, from_timestamp has drifted by up to "
                f"{np.abs(said - counted).max() * self._fps:.1f} frames, first at episode "
                f"{episodes[has_drifted][0]}. Episodes are found by their frame counts instead.",
                stacklevel=2,
            )
        return np.where(has_drifted, counted, said)

    def _check_uncounted(self, times: Array) -> None:
        """Each start must be a frame's time, and must not lie within the episode before."""
        free_from = -np.inf
        for start, episode, length in self._spans:
            distance = np.abs(times - start).min(initial=np.inf) * self._fps
            is_inside = len(times) > 0 and start <= times[-1]  # or else reading it will say so
            overlaps = (free_from - start) * self._fps > 0.5
            if overlaps or (is_inside and distance > _OFF_THE_GRID):
                raise InputError(
                    f"In {self.path}, episode {episode} is said to start at {start:.4f} s, which "
                    f"is {'within the one before' if overlaps else 'between two frames'}. Counting "
                    f"cannot find it either: the file has {len(times):,} frames, and its episodes "
                    f"have {sum(span.length for span in self._spans):,}."
                )
            free_from = start + length / self._fps


class PackedEpisode(Video):
    """The frames of one episode, at some `times` from its own start."""

    def __init__(self, file: PackedVideo, episode: int, times: Array) -> None:
        super().__init__(file.path, times)
        self._file, self._episode, self._own_times = file, episode, times

    @cached_property
    def times(self) -> Array:
        """Each frame's time in the file."""
        return self._file.starts[self._episode] + self._own_times

    def __len__(self) -> int:
        return len(self._own_times)
