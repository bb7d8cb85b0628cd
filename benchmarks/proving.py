"""Pass rates of RMaxTS and its ablations on a problem file, or on labkit's own theorems."""

import argparse
from typing import Any

import numpy as np

from benchmarks.timing import describe_machine, table
from labkit.prover import THEOREMS, Lean, TacticSampler, Theorem, TheoremSet, read_theorems

METHODS: dict[str, dict[str, Any]] = {
    "RMaxTS": {},
    "single pass": {"rule": "single_pass"},
    "UCT": {"rule": "uct"},
    "UCB1": {"rule": "ucb1"},
    "no state comment": {"state_comment": False},
}
ONE_TACTIC = "omega", "simp", "decide", "grind"


def interval(by_theorem: np.ndarray, sign: str = "") -> str:
    """A mean in percent, with a 95% interval from resampling the theorems."""
    draws = np.random.default_rng(0).choice(by_theorem, (10_000, len(by_theorem))).mean(1)
    low, high = 100 * np.quantile(draws, [0.025, 0.975])
    return f"{100 * by_theorem.mean():{sign}.1f} ({low:{sign}.0f} to {high:{sign}.0f})"


def closed_by_one(lean: Lean, theorems: list[Theorem], tactics: list[str]) -> int:
    limit = TacticSampler.suggests["heartbeats"]

    def closes(theorem: Theorem) -> bool:
        return any(lean.check(theorem, f"  {each}", heartbeats=limit) for each in tactics)

    return sum(job.result() for job in [lean.submit(lambda t=t: closes(t)) for t in theorems])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?")
    parser.add_argument("--exclude", nargs="*", default=[])
    parser.add_argument("--methods", nargs="*", default=list(METHODS), choices=METHODS)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    theorems = read_theorems(options.file) if options.file else list(THEOREMS.values())
    describe_machine()
    with Lean() as lean:
        tactics = [each for each in ONE_TACTIC if each not in options.exclude]
        count = closed_by_one(lean, theorems, tactics)
        print(f"Lean {lean.version}. One of {tactics} closes {count} of {len(theorems)}.\n")
        sampler = TacticSampler(options.exclude)
        sets = [
            [
                TheoremSet(theorems, lean, proposer=sampler, seed=seed, **METHODS[name]).run()
                for seed in range(options.seeds)
            ]
            for name in options.methods
        ]
    # Each is (methods, seeds, theorems).
    proved = np.array([[each.history["proved"] for each in row] for row in sets])
    seconds = np.array([[each.lean_seconds for each in row] for row in sets])
    # All get the time in which the quickest of those that failed spent its samples.
    in_time = proved & (seconds <= np.where(proved, np.inf, seconds).min(0))
    rates, timed = proved.mean(1), in_time.mean(1)
    header = ["method", "proved, by seed", "% at 128 samples", "against the first"]
    table(
        [*header, "% at equal Lean time", "against the first", "Lean's seconds a seed"],
        (
            [
                name,
                ", ".join(map(str, proved[i].sum(1))),
                interval(rates[i]),
                interval(rates[i] - rates[0], "+") if i else "",
                interval(timed[i]),
                interval(timed[i] - timed[0], "+") if i else "",
                f"{seconds[i].sum(1).mean():.0f}",
            ]
            for i, name in enumerate(options.methods)
        ),
    )


if __name__ == "__main__":
    main()
