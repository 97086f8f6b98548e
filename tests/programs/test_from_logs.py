"""Learning from a log, using that in a simulator, and writing a run's own tries."""

import logged_worlds
import numpy as np
import pandas as pd
import pytest
from helpers import episode, metrics, run_without_report, summary
from logged_worlds import JOBS, hut_tries

from tapm.agents import load_model, load_policy, plan
from tapm.agents.evaluation.fresh import evaluate
from tapm.envs import UsageError, make_domain
from tapm.programs import Config, run, session
from tapm.programs.api import reopen
from tapm.programs.cli import main
from tapm.programs.settings.domains import forget_domains
from tapm.store.checkpoints import learned_by
from tapm.store.rundir import RunDir

HUT, PANTRY = (f"{logged_worlds.__file__}:{name}" for name in ("hut", "pantry"))
START = {"room": "Yard", "key": 0, "wood": 0, "hut": 0}


def as_log(folder, rows):
    pd.DataFrame(rows).to_csv(folder / "hut.csv", index=False)
    return f"log:{folder / 'hut.csv'}"


def briefly(env, steps, **more):
    return Config(env=env, runtime="inline", steps=steps, eval_episodes=2, **more)


def extended(directory, steps):
    forget_domains()
    assert session.execute(reopen(directory, {"steps": steps}), report=False)["error"] is None


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    """From a log that lacks one of the simulator's options and one of its rooms, and is gone."""
    folder = tmp_path_factory.mktemp("log")
    rows = hut_tries(800, jobs=[x for x in JOBS if x != "go café"])
    directory = run(Config(env=as_log(folder, rows), out=folder / "run"))
    (folder / "hut.csv").unlink()
    return directory


def test_a_log_gives_rules_figures_and_a_report(learned):
    model, row = load_model(learned), summary(learned)["evaluation"]
    (after, chance), *_ = model.predict(START, "chop").outcomes
    assert after == START | {"wood": 1} and chance == pytest.approx(0.75, abs=0.15)
    assert row["mean_return"] is None and 50 < row["held_out_tries"] < 110
    assert row["held_out_unchanged"] < 0.8 < row["held_out_predicted"] <= row["held_out_covered"]
    report = (learned / "report.html").read_text()
    assert "Held-out tries predicted" in report and "never did anything in the log" in report
    policy = plan(learned, {"key": 1})
    assert model.options[policy.act(START)] == policy.option == "go shed"


def test_held_out_tries_are_not_learned_from(tmp_path):
    """A toss cannot be predicted, and each spin ends on a number that was never seen before."""
    sides = np.random.default_rng(0).integers(2, size=600).tolist()
    rows = [{"option": "toss", "coin": 0, "next_coin": x, "dial": 0, "next_dial": 0} for x in sides]
    rows += [rows[0] | {"option": "spin", "next_dial": x + 1} for x in range(200)]
    config = Config(env=as_log(tmp_path, rows), eval_every=800, out=tmp_path / "run")
    result = summary(run_without_report(config))
    assert result["evaluation"]["held_out_predicted"] == pytest.approx(3 / 8, abs=0.13)
    assert result["evaluation"]["held_out_covered"] == pytest.approx(3 / 4, abs=0.13)
    assert "held-out tries of 'spin' went in a way that no rule has" in result["notes"][0]


def test_its_policy_plays_only_in_a_simulator_that_fits(learned, tmp_path):
    assert evaluate(learned, 10, env=HUT)["success_rate"] == 1
    saved = load_policy(learned, env=HUT).save(tmp_path / "saved")
    assert episode(logged_worlds.hut().make_env(), load_policy(saved), 0)[0] == 1
    with pytest.raises(UsageError, match="Name a simulator with --env"):
        evaluate(learned)
    with pytest.raises(UsageError, match="does not fit that domain: the log has only features"):
        evaluate(learned, env=PANTRY)


def test_a_run_goes_on_from_it_and_learns_the_rest(learned, tmp_path):
    onward = run_without_report(briefly(HUT, 150, eval_every=150, start_from=learned, out=tmp_path))
    assert metrics(onward)["success_rate"].tolist() == [1, 1]
    assert load_model(onward).predict(START, "go café").outcomes[0][0]["room"] == "Café 2"


