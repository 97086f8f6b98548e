"""What rewards are found to be paid for, in worlds where that is known."""

import numpy as np
import pytest
from feature_worlds import errands
from helpers import episode, run_without_report
from small_learners import one_try, rule_learner, sample_of

from tapm.agents import load_policy
from tapm.analysis import load_run
from tapm.analysis.report.learned import learned_sections
from tapm.envs.simulators.experience import EARLIER, FIRST
from tapm.models.rules.described import described
from tapm.models.rules.language import Term
from tapm.programs import Config

TERMS = [Term("coins", 6), Term("door", 2), Term("lamp", 2)]


def payments(pay, step_cost=0.0):
    """Of three options, each of which changes every feature at random."""
    rng, rows = np.random.default_rng(0), []
    for before, after in rng.integers([6, 2, 2], size=(900, 2, 3)):
        option = int(rng.integers(3))
        rows.append(one_try(before, option, after, pay(before, option, after, rng) - step_cost))
    book = rule_learner(TERMS, sample_of(rows), options=3).rulebook
    return {str(x): amount for x, amount in described(book, "abc").payments}, book.usual_reward


@pytest.mark.parametrize("step_cost", [0, 0.25])
def test_a_reward_for_a_condition_that_turns_true_is_shared_by_all_options(step_cost):
    def pay(before, option, after, rng):
        return 5.0 * (before[0] < 4 <= after[0]) - 2.0 * (before[1] > after[1])

    found, usual = payments(pay, step_cost)
    assert found == pytest.approx({"coins ≥ 4": 5, "door = 0": -2}) and usual == -step_cost


@pytest.mark.parametrize(
    "pay",
    [lambda before, option, after, rng: 1.0 * (option == 1), lambda *x: x[-1].normal()],
    ids=["one option's own reward", "noise"],
)
def test_other_rewards_are_no_payments(pay):
    assert payments(pay)[0] == {}


@pytest.mark.parametrize(("later", "remembered"), [(0, (0,)), (1, ())])
def test_an_intent_is_remembered_only_if_its_first_completion_pays_otherwise(later, remembered):
    rng, rows = np.random.default_rng(0), []
    for first in rng.random(200) < 0.4:
        reward = (1 if first else later) + rng.normal(0, 0.1)
        rows.append(one_try((0, 0, 0), 0, (0, 0, 1), reward, recall=[FIRST if first else EARLIER]))
    assert rule_learner(TERMS, sample_of(rows), intents=["lit"]).rulebook.remembered == remembered


def test_a_policy_runs_each_errand_once_and_goes_home_and_the_report_says_why(tmp_path):
    settings = {"steps": 1500, "eval_every": 1500, "eval_episodes": 1}
    out = run_without_report(Config(env=errands(), **settings, out=tmp_path / "run"))
    policy, env = load_policy(out, seed=0), errands().make_env()
    assert [episode(env, policy, seed) for seed in range(5)] == [(4.5, 5)] * 5
    facts = learned_sections({"": load_run(out)})[1].facts
    assert {x for x in facts if "first time" in facts[x]} == {
        f"the intent 'at {n}'" for n in range(4)
    }
