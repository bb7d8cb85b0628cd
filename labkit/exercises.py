"""Checks for the notebooks' exercises. A check never raises: it says what is still wrong."""

import math
import statistics
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

from labkit.core.errors import InputError, brief, suggest
from labkit.games import DotsAndBoxes, solve
from labkit.modelcheck import EightPuzzle
from labkit.modelcheck.heuristics import as_cost
from labkit.prover.arms import HERE, Arms
from labkit.search import MCTS, Bandit, Moment, Option

__all__ = ["ENDGAME", "check"]

# The moves that lead to the position of the exercise "best line", on a board of 3x3 boxes.
ENDGAME = "g2 d7 d5 e2 c2 f7 a4 c4 f5 b1 a6 g4 b7 f3 f1 e4".split()  # noqa: SIM905


class Verdict(NamedTuple):
    """Whether an answer is right, and why."""

    passed: bool
    message: str

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"{'✓ Correct' if self.passed else '✗ Not yet'}: {self.message}"


_UNANSWERED = Verdict(False, "put your answer in place of the dots, and run the cell again.")


def _ucb1_bonus(bonus: Callable[[float, int, int], Any]) -> Verdict:
    for c, steps in ((1.0, 20), (2.0, 150), (0.5, 7)):
        choice = Bandit([0.2, 0.5, 0.6], c=c).run(steps + 1).explain(steps + 1)
        for arm, wanted in choice.terms["U"].items():
            arguments = c, steps, int(choice.visits[arm])
            if (given := bonus(*arguments)) in (None, ...):
                return _UNANSWERED
            if not math.isclose(given, wanted, rel_tol=1e-6):
                return Verdict(False, f"bonus{arguments} gave {given:.4f}; UCB1 used {wanted:.4f}.")
    return Verdict(True, "those are the very numbers that UCB1 used.")


def _mean_regret(**settings: Any) -> float:
    runs = (Bandit([0.3, 0.5, 0.7], seed=seed, **settings) for seed in range(100))
    return statistics.mean(bandit.run(1000, progress=False).regret for bandit in runs)


def _tune_c(c: float) -> Verdict:
    regret = _mean_regret(c=c)
    return Verdict(regret < 15, f"c = {c} has a mean regret of {regret:.1f}; the aim is under 15.")


def _puct_rule(rule: Callable[[Option], dict[str, Any]]) -> Verdict:
    def evaluator(states: Any) -> tuple[list[dict[int, float]], list[float]]:
        priors = [{line: 1.0 + line % 5 for line in game.legal(state)} for state in states]
        return priors, [math.sin(game.lines(state)) for state in states]

    game = DotsAndBoxes(2, 2)
    if ... in rule(Option(0, 0.0, 1, 0.5, 0.0, 2, 1.0, 0.5)).values():
        return _UNANSWERED
    ours, yours = (MCTS(game, rule=each, evaluator=evaluator).run(60) for each in ("puct", rule))
    for step in range(1, 61):
        for wanted, given in zip(ours.trace.explain(step), yours.trace.explain(step), strict=True):
            for action, score in wanted.scores.items():
                if not math.isclose(score, given.scores[action], abs_tol=1e-6):
                    return Verdict(
                        False,
                        f"in simulation {step} you score {wanted.names[action]} at "
                        f"{given.scores[action]:.4f}, and PUCT at {score:.4f}.",
                    )
    return Verdict(True, "your rule builds the same tree as PUCT.")


def _winning_line(name: str) -> Verdict:
    game = DotsAndBoxes(3, 3)
    state = game.after(*ENDGAME)
    exact = solve(game, state).values(state)
    values = {game.action_name(line): value for line, value in exact.items()}
    if name not in values:
        return Verdict(False, f"name one of the free lines: {', '.join(values)}.")
    result = {1.0: "wins", 0.0: "draws", -1.0: "loses"}[values[name]]
    best = values[name] == max(values.values())
    return Verdict(
        best, f"against perfect play {name} {result}{'.' if best else '; there is better.'}"
    )


