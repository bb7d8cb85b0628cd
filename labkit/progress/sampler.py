"""Draws training clips, and preference pairs."""

import inspect
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from labkit.core.display import Viewable
from labkit.core.errors import InputError, brief, suggest, whole_number
from labkit.core.memory import Array
from labkit.progress.clips import Batch, Clip, Pair
from labkit.progress.episode import QUALITIES, Episode, check_episodes, task_names
from labkit.progress.settings import LOSERS, SamplerSettings
from labkit.progress.walks import FORWARD, STRATEGIES, draw_walks, successes, targets, thin

_GAP = 0.2  # in partial success, for one episode to be worse than another
_WORSE = LOSERS.index("worse")
_REASONS = {
    "rewind": "a clip of under three frames cannot turn round",
    "wrong_task": "no other task has a successful episode",
    "worse": "no episode of that task is worse",
}


class _Lists:
    """Lists of different lengths, to draw from many at once."""

    def __init__(self, lists: Sequence[Sequence[int] | Array]) -> None:
        self.sizes = np.array([len(each) for each in lists])
        self._starts, self._items = self.sizes.cumsum() - self.sizes, np.concatenate([*lists, [0]])

    def draw(self, which: Array, chance: np.random.Generator, skip: Array | None = None) -> Array:
        """One item from each of the lists `which`, never from place `skip`. -1 skips none."""
        skipping = np.zeros(len(which), bool) if skip is None else skip >= 0
        places = (chance.random(len(which)) * (self.sizes[which] - skipping)).astype(int)
        places += skipping & (places >= (0 if skip is None else skip))
        return np.asarray(self._items.take(self._starts[which] + places, mode="clip"), int)


