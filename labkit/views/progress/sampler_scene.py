"""A sampler's clips, one after another."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from labkit.progress import Clip, ProgressSampler
from labkit.progress.walks import STRATEGIES, kept_frames
from labkit.views.choosing import shows
from labkit.views.progress.stills import stills
from labkit.views.scene import Frame, Scene, command, slider

if TYPE_CHECKING:
    from labkit.views.figures import Figure

_STRIP, _SHOWN, _TRIAL = 10, 16, 4_000  # stills of an episode and of a clip; clips for the mix
_EFFECT = "Forks the sampler, and draws all its clips anew. The original stays as it is."
_WORDS = {
    "forward": "It goes from frame {first} to {last}, so progress rises.",
    "reverse": "It goes back from frame {first} to {last}: time passing is no progress.",
    "rewind": "It goes from frame {first} up to {peak} and back to {last}: work can be undone.",
    "wrong_task": "The video is of “{own}”, so nothing in it is progress.",
    "unknown": "The attempt was no success, so its progress is not known. "
    "It teaches only “not done”.",
}


@shows(ProgressSampler)
class SamplerScene(Scene):
    """Step n is the dataset's clip number n. The sliders change a copy of the sampler."""

    kind = "sampler"
    unit = "clip"
    speeds = (1, 3, 10)
    speed = 1

    def __init__(self, sampler: ProgressSampler) -> None:
        self._original = sampler
        self._cursor = 0
        self.on_unfork()

    @property
    def length(self) -> int:
        """The last clip on the timeline."""
        return min(len(self._sampler), 500) - 1

    @command()
    def on_fork(self, name: str, value: float) -> None:
        """Change one strategy's weight."""
        with warnings.catch_warnings(action="ignore"):  # the mix shows what cannot apply
            self._use(self._sampler.fork(weights=self._sampler.settings.weights | {name: value}))

    @command(pauses=True)
    def on_unfork(self) -> None:
        """Go back to the sampler's own weights."""
        self._use(self._original)

    def _use(self, sampler: ProgressSampler) -> None:
        drawn = sampler.batch(_TRIAL, rng=np.random.default_rng(0)).strategy
        self._sampler, self._mix = sampler, np.bincount(drawn, minlength=len(STRATEGIES)) / _TRIAL

    def frame(self) -> Frame:
        """The filmstrip, the walk, the targets and the mix."""
        clip, weights = self._sampler.numbered(self.step), self._sampler.settings.weights
        episode, is_cut = clip.episode, len(clip.indices) > _SHOWN
        return {
            "sentence": _sentence(clip),
            "forked": self._sampler is not self._original,
            "mix": [
                {"slider": self._slider(name), "asked": weight / sum(weights.values()), "got": got}
                for (name, weight), got in zip(weights.items(), self._mix.tolist(), strict=True)
            ],
            "title": f"{episode.name or 'An episode'}: “{episode.task}”, {episode.quality}",
            "caption": f"The clip's first {_SHOWN} positions" if is_cut else "The clip",
            "frames": len(episode),
            "strip": stills(episode, kept_frames(episode, _STRIP)),
            "walk": clip.indices[clip.mask].tolist(),
            "positions": [
                _position(clip, place, image)
                for place, image in enumerate(stills(episode, clip.indices[:_SHOWN].tolist()))
            ],
        }

    def _slider(self, strategy: str) -> Frame:
        settings = self._sampler.settings
        about: Any = settings.described()["weights"]
        tip = {"tip": about.description, "effect": _EFFECT}
        return slider(strategy, settings.weights[strategy], *about.slider) | tip

    def figure(self) -> "Figure":
        """The clip in matplotlib."""
        from labkit.views.progress.figures import sampler_figure

        return sampler_figure(self.frame())


def _position(clip: Clip, place: int, image: str) -> Frame:
    return {
        "image": image,
        "index": int(clip.indices[place]),
        "progress": round(float(clip.progress[place]), 3) if clip.progress_mask[place] else None,
        "success": bool(clip.success[place]),
        "real": bool(clip.mask[place]),
    }


def _sentence(clip: Clip) -> str:
    frames = {"first": clip.indices[0], "peak": clip.indices.max(), "last": clip.indices[-1]}
    words = _WORDS[clip.strategy if clip.progress_mask.any() else "unknown"]
    words = words.format(own=clip.episode.task, **frames)
    if clip.attempts > 1:
        words += f" It took {clip.attempts} draws to find a strategy that applies."
    return f"A {clip.strategy.replace('_', '-')} clip for “{clip.task}”. {words}"
