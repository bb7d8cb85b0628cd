"""DQN's memory, which keeps the rare transitions into a goal apart."""

import numpy as np

from labkit.core import random
from labkit.core.jit import kernel
from labkit.core.memory import Array

# `enabled` numbers the set of actions that the next state has. Set 0 is empty: the episode ended.
TRANSITION = np.dtype(
    [("observation", "i4"), ("action", "i4"), ("reward", "f4"), ("next", "i4"), ("enabled", "i4")]
)
ALL, GOAL, REST = range(3)


@kernel
def _draw(rows: Array, goals: int, held: tuple[int, ...], stream: Array, batch: Array) -> None:
    other = REST if goals and held[REST] >= len(batch) - goals else ALL
    for place in range(len(batch)):
        buffer = GOAL if place < goals else other
        batch[place] = rows[buffer, random.below(stream, held[buffer])]


class Replay:
    """Three first-in, first-out buffers of `size`."""

    def __init__(self, size: int) -> None:
        self.rows, self.counts = np.zeros((3, size), TRANSITION), [0, 0, 0]
        self._size = size

    def add(self, transition: tuple[int, int, float, int, int], is_goal: bool) -> None:
        """Remember one step."""
        for buffer in (ALL, GOAL if is_goal else REST):
            self.rows[buffer, self.counts[buffer] % self._size] = transition
            self.counts[buffer] += 1

    def mark(self, steps: int) -> tuple[list[int], Array, Array]:
        """All that the next `steps` could overwrite."""
        places = (np.array(self.counts)[:, None] + np.arange(min(steps, self._size))) % self._size
        places += self._size * np.arange(3)[:, None]
        return list(self.counts), places, self.rows.take(places)

    def go_back(self, mark: tuple[list[int], Array, Array]) -> None:
        """Forget what was added since a `mark`."""
        self.counts, places, rows = mark
        self.rows.reshape(-1)[places] = rows

    def sample(self, count: int, goal_ratio: float, stream: Array) -> Array:
        """(count,), of which up to a share of `goal_ratio` reach a goal. Draws may repeat."""
        batch, held = np.empty(count, TRANSITION), tuple(min(n, self._size) for n in self.counts)
        _draw(self.rows, min(int(count * goal_ratio), held[GOAL]), held, stream, batch)
        return batch


@kernel
def gather(batch: Array, inputs: Array, rows: Array, distinct: Array) -> int:
    """Copy each of a batch's observations from `inputs` into `distinct` once, and count them.

    `rows` (observations,) then says where each went.
    """
    for each in batch:
        rows[each.observation] = rows[each.next] = -1
    count = 0
    for each in batch:
        for observation in (each.observation, each.next):
            if rows[observation] < 0:
                for feature in range(inputs.shape[1]):
                    distinct[count, feature] = inputs[observation, feature]
                rows[observation], count = count, count + 1
    return count


@kernel
def huber(
    batch: Array,
    q: Array,
    rows: Array,
    slow: Array,
    slow_rows: Array,
    masks: Array,
    gamma: float,
    slope: Array,
) -> float:
    """The mean Huber loss of Q(o, a) against r + gamma Q_slow(o', argmax Q(o', .)).

    `q` and `slow` are (rows, actions), with each observation's row in `rows` and `slow_rows`.
    `masks` (sets, actions) tells the enabled actions. The loss's slope at `q` is added to `slope`.
    """
    loss = 0.0
    for each in batch:
        best, ahead = -np.inf, 0.0
        for action in range(q.shape[1]):
            if masks[each.enabled, action] and q[rows[each.next], action] > best:
                best, ahead = q[rows[each.next], action], slow[slow_rows[each.next], action]
        error = q[rows[each.observation], each.action] - each.reward - gamma * ahead
        bounded = min(max(error, -1.0), 1.0)
        slope[rows[each.observation], each.action] += bounded / len(batch)
        loss += bounded * (error - bounded / 2) / len(batch)
    return loss
