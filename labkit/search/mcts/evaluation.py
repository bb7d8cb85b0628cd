"""A user's evaluator and rule, as the loop calls them. Answers are checked before any is used."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from labkit.core.errors import InputError, blaming, brief
from labkit.core.jit import inlined, kernel, random
from labkit.core.memory import Array
from labkit.core.processes import interrupts
from labkit.games.builtin.compiled import Positions
from labkit.games.protocol import CHANCE, Action, Scale, State
from labkit.games.referee import Referee
from labkit.search.custom import PROVED, Rule, TermLog, Terms, apply_rule
from labkit.search.mcts.algorithm import USER_RULE, fill_table, start_rollout
from labkit.search.mcts.python_walker import PythonWalker
from labkit.search.mcts.solver import proved_moves
from labkit.search.mcts.tree import NONE, Tree, Trees, mean_value, tree_at
from labkit.search.mcts.walkers import Walker

Evaluator: TypeAlias = Callable[[Sequence[State]], tuple[Any, Any]]

_HUGE = 1e300
_CONTRACT = (
    "An evaluator returns (priors, values): priors as an array (batch, num_actions) or one "
    "{action: prior} for each state, and values as an array (batch,) for the player to move."
)


class Evaluation(NamedTuple):
    """A checked answer."""

    priors: Array  # (batch, num_actions), or (batch, most legal moves) if `by_slot`
    values: Array  # (batch,), for the mover
    by_slot: bool


def _numbers(name: str, thing: Any) -> Array:
    try:
        if hasattr(thing, "detach"):  # a torch tensor, perhaps on a GPU or in half precision
            thing = thing.detach().cpu().double().numpy()
        return np.array(thing, float, order="C")
    except (TypeError, ValueError, RuntimeError):
        raise InputError(
            f"The evaluator's {name} are not an array of numbers: {brief(thing)}. {_CONTRACT}"
        ) from None


def _by_slot(priors: Sequence[Mapping[Action, Any]], legal: list[list[Action]]) -> list[list[Any]]:
    width = max(map(len, legal))
    for given, actions in zip(priors, legal, strict=True):
        if given and {type(key) is str for key in given}.isdisjoint(
            type(a) is str for a in actions
        ):
            raise InputError(
                f"The evaluator's priors have the keys {brief(list(given))}, but the legal actions "
                f"are {brief(actions)}. Key them by action, not by name."
            )
    return [
        [given.get(action, 0.0) for action in actions] + [0.0] * (width - len(actions))
        for given, actions in zip(priors, legal, strict=True)
    ]


def _check_range(
    name: str, numbers: Array, low: float, high: float, states: Sequence[State]
) -> None:
    if low <= numbers.min() and numbers.max() <= high:  # NaN fails both
        return
    place = tuple(np.argwhere(~((low <= numbers) & (numbers <= high)))[0])
    found = "NaN" if math.isnan(numbers[place]) else f"{numbers[place]:g}"
    expected = "finite and not negative: probabilities, not logits"
    if name == "values":
        expected = f"from {low:.5g} to {high:.5g}" if high < _HUGE else "finite"
    raise InputError(
        f"The evaluator gave {found} among the {name} for state {place[0]} of its batch:\n"
        f"{brief(states[int(place[0])])}\nIts {name} must be {expected}."
    )


def evaluate(
    evaluator: Evaluator,
    states: Sequence[State],
    legal: Callable[[], list[list[Action]]],
    referee: Referee,
) -> Evaluation:
    """Ask about `states`. `legal` gives their legal actions, and is called only if need be."""
    batch = len(states)
    with blaming("The evaluator"), interrupts.allowed():
        answer = evaluator(states[:])
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        raise InputError(f"The evaluator gave {brief(answer)}. {_CONTRACT}")
    priors, values = answer
    by_slot = isinstance(priors, list | tuple) and all(isinstance(p, Mapping) for p in priors)
    if by_slot and len(priors) != batch:
        raise InputError(f"The evaluator gave {len(priors)} priors for {batch} states. {_CONTRACT}")
    priors = _numbers("priors", _by_slot(priors, legal()) if by_slot else priors)
    values = _numbers("values", values)
    width = None if by_slot else getattr(referee.game, "num_actions", None)
    if priors.ndim != 2 or priors.shape != (batch, width or priors.shape[1]) or not priors.size:
        expected = f"({batch}, {width or 'num_actions'})"
        raise InputError(
            f"The evaluator's priors have shape {priors.shape}, not {expected}. {_CONTRACT}"
        )
    if values.shape != (batch,):
        raise InputError(
            f"The evaluator's values have shape {values.shape}, not ({batch},). {_CONTRACT}"
        )
    _check_range("priors", priors, 0.0, _HUGE, states)
    low, high = referee.scale if referee.is_bounded else (-_HUGE, _HUGE)
    slack = 5e-7 * (high - low)  # for a network's rounding
    _check_range("values", values, low - slack, high + slack, states)
    return Evaluation(priors, values, by_slot)


@kernel
def _sort_new_leaves(leaves: Array, running: Array, over: Array) -> tuple[int, int]:
    """List the trees whose new leaf is a running game, and a finished one. Returns both counts."""
    n_running = n_over = 0
    for i in range(len(leaves)):
        if leaves[i]["active"] and leaves[i]["node"] == NONE:
            if leaves[i]["moves"]:
                running[n_running] = i
                n_running += 1
            else:
                over[n_over] = i
                n_over += 1
    return n_running, n_over


@kernel
def _take_answer(
    leaves: Array,
    which: Array,
    given: Array,
    values: Array,
    columns: Array,
    scale: Scale,
    priors: Array,
) -> None:
    """Give the leaves `which` their values, and their legal moves' priors.

    given: (batch, any); values: (batch,), for the movers; columns: (trees, slots), each move's
    column in `given`; priors: (trees, width), the result.
    """
    for row, i in enumerate(which):
        leaf = leaves[i]
        leaf["value"] = scale.low + scale.high - values[row] if leaf["player"] else values[row]
        legal_priors(given[row], columns[i], leaf["moves"], priors[i])


@inlined
def legal_priors(given: Array, columns: Array, moves: int, priors: Array) -> None:
    """Scale `given` at the first `moves` `columns` to sum to 1. Priors of all 0 become even."""
    total = 0.0
    for slot in range(moves):
        total += given[np.uint64(columns[slot])]
    for slot in range(moves):
        priors[slot] = given[np.uint64(columns[slot])] / total if total > 0 else 1 / moves


class BatchEvaluator:
    """Asks an evaluator about the new leaves of all trees at once.

    A finished game is not asked about: it is worth (1 - margin) outcome + margin lead.
    """

    def __init__(self, evaluator: Evaluator, referee: Referee, margin: float) -> None:
        self._evaluator, self._referee, self._margin = evaluator, referee, margin

    def __call__(self, trees: Trees, walker: Walker, root: bool) -> Array:
        """Write the leaves' values, and return their moves' priors: (trees, width)."""
        leaves, priors = trees.leaves, np.empty(trees.root_moves.shape, np.float32)
        running, over = np.empty(len(leaves), np.int64), np.empty(len(leaves), np.int64)
        n_running, n_over = _sort_new_leaves(leaves, running, over)
        running, over = running[:n_running], over[:n_over]
        if n_over and self._margin:
            leaves["value"][over] = self.with_margin(walker.states(over), leaves["value"][over])
        if self._referee.has_chance:
            is_chance = leaves["player"][running] == CHANCE
            self._value_chance(trees, cast(PythonWalker, walker), running[is_chance], root)
            running = running[~is_chance]
        if len(running):
            given, values, by_slot = evaluate(
                self._evaluator,
                walker.states(running),
                lambda: walker.legal(running),
                self._referee,
            )
            if by_slot:
                columns = np.tile(np.arange(given.shape[1]), (len(leaves), 1))
            else:
                columns = walker.action_table(running, given.shape[1])
            _take_answer(leaves, running, given, values, columns, self._referee.scale, priors)
        return priors

    def _value_chance(self, trees: Trees, walker: PythonWalker, which: Array, root: bool) -> None:
        """The evaluator knows only players' positions, so it is asked about one drawn outcome."""
        asked = {}
        for i in which.tolist():
            tree = tree_at(trees, i)
            start_rollout(tree, root)
            place, gained = walker.past_chance(tree)
            tree.leaf["value"] = gained + tree.head["discount"] * (place.outcome or 0.0)
            if place.actions:
                asked[i] = place
        if asked:
            places = asked.values()
            states, legal = [p.state for p in places], [list(p.actions) for p in places]
            values = evaluate(self._evaluator, states, lambda: legal, self._referee).values
            for (i, place), value in zip(asked.items(), values, strict=True):
                value = self._referee.scale.for_player(value, place.player)
                trees.leaves["value"][i] += trees.heads["discount"][i] * value

    def with_margin(self, states: Sequence[State], outcomes: Array) -> Array:
        """Player 0's values of finished games."""
        values: Array = outcomes + self._margin * (self._leads(states) - outcomes)
        return values

    def checked(self, states: Sequence[State]) -> tuple[Array, Array]:
        """The answer of an evaluator that is known to give float32 arrays of the right shapes."""
        with interrupts.allowed():
            priors, values = self._evaluator(states)
        if not math.isfinite(priors.sum() + values.sum()):
            _check_range("priors", priors, 0.0, _HUGE, states)
            _check_range("values", values, -1.0, 1.0, states)
        return priors, values

    def _leads(self, states: Sequence[State]) -> Array:
        """In one call if the class that defines the game's `lead` also has `leads(words)`."""
        game: Any = self._referee.game
        if isinstance(states, Positions):
            owner = next((cls for cls in type(game).__mro__ if "lead" in vars(cls)), object)
            if "leads" in vars(owner):
                return np.asarray(game.leads(states.words))
        with interrupts.allowed():
            return np.array([self._referee.lead(state) for state in states])


