"""Learned options beside a scripted one, through the whole pipeline on a tiny world."""

import numpy as np
import pytest
from helpers import ROOT, metrics, tapm

from tapm.agents import load_option, load_policy, plan
from tapm.envs import make_domain
from tapm.programs import Config, builder, resume, run
from tapm.programs.settings.defaults import resolve

GARDEN = f"{ROOT / 'examples' / 'garden.py'}:garden"
QUICK = {"env": GARDEN, "runtime": "inline", "eval_every": 1500, "eval_episodes": 20}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return run(Config(**QUICK, steps=3000, out=tmp_path_factory.mktemp("whole") / "run"))


def assert_learned(out):
    first, *_, last = metrics(out).itertuples()
    assert last.success_rate >= 0.9 and last.episode_length < first.episode_length / 2
    assert metrics(out, "learner").option_loss.iloc[-1] > 0


def test_options_model_and_plan_are_learned_together(whole):
    assert_learned(whole)
    assert metrics(whole).episode_length.iloc[-1] < 16  # the shortest way averages 13 steps
    options = metrics(whole, "options")
    # The plan may drop `fetch`, as `fill` learns to fetch on its way. The next test sees both.
    first, *_, last = options.query("option == 'fetch' and tries > 0").itertuples()
    assert first.successful < last.successful == 1 and last.duration < first.duration / 2
    assert options.affordable.iloc[-3:].max() < 0.7  # none suits every stage


def test_each_learned_option_goes_nearly_the_shortest_way_whatever_the_plan_chooses(whole):
    env, rng = make_domain(GARDEN).make_env(), np.random.default_rng(0)
    options, wasted = [load_option(whole, name) for name in ("fetch", "fill")], np.zeros((10, 2))
    for seed in range(10):
        observation, info = env.reset(seed=seed)
        for stage, option in enumerate(options):
            wasted[seed, stage] -= abs(observation["offsets"][stage]) + 1
            steps, seen = option.script(observation, info, rng), None
            while observation["stage"] == stage:
                observation, _, _, late, info = env.step(steps.send(seen))
                seen = observation, info
                wasted[seed, stage] += 1
                assert not late
    assert wasted.mean(axis=0).max() < 1


def test_the_stored_policy_holds_the_options(whole):
    env, policy, used = make_domain(GARDEN).make_env(), load_policy(whole, seed=0), []
    (observation, info), won, late = env.reset(seed=0), False, False
    while not (won or late):
        observation, _, won, late, info = env.step(policy.act(observation, info))
        used.append(policy.option)
    # `fill` learns to fetch the can on its way, and is then as quick with `fetch` as without.
    assert won and list(dict.fromkeys(used)) in (["fetch", "fill", "water"], ["fill", "water"])


def test_they_serve_a_new_goal_and_a_new_run(whole, tmp_path):
    env, policy = make_domain(GARDEN).make_env(), plan(whole, lambda x: x["stage"] == 2, seed=0)
    (observation, info), late = env.reset(seed=0), False
    while observation["stage"] < 2 and not late:
        observation, _, _, late, info = env.step(policy.act(observation, info))
    assert not late and policy.option == "fill"
    heir = run(Config(**QUICK, steps=1, start_from=whole, out=tmp_path))
    assert metrics(heir).success_rate[0] >= 0.9


def test_a_resumed_run_is_the_run_that_was_never_stopped(whole, tmp_path):
    halves = resume(run(Config(**QUICK, steps=1500, out=tmp_path / "run")), 3000)
    for log in ("learner", "evaluator", "options"):
        assert metrics(halves, log).equals(metrics(whole, log))
    with np.load(halves / "policy.npz") as one, np.load(whole / "policy.npz") as other:
        np.testing.assert_equal(dict(one), dict(other))


def test_only_the_tries_of_learned_options_fade():
    settings = resolve(Config(**QUICK))
    actor, core = builder.make_actor(settings, 0), builder.make_learner(settings).core
    actor.use(core.guidance())
    block = actor.collect()
    for _ in range(2):
        core.update(block)
    saved = core.save()
    kept = np.bincount(saved["counts/record/keys"] % 3, saved["counts/record/sums"][:, 0])
    assert kept / np.bincount(block.option) == pytest.approx([1 + 1 / 4, 1 + 1 / 4, 2])


@pytest.mark.slow
def test_they_are_learned_beside_counts_alone_too(tmp_path):
    assert_learned(run(Config(**QUICK, model="tabular", steps=3000, out=tmp_path)))


def test_they_are_learned_through_reverb_too(tmp_path):
    flags = "--runtime launchpad --steps 6000 --eval-every 6000 --eval-episodes 20 --no-report"
    done = tapm("run", "--env", GARDEN, *flags.split(), "--out", tmp_path / "run")
    assert done.returncode == 0, done.stderr
    assert_learned(tmp_path / "run")
