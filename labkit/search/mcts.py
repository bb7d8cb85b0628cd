"""Monte Carlo tree search as a run: one step is one simulation."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from labkit.core import interrupts
from labkit.core.errors import InputError, whole_number
from labkit.core.files import Saved
from labkit.core.memory import Array, Log
from labkit.core.run import Change, Run
from labkit.games.protocol import Action, Game, State, named
from labkit.games.referee import Referee
from labkit.search import store
from labkit.search.custom import Rule, TermLog
from labkit.search.driver import Driver, Root, new_log
from labkit.search.evaluation import Evaluator
from labkit.search.mcts_trace import MCTSTrace
from labkit.search.python_walker import Place
from labkit.search.settings import MCTSSettings, split_rule
from labkit.search.tree import ROOT_MOVE, SIMULATION

_NO_MOVE: Any = object()  # None may be an action


class Simulation(NamedTuple):
    """One step of a search."""

    step: int
    action: Action  # the move it made at the root
    depth: int  # how many moves down its leaf was
    value: float  # the leaf's value, for the player to move at the root


class MCTS(Run[MCTSSettings, Simulation]):
    """A search for the best move in `state`, by default the game's initial one.

    rule: "uct", "puct", "gumbel" (with `budget=`), or a function from an `Option` to named terms.
    evaluator: a function from states to (priors, values). Without one, priors are even and a
        leaf is valued by one random rollout.
    settings: c=1.4, seed=0, trace=True, budget, untried, noise, noise_alpha, considered,
        gumbel_scale and max_moves; see `MCTSSettings`.
    """

    kind = "mcts"
    unit = "simulation"
    _settings_model = MCTSSettings

    def __init__(
        self,
        game: Game,
        state: State = None,
        *,
        rule: str | Rule = "uct",
        evaluator: Evaluator | None = None,
        **settings: Any,
    ) -> None:
        name, function = split_rule(rule)
        super().__init__({"rule": name, **settings})
        referee = Referee(game)
        state = referee.running(state, "search for")
        self._set_up(Driver.plant(referee, [state], evaluator, function, self.settings), new_log())
        self._note_root(Place.of(referee, state))
        self._bar()

    def _set_up(self, driver: Driver, log: Log) -> None:
        self._driver, self._log = driver, log
        self._roots: list[Root] = []
        self._trace: MCTSTrace | None = None
        if driver.rule is not None and self.settings.trace:
            driver.terms = TermLog()

    def _note_root(self, place: Place) -> None:
        trees = self._driver.trees
        node, moves = int(trees.heads[0]["root"]), trees.root_moves[0, : len(place.actions)].copy()
        self._roots.append(
            Root(self.steps, node, place, int(trees.nodes[0, node]["player"]), moves)
        )

    @property
    def steps(self) -> int:
        """The number of simulations so far."""
        return len(self._log)

    @property
    def done(self) -> bool:
        """Whether the budget is spent, or `advance` has ended the game."""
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
            self._trace = MCTSTrace(self)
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
        """The mean result of each move that has been tried, for the player to move."""
        with self.lock:
            visits = self.visits
            return {action: q + 0.0 for action, q in self._at_root("q").items() if visits[action]}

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
        """The move to play: the most visited, or under Gumbel the survivor of the halving."""
        with self.lock:
            self._driver.referee.running(self.state, "choose")
            return self._roots[-1].place.actions[self._driver.summary()[1][0]]

    def advance(self, action: Action) -> "MCTS":
        """Play `action`, or the move of that name, and search on with all that is known below."""
        with self._changing():
            referee, place = self._driver.referee, self._roots[-1].place
            with interrupts.allowed():
                slot = place.actions.index(named(action, referee.names(place.state)))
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
                settings["barred"] = self._slots_to_bar(self._root_after(step), force, exclude)
            return super().fork(at=at, **settings)

    def _root_after(self, step: int) -> Root:
        return self._roots[bisect_right(self._roots, step, key=lambda root: root.step) - 1]

    def _slots_to_bar(self, root: Root, force: Action, exclude: Any) -> list[int]:
        state, actions = root.place
        names = self._driver.referee.names(state)
        if force is not _NO_MOVE and exclude is not None:
            raise InputError("Give force= or exclude=, not both.")
        if exclude is None:
            return sorted(set(range(len(actions))) - {actions.index(named(force, names))})
        is_one = isinstance(exclude, str) or not isinstance(exclude, Iterable)
        moves = (
            [exclude] if is_one or (isinstance(exclude, tuple) and exclude in actions) else exclude
        )
        return sorted({actions.index(named(move, names)) for move in moves})

    def _bar(self) -> None:
        barred, slots = self.settings.barred, set(range(len(self._roots[-1].place.actions)))
        if barred and not set(barred) < slots:
            raise InputError(
                f"At least one of the root's {len(slots)} moves must be left to search, and only "
                "those can be excluded."
            )
        store.bar(self._driver.trees, barred)

    @property
    def _ends(self) -> bool:
        return self.settings.budget is not None or self.done

    def _reserve(self, steps: int | None) -> None:
        self._log.room(self._driver.reserve(steps, SIMULATION.itemsize))

    def _advance(self, limit: int) -> None:
        self._driver.simulate(limit, self._log)

    def _retune(self) -> None:
        self._driver.tune(self.settings)
        self._bar()

    def _record(self, step: int) -> Simulation:
        root = next(root for root in reversed(self._roots) if root.step < step)
        value, _, depth, slot = self._log.rows[step - 1].item()
        return Simulation(
            step, root.place.actions[slot], depth, (1 - 2 * root.player) * value + 0.0
        )

    def _steps_by_root(self) -> Array:
        return np.diff([*(root.step for root in self._roots), self.steps])

    def _columns(self) -> dict[str, Array]:
        rows, roots = self._log.rows, self._roots
        every = [action for root in roots for action in root.place.actions]
        plain = all(type(action) is int and abs(action) < 2**63 for action in every)
        actions = np.fromiter(every, np.int64 if plain else object, len(every))
        counts = self._steps_by_root()
        offsets = np.cumsum([0, *(len(root.place.actions) for root in roots[:-1])])
        return {
            "step": np.arange(1, self.steps + 1),
            "action": actions[np.repeat(offsets, counts) + rows["slot"]],
            "depth": rows["depth"].astype(np.int64),
            "value": np.repeat([1 - 2 * root.player for root in roots], counts) * rows["value"]
            + 0.0,
        }

    def _code(self) -> dict[str, Any]:
        return self._driver.code("state", self._driver.starts[0])

    def _dump(self) -> Saved:
        saved = self._driver.dump("state")
        saved.put_records("log", self._log.rows)
        saved.put_records("past_root_moves", np.concatenate([root.moves for root in self._roots]))
        saved.data["roots"] = [[root.step, root.node, root.player] for root in self._roots]
        if self._driver.terms is not None:
            self._driver.terms.dump(saved)
        return saved

    def _restore(self, saved: Saved, code: dict[str, Any]) -> None:
        starts = None if code.get("state") is None else [code["state"]]
        driver = Driver.restore(saved, code, starts, self.settings)
        self._set_up(driver, Log(saved.records("log", SIMULATION)))
        if driver.terms is not None:
            driver.terms.restore(saved)
        moves, places = (
            saved.records("past_root_moves", ROOT_MOVE),
            [Place.of(driver.referee, driver.starts[0])],
        )
        for slots in driver.played:
            places.append(places[-1].after(driver.referee, int(slots[0])))
        for (step, node, player), place in zip(saved.data["roots"], places, strict=True):
            own, moves = np.split(moves, [len(place.actions)])
            self._roots.append(Root(step, node, place, player, own))
        rows, size = self._log.rows, driver.trees.heads[0]["nodes"]
        widths = np.repeat([len(place.actions) for place in places], self._steps_by_root())
        sound = (rows["slot"] >= 0) & (rows["slot"] < widths)
        if not np.all(
            sound & ((rows["leaf"] > 0) & (rows["leaf"] < size) | (not self.settings.trace))
        ):
            raise InputError("its log names nodes or moves that its tree lacks.")
        self._bar()

    def _rewind(self, step: int) -> None:
        stats, driver = self.trace._stats_after(step), self._driver
        self._roots = [root for root in self._roots if root.step <= step]
        self._trace = None
        self._log.truncate(step)
        driver.rewind(step, stats, self._roots)
