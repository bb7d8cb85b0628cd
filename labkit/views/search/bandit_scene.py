"""Bandits side by side."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from labkit.core.run import Run
from labkit.core.stats import wilson
from labkit.search import Bandit
from labkit.views.choosing import shows
from labkit.views.dashboard import check_names
from labkit.views.parts import bars_frame
from labkit.views.scene import Frame, Scene, command, for_json, fork_marks, setting_slider

if TYPE_CHECKING:
    from labkit.views.figures import Figure

_TITLES = {
    "ucb1": "UCB1",
    "discounted": "Discounted UCB",
    "epsilon": "ε-greedy",
    "thompson": "Thompson",
    "hand": "You",
    "custom": "Your rule",
}
_SLIDERS = {"ucb1": "c", "custom": "c", "epsilon": "epsilon", "discounted": "gamma"}  # by rule
_POINTS = 100


@shows(Bandit, at_most=None)
class BanditScene(Scene):
    """Each bandit's arms at one step, and their regret over all steps."""

    kind = "bandit"
    unit = "pull"
    speed = 10

    def __init__(
        self, bandits: Sequence[Bandit], names: Sequence[str] | None = None, reveal: bool = True
    ) -> None:
        self._names = check_names(names, [_TITLES[each.settings.rule] for each in bandits])
        self._originals, self._bandits, self._reveal = list(bandits), list(bandits), reveal
        self._chances: dict[int, list[float]] = {}  # the first bandit's, by step

    @property
    def runs(self) -> list[Run[Any, Any]]:
        """The bandits, or their forks."""
        return list(self._bandits)

    @command()
    def on_pull(self, bandit: int, arm: int) -> None:
        """Pull an arm by hand. The other bandits keep up by their own rules."""
        if self.step < self.length:
            self.on_fork(bandit)
        step = self._bandits[bandit].pull(arm).step
        self._grow(step)
        self.on_seek(step)

    @command()
    def on_reveal(self, on: bool) -> None:
        """Show or hide the true chances."""
        self._reveal = bool(on)

    @command()
    def on_fork(self, bandit: int, name: str = "", value: float = 0) -> None:
        """Go on from the step on screen in copies, perhaps with one bandit's setting changed."""
        step = self.step
        self._bandits = [
            each.fork(at=min(step, each.steps), **({name: value} if name and i == bandit else {}))
            for i, each in enumerate(self._bandits)
        ]
        self.on_seek(step)

    @command(pauses=True)
    def on_unfork(self) -> None:
        """Go back to the bandits that the view was made for."""
        step, self._bandits = self.step, list(self._originals)
        self.on_seek(step)

    def frame(self) -> Frame:
        """A panel for each bandit, and the curves."""
        step, length = self.step, self.length
        stride = 2 ** (length // _POINTS).bit_length()  # so that most points stay as the run grows
        ends = {min(bandit.steps, length) for bandit in self._bandits}
        x = sorted({*range(0, length, stride), *ends})
        curves = [self._totals(x)]
        if self._reveal and self._bandits[0].settings.drift:
            curves.append(self._drift(x))
        return {
            "step": step,
            "reveal": self._reveal,
            "marks": fork_marks(self._bandits),
            "forked": self._bandits != self._originals,
            "panels": [self._panel(i, step) for i in range(len(self._bandits))],
            "x": x,
            "curves": curves,
        }

    def _panel(self, index: int, step: int) -> Frame:
        bandit = self._bandits[index]
        step, rule = min(step, bandit.steps), bandit.settings.rule
        choice, pull = (bandit.explain(step), bandit.record(step)) if step else (None, None)
        bars = bars_frame(choice) if choice and rule != "hand" else None
        # Beside a choice's scores, the means and counts are those that it went by.
        arms = bandit.arms(step - 1 if bars else step)
        counts = bandit.arms(step).pulls.tolist() if bars else arms.pulls.tolist()
        settings = bandit.settings_after(step)
        sentence = "Click an arm to pull it." if rule == "hand" else "No pulls yet."
        if choice and pull:
            why = f"You pulled arm {pull.arm}." if pull.by_hand else choice.why
            sentence = f"{why} It paid {pull.reward}."
        facts = f"earned {pull.earned if pull else 0:,} in {step:,}"
        return {
            "name": self._names[index],
            "colour": f"line{index % 5}",
            "facts": facts + (f", regret {pull.regret:,.1f}" if pull and self._reveal else ""),
            "sentence": sentence,
            "pulled": pull and pull.arm,
            "bars": bars,
            "slider": setting_slider(settings, _SLIDERS[rule]) if rule in _SLIDERS else None,
            "arms": [
                {
                    "chance": round(chance, 4) if self._reveal else None,
                    "pulls": pulls,
                    "before": before,
                    "mean": round(mean, 4) if before else None,
                    "interval": [round(end, 4) for end in wilson(mean, max(weight, 1e-9))],
                }
                for pulls, chance, before, mean, weight in zip(
                    counts, *(column.tolist() for column in arms), strict=True
                )
            ],
        }

    def _totals(self, x: list[int]) -> Frame:
        """Regret would give the best arm away, so while that is hidden this shows rewards."""
        field = "regret" if self._reveal else "earned"
        lines = [
            {
                "name": name,
                "colour": f"line{i % 5}",
                "y": [0]
                + [
                    for_json(getattr(bandit.record(s), field), 2)
                    for s in x[1:]
                    if s <= bandit.steps
                ],
            }
            for i, (name, bandit) in enumerate(zip(self._names, self._bandits, strict=True))
        ]
        title = "Regret: reward lost against the best arm" if self._reveal else "Reward earned"
        return {"title": title, "lines": lines}

    def _drift(self, x: list[int]) -> Frame:
        first, known = self._bandits[0], self._chances
        self._chances = {
            step: known.get(step) or first.arms(step).chances.round(3).tolist()
            for step in x
            if step <= first.steps
        }
        columns = list(zip(*self._chances.values(), strict=True))[:5]
        lines = [
            {"name": f"arm {arm}", "colour": f"line{4 - arm % 5}", "y": y}
            for arm, y in enumerate(columns)
        ]
        return {"title": "The arms' true chances", "lines": lines}

    def figure(self) -> "Figure":
        """The panels and the curves in matplotlib."""
        from labkit.views.search.figures import bandit_figure

        return bandit_figure(self.frame())
