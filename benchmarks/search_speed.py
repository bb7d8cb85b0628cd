"""Rollout UCT beside OpenSpiel's C++ MCTS: the same game, position, c and simulations."""

import random
from collections.abc import Iterator
from typing import Any

import pyspiel

from benchmarks.timing import describe_machine, one_core, race, table
from labkit.games import ConnectFour, DotsAndBoxes
from labkit.search import MCTS

C = 1.4
GAMES = {
    "Dots-and-Boxes 3x3": (DotsAndBoxes(3, 3), "dots_and_boxes(num_rows=3,num_cols=3)"),
    "Connect Four": (ConnectFour(), "connect_four"),
}
# (random moves played first, simulations, repeats)
CASES = [(0, 1_000, 101), (0, 10_000, 21), (0, 100_000, 9), (0, 1_000_000, 3), (6, 10_000, 21)]


def measure(game: Any, twin: Any, moves: int, simulations: int, repeats: int) -> list[float]:
    """Seconds for OpenSpiel, labkit untraced and labkit traced, from set-up to chosen move."""
    positions = []
    for seed in range(repeats):
        ours, theirs, generator = game.initial(), twin.new_initial_state(), random.Random(seed)
        for _ in range(moves):
            action = generator.choice(game.legal(ours))
            ours, theirs = game.play(ours, action), theirs.child(action)
        positions.append((ours, theirs))

    def openspiel(seed: int) -> object:
        rollouts = pyspiel.RandomRolloutEvaluator(1, seed)
        bot = pyspiel.MCTSBot(twin, rollouts, C, simulations, 16_000, False, seed, False)
        return bot.step(positions[seed][1])

    def labkit(seed: int, trace: bool) -> object:
        search = MCTS(game, positions[seed][0], c=C, seed=seed, trace=trace)
        return search.run(simulations, progress=False).best_action

    return race([openspiel, lambda s: labkit(s, False), lambda s: labkit(s, True)], repeats)


def rows() -> Iterator[list[str]]:
    for title, (game, name) in GAMES.items():
        MCTS(game).run(100).best_action  # noqa: B018 (loads the kernels)
        for moves, simulations, repeats in CASES:
            peer, plain, traced = measure(
                game, pyspiel.load_game(name), moves, simulations, repeats
            )
            yield [
                title + (f", {moves} moves in" if moves else ""),
                f"{simulations:,}",
                f"{simulations / peer / 1e3:,.0f}k",
                f"{simulations / plain / 1e3:,.0f}k",
                f"{peer / plain:.1f}×",
                f"{traced / plain:.2f}×",
            ]


if __name__ == "__main__":
    one_core()
    describe_machine("numba", "open-spiel")
    table(["game", "simulations", "OpenSpiel /s", "labkit /s", "ratio", "cost of tracing"], rows())
