"""The features of many episodes, in one array that stays on disk."""

import dataclasses
import tempfile
from collections.abc import Sequence

import numpy as np

from labkit.core.errors import InputError
from labkit.core.memory import Array
from labkit.core.progress import Progress
from labkit.progress.encoders import Encoder, encode_frames
from labkit.progress.episode import Episode
from labkit.progress.walks import thin


def kept_frames(episode: Episode, most: int) -> list[int]:
    """All of its frames, or `most` of them, evenly spread."""
    indices: list[int] = thin(np.array([len(episode)]), min(most, len(episode)))[0][0].tolist()
    return indices


class Features:
    """`episodes` are the given ones, with their rows of `rows` in place of their frames."""

    def __init__(
        self, episodes: Sequence[Episode], encoder: Encoder, most: int, device: str
    ) -> None:
        lengths, widths = [], set[int]()
        with (
            tempfile.TemporaryFile() as file,
            Progress("Encoding", "episodes", len(episodes)) as bar,
        ):
            for index, episode in enumerate(episodes):
                with episode.named(index):
                    rows = encode_frames(encoder, episode, kept_frames(episode, most), device)
                    if len(widths := widths | {rows.shape[1]}) > 1:
                        raise InputError(
                            "the encoder gives it rows of another length than the rest."
                        )
                file.write(rows.astype(np.float32).tobytes())
                lengths.append(len(rows))
                bar.update(index + 1)
            file.flush()
            self.rows = np.asarray(np.memmap(file, np.float32, "r", shape=(sum(lengths), *widths)))
        self.starts = np.cumsum([0, *lengths])
        self.episodes = [
            dataclasses.replace(episode, frames=self.rows[start:end], pictures=None)
            for episode, start, end in zip(episodes, self.starts, self.starts[1:], strict=False)
        ]

    def gather(self, episodes: Array, indices: Array) -> Array:
        """(clips, length, features), for episodes (clips,) and frames (clips, length)."""
        return np.asarray(self.rows.take(self.starts[episodes, None] + indices, axis=0))
