"""One position through the iterations: what the network makes of it, with no search."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from labkit.core.memory import Array
from labkit.games.protocol import State
from labkit.games.solving.solver import solve_if_small
from labkit.views.alphazero.iteration_scene import IterationScene
from labkit.views.games.overlays import percent, share_badges
from labkit.views.parts import picture_frame, signed
from labkit.views.scene import Frame, command, fork_marks

if TYPE_CHECKING:
    from labkit.alphazero import AlphaZero
    from labkit.views.figures import Figure

_CURVES = 4
_VERDICTS = {1.0: "wins", 0.0: "draws", -1.0: "loses"}


class FollowScene(IterationScene):
    """The prior over the board, and how it and the value moved. It never trains the run."""

    kind = "follow"
    frame_seconds = 0.16  # the run may be training meanwhile

    def __init__(self, zero: AlphaZero, state: State) -> None:
        super().__init__(zero)
        self._state = state = self._referee.running(state, "follow")
        self._actions, self._player = self._referee.legal(state), self._referee.player(state)
        self._opinions: dict[int, tuple[Array, float]] = {}  # by iteration: priors and value
        solution = self._solution = solve_if_small(zero.game)
        merits = solution.merits(state) if solution else {}
        self._right = [i for i, a in enumerate(merits) if merits[a] == max(merits.values())]
        self._exact = solution.value(state) if solution else None

    @property
    def can_grow(self) -> bool:
        """Play only goes through the nets that there are."""
        return False

    def steps_to_export(self) -> list[int]:
        """The nets that are kept."""
        return list(self._zero.kept)

    def forward(self, count: int) -> bool:
        """Go on by `count` of the nets that are kept."""
        later = [iteration for iteration in self._zero.kept if iteration > self.step][:count]
        if later:
            self.on_seek(later[-1])
        return bool(later)

    @command(pauses=True, navigates=True)
    def on_back(self) -> None:
        """Go back to the net before."""
        self.on_seek(max((each for each in self._zero.kept if each < self.step), default=0))

    def _ask(self) -> None:
        with self._zero.lock:
            for iteration in set(self._zero.kept) - set(self._opinions):
                priors, values = self._zero.evaluator(iteration)([self._state])
                legal = priors[0, self._actions] + 1e-30
                self._opinions[iteration] = legal / legal.sum(), float(values[0])

    def frame(self) -> Frame:
        """The board and the two plots."""
        step = self.step
        self._ask()
        x = sorted(self._opinions)
        shown = max((each for each in x if each <= step), default=x[0])
        priors, value = self._opinions[shown]
        picture = picture_frame(lambda: self._referee.draw(self._state), self._actions)
        spots = picture.get("spots", [])
        picture["right"] = [spots[slot] for slot in self._right] if spots else []
        return {
            "step": step,
            "sentence": self._sentence(shown, priors, value),
            "marks": fork_marks(self.runs),
            "picture": picture,
            "badges": share_badges(spots, priors.tolist()),
            "meaning": f"the net's prior for player {self._player}",
            "x": x,
            "curves": [self._prior_plot(x), self._value_plot(x)],
        }

    def _name(self, slot: int) -> str:
        return self._referee.namer(self._state)(self._actions[slot])

    def _sentence(self, iteration: int, priors: Array, value: float) -> str:
        slot = int(priors.argmax())
        net = f"Net {iteration}" if iteration else "Net 0 (untrained)"
        if iteration != self.step:
            net = f"Net {self.step} is not kept. {net}"
        words = (
            f"{net} likes {self._name(slot)} best, at "
            f"{percent(priors[slot])}, and values the position at {signed(value)} for player "
            f"{self._player}."
        )
        if self._exact is None:
            return words
        result = _VERDICTS.get(self._exact, f"gets {signed(self._exact)}")
        moves = "moves" if len(self._right) > 1 else "move"
        return (
            f"{words} Under perfect play player {self._player} {result}, and the net puts "
            f"{percent(priors[self._right].sum())} on the best {moves}."
        )

    def _prior_plot(self, x: list[int]) -> Frame:
        priors = np.array([self._opinions[iteration][0] for iteration in x])
        leaders = np.argsort(-priors.max(axis=0), kind="stable")[:_CURVES].tolist()
        lines = [
            {"name": self._name(slot), "colour": f"line{i}", "y": priors[:, slot].round(4).tolist()}
            for i, slot in enumerate(leaders)
        ]
        if len(self._right) > 1 or (self._right and self._right[0] not in leaders):
            right = priors[:, self._right].sum(axis=1).round(4).tolist()
            lines.append({"name": "all best", "colour": "ink", "y": right, "dashed": True})
        return {"title": "The prior of the leading moves", "lines": lines, "percent": True}

    def _value_plot(self, x: list[int]) -> Frame:
        values = [round(self._opinions[iteration][1], 4) for iteration in x]
        lines: list[Frame] = [{"name": "net", "colour": "exploit", "y": values}]
        if self._exact is not None:
            lines.append(
                {"name": "exact", "colour": "ink", "y": [self._worth] * len(x), "dashed": True}
            )
        return {"title": f"The value for player {self._player}", "lines": lines, "range": [-1, 1]}

    @cached_property
    def _worth(self) -> float:
        """The exact value on the net's scale, where the lead counts too."""
        referee, state, margin = self._referee, self._state, self._zero.settings.margin
        if not margin or not self._solution:
            return self._exact or 0.0
        while (outcome := referee.outcome(state)) is None:
            state = referee.play(state, self._solution.best_actions(state)[0])
        return (1 - 2 * self._player) * ((1 - margin) * outcome + margin * referee.lead(state))

    def figure(self) -> Figure:
        """The same in matplotlib."""
        from labkit.views.alphazero.figures import follow_figure

        return follow_figure(self.frame())
