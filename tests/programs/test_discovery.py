"""Features and intents that come and go in a run, through the whole pipeline on a tiny world."""

import os
import shutil
import signal

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, episode, metrics, pids, rows, steps_in_checkpoint, tapm, wait_for
from vault import AHEAD, ARCH, GATE, HAND, LAMP, OPEN, Vault

from tapm.agents import load_model, load_option, load_policy, plan
from tapm.agents.evaluation.fresh import evaluate
from tapm.analysis.report.contents import write_report
from tapm.envs import UsageError, make_domain
from tapm.envs.simulators.trajectory import Trajectory
from tapm.envs.transitions import MalformedBlock
from tapm.models.discovery import discoverer
from tapm.models.discovery.abstraction import Abstraction
from tapm.models.discovery.revision import revise
from tapm.models.discovery.rules import BECOMES, REWARDED, TURNS, Component, Rule
from tapm.models.options import learner as option_learner
from tapm.models.rules.rulebook import Rulebook
from tapm.programs import Config, builder, resume, run
from tapm.programs.settings.defaults import resolve
from tapm.store.arrays import unnest
from tapm.store.rundir import RunDir

VAULT = f"{ROOT}/tests/support/vault.py:vault"
DESCRIBED = VAULT.replace(":vault", ":described")
SMALL = {"env": VAULT, "option_width": 32, "step_replays": 8, "learning_rate": 0.01}
QUICK = SMALL | {"runtime": "inline", "eval_every": 1000, "eval_episodes": 10}
QUICK |= {"discovery_start": 500, "intent_slots": 3}

LIT, HELD = (Rule(BECOMES, Component(0, place), after=1) for place in (LAMP, HAND))
OPENS = Rule(TURNS, Component(0, AHEAD), GATE, ARCH, OPEN)
LIGHT, TAKE = "observation[6] becomes 1", "observation[4] becomes 1"
UNLOCK = "action 4 turns observation[3] from 2 to 3"


def scripted(old, step, steps, task, *others):
    """The lamp comes and goes, and the gate takes its slot."""
    rules = [LIT.feature, LIT, HELD.feature, HELD, Rule(REWARDED)]
    if step < 1200:
        return old.revised(task.observations, step, dict.fromkeys(rules, 0), {})
    return old.revised(task.observations, step, {OPENS.feature: 0, OPENS: 0}, {LIT.feature: True})


@pytest.fixture(scope="module", autouse=True)
def traces():
    """In this process, revisions follow a script, and each compilation of an update is counted."""
    traces, update = [], option_learner.update
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(discoverer, "revise", scripted)
        patch.setattr(option_learner, "update", lambda *x: traces.append(1) or update(*x))
        yield traces


@pytest.fixture(scope="module")
def whole(tmp_path_factory, traces):
    traces.clear()
    out = run(Config(**QUICK, steps=4000, out=tmp_path_factory.mktemp("whole") / "run"))
    assert len(traces) == 2, "the update is compiled once without intents, and once with any"
    return out


def stored(out):
    with np.load(out / "policy.npz") as policy:
        return Abstraction.of(policy)


def paid_once(out):
    policy = RunDir(out).policy()
    return [policy["intent_names"][x] for x in Rulebook.of(policy["rulebook"].item()).remembered]


def test_options_come_and_go_in_the_logs_under_their_own_names(whole):
    logged = metrics(whole, "options").groupby("env_steps").option.agg(list)
    assert logged[0] == ["reward"] and logged[1000] == ["reward", LIGHT, TAKE, "is rewarded"]
    assert logged[2000] == logged[4000] == ["reward", TAKE, "is rewarded", UNLOCK]
    slots = {x.name: x.slot for x in stored(whole).discoveries}
    assert stored(whole).version == 2 and slots[UNLOCK] == slots[LIGHT]
    assert metrics(whole).mean_return.iloc[-1] >= 0.9


def test_a_run_that_is_resumed_between_changes_is_the_run_that_was_never_stopped(whole, tmp_path):
    halves = resume(run(Config(**QUICK, steps=1000, out=tmp_path / "run")), 2000)
    for log in ("learner", "evaluator", "options"):
        assert metrics(halves, log).equals(metrics(whole, log).query("env_steps <= 2000"))