def _value_targets(targets: Callable[[list[int], float], Any]) -> Verdict:
    game = DotsAndBoxes(1, 2)
    for moves in ("b1 b3 a2 d1 d3 e2 c2", "b1 b3 a2 c2 d1 d3 e2", "b1 d1 b3 a2 d3 c2 e2"):
        *states, end = (game.after(*moves.split()[:count]) for count in range(8))
        movers, outcome = [game.player(state) for state in states], game.outcome(end) or 0.0
        if (given := targets(movers, outcome)) in (None, ...):
            return _UNANSWERED
        if list(given) != (wanted := [outcome * (1 - 2 * mover) + 0.0 for mover in movers]):
            return Verdict(False, f"targets({movers}, {outcome}) gave {given}, not {wanted}.")
    return Verdict(True, "each position gets its own mover's result, however the turns fall.")


def _policy_loss(loss: Callable[[Any, Any], Any]) -> Verdict:
    import torch

    from labkit.alphazero.learner import losses

    logits = torch.tensor([[4.0, 0.0, -1.0], [0.5, 1.0, 0.0]])
    shares, no_values = torch.tensor([[1.0, 0.0, 0.0], [0.25, 0.5, 0.25]]), torch.zeros(2)
    if (given := loss(logits, shares)) is None or given is ...:
        return _UNANSWERED
    wanted, twice = (
        float(losses(each, no_values, shares, no_values)[0]) for each in (logits, logits.softmax(1))
    )
    if math.isclose(float(given), wanted, rel_tol=1e-4):
        return Verdict(True, "that is the loss which the net trains on.")
    hint = " The softmax was taken twice." * math.isclose(float(given), twice, rel_tol=1e-4)
    return Verdict(False, f"your loss is {float(given):.4f}, and it should be {wanted:.4f}.{hint}")


def _credit(credit: Callable[[int, float], Any]) -> Verdict:
    for mover, outcome in ((0, 1.0), (1, 1.0), (1, -1.0), (0, -1.0), (1, 0.0)):
        if (given := credit(mover, outcome)) in (None, ...):
            return _UNANSWERED
        if given != (wanted := ((1 - 2 * mover) * outcome + 1) / 2):
            return Verdict(False, f"credit({mover}, {outcome}) gave {given}, not {wanted}.")
    return Verdict(True, "a win counts 1 for its winner, a draw ½ and a loss 0.")


def _breakpoint(condition: Callable[[Moment], Any]) -> Verdict:
    game = DotsAndBoxes(2, 2)
    trace = MCTS(game, game.after("b1", "a2", "d5", "e4", "c2")).run(150).trace
    for step in range(1, 151):
        movers = [game.player(trace.state(node)) for node in trace.path(step)[:-1]]
        wanted, given = any(a == b for a, b in pairwise(movers)), condition(trace.moment(step))
        if given is None or given is ...:
            return _UNANSWERED
        if bool(given) != wanted:
            return Verdict(False, f"it gave {given} where the players who chose were {movers}.")
    return Verdict(True, "it holds exactly where a player chose twice in a row.")


def _link_distance(distance: Callable[[Any, Any], Any]) -> Verdict:
    one = {(1, 3): 1.0, (2, 3): -1.0}
    others = {(1, 3): 2.0, (2, 3): -1.5}, {(1, 3): -1.0, (2, 4): 1.0, (4, 3): 0.0, (1, 4): 3.0}
    for other, wanted in zip((one, *others), (0.0, 0.4 * 1.5 / 2, (4 + 0.4 * 2) / 4), strict=True):
        if (given := distance(one, other)) in (None, ...):
            return _UNANSWERED
        if not math.isclose(given, wanted, abs_tol=1e-9):
            return Verdict(False, f"from {one} to {other} you get {given:.3f}, not {wanted:.3f}.")
    return Verdict(True, "that is how NEAT tells species apart.")


