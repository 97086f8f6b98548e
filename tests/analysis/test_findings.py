"""Each finding, on a world or a log that was made to have it, and none on healthy ones."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, run_without_report, summary
from small_learners import one_try

from tapm.agents.evaluation.aliasing import kept, numbers_in
from tapm.agents.evaluation.fresh import evaluate
from tapm.agents.evaluation.loops import loops_in_episodes, loops_in_table
from tapm.agents.evaluation.players import Episode
from tapm.agents.evaluation.traces import Trace
from tapm.analysis.findings.experience import Tried
from tapm.analysis.findings.progress import Curve
from tapm.analysis.findings.ranking import findings
from tapm.analysis.report.contents import write_report
from tapm.analysis.status import status_of
from tapm.envs import make_domain
from tapm.envs.simulators.experience import Experience
from tapm.models.intervals import mean_interval, share_interval
from tapm.models.totals import Evidence
from tapm.programs import Config, run
from tapm.store.rundir import RunDir

AILING = f"{ROOT}/tests/support/ailing_worlds.py"
WALK, LONG = f"{AILING}:walk", {"length": 12, "idlers": 60, "steps": 14}
NO_REWARD, NO_BETTER = "no reward was ever seen", "no better than at step 0"


def walked(tmp_path, **env_args):
    settings = {"steps": 1000, "eval_every": 1000, "runtime": "inline", "out": tmp_path / "run"}
    return run(Config(env=WALK, env_args=env_args, **settings))


@pytest.mark.parametrize(
    ("world", "expected"),
    [
        ({"chance": 0.5, "steps": 12}, []),
        ({"chance": 0.5, "success": False, "cost": 0.01}, []),
        ({"length": 40, "cost": 1, "success": False}, [f"{NO_REWARD} but -1 a step", NO_BETTER]),
        (
            {"flies": True, "dozes": True, "hat": True},
            [
                "the option 'doze' mostly hits its cap of 4 steps",
                "the intent 'fly' was never completed",
                "the feature 'hat' never changed",
            ],
        ),
    ],
)
def test_a_world_has_the_findings_that_it_was_made_for_in_order(tmp_path, world, expected):
    notes = summary(walked(tmp_path, **world))["notes"]
    assert len(notes) == len(expected), notes
    assert all(words in note and ": " in note for words, note in zip(expected, notes))


def test_a_number_that_the_features_leave_out_is_named(tmp_path):
    (note,) = (x for x in summary(walked(tmp_path, lamp=True))["notes"] if "hide" in x)
    assert "observation['lamp'] foretells it" in note


def test_a_hidden_state_shows_in_episodes_and_in_training_and_makes_loops(tmp_path):
    directory = RunDir(walked(tmp_path, muddy=0.5))
    notes = " ".join(directory.summary()["notes"])
    assert "outcome of 'forward' depends on" in notes and "a failure just before" in notes
    assert "the policy loops in" in notes and "where place = 0" in notes
    (note,) = Tried(directory.policy(), {}).aliasing()
    assert "'forward'" in note and "but in 0% of" in note


@pytest.mark.parametrize("budget", [1, 1000])
def test_a_search_that_often_runs_out_of_budget_is_a_finding(tmp_path, budget):
    world = {"env": f"{ROOT}/tests/support/feature_worlds.py:warehouse", "runtime": "inline"}
    pace = {"steps": 2000, "eval_every": 2000, "eval_episodes": 10}
    out = run_without_report(Config(**world, **pace, search_budget=budget, out=tmp_path / "run"))
    for notes in (summary(out)["notes"], evaluate(out, episodes=5)["notes"]):
        assert any("--search-budget 10`" in x for x in notes) == (budget == 1), notes


def test_the_closing_lines_status_and_report_agree_also_while_it_runs(tmp_path, command):
    out, world = tmp_path / "run", ("--env", WALK, "--env-args", "idlers=200", "length=30")
    pace = "--steps=600", "--eval-every=150", "--runtime=inline"
    closing = command("run", *world, *pace, "--out", out)
    notes = summary(out)["notes"]
    assert NO_REWARD in notes[0] and "succeeds in 0% of episodes" in notes[1]
    assert any("of 203 options were hardly tried" in note for note in notes)
    directory = RunDir(out)
    directory.update_summary(status="running", notes=[], finished=None)
    with directory.lock():
        assert status_of(out)["notes"] == notes
        screen, page = command("status", out), write_report([out]).read_text()
    assert "Findings so far" in screen and all(x in closing and x in screen for x in notes)
    assert page.count("<li>") == len(notes) and notes[0].partition(":")[0].capitalize() in page
    assert "tapm resume . --steps 1200" in page and str(out) not in page.partition("Settings<")[0]


def advised(note):
    """The words of each command in a finding."""
    return [shlex.split(x)[1:] for x in re.findall("`(tapm .*?)`", note)]


def test_a_run_that_lacks_memory_is_told_so_and_its_advice_solves_it(tmp_path, command):
    pace = {"steps": 3000, "eval_every": 3000, "eval_episodes": 60, "runtime": "inline"}
    small = {"option_width": 32, "learning_rate": 0.01, "discover": False}
    out = tmp_path / "my 'run'"
    run_without_report(Config(env=f"{AILING}:cue", **pace, **small, out=out))
    (note,) = (x for x in summary(out)["notes"] if "memory" in x)
    assert "lacks memory, as what it saw 2 steps before" in note
    closing = command(*advised(note)[0], "--no-report", "--out", better := tmp_path / "better")
    assert summary(better)["evaluation"]["mean_return"] == 1
    assert "nothing was found that holds this run back" in closing


def test_going_on_as_advised_solves_a_run_that_was_too_short(tmp_path, command):
    pace = {"steps": 60, "eval_every": 60, "block_size": 10, "runtime": "inline"}
    out = run_without_report(Config(env=WALK, env_args=LONG, **pace, out=tmp_path / "a b"))
    assert summary(out)["evaluation"]["success_rate"] < 0.5
    for _ in range(6):
        if notes := summary(out)["notes"]:
            command(*advised(notes[0])[0], "--no-report")
    assert summary(out)["evaluation"]["success_rate"] == 1 and not summary(out)["notes"]


def test_costs_that_differ_are_rewards_that_were_seen():
    policy = {"intent_names": ["x"], "env_steps": 10, "outcomes/duration": [1], "tries/option": [0]}
    policy |= {"outcomes/reward": [-0.25], "totals/steps": [10], "totals/rewarded": [10]}
    policy = {x: np.array(y) for x, y in (policy | {"totals/terminal": [0]}).items()}
    assert list(Tried(policy | {"return_range": np.array([-5, -5])}, {}).no_reward())
    assert not list(Tried(policy | {"return_range": np.array([-10, 0])}, {}).no_reward())


def episodes_of(options, places=0):
    """Ten alike, in which these options are taken in one state until the time limit."""
    rows = [one_try((0,), x, (0,)) for x in options]
    return [Episode(Experience.of(rows), np.zeros(0), False, trace=Trace(places=places))] * 10


def test_a_loop_names_its_options_only_if_they_are_most_of_it():
    world, nothing = make_domain(WALK, idlers=30), Evidence({}, {}, {})
    (note,) = loops_in_episodes(episodes_of([0, 1] * 40), world, nothing)
    assert "repeating 'wait', 'forward' until" in note
    (note,) = loops_in_episodes(episodes_of([*range(31)] * 4), world, nothing)
    assert "trying 31 options in vain" in note


def test_a_policy_with_no_features_is_seen_to_stand_still():
    world, nothing = make_domain(f"{AILING}:cue"), Evidence({}, {}, {})
    (note,) = loops_in_episodes(episodes_of([0], places=1), world, nothing)
    assert "stands still until the time limit in 10 of 10" in note
    assert not loops_in_episodes(episodes_of([0], places=20), world, nothing)


def test_a_table_that_is_solved_has_none_and_one_that_is_stuck_loops(finished_run):
    assert summary(finished_run)["notes"] == []
    taxi, solved = make_domain("taxi"), RunDir(finished_run).policy()["choice"]
    assert loops_in_table(taxi, solved, None) == []
    stuck = np.where(np.arange(500) % 4 == 3, taxi.option_names.index("goto_0"), solved)
    (note,) = loops_in_table(taxi, stuck, None)  # wherever the destination is the fourth
    assert "from 25% of the starts" in note


@pytest.mark.parametrize(
    ("returns", "expected"),
    [
        ([-200, -200, -200, -200, -200], NO_BETTER),
        ([-200, -100, -50, -20, -20], None),
        ([-200, -150, -100, -60, -20], "still improving at the end, from a return of -60"),
        ([-200, -20, -20, -20, -90], "a return of -90 against a return of -20 at step 300"),
        ([-200, -20, -20, -20, -25], None),
        ([-200, -20, -90, -90, -20], None),
    ],
)
def test_the_trend_of_exact_figures(copy, returns, expected):
    directory = RunDir(copy(success=[0] * 5))
    log = pd.read_csv(directory.log_file("evaluator"))
    log = log.assign(mean_return=returns, success_rate=None)
    log.to_csv(directory.log_file("evaluator"), index=False)
    notes = findings(directory)
    assert [expected in note for note in notes] == [True] * bool(expected)
    assert bool(findings(directory, live=True)) == bool(expected and "still" not in expected)


def test_noise_on_a_plateau_is_seldom_a_finding_and_a_fall_mostly_is():
    def found(chances, rng):
        rows = []
        for step, chance in enumerate(chances):
            won = rng.random(30) < chance
            figures = *mean_interval(won), *share_interval(won.sum(), 30)
            names = [
                x + end for x in ("mean_return", "success_rate") for end in ("", "_low", "_high")
            ]
            rows.append({"env_steps": step, **dict(zip(names, map(float, figures)))})
        curve = Curve(rows, {}, inherited=False)
        return [*curve.unsolved(), *curve.fallen(True), *curve.still_improving()]

    rng = np.random.default_rng(0)
    assert np.mean([bool(found([0.02] + [0.6] * 20, rng)) for _ in range(100)]) <= 0.06
    assert np.mean([bool(found([0.02] + [0.8] * 19 + [0.3], rng)) for _ in range(50)]) >= 0.9


def test_a_rare_reward_that_an_evaluation_may_have_missed_is_told_from_none():
    policy = {"option_names": ["ticket"], "intent_names": ["won"], "tries/option": [0]}
    policy |= {"totals/tries": np.array([1000]), "totals/rewarded": np.array([50])}
    policy |= {"totals/steps": np.array([1000]), "env_steps": 1000}
    assert Tried(policy, {"ticket": {"tries": 30}}).may_have_missed_rewards()
    assert not Tried(policy, {"ticket": {"tries": 300}}).may_have_missed_rewards()


def test_observations_are_copied_and_only_their_small_regular_numbers_count():
    place, seen = np.zeros(2), []
    for step in range(3):
        place += 1
        odd = {"text": "go", "picture": np.zeros((64, 64)), "list": np.ones(step)}
        seen.append(kept({"arm": (place, step > 0), **odd}))
    found = {name: x.tolist() for name, x in numbers_in(seen).items()}
    assert found == {"['arm'][0]": [[1, 1], [2, 2], [3, 3]], "['arm'][1]": [0, 1, 1]}
