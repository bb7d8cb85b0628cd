"""Every exercise takes a right answer in any array type, and no answer that is nearly right."""

import math
from itertools import pairwise

import numpy as np
import pytest
import torch

import labkit
from labkit.exercises import _MODULES, check


def minimax(tree, is_max):
    if not isinstance(tree, list):
        return tree
    return (max if is_max else min)(minimax(child, not is_max) for child in tree)


def always_max_first(tree, is_max):
    return minimax(tree, True)


def puct(move):
    return move.c * move.prior * max(move.parent_visits, 1) ** 0.5 / (1 + move.visits)


def repeats(moment):
    return [a.player == b.player for a, b in pairwise(moment.choices)]


def differences(one, other):
    matching = sum(abs(one[link] - other[link]) for link in one.keys() & other.keys())
    return len(one.keys() ^ other.keys()) + 0.4 * matching


def cross_entropies(logits, shares):
    return -(shares * logits.log_softmax(1)).sum(1)


def darts(estimate):
    class Darts(labkit.Run):
        hits = 0

        def take_step(self, rng):
            self.hits += int(np.hypot(*rng.random(2)) < 1)
            return {"pi": estimate(self.hits, self.steps + 1)}

    return Darts


RIGHT = {
    "bonus": lambda c, total, own: c * math.sqrt(math.log(total) / own),
    "tune c": 0.5,
    "credit": lambda mover, outcome: (1 + (-outcome if mover else outcome)) / 2,
    "extra turn": lambda moment: any(repeats(moment)),
    "value targets": lambda movers, z: [-z if mover else z for mover in movers],
    "policy loss": lambda logits, shares: float(cross_entropies(logits, shares).mean()),
    "distance": lambda one, other: differences(one, other) / max(len(one), len(other)),
    "no hidden node": -0.25,
    "back up": lambda w, n, reward, gamma: (gamma * w + reward, gamma * n + 1),
    "largest count": 100,
    "misplaced": lambda tiles: sum(tile not in (0, at) for at, tile in enumerate(tiles, 1)),
    "steps": 11,
    "rewind": lambda a, b, c: [*range(a, c), *range(c, b - 1, -1)],
    "ramp": -1,
    "minimax": minimax,
    "best order": [[3, 12, 8], [2, 4, 6], [2, 5, 14]],
    "too bold": 1.3,
    "one more roll": lambda at_stake: (5 * at_stake + 20) / 6,
    "bellman": lambda outcomes, gamma: sum(p * (r + gamma * v) for p, r, v in outcomes),
    "accept": lambda longer, temperature: math.exp(-max(longer, 0) / temperature),
}
NAMES = [name for names in _MODULES.values() for name in names]


def changed(answer, change):
    return (lambda *arguments: change(answer(*arguments))) if callable(answer) else change(answer)


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_answer_may_be_an_array_or_a_tensor(name):
    for kind in np.array, torch.tensor, np.atleast_1d:
        assert (verdict := check(name, changed(RIGHT[name], kind))), verdict


@pytest.mark.parametrize("kind", [np.array, torch.tensor])
def test_so_may_the_terms_of_a_rule_and_an_estimate(kind):
    assert check("puct", lambda move: {"Q": kind(move.q), "U": kind(puct(move))})
    assert check("darts", darts(lambda hits, count: kind(4 * hits / count)))
    assert check("best line", np.str_("D1"))
    assert {*RIGHT, "puct", "darts", "best line"} == set(NAMES)


@pytest.mark.parametrize("name", RIGHT)
def test_nan_and_too_many_numbers_are_wrong(name):
    for change in (lambda x: np.array(x) * np.nan), (lambda x: np.array([x, x])):
        verdict = check(name, changed(RIGHT[name], change))
        assert not verdict and "ambiguous" not in verdict.message


def test_dots_are_no_answer():
    unanswered = [check(name, ...) for name in NAMES]
    unanswered += [check(name, lambda *_: ...) for name in RIGHT if callable(RIGHT[name])]
    unanswered += [check("back up", lambda *_: (..., ...)), check("puct", lambda _: {"U": ...})]
    assert all("put your answer" in verdict.message for verdict in unanswered)


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("credit", lambda mover, z: (1 - z) / 2 if mover else max(z, 0)),
        ("value targets", lambda movers, z: [1 - 2 * mover for mover in movers]),
        ("value targets", lambda movers, z: [z if m == movers[0] else -z for m in movers]),
        ("policy loss", lambda logits, shares: cross_entropies(logits, shares).sum() / 2),
        ("policy loss", cross_entropies),
        ("puct", lambda move: {"Q": move.q, "U": puct(move) / move.c}),
        ("extra turn", lambda moment: any(repeats(moment)[:1])),
        ("extra turn", lambda moment: any(repeats(moment)[-1:])),
        ("extra turn", lambda moment: moment.depth > 2 or any(repeats(moment))),
        ("distance", lambda one, other: differences(one, other) / len(other)),
        ("back up", lambda w, n, reward, gamma: (gamma * w + (reward > 0), gamma * n + 1)),
        ("minimax", always_max_first),
        ("bellman", lambda outcomes, gamma: RIGHT["bellman"](outcomes, 0.9)),
        ("bellman", lambda outcomes, gamma: np.mean([r + gamma * v for _, r, v in outcomes])),
        ("darts", darts(lambda hits, count: 4 * hits / (count + 1))),
        ("steps", 11.4),
        ("largest count", 99.6),
        ("largest count", "100"),
    ],
)
def test_a_nearly_right_answer_is_wrong(name, answer):
    verdict = check(name, answer)
    assert not verdict and "Error" not in verdict.message


def test_an_answer_may_change_its_arguments():
    def targets(movers, z):
        movers[:] = RIGHT["value targets"](movers, z)
        return movers

    assert check("value targets", targets) and check("value targets", targets)