def test_the_stored_policy_keeps_its_own_memory_and_plays_in_the_plain_environment(whole):
    policy = load_policy(whole, seed=0)
    assert sum(episode(make_domain(VAULT).make_env(), policy, seed)[0] for seed in range(5)) >= 4
    result = evaluate(whole, episodes=5)
    assert result["mean_return"] >= 0.8 and result["options"][-1]["option"] == UNLOCK


def test_discoveries_are_listed_and_serve_as_goals_and_as_skills(whole):
    model, opened = load_model(whole), UNLOCK.replace("turns", "has turned")
    assert model.features == ["observation[4]", opened]
    assert model.intents == [TAKE, "is rewarded", UNLOCK]
    assert model.predict({"observation[4]": 0, opened: 0}, TAKE).outcomes[0][0][model.features[0]]
    env, policy = Vault(), plan(whole, UNLOCK, seed=0)
    observation, _ = env.reset(seed=0)
    for _ in range(40):
        observation, *_ = env.step(policy.act(observation))
    assert ARCH in env.cells
    for goal, cause in {LIGHT: "retired at step 1,", opened: "a feature", "fly": "Unknown"}.items():
        with pytest.raises(UsageError, match=cause):
            plan(whole, goal)
    steps = load_option(whole, TAKE).script(*env.reset(seed=1))
    with pytest.raises(StopIteration):
        action = next(steps)
        for _ in range(25):
            action = steps.send((env.step(action)[0], {}))
    assert env.hand


def test_a_reward_that_comes_only_once_leads_no_policy_in_circles(whole, tmp_path, monkeypatch):
    def with_dropping(old, step, steps, task, *others):
        rules = [HELD.feature, HELD, HELD._replace(after=0), OPENS.feature, OPENS, Rule(REWARDED)]
        return old.revised(task.observations, step, dict.fromkeys(rules, 0), {})

    monkeypatch.setattr(discoverer, "revise", with_dropping)
    tipping = QUICK | {"env_args": {"tip": 1.0}, "intent_slots": 4}
    out = run(Config(**tipping, steps=4000, out=tmp_path / "run"))
    assert TAKE in paid_once(out) and not paid_once(whole)
    result = evaluate(out, episodes=10)
    assert result["mean_return"] > 1.5  # the tip, and mostly the prize
    tries = {x["option"]: x["tries"] for x in result["options"]}
    assert tries[TAKE.replace("becomes 1", "becomes 0")] < 10  # no dropping, to be tipped again
    fetching = plan(out, TAKE, seed=0)
    fetching.act(Vault().reset(seed=0)[0])
    assert fetching.option == TAKE


def test_the_report_tells_what_was_found_and_retired(whole, tmp_path):
    page = write_report([shutil.copytree(whole, tmp_path / "run")]).read_text()
    assert "What was discovered" in page and LIGHT in page and "of no use" in page


