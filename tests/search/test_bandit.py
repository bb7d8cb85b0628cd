import math

import numpy as np
import pytest

from labkit import LabkitError
from labkit.search import Bandit
from tests.toys import jittery, my_ucb, same_history

ARMS = [0.2, 0.5, 0.8]
RULES = ["ucb1", "discounted", "epsilon", "thompson", jittery]


def only_for(rule, discount):
    """The settings that only this rule takes."""
    return {"discounted": {"gamma": discount}, "epsilon": {"epsilon": 0.15}}.get(rule, {})


@pytest.mark.parametrize(("rule", "discount"), [("ucb1", 1), ("discounted", 0.9)])
def test_ucb_scores_follow_from_the_history(rule, discount):
    bandit = Bandit(ARMS, rule=rule, **only_for(rule, discount), c=0.7, drift=0.02).run(150)
    arms, rewards = bandit.history["arm"], bandit.history["reward"]
    assert list(arms[:3]) == [0, 1, 2]
    for step in range(4, 151):
        weights = discount ** np.arange(step - 1)[::-1]
        for arm, score in bandit.explain(step).scores.items():
            own = weights * (arms[: step - 1] == arm)
            mean = own @ rewards[: step - 1] / own.sum()
            assert score == pytest.approx(
                mean + 0.7 * math.sqrt(math.log(weights.sum()) / own.sum())
            )


@pytest.mark.parametrize("rule", RULES)
def test_the_explained_scores_give_the_pull_that_was_made(rule):
    bandit = (
        Bandit(ARMS, rule=rule, drift=0.01)
        .run(60)
        .fork(**only_for(rule, 0.8) or {"c": 0.3} if rule != "thompson" else {}, seed=5)
        .run(60)
    )
    for step in np.random.default_rng(0).permutation(120) + 1:
        choice = bandit.explain(step)
        assert (
            choice.action
            == bandit.history["arm"][step - 1]
            == max(choice.scores, key=choice.scores.get)
        )
        assert choice.scores == {
            a: sum(term[a] for term in choice.terms.values()) for a in range(3)
        }
        assert choice.why.startswith(f"Chose arm {choice.action}: ")
    assert same_history(bandit.fork(at=80).run(40), bandit)


@pytest.mark.parametrize("rule", RULES[:4])
def test_every_rule_finds_the_best_arm(rule):
    arms = Bandit(ARMS, rule=rule, **only_for(rule, 0.999)).run(5000).arms()
    assert arms.pulls[2] > 4000 and arms.means[2] == pytest.approx(0.8, abs=0.04)


def test_epsilon_is_the_share_of_random_pulls():
    pulls = Bandit([0, 0, 0, 1], rule="epsilon", epsilon=0.2).run(40_000).arms().pulls
    assert pulls / 40_000 == pytest.approx([0.05, 0.05, 0.05, 0.85], abs=0.005)


def test_thompson_draws_from_the_beta_posterior():
    from scipy import stats

    draws = []
    for seed in range(600):
        bandit = Bandit([1, 0], rule="thompson", seed=seed)
        for arm in (0, 0, 0, 1):
            bandit.pull(arm)
        draws.append([*bandit.run(1).explain(5).scores.values()])
    first, second = np.transpose(draws)
    assert stats.kstest(first, stats.beta(4, 1).cdf).pvalue > 0.01
    assert stats.kstest(second, stats.beta(1, 2).cdf).pvalue > 0.01


def test_rules_meet_the_same_drifting_arms_and_forgetting_pays():
    def runs(rule):
        return [Bandit(ARMS, rule=rule, drift=0.01, c=0.5, seed=s).run(8000) for s in range(20)]

    steady, forgetful = runs("ucb1"), runs("discounted")
    walk = np.array([steady[0].arms(step).chances for step in range(2000)])
    assert np.array_equal(walk[-1], forgetful[0].arms(1999).chances)
    assert (
        walk.min() >= 0
        and walk.max() <= 1
        and np.diff(walk, axis=0).std() == pytest.approx(0.01, rel=0.05)
    )
    assert sum(run.regret for run in forgetful) < 0.7 * sum(run.regret for run in steady)


def test_pulls_by_hand_count():
    bandit = Bandit([1, 0, 0.25], rule="hand")
    assert [bandit.pull(arm)[1:] for arm in (1, 0, 1)] == [
        (1, 0, 0, 1.0, True),
        (0, 1, 1, 1.0, True),
        (1, 0, 1, 2.0, True),
    ]
    assert bandit.done and bandit.run(5).steps == 3
    assert bandit.explain(3).why == "Chose arm 1: it was picked by hand."
    helped = Bandit(ARMS)
    helped.pull(0)
    assert helped.step().arm == 1


def test_one_rule_function_serves_trees_and_bandits():
    assert same_history(Bandit(ARMS, rule=my_ucb).run(300), Bandit(ARMS).run(300))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Bandit([]), "at least 1"),
        (lambda: Bandit(0), "arms must be"),
        (lambda: Bandit([0.5, 1.5]), "cannot take 1.5 for arms"),
        (lambda: Bandit([0.5, math.nan]), "for arms"),
        (lambda: Bandit(rule="tompson"), "Did you mean 'thompson'"),
        (lambda: Bandit(epsilom=0.1), "Did you mean 'epsilon'"),
        (lambda: Bandit(3).pull(3), "from 0 to 2"),
        (lambda: Bandit(3).explain(1), "no pull"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(LabkitError, match=words):
        call()
