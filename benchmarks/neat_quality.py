"""How often and how soon NEAT solves XOR, parity and CartPole, with the default settings."""

import statistics
from typing import Any

import gymnasium

from benchmarks.timing import table
from labkit.neat import NEAT, CartPole, FunctionFit, Network


def solved(name: str, problem: FunctionFit) -> list[Any]:
    """A run is solved once its champion has every case right."""
    runs = [NEAT(problem, seed=seed) for seed in range(100)]
    for neat in runs:
        neat.run(
            300, until=lambda _, neat=neat: problem.accuracy(neat.champion) == 1, progress=False
        )
    runs = [neat for neat in runs if problem.accuracy(neat.champion) == 1]
    steps, hidden = [neat.steps for neat in runs], [len(neat.champion.hidden) for neat in runs]
    return [
        name,
        len(runs),
        f"{statistics.mean(steps):.1f}",
        max(steps),
        f"{statistics.mean(hidden):.2f}",
    ]


def in_gymnasium(champion: Network) -> float:
    environment, total = gymnasium.make("CartPole-v1"), 0.0
    for seed in range(100):
        (observation, _), over = environment.reset(seed=seed), False
        champion.reset()
        while not over:
            observation, reward, ended, cut, _ = environment.step(champion.act(observation))
            total, over = total + float(reward), ended or cut
    return total / 100


def balanced(name: str, *, velocities: bool) -> list[Any]:
    problem = CartPole(velocities=velocities)
    runs = [
        NEAT(problem, recurrent=not velocities, target=500, seed=s).run(300, progress=False)
        for s in range(5)
    ]
    scores = (f"{in_gymnasium(neat.champion):.1f}" for neat in runs)
    return [name, ", ".join(str(neat.steps) for neat in runs), ", ".join(scores)]


def main() -> None:
    problems = {"XOR": FunctionFit.xor(), "3-bit parity": FunctionFit.parity(3)}
    header = ["problem", "solved of 100", "mean generations", "most", "mean hidden nodes"]
    table(header, (solved(*each) for each in problems.items()))
    names = {"CartPole": True, "without velocities, recurrent": False}
    header = ["seeds 0 to 4", "generations", "mean return in Gymnasium"]
    table(header, (balanced(name, velocities=seen) for name, seen in names.items()))


if __name__ == "__main__":
    main()
