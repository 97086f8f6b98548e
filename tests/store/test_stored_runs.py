"""Runs that earlier releases stored. The fixtures are never regenerated."""

import json
import shutil

import gymnasium
import numpy as np
import pytest
import tomli
from helpers import ROOT, episode, metrics, run_without_report, summary

from tapm.agents import load_model, load_policy, plan
from tapm.agents.evaluation import final
from tapm.agents.evaluation.fresh import evaluate
from tapm.agents.policies.simulator import SimulatorSolution
from tapm.analysis import load_run
from tapm.envs import make_domain
from tapm.models.counts.features import CUT
from tapm.programs import Config, resume
from tapm.programs.cli import main
from tapm.programs.settings.config import FIELDS
from tapm.store.arrays import unnest
from tapm.store.checkpoints import find, learned_by
from tapm.store.domain import stored_domain
from tapm.store.migrations.checkpoints import current_checkpoint, current_learner
from tapm.store.migrations.settings import FORMAT_VERSION, RETIRED
from tapm.store.rundir import RunDir

FIXTURES = ROOT / "tests" / "fixtures"
RECORD = "counts/record/sums"
STORED = sorted(FIXTURES.glob("format-1/*"))


@pytest.fixture(params=STORED, ids=lambda path: f"{path.parent.name}/{path.name}")
def run(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "run")