class ProgressSampler(Viewable):
    """Clips of `episodes`, by four strategies. It is also a torch dataset of `size` clips.

    A strategy that cannot apply to an episode is dropped for that clip, and another is drawn.
    """

    def __init__(
        self, episodes: Sequence[Episode], *, size: int = 100_000, **settings: Any
    ) -> None:
        arguments = inspect.signature(ProgressSampler).parameters.keys() - {"settings"}
        self.settings = SamplerSettings.check("ProgressSampler", settings, arguments)
        self.episodes, self._size = check_episodes(episodes), whole_number("size", size, 1)
        self._chance = np.random.default_rng(self.settings.seed)
        self._index()
        if unknown := self.settings.cutoffs.keys() - {each.source for each in self.episodes}:
            raise InputError(f"cutoffs names {brief(min(unknown))}, which is no episode's source.")
        for name, weight in self.settings.weights.items():
            if weight and not self._applies[:, STRATEGIES.index(name)].any():
                only = f" The only task is {self.tasks[0]!r}." * (len(self.tasks) == 1)
                words = f"There will be no {name} clips: {_REASONS[name]}.{only}"
                warnings.warn(words, stacklevel=2)

    def _index(self) -> None:
        episodes, settings = self.episodes, self.settings
        names = task_names(episodes)
        self.tasks = list(dict.fromkeys(names))
        numbers = {task: number for number, task in enumerate(self.tasks)}
        self._task = np.array([numbers[name] for name in names])
        self._source = np.unique([each.source for each in episodes], return_inverse=True)[1]
        self._length = np.array([len(each) for each in episodes])
        self._cutoff = np.array([settings.cutoffs.get(e.source, settings.cutoff) for e in episodes])
        self._success = np.array([each.is_success for each in episodes])
        partial = np.array([each.partial_success for each in episodes], float)
        self._share = np.where(self._success, 1.0, partial)  # NaN where it is not known

        # Lists of the tasks that have a success: one for each source, and last of all of them.
        groups = [self._source == source for source in range(self._source.max() + 1)] + [True]
        pools = [np.unique(self._task[self._success & group]) for group in groups]
        self._pools, places = _Lists(pools), [{t: i for i, t in enumerate(p)} for p in pools]
        own = zip(self._source, self._task, strict=True)
        self._place = np.array([[places[s].get(t, -1), places[-1].get(t, -1)] for s, t in own])
        self._by_task = _Lists([np.flatnonzero(self._task == task) for task in numbers.values()])

        rank = np.array([QUALITIES.index(each.quality) for each in episodes])
        worse = []
        for index, task in enumerate(self._task):
            peers = np.flatnonzero(self._task == task)
            gaps = self._share[index] - self._share[peers]
            worse.append(
                peers[np.where(np.isnan(gaps), rank[peers] < rank[index], gaps > _GAP - 1e-9)]
            )
        self._worse = _Lists(worse)

        others = len(pools[-1]) > (self._place[:, 1] >= 0)
        always, turns = (
            np.ones(len(episodes), bool),
            np.full(len(episodes), settings.clip_length > 2),
        )
        self._applies = np.stack([always, always, turns, others], 1)
        known = self._share > 0
        loses = (
            turns & known,
            self._worse.sizes > 0,
            others & known,
            known & (settings.clip_length > 1),
        )
        self._loses = np.stack(loses, 1)

    def fork(self, **settings: Any) -> Self:
        """A sampler of the same episodes, with some settings changed."""
        return type(self)(self.episodes, size=self._size, **self.settings.model_dump() | settings)

    def sample(self, strategy: str | None = None, episode: Episode | int | None = None) -> Clip:
        """The next clip. A strategy or an episode can be forced."""
        return self.clip(self.batch(1, strategy, episode), 0)

    def batch(
        self,
        count: int,
        strategy: str | None = None,
        episode: Episode | int | None = None,
        chance: np.random.Generator | None = None,
    ) -> Batch:
        """The next `count` clips as arrays, or those that a generator of your own gives."""
        chance, weights = chance or self._chance, self.settings.weights
        drawn = self._choose(count, weights, self._applies, strategy, episode, chance)
        episodes, strategies, _ = drawn
        wrong = strategies == STRATEGIES.index("wrong_task")
        tasks = np.where(wrong, self._other_tasks(episodes, chance), self._task[episodes])
        return self._clips(*drawn, tasks, chance)

    def pair(self, strategy: str | None = None, episode: Episode | int | None = None) -> Pair:
        """The next preference pair. `episode` is the winner's."""
        winners, losers, strategies = self.pairs(1, strategy, episode)
        clips = self.clip(winners, 0), self.clip(losers, 0)
        return Pair(*clips, LOSERS[strategies[0]], int(winners.attempts[0]))

    def pairs(
        self,
        count: int,
        strategy: str | None = None,
        episode: Episode | int | None = None,
        chance: np.random.Generator | None = None,
    ) -> tuple[Batch, Batch, Array]:
        """Winners, losers, and how each loser was made. A worse episode and its better go whole."""
        chance, weights = chance or self._chance, self.settings.pair_weights
        better, kinds, attempts = self._choose(
            count, weights, self._loses, strategy, episode, chance
        )
        whole, tasks = kinds == _WORSE, self._task[better]
        strangers = self._by_task.draw(self._other_tasks(better, chance), chance)
        losers = np.choose(kinds, [better, self._worse.draw(better, chance), strangers, better])
        walks = np.array(
            [STRATEGIES.index(name) if name != "worse" else FORWARD for name in LOSERS]
        )
        winning = self._clips(better, np.full(count, FORWARD), attempts, tasks, chance, whole)
        return winning, self._clips(losers, walks[kinds], attempts, tasks, chance, whole), kinds

    @property
    def has_pairs(self) -> bool:
        """Whether any preference pair can be drawn."""
        return bool((self._loses * [*self.settings.pair_weights.values()]).any())

    def clip(self, batch: Batch, row: int) -> Clip:
        """One row of a batch."""
        episode, task, strategy, attempts, indices = (column[row] for column in batch[:5])
        labels = {name: getattr(batch, name)[row] for name in Batch._fields[5:]}
        own = self.episodes[episode]
        words = own.task if task == self._task[episode] else self.tasks[task]
        is_relative = self.settings.target == "relative_first_frame"
        return Clip(own, indices, words, STRATEGIES[strategy], int(attempts), is_relative, **labels)

    def _choose(
        self,
        count: int,
        weights: Mapping[str, float],
        applies: Array,
        strategy: str | None,
        episode: Episode | int | None,
        chance: np.random.Generator,
    ) -> tuple[Array, Array, Array]:
        """Episodes, their strategies, and the attempts that each took."""
        count, names = whole_number("count", count, 1), list(weights)
        if strategy is not None and strategy not in names:
            raise InputError(
                f"There is no strategy {brief(strategy)}. {suggest(str(strategy), names)}"
            )
        rates = np.array([weights[n] if strategy is None else n == strategy for n in names], float)
        able = np.flatnonzero((applies * rates).any(1))
        forced = None if episode is None else self._number(episode)
        if not len(able := able if forced is None else able[able == forced]):
            wanted = [name for name, rate in zip(names, rates, strict=True) if rate]
            reasons = (f"{n}, as {_REASONS.get(n, 'its progress is not known')}" for n in wanted)
            label = self.episodes[forced or 0].label(forced or 0)
            raise InputError(f"{label} allows no {'; no '.join(reasons)}.")
        episodes = able[chance.integers(len(able), size=count)]
        # Each strategy rings after an exponential wait. That is the order of drawing them in turn.
        with np.errstate(divide="ignore", over="ignore"):
            waits = chance.standard_exponential((count, len(names))) / (rates / rates.max())
        usable = np.where(applies[episodes], waits, np.inf)
        return episodes, usable.argmin(1), 1 + (waits < usable.min(1, keepdims=True)).sum(1)

    def _number(self, episode: Episode | int) -> int:
        if not isinstance(episode, Episode):
            return whole_number("episode", episode, 0, len(self.episodes) - 1)
        if episode not in self.episodes:
            raise InputError(f"{episode.label()} is not one of this sampler's.")
        return self.episodes.index(episode)

    def _other_tasks(self, episodes: Array, chance: np.random.Generator) -> Array:
        """Half the time from the episode's own source, if that has another."""
        source, near, far = (
            self._source[episodes],
            self._place[episodes, 0],
            self._place[episodes, 1],
        )
        local = (chance.random(len(episodes)) < 0.5) & (self._pools.sizes[source] > (near >= 0))
        everywhere = len(self._pools.sizes) - 1
        return self._pools.draw(
            np.where(local, source, everywhere), chance, np.where(local, near, far)
        )

    def _clips(
        self,
        episodes: Array,
        strategies: Array,
        attempts: Array,
        tasks: Array,
        chance: np.random.Generator,
        whole: Array | None = None,
    ) -> Batch:
        settings, lengths, cutoffs = self.settings, self._length[episodes], self._cutoff[episodes]
        frames, real = draw_walks(lengths, strategies, settings.clip_length, chance)
        if whole is not None:
            frames[whole], real[whole] = thin(lengths[whole], settings.clip_length)
        right = (tasks == self._task[episodes])[:, None]
        share = np.where(right, self._share[episodes, None], 0)
        progress = targets(frames, lengths, cutoffs, settings.target) * np.nan_to_num(share)
        success = successes(frames, lengths, cutoffs) & right & self._success[episodes, None]
        known = real & ~np.isnan(share)
        if settings.partial_last_only:
            known &= (share == 1) | ~right | (frames == lengths[:, None] - 1)
        return Batch(
            episodes, tasks, strategies, attempts, frames, progress + 0.0, success, real, known
        )

    def numbered(self, index: int) -> Clip:
        """The clip that belongs to a number, whatever was drawn before and in whichever process."""
        chance = np.random.default_rng([self.settings.seed, 1, index])
        return self.clip(self.batch(1, chance=chance), 0)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: int) -> dict[str, Any]:
        """A numbered clip, in a form that torch can collate."""
        clip = self.numbered(range(self._size)[index])
        names = "frames", "indices", "task", "success", "mask", "progress_mask", "strategy"
        rest = {"progress": clip.progress.astype(np.float32), "episode": self._number(clip.episode)}
        return {name: getattr(clip, name) for name in names} | rest

    def __repr__(self) -> str:
        return f"<ProgressSampler of {len(self.episodes):,} episodes and {len(self.tasks):,} tasks>"