class UserRule:
    """A user's function as a `SelectionRule`. Its answers go to `terms`, if that is set."""

    walker: PythonWalker  # the driver sets these two
    c: float

    def __init__(self, function: Rule) -> None:
        self.function = function
        self.terms: TermLog | None = None

    def choose(self, tree: Tree, node: int, explain: bool) -> int:
        """The slot to take at `node`."""
        with interrupts.allowed():
            actions = list(self.walker.place(tree, int(node)).actions)
        terms, steps = self.ask(tree, node, actions, self.c), int(tree.head["steps"])
        if self.terms is not None:
            self.terms.add(steps + 1, [terms])
        return terms.winner()

    def ask(self, tree: Tree, node: int, actions: list[Action], c: float) -> Terms:
        """The function's terms for the moves of `node`, at the tree's next step."""
        head, depth, above = tree.head, 0, node
        while above > head["root"]:
            depth, above = depth + 1, tree.nodes[above]["parent"]
        random.start(tree.stream, head["seed"], USER_RULE + depth, head["steps"])
        fill_table(tree, node)
        parent = mean_value(tree, node), int(tree.stats[node]["visits"])
        with interrupts.allowed():
            terms = apply_rule(self.function, actions, tree.table, parent, c, tree.stream)
        terms = terms.barring(proved_moves(tree, node), PROVED)
        return terms if depth else terms.barring(tree.root_moves["barred"][: len(actions)])
