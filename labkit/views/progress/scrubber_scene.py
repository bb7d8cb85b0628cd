"""One episode under a reward model, played any way and under any instruction."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from labkit.core.errors import InputError, brief, suggest, whole_number
from labkit.core.memory import Array
from labkit.progress.data.episode import Episode, check_episodes, task_names, wording
from labkit.progress.evaluation import PLAYS, play, true_progress
from labkit.progress.walks import kept_frames
from labkit.views.progress.stills import stills
from labkit.views.scene import Frame, Scene, command

if TYPE_CHECKING:
    from labkit.progress.model import RewardModel
    from labkit.views.figures import Figure

_MOST_FRAMES = 200
_TURNS = {
    "rewind": " The video rewinds from frame {}.",
    "frozen": " The video freezes at frame {}.",
    "reverse": " The video runs backwards from frame {}.",
}


class ScrubberScene(Scene):
    """A step is a frame of the video as it is played."""

    kind = "scrubber"
    unit = "frame"
    speeds = (1, 3, 10, 30)
    speed = 10
    _task: str
    _frames: Array  # which of the kept ones each step shows

    def __init__(
        self,
        model: "RewardModel",
        episodes: Sequence[Episode],
        number: int = 0,
        how: str = "forward",
        task: str | None = None,
    ) -> None:
        if not hasattr(model, "score_rows"):
            raise InputError(f"Expected a trainer's .model, not {brief(model)}.")
        self._model, self._episodes = model, check_episodes(episodes)
        self.on_episode(number)
        self._task = task or self._task
        self.on_play_as(how, turn=None)

    @property
    def length(self) -> int:
        """The last frame."""
        return len(self._frames) - 1

    @command(pauses=True)
    def on_episode(self, number: int) -> None:
        """Open another episode, forwards and under its own instruction."""
        number = whole_number("episode", number, 0, len(self._episodes) - 1)
        episode = self._episodes[number]
        kept = kept_frames(episode, _MOST_FRAMES)
        self._rows, self._kept = self._model.features(episode, kept), kept
        self._number, self._task = number, episode.task
        self.on_play_as("forward", turn=None)

    @command(pauses=True)
    def on_play_as(self, how: str, turn: int | None = -1) -> None:
        """Play it another way. A rewind or a freeze comes at the frame on screen."""
        if how not in PLAYS:
            raise InputError(f"There is no play {brief(how)}. {suggest(str(how), PLAYS)}")
        if turn == -1:
            turn = int(self._frames[self.step])
        frames = play(how, len(self._rows), turn)
        if how == "rewind" and turn == 0:
            raise InputError("There is nothing to rewind at the first frame. Go forward first.")
        if how == "frozen" and turn is not None:  # also the last frame is held for a while
            frames = play(how, max(len(self._rows), turn + 2 + len(self._rows) // 4), turn)
        self._how, self._frames, self._cursor = how, frames, None
        self.on_task(self._task)

    @command()
    def on_task(self, task: str) -> None:
        """Score the same video under another instruction."""
        self._task = task.strip() or self._episodes[self._number].task
        self._scores = self._model.score_rows(self._rows[self._frames], self._task)

    def frame(self) -> Frame:
        """The picture, and the curves."""
        episode, step = self._episodes[self._number], self.step
        progress, success, _ = self._scores
        lines = [
            {"name": "progress", "colour": "exploit", "y": progress.round(3).tolist()},
            {"name": "chance that it is done", "colour": "player0", "y": success.round(3).tolist()},
        ]
        tasks = list(dict.fromkeys(task_names(self._episodes)))
        is_own, index = wording(self._task) == wording(episode.task), self._kept[self._frames[step]]
        truth = None
        if is_own and episode.is_success:
            truth = true_progress(self._model, episode, len(self._rows), self._frames).round(3)
        elif not is_own and self._task in tasks:
            truth = np.zeros(len(progress))
        if truth is not None:
            line = {"name": "true progress", "colour": "ink", "y": truth.tolist(), "dashed": True}
            lines.append(line)
        span = [min(0.0, float(progress.min())), max(1.0, float(progress.max()))]
        seen = "" if is_own else f" The video is of “{episode.task}”."
        turned = _TURNS.get(self._how, "").format(self._kept[self._frames.max()])
        return {
            "sentence": f"Asked to “{self._task}”, the model sees {progress[step]:.0%} progress at "
            f"frame {index}. The chance that it is done is {success[step]:.0%}.{turned}{seen}",
            "image": stills(episode, [index], 320)[0],
            "episodes": [
                f"{e.name or f'{i}: {e.task}'} ({e.quality})" for i, e in enumerate(self._episodes)
            ],
            "episode": self._number,
            "tasks": tasks,
            "task": self._task,
            "how": self._how,
            "can_rewind": bool(self._frames[step]),
            "x": np.arange(len(progress)).tolist(),
            "curve": {
                "title": "What the model says, from the frames so far",
                "lines": lines,
                "keys": True,
                "percent": True,
                "range": span,
                "counts": "frames played",
            },
        }

    def figure(self) -> "Figure":
        """The picture and the curves in matplotlib."""
        from labkit.views.progress.figures import scrubber_figure

        return scrubber_figure(self.frame(), self.step)
