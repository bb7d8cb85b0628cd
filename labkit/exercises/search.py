"""The exercises on bandits, tree search and debugging."""

import math
import statistics
from collections.abc import Callable
from itertools import pairwise, product
from typing import Any

from labkit.core.errors import brief
from labkit.exercises import ENDGAME
from labkit.exercises.answers import WrongAnswerError, agrees, ask, number, plain, written
from labkit.exercises.verdict import Verdict
from labkit.games import DotsAndBoxes, solve
from labkit.search import MCTS, Bandit, Moment, Option


def check_bonus(bonus: Callable[[float, int, int], Any]) -> Verdict:
    for c, steps in ((1.0, 20), (2.0, 150), (0.5, 7)):
        choice = Bandit([0.2, 0.5, 0.6], c=c).run(steps + 1).explain(steps + 1)
        for arm, wanted in choice.terms["U"].items():
            arguments = c, steps, int(choice.visits[arm])
            given = ask(bonus, *arguments)
            if not agrees(given, wanted):
                return Verdict(
                    False, f"bonus{arguments} gave {written(given, 4)}; UCB1 used {wanted:.4f}."
                )
    return Verdict(True, "those are the very numbers that UCB1 used.")


def _mean_regret(**settings: Any) -> float:
    runs = (Bandit([0.3, 0.5, 0.7], seed=seed, **settings) for seed in range(100))
    return statistics.mean(bandit.run(1000, progress=False).regret for bandit in runs)


def check_tune_c(answer: Any) -> Verdict:
    c = number(answer)
    regret = _mean_regret(c=c)
    return Verdict(
        regret < 15, f"c = {c:g} has a mean regret of {regret:.1f}; the aim is under 15."
    )


def check_puct(rule: Callable[[Option], dict[str, Any]]) -> Verdict:
    def evaluator(states: Any) -> tuple[list[dict[int, float]], list[float]]:
        priors = [{line: 1.0 + line % 5 for line in game.legal(state)} for state in states]
        return priors, [math.sin(game.lines(state)) for state in states]

    def terms(move: Option) -> dict[str, float]:
        given = ask(rule, move)
        if not isinstance(given, dict):
            raise WrongAnswerError(f'return terms by name, as in {{"Q": ...}}, not {brief(given)}.')
        return {name: number(term) for name, term in given.items()}

    game = DotsAndBoxes(2, 2)
    terms(Option(0, 0.0, 1, 0.5, 0.0, 2, 1.0, 0.5))  # outside a search, which rewords errors
    ours, yours = (
        MCTS(game, rule=each, evaluator=evaluator, c=1.7).run(60) for each in ("puct", terms)
    )
    for step in range(1, 61):
        for wanted, given in zip(ours.trace.explain(step), yours.trace.explain(step), strict=True):
            for action, score in wanted.scores.items():
                if not agrees(given.scores[action], score):
                    return Verdict(
                        False,
                        f"in simulation {step} you score {wanted.names[action]} at "
                        f"{given.scores[action]:.4f}, and PUCT at {score:.4f}.",
                    )
    return Verdict(True, "your rule builds the same tree as PUCT.")


def check_best_line(answer: Any) -> Verdict:
    game, name = DotsAndBoxes(3, 3), str(answer).strip().lower()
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
    for mover, outcome in product((0, 1), (1.0, -1.0, 0.0)):
        given, wanted = ask(credit, mover, outcome), ((1 - 2 * mover) * outcome + 1) / 2
        if not agrees(given, wanted):
            return Verdict(False, f"credit({mover}, {outcome}) gave {given}, not {wanted}.")
    return Verdict(True, "a win counts 1 for its winner, a draw ½ and a loss 0.")


def check_extra_turn(condition: Callable[[Moment], Any]) -> Verdict:
    game = DotsAndBoxes(2, 2)
    openings = "b1 a2 d5 e4 c2", "b1 a2 d5 e4 d1 a4", "b1 a2 d5 e4 d1 a4 b5"
    traces = [MCTS(game, game.after(*moves.split())).run(150).trace for moves in openings]
    for trace, step in product(traces, range(1, 151)):
        movers = [game.player(trace.state(node)) for node in trace.path(step)[:-1]]
        wanted, given = any(a == b for a, b in pairwise(movers)), condition(trace.moment(step))
        entries = plain(given)
        if hasattr(given, "shape") and isinstance(entries, list) and len(entries) != 1:
            return Verdict(False, f"it gave the array {entries}. Reduce that to True or False.")
        if bool(given) != wanted:
            return Verdict(False, f"it gave {given} where the players who chose were {movers}.")
    return Verdict(True, "it holds exactly where a player chose twice in a row.")
