"""How well AlphaZero plays after some minutes from scratch, with its default settings."""

import argparse
import statistics
from collections.abc import Iterator

from benchmarks.timing import describe_machine, table
from labkit.alphazero import AlphaZero
from labkit.games import AlphaBetaPlayer, DotsAndBoxes, PerfectPlayer, match

GAMES = 500


def rows(game: DotsAndBoxes, minutes: float, seeds: int, device: str) -> Iterator[list[object]]:
    depth_3, scores = AlphaBetaPlayer(game, depth=3), []
    perfect = PerfectPlayer(game) if game.num_actions <= 24 else None

    def judge(name: str, player: object, iterations: object, seed: int) -> list[object]:
        result = match(game, player, depth_3, GAMES, seed=seed, progress=False)
        scores.append(result.score)
        seats = f"{result.as_first.score:.1%} / {result.as_second.score:.1%}"
        second = (
            perfect and match(game, player, perfect, GAMES, seed=seed, progress=False).as_second
        )
        return [
            name,
            iterations,
            f"{result.score:.1%}",
            seats,
            f"{second.score:.1%}" if second else "",
        ]

    for seed in range(seeds):
        zero = AlphaZero(game, seed=seed, device=device).run(seconds=60 * minutes, progress=False)
        yield judge(f"seed {seed}", zero.player(150), zero.steps, seed)
    if seeds > 1:
        yield ["median", "", f"{statistics.median(scores):.1%}", "", ""]
    if game == DotsAndBoxes(3, 3):
        shipped = AlphaZero.pretrained(device=device)
        yield judge("the shipped net", shipped.player(150), shipped.steps, 0)
    if perfect:
        yield judge("perfect play", perfect, "", 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=3)
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    describe_machine("numba", "torch")
    board = DotsAndBoxes(options.size, options.size)
    header = [f"{options.size}x{options.size}, {options.minutes:g} minutes", "iterations"]
    header += ["against depth 3", "as first / second", "as second against perfect play"]
    table(header, rows(board, options.minutes, options.seeds, options.device))