def test_a_larger_task_starts_with_the_discoveries(whole, tmp_path):
    larger = QUICK | {"env_args": {"length": 9}, "steps": 1, "start_from": whole}
    heir = run(Config(**larger, out=tmp_path / "heir"))
    assert stored(heir).rules == stored(whole).rules and metrics(heir).mean_return[0] >= 0.5
    with np.load(max((heir / "checkpoints").glob("*.npz"))) as saved:
        (labels,) = (saved[name] for name in saved if name.endswith("buffer/completed"))
    inherited = labels[: len(labels) // 2]  # its own few steps come last
    assert all((inherited[:, intent.slot] == 1).any() for intent in stored(heir).intents)
    with pytest.raises(UsageError, match="differ in their --discover"):
        run(Config(**larger, discover=False, out=tmp_path / "flat"))


def test_a_new_intent_is_labelled_in_old_steps_and_an_old_actor_does_no_harm():
    settings = resolve(Config(**QUICK | {"discovery_start": 200, "step_replays": 1}))
    actor, learner = builder.make_actor(settings, 0), builder.make_learner(settings)
    actor.use(learner.core.guidance())
    list(learner.start())

    def take_a_block():
        block = learner.core.read(actor.collect()._asdict())
        learner.learn_options(actor.single_steps())
        list(learner.learn(block, fresh=True))
        return learner.save()

    while not Abstraction.of(before := take_a_block()).version:
        pass
    after = [take_a_block() for _ in range(3)][-1]  # still by the first plan
    assert after["counters"][0] >= before["counters"][0] + 150
    assert after["counts/record/sums"][:, 0].sum() < before["counts/record/sums"][:, 0].sum()
    assert np.array_equal(after["counts/record/keys"], before["counts/record/keys"])
    steps = Trajectory.of(kept := unnest("options/buffer", after))
    lamp = steps.observation[0][:, LAMP]
    lit = steps.acted & (lamp == 0) & (np.roll(lamp, -1) == 1)
    put_out = steps.acted & (lamp == 1) & (np.roll(lamp, -1) == 0)
    assert lit[:200].any() and lit[-150:].any()
    assert np.array_equal(kept["completed"][:, 0], 1 * lit - put_out)
    actor.use(learner.core.guidance())
    block = actor.collect()._asdict()
    with pytest.raises(MalformedBlock, match="option runs from"):
        learner.core.read(block | {"option": block["option"] + 4})


def test_the_model_counts_no_try_in_which_an_actor_explored():
    given = {"discovery_start": 50, "block_size": 50, "exploration_completions": 0}
    settings = resolve(Config(**QUICK | given))
    actor, learner = builder.make_actor(settings, 0), builder.make_learner(settings)
    list(learner.start())
    tries, explored = [], []
    for _ in range(14):  # until before the script renumbers the options
        actor.use(learner.core.guidance())
        block = learner.core.read(actor.collect()._asdict())
        learner.learn_options(actor.single_steps())
        list(learner.learn(block, fresh=True))
        tries += block.columns["option"].tolist()
        explored += block.explored.tolist()
    assert any(explored)
    counted = np.bincount(np.array(tries)[~np.array(explored)])
    assert learner.save()["totals/tries"].tolist() == counted.tolist()


def test_without_discovery_there_is_only_the_rewards_option():
    core = builder.make_learner(resolve(Config(**QUICK, discover=False))).core
    assert not [name for name in core.save() if "abstraction" in name or "/heads/" in name]


def test_until_something_is_found_the_run_is_the_one_without_discovery(tmp_path, monkeypatch):
    monkeypatch.setattr(discoverer, "revise", revise)
    given = QUICK | {"env": "gym:Acrobot-v1", "steps": 1000, "eval_episodes": 1}
    found, flat = (run(Config(**given, discover=x, out=tmp_path / str(x))) for x in (True, False))
    assert stored(found) == Abstraction(QUICK["intent_slots"]) and stored(flat).is_fixed
    for log in ("learner", "evaluator", "options"):
        pd.testing.assert_frame_equal(metrics(found, log), metrics(flat, log), rtol=1e-3)
    assert RunDir.open(found).summary()["notes"] == RunDir.open(flat).summary()["notes"]


@pytest.mark.parametrize(
    ("given", "options"),
    [
        ("features", ["reward"]),
        pytest.param("intents", ["hold"], marks=pytest.mark.slow),
        pytest.param("skills", ["snatch", "stroll"], marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("steps", [1000, pytest.param(8000, marks=pytest.mark.slow)])
def test_what_is_given_stays_and_is_added_to(given, options, steps, tmp_path, monkeypatch):
    monkeypatch.setattr(discoverer, "revise", revise)
    settings = QUICK | {"env": DESCRIBED, "env_args": {"given": given}, "intent_slots": 8}
    settings |= {"eval_episodes": 10 if steps > 1000 else 1}
    assert resolve(Config(**settings)).discovering.discover_more == (given == "features")
    settings |= {"discover_more": True, "trial_tries": 10_000}
    out = resume(run(Config(**settings, steps=steps - 100, out=tmp_path / "run")), steps)
    model = load_model(out)
    assert model.features[:2] == ["key", "cell"] and "observation[4]" not in model.features
    assert model.options[: len(options)] == options and LIGHT in model.options
    assert ("key becomes 1" in model.options) == (given != "intents"), "a twin of 'hold'"
    assert not [name for name in model.options if name.startswith("cell")]
    won = episode(make_domain(VAULT).make_env(), load_policy(out, seed=0), 0)[0]
    if steps > 1000:
        assert UNLOCK in model.options and won and metrics(out).mean_return.iloc[-1] >= 0.8
    if given == "features" and steps > 1000:  # until then its option is little better than chance
        env, policy = Vault(), plan(out, "key becomes 1", seed=0)
        observation, _ = env.reset(seed=0)
        assert any((observation := env.step(policy.act(observation))[0])[HAND] for _ in range(25))


def test_crafters_achievements_are_logged_though_no_feature_shows_them(tmp_path):
    pytest.importorskip("crafter")
    given = QUICK | {"env": "crafter-screen", "env_args": {"length": 100}, "eval_episodes": 2}
    out = run(Config(**given | {"step_replays": 1}, steps=400, out=tmp_path / "run"))
    assert not stored(out).discoveries and metrics(out, "learner").score.iloc[-1] > 0
    for log in (metrics(out), metrics(out, "learner")):
        rates = log.filter(like="achieved_").iloc[-1]
        assert len(rates) == 22
        assert log.score.iloc[-1] == pytest.approx(np.prod(1 + 100 * rates) ** (1 / 22) - 1, 1e-4)


@pytest.mark.slow
def test_they_are_found_and_retired_on_launchpad_across_a_resume(tmp_path):
    """In processes of their own, and so with no script."""
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]
    flags += ["--runtime", "launchpad", "--actors", "3", "--no-report"]
    flags += ["--set", "discovering.discovery_start=500"]
    flags += ["--steps", "3000", "--eval-every", "3000", "--eval-episodes", "10"]
    done = tapm("run", *flags, "--env-args", "lamp_life=800", "--out", out := tmp_path / "run")
    assert done.returncode == 0, done.stderr
    first = stored(out).discoveries
    done = tapm("resume", out, "--steps", 9000, "--no-report")
    assert done.returncode == 0, done.stderr
    assert [x[:3] for x in stored(out).discoveries[: len(first)]] == [x[:3] for x in first]
    assert {OPENS, Rule(REWARDED, before=0.25)} <= {x.rule for x in stored(out).discoveries}
    lamp = [x for x in stored(out).discoveries if x.rule.component == LIT.component]
    assert lamp and all(x.retired for x in lamp)
    logged = metrics(out, "options").query("env_steps == 9000").option.tolist()
    assert logged == ["reward", *(x.name for x in stored(out).intents)]
    assert metrics(out).mean_return.iloc[-1] >= 0.8


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_to_each_node_loses_no_row_discovery_or_counted_step(how, start, tmp_path):
    out, flags = tmp_path / "run", "--steps=16k --eval-every=500 --eval-episodes=1 --no-report"
    flags += " --set=discovering.discovery_start=600 --option-width=32 --checkpoint-seconds=0.5"
    launcher = start(f"--env={ROOT}/tests/support/vault.py:ring", *flags.split(), "--out", out)
    wait_for(lambda: rows(out) > 4)
    found = Abstraction.of(dict(np.load(out / "policy.npz"))).intents
    for node in ("actor-0", "evaluator", "learner", "replay"):
        os.kill(victim := pids(out)[node], how)
        wait_for(lambda node=node, victim=victim: pids(out).get(node, victim) != victim)
        seen = rows(out)
        wait_for(lambda seen=seen: rows(out) > seen)
    assert launcher.wait(120) == 0
    for log in ("learner", "evaluator"):
        assert metrics(out, log).env_steps.tolist() == list(range(0, 16_001, 500))
    assert found and {x.name for x in found} <= set(load_model(out).intents)
    assert steps_in_checkpoint(out) >= 16_000
