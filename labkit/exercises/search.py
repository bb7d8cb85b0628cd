"""The exercises on bandits, tree search and debugging."""

import math
import statistics
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from labkit.exercises import ENDGAME
from labkit.exercises.verdict import UNANSWERED, Verdict
from labkit.games import DotsAndBoxes, solve
from labkit.search import MCTS, Bandit, Moment, Option


def check_bonus(bonus: Callable[[float, int, int], Any]) -> Verdict:
    for c, steps in ((1.0, 20), (2.0, 150), (0.5, 7)):
        choice = Bandit([0.2, 0.5, 0.6], c=c).run(steps + 1).explain(steps + 1)
        for arm, wanted in choice.terms["U"].items():
            arguments = c, steps, int(choice.visits[arm])
            if (given := bonus(*arguments)) in (None, ...):
                return UNANSWERED
            if not math.isclose(given, wanted, rel_tol=1e-6):
                return Verdict(False, f"bonus{arguments} gave {given:.4f}; UCB1 used {wanted:.4f}.")
    return Verdict(True, "those are the very numbers that UCB1 used.")


def _mean_regret(**settings: Any) -> float:
    runs = (Bandit([0.3, 0.5, 0.7], seed=seed, **settings) for seed in range(100))
    return statistics.mean(bandit.run(1000, progress=False).regret for bandit in runs)


def check_tune_c(c: float) -> Verdict:
    regret = _mean_regret(c=c)
    return Verdict(regret < 15, f"c = {c} has a mean regret of {regret:.1f}; the aim is under 15.")


def check_puct(rule: Callable[[Option], dict[str, Any]]) -> Verdict:
    def evaluator(states: Any) -> tuple[list[dict[int, float]], list[float]]:
        priors = [{line: 1.0 + line % 5 for line in game.legal(state)} for state in states]
        return priors, [math.sin(game.lines(state)) for state in states]

    game = DotsAndBoxes(2, 2)
    if ... in rule(Option(0, 0.0, 1, 0.5, 0.0, 2, 1.0, 0.5)).values():
        return UNANSWERED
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


def check_best_line(name: str) -> Verdict:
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


def check_credit(credit: Callable[[int, float], Any]) -> Verdict:
    for mover, outcome in ((0, 1.0), (1, 1.0), (1, -1.0), (0, -1.0), (1, 0.0)):
        if (given := credit(mover, outcome)) in (None, ...):
            return UNANSWERED
        if given != (wanted := ((1 - 2 * mover) * outcome + 1) / 2):
            return Verdict(False, f"credit({mover}, {outcome}) gave {given}, not {wanted}.")
    return Verdict(True, "a win counts 1 for its winner, a draw ½ and a loss 0.")


def check_extra_turn(condition: Callable[[Moment], Any]) -> Verdict:
    game = DotsAndBoxes(2, 2)
    trace = MCTS(game, game.after("b1", "a2", "d5", "e4", "c2")).run(150).trace
    for step in range(1, 151):
        movers = [game.player(trace.state(node)) for node in trace.path(step)[:-1]]
        wanted, given = any(a == b for a, b in pairwise(movers)), condition(trace.moment(step))
        if given is None or given is ...:
            return UNANSWERED
        if bool(given) != wanted:
            return Verdict(False, f"it gave {given} where the players who chose were {movers}.")
    return Verdict(True, "it holds exactly where a player chose twice in a row.")
