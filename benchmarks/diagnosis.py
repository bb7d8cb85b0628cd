"""How often `diagnose` names a planted bug, and how often it finds one where there is none."""

import argparse
from collections import Counter

from benchmarks.timing import table
from labkit.search import diagnose
from tests.search import planted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--first-seed", type=int, default=1_000, help="the tests use those below 100"
    )
    first = parser.parse_args().first_seed
    tallies: dict[str, Counter[str]] = {}
    for bug, (kind, shapes, _) in planted.BUGS.items():
        tally = tallies.setdefault(kind, Counter())
        tally["bugs"] += 1
        for shape in shapes.split():
            for seed in range(first, first + 6):
                found = {
                    each.kind for each in diagnose(planted.planted(bug, shape, seed), oracle=False)
                }
                tally.update({"searches": 1, "named": kind in found, "alone": found == {kind}})
                if found != {kind}:
                    print(f"{bug} in {shape}, seed {seed}: {', '.join(found) or 'nothing'} found")
    tallies["all"] = sum(tallies.values(), Counter())
    columns = "bugs", "searches", "named", "alone"
    print()
    table(
        ["kind", *columns], ([kind, *(each[c] for c in columns)] for kind, each in tallies.items())
    )
    numbers = range(first, first + 300)
    false = [n for n in numbers if diagnose(planted.sound(n), oracle=False)]
    print(f"Correct searches with a finding of a bug: {len(false)} of {len(numbers)} {false or ''}")


if __name__ == "__main__":
    main()
