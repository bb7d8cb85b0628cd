"""Monte Carlo tree search as a run: one step is one simulation."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from labkit.core.errors import InputError, whole_number
from labkit.core.files import Saved
from labkit.core.memory import Array, Log
from labkit.core.processes import interrupts
from labkit.core.registry import register
from labkit.core.run import Change, Run
from labkit.games.places import Place
from labkit.games.protocol import Action, Game, State, named
from labkit.games.referee import Referee
from labkit.games.rollouts import Policy
from labkit.search.custom import Rule, TermLog, split_rule
from labkit.search.mcts import evidence, saving
from labkit.search.mcts.driver import Code, Driver, Root, bar, new_log, root_after
from labkit.search.mcts.evaluation import Evaluator
from labkit.search.mcts.lines import LineMove, main_line
from labkit.search.mcts.settings import MCTSSettings
from labkit.search.mcts.trace import MCTSTrace
from labkit.search.mcts.tree import ROOT_MOVE, SIMULATION, child_of, is_proved, tree_at

_NO_MOVE: Any = object()  # None may be an action


class Simulation(NamedTuple):
    """One step of a search."""

    step: int
    action: Action  # the move it made at the root
    depth: int  # how many moves down its leaf was
    value: float  # what it returned, for the player to move at the root


@register
class MCTS(Run[MCTSSettings, Simulation]):
    """A search for the best move in `state`, by default the game's initial one.

    An `evaluator` is a function from a batch of states to (priors, values). Without one, priors
    are even and a leaf is valued by one rollout. Its moves are random, unless a function
    `rollout(state, legal, rng)` chooses them.
    """

    kind = "mcts"
    unit = "simulation"
    Settings = MCTSSettings
    identifiers = ("action",)

    def __init__(
        self,
        game: Game,
        state: State = None,
        *,
        rule: str | Rule = "uct",
        evaluator: Evaluator | None = None,
        rollout: Policy | None = None,
        **settings: Any,
    ) -> None:
        name, function = split_rule(rule)
        super().__init__({"rule": name, **settings})
        referee = Referee(game)
        state = referee.running(state, "search for")
        driver = Driver.start(referee, [state], Code(evaluator, function, rollout), self.settings)
        self._set_up(driver, new_log())
        self._note_root(driver.places[0] if driver.places else Place(referee, state))
        self._bar()

    def _set_up(self, driver: Driver, log: Log) -> None:
        self._driver, self._log = driver, log
        self._roots: list[Root] = []
        self._trace: MCTSTrace | None = None
        self._terms: TermLog | None = None  # a user's rule's answers
        if driver.user_rule is not None and self.settings.trace:
            self._terms = driver.user_rule.terms = TermLog()

    def _note_root(self, place: Place) -> None:
        trees = self._driver.trees
        node, moves = int(trees.heads[0]["root"]), trees.root_moves[0, : len(place.actions)].copy()
        if self._roots and not self.settings.trace:  # which frees all that was left behind
            self._roots[-1] = self._roots[-1]._replace(place=self._roots[-1].place.alone())
        self._roots.append(Root(self.steps, node, place, place.player, moves))

    @property
    def steps(self) -> int:
        """The number of simulations so far."""
        return len(self._log)

    @property
    def done(self) -> bool:
        """Whether the budget is spent, the root is proved, or `advance` has ended the game."""
        return self._driver.remaining <= 0

    @property
    def game(self) -> Game:
        """The game."""
        return self._driver.referee.game

    @property
    def evaluator(self) -> Evaluator | None:
        """What values the leaves; None if rollouts do."""
        return self._driver.evaluator

    @property
    def state(self) -> State:
        """The state at the root."""
        return self._roots[-1].place.state

    @property
    def trace(self) -> MCTSTrace:
        """The search's past: `tree(step)` and `explain(step)`."""
        if not self.settings.trace:
            raise InputError(
                "This search was made with trace=False, so it cannot be rewound or shown. "
                "The same seed with trace=True builds the same tree."
            )
        if self._trace is None:
            self._trace = MCTSTrace(self, self._driver, self._log, self._roots)
        return self._trace

    def _at_root(self, column: str) -> dict[Action, Any]:
        with self.lock:
            summary, _ = self._driver.summary()
            return dict(
                zip(self._roots[-1].place.actions, summary[column][0].tolist(), strict=False)
            )

    @property
    def visits(self) -> dict[Action, int]:
        """How often each legal move at the root has been tried."""
        return self._at_root("visits")

    @property
    def values(self) -> dict[Action, float]:
        """The mean return of each move that has been tried, for the player to move.

        It is in the game's own units, and exact for a move that is `proved`.
        """
        with self.lock:
            tree, root = tree_at(self._driver.trees, 0), self._roots[-1]
            for_mover = partial(self._driver.referee.scale.for_player, player=root.player)
            visits, values = self.visits, {}
            for slot, action in enumerate(root.place.actions):
                if visits[action]:
                    child = child_of(tree, root.node, slot)
                    values[action] = float(for_mover(tree.stats[child]["mean"])) + 0.0
            return values

    @property
    def proved(self) -> dict[Action, float]:
        """Those `values` that `solver=True` has shown to be exact."""
        with self.lock:
            is_exact = self._at_root("proved")
            return {action: value for action, value in self.values.items() if is_exact[action]}

    @property
    def is_solved(self) -> bool:
        """Whether `solver=True` has proved the root's value. Then `best_action` is a best move."""
        with self.lock:
            return is_proved(tree_at(self._driver.trees, 0), self._roots[-1].node)

    @property
    def main_line(self) -> list[LineMove]:
        """The moves that the search expects from here on, with their visits and values."""
        with self.lock:
            return main_line(self._driver, self._roots[-1].place)

    @property
    def priors(self) -> dict[Action, float]:
        """Each move's prior, with any noise mixed in."""
        return self._at_root("prior")

    @property
    def policy(self) -> dict[Action, float]:
        """The search's improvement on the prior: shares of visits, or Gumbel's improved policy."""
        return self._at_root("policy")

    @property
    def best_action(self) -> Action:
        """The move to play: the most visited, a proved one that is better, or Gumbel's survivor."""
        with self.lock:
            self._driver.referee.before_a_choice(self.state, "choose")
            return self._roots[-1].place.actions[self._driver.summary()[1][0]]

    def advance(self, action: Action) -> "MCTS":
        """Play a move or an outcome, perhaps by name, and search on with what is known below."""
        with self.changing():
            referee, place = self._driver.referee, self._roots[-1].place
            with interrupts.allowed():
                slot = place.actions.index(named(action, place.names(referee)))
                after = place.after(referee, slot)
            self._driver.advance(np.array([slot]), keep=self.settings.trace)
            self._note_root(after)
            if barred := self.settings.barred:
                self._changes.append(Change(self.steps, {"barred": barred}, {"barred": []}))
                self._settings = self.settings.model_copy(update={"barred": []})
        return self

    def fork(
        self,
        *,
        at: int | None = None,
        force: Action = _NO_MOVE,
        exclude: Iterable[Action] | None = None,
        **settings: Any,
    ) -> Self:
        """An independent copy from step `at`, by default the latest, with settings changed.

        `force` makes it search one root move alone, and `exclude` all but those listed; `[]` frees
        them all. Moves may go by name. Either holds until `advance`, or another such fork.
        """
        with self.lock:
            if force is not _NO_MOVE or exclude is not None:
                step = self.steps if at is None else whole_number("at", at, 0, self.steps)
                root = root_after(self._roots, step)
                settings["barred"] = self._slots_to_bar(root, force, exclude)
            return super().fork(at=at, **settings)

    def _slots_to_bar(self, root: Root, force: Action, exclude: Any) -> list[int]:
        actions, names = root.place.actions, root.place.names(self._driver.referee)
        if root.place.odds is not None:
            raise InputError("Chance is to move at the root, so no move can be forced or excluded.")
        if force is not _NO_MOVE and exclude is not None:
            raise InputError("Give force= or exclude=, not both.")
        if exclude is None:
            return sorted(set(range(len(actions))) - {actions.index(named(force, names))})
        is_one = isinstance(exclude, str) or not isinstance(exclude, Iterable)
        if is_one or (isinstance(exclude, tuple) and exclude in actions):
            exclude = [exclude]
        return sorted({actions.index(named(move, names)) for move in exclude})

    def _bar(self) -> None:
        barred, slots = self.settings.barred, set(range(len(self._roots[-1].place.actions)))
        if barred and not set(barred) < slots:
            raise InputError(
                f"At least one of the root's {len(slots)} moves must be left to search, and only "
                "those can be excluded."
            )
        bar(self._driver.trees, barred)
        self._driver.recount()

    @property
    def ends(self) -> bool:
        return self.settings.budget is not None or self.settings.solver or self.done

    def reserve(self, steps: int | None) -> None:
        self._log.room(self._driver.reserve(steps, SIMULATION.itemsize))

    def work(self, limit: int) -> None:
        self._driver.simulate(limit, self._log)

    def retune(self) -> None:
        self._driver.tune(self.settings)
        self._bar()

    def record_of(self, step: int) -> Simulation:
        root = root_after(self._roots, step - 1)
        value, _, depth, slot = self._log.rows[step - 1].item()
        value = self._driver.referee.scale.for_player(value, root.player) + 0.0  # not -0.0
        return Simulation(step, root.place.actions[slot], depth, value)

    def _steps_by_root(self) -> Array:
        return np.diff([*(root.step for root in self._roots), self.steps])

    def columns(self) -> dict[str, Array]:
        rows, roots = self._log.rows, self._roots
        every = [action for root in roots for action in root.place.actions]
        plain = all(type(action) is int and abs(action) < 2**63 for action in every)
        actions = np.fromiter(every, np.int64 if plain else object, len(every))
        counts = self._steps_by_root()
        offsets = np.cumsum([0, *(len(root.place.actions) for root in roots[:-1])])
        movers = np.repeat([root.player for root in roots], counts)
        return {
            "step": np.arange(1, self.steps + 1),
            "action": actions[np.repeat(offsets, counts) + rows["slot"]],
            "depth": rows["depth"].astype(np.int64),
            "value": self._driver.referee.scale.for_player(rows["value"], movers) + 0.0,
        }

    def code(self) -> dict[str, Any]:
        return self._driver.code("state", self._driver.starts[0])

    def dump(self) -> Saved:
        saved = saving.dump(self._driver, "state")
        saved.put_records("log", self._log.rows)
        saved.put_records("past_root_moves", np.concatenate([root.moves for root in self._roots]))
        saved.data["roots"] = [[root.step, root.node, root.player] for root in self._roots]
        if self._terms is not None:
            self._terms.dump(saved)
        saved.shared = *saved.shared, [root.place for root in self._roots]
        return saved

    def seal(self, saved: Saved) -> None:
        evidence.add(saved, self._driver)

    def restore(self, saved: Saved, code: dict[str, Any]) -> None:
        starts = None if code.get("state") is None else [code["state"]]
        driver = saving.restore(saved, code, starts, self.settings)
        self._set_up(driver, Log(saved.records("log", SIMULATION)))
        if self._terms is not None:
            self._terms.restore(saved)
        moves = saved.records("past_root_moves", ROOT_MOVE)
        places = saved.shared[-1] if saved.shared else (driver.first_places or [])[:1]
        for slots in driver.played[len(places) - 1 :]:
            places.append(places[-1].after(driver.referee, int(slots[0])))
        for (step, node, player), place in zip(saved.data["roots"], places, strict=True):
            own, moves = np.split(moves, [len(place.actions)])
            self._roots.append(Root(step, node, place, player, own))
        saving.check_log(self._log.rows, self._roots, driver.trees, self.settings.trace)
        self._bar()

    def forget_after(self, step: int) -> None:
        past = self.trace.tree_after(step)
        self._roots = [root for root in self._roots if root.step <= step]
        self._trace = None
        self._log.truncate(step)
        if self._terms is not None:
            self._terms.truncate(step)
        self._driver.rewind(past, self._roots)