def _no_hidden_node(fitness: float) -> Verdict:
    if math.isclose(fitness, -0.25, abs_tol=0.006):
        return Verdict(True, "answering ½ every time, or missing one case outright, is the best.")
    if fitness > -0.25:
        return Verdict(False, "a single sigmoid cannot do that well. A fitness is never above 0.")
    return Verdict(False, "answering ½ every time already does better than that.")


def _discounted_sums(back_up: Callable[[float, float, float, float], Any]) -> Verdict:
    arms = Arms()
    for reward, gamma in ((1.0, 0.99), (0.0, 0.5), (1.0, 0.9)):
        arguments = *arms.sums[0, HERE], reward, gamma
        arms.back_up([0], reward, gamma)
        if (given := back_up(*arguments)) in (None, ...):
            return _UNANSWERED
        if math.dist(given, wanted := arms.sums[0, HERE]) > 1e-9:
            return Verdict(False, f"back_up{arguments} gave {given}; the search has {wanted}.")
    return Verdict(True, "those are the search's own W and N.")


def _largest_count(count: float) -> Verdict:
    if math.isclose(count, 100, abs_tol=0.5):
        return Verdict(True, "N stays under 1 / (1 − gamma), so no bonus ever falls to zero.")
    return Verdict(False, "which N does N → 0.99 N + 1 leave as it is?")


def _admissible(misplaced: Callable[[tuple[int, ...]], Any]) -> Verdict:
    for moves in (0, 1, 9, 30):
        tiles = EightPuzzle.shuffled(moves).initial()
        if (given := misplaced(tiles)) in (None, ...):
            return _UNANSWERED
        if given != (wanted := sum(not home for home in EightPuzzle().features(tiles).values())):
            return Verdict(
                False, f"misplaced({tiles}) gave {given}, not {wanted}. The gap is no tile."
            )
    return Verdict(True, "a move mends at most one tile, so this is never too many.")


def _steps_from_value(steps: float) -> Verdict:
    if round(steps) == round(as_cost(0.6, 0.95)):
        return Verdict(
            True, "0.95 to the 10th is 0.6, and the step into the goal is not discounted."
        )
    return Verdict(False, "a goal that is d steps away is worth 0.95 ** (d - 1).")


def _rewind_walk(walk: Callable[[int, int, int], Any]) -> Verdict:
    for a, b, c in ((2, 4, 6), (0, 1, 2), (3, 4, 9)):
        if (given := walk(a, b, c)) in (None, ...):
            return _UNANSWERED
        if list(given) != (wanted := [c - abs(step) for step in range(a - c, c - b + 1)]):
            return Verdict(False, f"rewind({a}, {b}, {c}) gave {list(given)}, not {wanted}.")
    return Verdict(True, "the turning point comes once, and the walk ends on b.")


def _ramp_reversed(r: float) -> Verdict:
    if math.isclose(r, -1, abs_tol=0.02):
        return Verdict(True, "the ramp rises just as evenly as the truth falls.")
    return Verdict(False, "the ramp still rises from 0 to 1. What does true progress do?")


_CHECKS: dict[str, Callable[[Any], Verdict]] = {
    "bonus": _ucb1_bonus,
    "tune c": _tune_c,
    "puct": _puct_rule,
    "best line": _winning_line,
    "value targets": _value_targets,
    "policy loss": _policy_loss,
    "credit": _credit,
    "extra turn": _breakpoint,
    "distance": _link_distance,
    "no hidden node": _no_hidden_node,
    "back up": _discounted_sums,
    "largest count": _largest_count,
    "misplaced": _admissible,
    "steps": _steps_from_value,
    "rewind": _rewind_walk,
    "ramp": _ramp_reversed,
}


def check(exercise: str, answer: Any) -> Verdict:
    """Judge `answer` to the exercise of that name."""
    if exercise not in _CHECKS:
        raise InputError(f"There is no exercise {brief(exercise)}. {suggest(exercise, _CHECKS)}")
    try:
        return _UNANSWERED if answer is ... else _CHECKS[exercise](answer)
    except Exception as error:
        return Verdict(False, f"{type(error).__name__}: {error}")