def test_a_stored_run_can_be_read(run, capsys):
    assert main(["status", str(run), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["state"] == "completed"
    stored, policy = load_run(run), load_policy(run)
    flags = [] if stored.config["env"] == "taxi" else ["--no-figures"]  # which take seconds
    assert main(["report", str(run), *flags]) == 0 and (run / "report.html").exists()
    assert stored.evaluator.success_rate.iloc[-1] == 1

    name = {"taxi": "Taxi-v4", "gym:FrozenLake-v1": "FrozenLake-v1"}[stored.config["env"]]
    env = gymnasium.make(name, **stored.config.get("env_args", {}))
    (state, _), ends = env.reset(seed=0), []
    while not any(ends):
        state, reward, *ends, _ = env.step(policy.act(state))
    assert reward > 0


@pytest.mark.parametrize("runtime", ["inline", "launchpad"])
def test_a_stored_run_can_be_resumed(run, runtime):
    before, steps = metrics(run), summary(run)["steps"]
    assert before.success_rate.iloc[0] == 0
    flags = [f"--steps={steps + 1}", f"--runtime={runtime}", "--no-report"]
    assert main(["resume", str(run), *flags]) == 0
    assert (summary(run)["runtime"], summary(run)["format_version"]) == (runtime, FORMAT_VERSION)
    after = metrics(run)
    assert after.iloc[:-1].equals(before)
    # One step teaches nothing, so all that is known comes from the checkpoint.
    assert (after.env_steps.iloc[-1], after.success_rate.iloc[-1]) == (steps + 1, 1)


@pytest.mark.parametrize("stored", sorted(FIXTURES.glob("format-2/*")), ids=lambda path: path.name)
def test_a_run_of_format_2_plays_and_resumes(stored, tmp_path):
    run, config = shutil.copytree(stored, tmp_path / "run"), load_run(stored).config
    env = make_domain(config["env"], **config.get("env_args", {})).make_env()
    assert episode(env, load_policy(run, seed=0), seed=0)[1] >= 1
    if config["planner"] != "q-learning":
        assert load_model(run).options
    before, after = metrics(run), metrics(resume(run, config["steps"] + 1))
    assert after.iloc[:-1][before.columns].equals(before)
    assert not [note for note in summary(run)["notes"] if "never" in note or "ever seen" in note]
    # One step teaches nothing, so the same episodes go as they did.
    assert after.mean_return.iloc[-1] == pytest.approx(before.mean_return.iloc[-1], abs=0.05)


FORMAT_3 = sorted(path for path in FIXTURES.glob("format-3/*") if path.is_dir())


def first_actions(run):
    """Those of the stored policy in the episode of seed 0, as rows of numbers."""
    config = load_run(run).config
    if config["env"] == "taxi":
        env = gymnasium.make("Taxi-v4")
    else:
        env = make_domain(config["env"], **config.get("env_args", {})).make_env()
    policy, (observation, info) = load_policy(run, seed=0), env.reset(seed=0)
    actions, ends = [], ()
    while len(actions) < 20 and not any(ends):
        action = policy.act(observation, info)
        parts = [action[key] for key in sorted(action)] if isinstance(action, dict) else [action]
        actions.append(np.concatenate(parts, axis=None).tolist())
        observation, _, *ends, info = env.step(action)
    return actions


@pytest.mark.parametrize("stored", FORMAT_3, ids=lambda path: path.name)
def test_a_run_of_format_3_opens_plays_and_resumes(stored, tmp_path):
    """`actions.json` has what each policy did in the release that stored it."""
    run, steps = shutil.copytree(stored, tmp_path / "run"), load_run(stored).config["steps"]
    played = json.loads((stored.parent / "actions.json").read_text())[stored.name]
    # That release added bonuses to a discovered option's values, and they decide its 12th action.
    alike = slice(11 if stored.name == "discovery" else None)
    assert first_actions(run)[alike] == played[alike]
    assert load_model(run).options
    before, after = metrics(run), metrics(resume(run, steps + 120))
    assert after.env_steps.iloc[-1] == steps + 120
    assert after.iloc[:-1][before.columns].equals(before)
    # So few steps are enough to train on, but all that is known comes from the checkpoint.
    last = before.iloc[-1]
    margin = last.get("mean_return_high", last.mean_return) - last.mean_return + 1e-6
    assert after.mean_return.iloc[-1] >= last.mean_return - margin


@pytest.mark.parametrize("name", ["counts", "table-episodes"])
def test_a_new_run_starts_from_a_stored_one(name, tmp_path):
    old = load_run(FIXTURES / "format-2" / name)
    settings = {x: old.config[x] for x in ("env", "model", "classifier", "starts", "affordances")}
    quick = {"steps": 1, "runtime": "inline", "out": tmp_path / "run", "start_from": old.path}
    new = metrics(run_without_report(Config(**settings, **quick)))
    assert new.mean_return[0] == pytest.approx(old.evaluator.mean_return.iloc[-1], abs=0.15)


FORMAT_4 = sorted(path for path in FIXTURES.glob("format-4/*") if path.is_dir())
PLAYED = json.loads((FIXTURES / "format-4" / "actions.json").read_text())


def hundred_actions(run):
    """Those of the stored policy in the episodes of the seeds 0, 1 and so on."""
    config = load_run(run).config
    env = make_domain(config["env"], **config.get("env_args", {})).make_env()
    policy, actions, seed = load_policy(run, seed=0), [], 0
    while len(actions) < 100:
        (observation, info), ends, seed = env.reset(seed=seed), (), seed + 1
        policy.reset()
        while len(actions) < 100 and not any(ends):
            actions.append(policy.act(observation, info))
            observation, _, *ends, info = env.step(actions[-1])
    return actions


def go_on(run, steps, runtime="inline"):
    flags = [f"--steps={steps}", f"--runtime={runtime}", "--no-report", "--quiet"]
    assert main(["resume", str(run), *flags]) == 0
    assert summary(run)["format_version"] == FORMAT_VERSION
    return metrics(run)


@pytest.mark.parametrize("stored", FORMAT_4, ids=lambda path: path.name)
def test_a_run_of_format_4_opens_plays_and_resumes(stored, tmp_path):
    """The checkpoint of each stopped run holds two snapshots that are still to be evaluated."""
    run, config = shutil.copytree(stored, tmp_path / "run"), load_run(stored).config
    # That release added bonuses to a discovered option's values, and they decide its 26th action.
    alike = slice(25 if stored.name == "discovery" else None)
    assert hundred_actions(run)[alike] == PLAYED[stored.name][alike]
    before = metrics(run)
    assert evaluate(run, 2)["env_steps"] == before.env_steps.iloc[-1]
    if config["planner"] != "q-learning":
        assert load_model(run).options
    steps, every = config["steps"] + 120, config["eval_every"]
    after = go_on(run, steps)
    assert list(after.env_steps) == [*range(0, steps, every), steps]
    assert after.iloc[: len(before)][before.columns].equals(before)
    last = before.iloc[-1]
    least = last.get("mean_return_low", last.mean_return) - 1e-6
    assert (after.mean_return.iloc[len(before) :] >= least).all()
    assert go_on(run, steps + 1).env_steps.iloc[-1] == steps + 1


def test_waiting_snapshots_are_evaluated_on_launchpad(tmp_path):
    run = shutil.copytree(FIXTURES / "format-4" / "factored-stopped", tmp_path / "run")
    assert list(go_on(run, 800, "launchpad").env_steps) == [0, 160, 320, 480, 640, 800]


def test_a_policy_with_a_sole_option_keeps_to_it(tmp_path):
    run = shutil.copytree(FIXTURES / "format-4" / "discovery", tmp_path / "run")
    np.savez(run / "policy.npz", **np.load(run / "policy.npz"), sole_option=2)
    # That release's bonuses decide the 11th action.
    played = hundred_actions(run)[:10]
    assert played == PLAYED["discovery with a sole option"][:10] != PLAYED["discovery"][:10]


NETWORK_VALUES = json.loads((FIXTURES / "network-values.json").read_text())


@pytest.mark.parametrize("stored", NETWORK_VALUES)
def test_stored_networks_give_the_values_that_format_4_gave(stored):
    run = RunDir.open(FIXTURES / stored)
    q_function = SimulatorSolution.of(run.policy()).q_function(stored_domain(run))
    for state, expected in NETWORK_VALUES[stored]:
        values = q_function.at(tuple(state))
        given = values.affordable, values.value, values.chance, values.patience
        assert np.concatenate(given) == pytest.approx(expected, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("name", ["counts", "factored"])
def test_an_old_best_policy_can_win_the_final_choice(name, tmp_path, monkeypatch):
    run, raced = shutil.copytree(FIXTURES / "format-4" / name, tmp_path / "run"), {}
    best = dict(np.load(run / "best.npz")) | {"mean_return": np.array(2.0)}  # beyond any other's
    np.savez(run / "best.npz", **best)
    played = evaluate(run, 20, best=True)

    def race(players, policies, seeds, head_start, real=final._race):
        raced.update(real(players, policies, seeds, head_start)[1])
        return "best", dict.fromkeys(raced, (0.0,))

    monkeypatch.setattr(final, "_race", race)
    go_on(run, summary(run)["steps"] + 1)
    assert raced["best"] and evaluate(run, 20) == played


BLACKJACK = [f"format-{n}/{name}" for n in (2, 3, 4) for name in ("counts", "factored")]


@pytest.mark.parametrize("stored", BLACKJACK)
def test_a_stored_model_predicts_and_plans(stored):
    """In Blackjack, option 0 sticks, which ends the episode, and option 1 draws a card."""
    model = load_model(FIXTURES / stored)
    total, dealer, ace = model.features
    forecast = model.predict({total: 20, dealer: 10, ace: 0}, model.options[0])
    assert forecast.duration == pytest.approx(1) and forecast.reward > -0.5
    policy = plan(FIXTURES / stored, lambda features: features[total] >= 19, seed=0)
    assert policy.act((12, 10, 0)) == 1


@pytest.mark.parametrize("stored", [*BLACKJACK, "format-4/discovery", "format-3/learned-options"])
def test_every_stored_try_is_both_counted_and_learned_from(stored):
    run = RunDir.open(FIXTURES / stored)
    learner = current_learner(learned_by(run), task := stored_domain(run).task)
    history, (tries, completions) = unnest("rules/history", learner), learner[RECORD].T[:2]
    count, _, steps, reward = learner["counts/outcomes/sums"].T[:4]
    is_whole = learner["counts/arrivals/rows"][learner["counts/outcomes/keys"] % 2**27, 2] != CUT
    weight, cut = history["weight"], count[~is_whole].sum()
    assert weight.sum() + cut == pytest.approx(tries.sum())
    assert weight @ history["rows/duration"] == pytest.approx(steps[is_whole].sum())
    assert weight @ history["rows/reward"] == pytest.approx(reward[is_whole].sum(), abs=1e-4)
    completed = weight @ history["rows/completed"].any(axis=1)
    assert completed == pytest.approx(completions.sum(), abs=cut + 1e-4)
    if stored in BLACKJACK:  # whose options take one step
        assert tries.sum() == learner["counters"][0]
    again = current_learner(learner, task)
    assert again.keys() == learner.keys() and all(again[x] is learner[x] for x in learner)


def test_a_waiting_snapshot_of_networks_knows_only_the_tries_up_to_its_step():
    run = RunDir.open(FIXTURES / "format-4" / "factored-stopped")
    arrays = current_checkpoint(find(run)[0].arrays, stored_domain(run).task)
    assert [arrays[f"snapshot-{n}/{RECORD}"][:, 0].sum() for n in (0, 1)] == [320, 480]


@pytest.mark.parametrize(
    "stored",
    [
        *("format-2/factored", "format-4/factored", "format-4/counts", "format-4/discovery"),
        *("format-4/own-parts-stopped", "format-4/factored-q-learning-stopped"),
    ],
)
def test_a_new_run_takes_over_the_tries_of_a_stored_one(stored, tmp_path):
    old = RunDir.open(FIXTURES / stored)
    settings = {x: old.settings()[x] for x in ("env", "planner")} | {"eval_episodes": 2}
    quick = {"steps": 1, "runtime": "inline", "out": tmp_path / "run", "start_from": old.path}
    new = RunDir.open(run_without_report(Config(**settings, **quick)))
    known = current_learner(learned_by(old), stored_domain(old).task)[RECORD]
    assert len(new.policy()["tries/count"]) >= len(known) > 100


@pytest.mark.parametrize("stored", ["format-1/taxi", "format-2/factored", "format-4/factored"])
def test_a_stored_config_starts_a_new_run(stored, capsys):
    assert main(["run", "--config", str(FIXTURES / stored / "config.toml"), "--dry-run"]) == 0
    settings = tomli.loads(capsys.readouterr().out)
    assert settings["planner"] == "value-iteration"
    assert settings["model"] == ("rules" if "factored" in stored else "tabular")


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        ("--model factored", "Use --model rules"),
        ("--classifier factored", "Use --classifier rules"),
        ("--planner fitted", "Use --planner value-iteration"),
        ("--option-discount 0.9", "--option-discount is gone: learned rules"),
        ("--first-time-share=0", "Remove it"),
        ("--no-isolate", "Remove it"),
        ("--set factoring.updates=3", "factoring.updates is gone"),
        ("--set counting.replan_growth=1", "planning.replan_growth"),
    ],
)
def test_a_retired_setting_is_refused_with_a_remedy(words, remedy, capsys):
    assert main(["run", "--dry-run", *words.split()]) == 2
    assert remedy in capsys.readouterr().err


def test_the_changelog_names_every_retired_setting():
    changelog = (ROOT / "CHANGELOG.md").read_text()
    assert not [name for name in RETIRED if f"`--{name.replace('_', '-')}`" not in changelog]
    assert not RETIRED.keys() & FIELDS.keys()
