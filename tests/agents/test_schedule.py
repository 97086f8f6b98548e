"""How much a run spends on evaluations, unless the user says."""

import pytest
from helpers import ROOT, metrics, run_without_report

from tapm.agents.learner import Schedule
from tapm.programs import Config

WALK = f"{ROOT}/tests/support/ailing_worlds.py:walk"


def played(schedule, step, length):
    lengths = []
    while more := schedule.more_episodes(step, lengths):
        lengths += [length] * more
    return len(lengths)


@pytest.mark.parametrize(
    ("length", "on_the_way", "at_the_end"),
    [(10, 30, 30), (100, 10, 30), (640, 2, 30), (9000, 1, 3)],
)
def test_episodes_fit_a_quarter_of_the_steps_between_evaluations(length, on_the_way, at_the_end):
    schedule = Schedule(steps=40_000, eval_every=4000, eval_share=0.25)
    assert [played(schedule, x, length) for x in (4000, 40_000)] == [on_the_way, at_the_end]
    assert played(Schedule(steps=40_000, eval_every=4000), 4000, length) == 30


def test_by_default_evaluation_is_the_smaller_part_of_a_run_that_never_succeeds(tmp_path):
    world = {"env": WALK, "env_args": {"length": 100, "steps": 50}, "runtime": "inline"}
    log = metrics(run_without_report(Config(**world, steps=6000, out=tmp_path / "usual")))
    assert (log.episodes * log.episode_length)[:-1].sum() <= 6000 / 2
    assert len(log) == 21 and log.episodes.iloc[-1] == 30
    given = Config(**world, steps=400, eval_episodes=7, out=tmp_path / "given")
    assert set(metrics(run_without_report(given)).episodes) == {7}
