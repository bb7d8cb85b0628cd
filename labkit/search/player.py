"""A player that searches."""

from collections.abc import Sequence
from typing import Any

from labkit.core.errors import whole_number
from labkit.core.workers import Work, finish
from labkit.games.players import SeededPlayer
from labkit.games.protocol import Action, State
from labkit.search.custom import Rule
from labkit.search.evaluation import Evaluator
from labkit.search.forest import Forest
from labkit.search.mcts import MCTS
from labkit.search.settings import SearchSettings, split_rule


class MCTSPlayer(SeededPlayer):
    """Grows a fresh tree for each move, with the arguments of `MCTS`, and plays the best action.

    With no simulations it plays the evaluator's own favourite. Gumbel's noise is off unless
    `gumbel_scale` is given.
    """

    def __init__(
        self,
        game: Any,
        simulations: int = 1000,
        *,
        rule: str | Rule = "uct",
        evaluator: Evaluator | None = None,
        seed: int = 0,
        **settings: Any,
    ) -> None:
        super().__init__(game, seed=seed)
        self.simulations = whole_number("simulations", simulations)
        if rule == "gumbel":
            settings = {"gumbel_scale": 0.0, "budget": self.simulations} | settings
        SearchSettings.check("MCTSPlayer", {"rule": split_rule(rule)[0], **settings})
        self._arguments: dict[str, Any] = {"rule": rule, "evaluator": evaluator, **settings}

    def _seed(self) -> int:
        return int(self._random.integers(2**61))

    def search(self, state: State) -> MCTS:
        """A traced search of `state` that has not begun. Run it for `simulations` steps."""
        return MCTS(self.game, state, seed=self._seed(), **self._arguments)

    def choose(self, state: State) -> Action:
        """The best action of a fresh search."""
        return self.search(state).run(self.simulations).best_action

    def choose_many(self, states: Sequence[State]) -> list[Action]:
        """The best action in each state, searched in lock-step."""
        return finish(self._think(states))

    def _think(self, states: Sequence[State]) -> Work[list[Action]]:
        """`choose_many` in slices, between which a match can pause."""
        # Side by side the trees share evaluator calls, but they also all take memory at once.
        together = max(1, 1_000_000 // max(self.simulations, 1))
        actions = []
        for first in range(0, len(states), together):
            forest = Forest(
                self.game, states[first : first + together], seed=self._seed(), **self._arguments
            )
            forest._reserve(self.simulations)
            yield from forest._driver.search(self.simulations)
            actions += forest.best_actions
        return actions

    def __repr__(self) -> str:
        return f"MCTS, {self.simulations:,} simulations"