def test_no_option_is_trusted_outside_what_the_log_supports(tmp_path):
    """An expert never builds without the key, so nothing shows that it is needed."""

    def expert(state):
        if not state["key"]:
            return "take key" if state["room"] == "=shed" else "go shed"
        return "build" if state["wood"] >= 2 else "chop" if state["room"] == "Yard" else "go yard"

    directory = run_without_report(
        Config(env=as_log(tmp_path, hut_tries(150, expert)), out=tmp_path / "run")
    )
    model = load_model(directory)
    assert model.predict(START | {"wood": 2}, "build") is None
    assert "build" not in model.affordable(START | {"wood": 2})
    assert "key = 1?" in next(x for x in model.rules if x.option == "build").where
    assert "cannot settle whether build needs" in summary(directory)["notes"][0]
    result = evaluate(directory, 10, env=HUT)
    assert result["success_rate"] == 1 and result["episode_length"] < 8
    policy = plan(directory, {"wood": 3}, env=HUT)  # more than the expert ever had
    policy.act(0, START | {"room": "=shed", "key": 1})
    assert policy.option == "go yard"


def test_a_resumed_run_reads_each_row_once_and_only_of_the_same_log(tmp_path):
    env = as_log(tmp_path, rows := hut_tries(500))
    directory = run_without_report(Config(env=env, steps=130, out=tmp_path / "run"))
    as_log(tmp_path, rows[::-1])
    with pytest.raises(UsageError, match="has changed since"):
        extended(directory, 500)
    as_log(tmp_path, rows)
    extended(directory, 500)
    tries = learned_by(RunDir(directory))["totals/tries"]
    assert tries.tolist() == pd.DataFrame(rows)["option"].value_counts().sort_index().tolist()


@pytest.mark.parametrize(
    ("words", "cause"), [("--steps 1k", "only 20 steps"), ("--actors 2", "read once")]
)
def test_settings_that_a_log_cannot_follow_are_refused(tmp_path, capsys, words, cause):
    env = as_log(tmp_path, hut_tries(20))
    assert main(["run", "--env", env, "--out", str(tmp_path / "run"), *words.split()]) == 2
    assert cause in capsys.readouterr().err and not (tmp_path / "run").exists()


def test_written_tries_are_those_learned_from_also_after_a_kill(tmp_path):
    directory = run_without_report(briefly(HUT, 60, eval_every=60, write_tries=True, out=tmp_path))
    with (directory / "tries.csv").open("a") as file:
        file.write("9,chop,what a run wrote after its last checkpoint")
    extended(directory, 120)
    assert ",=shed" not in (directory / "tries.csv").read_text()
    log, simulator = make_domain(f"log:{directory / 'tries.csv'}"), logged_worlds.hut()
    assert "=shed" in log.value_names["room"]
    written = pd.Series(log.option_names)[log.tries.rows.option].value_counts().to_dict()
    tries = learned_by(RunDir(directory))["totals/tries"]
    assert written == {x: y for x, y in zip(simulator.option_names, tries) if y}


def test_a_log_of_objects_serves_a_larger_world(tmp_path):
    first = run_without_report(
        briefly(PANTRY, 90, eval_every=90, write_tries=True, out=tmp_path / "a")
    )
    second = run_without_report(Config(env=f"log:{first / 'tries.jsonl'}", out=tmp_path / "b"))
    assert summary(second)["evaluation"]["held_out_covered"] == 1
    assert evaluate(second, 3, env=PANTRY, env_args={"jars": 5})["success_rate"] == 1
    start = {
        "objects": {"Top": "shelf", "jar (0)": "Jam jar"},
        "facts": [("is on", "jar (0)", "Top")],
    }
    (policy := plan(second, {("held", "jar (0)")})).act(start)
    assert policy.option == "open(Top)"
    third = run_without_report(briefly(PANTRY, 1, start_from=second, out=tmp_path / "c"))
    assert {x.option for x in load_model(third).rules} == {"open(x)", "take(x)"}
    assert main(["export", str(second), "--problems", "1", "--out", str(tmp_path / "d")]) == 0
