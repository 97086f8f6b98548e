"""Checkpoints of more single steps than one segment holds."""

import numpy as np
import pytest

from tapm.envs.simulators.trajectory import Trajectory
from tapm.models.options.buffer import LabelledSteps, StepBuffer, saved_steps
from tapm.store import checkpoints
from tapm.store.arrays import nest, unnest
from tapm.store.checkpoints import Checkpoint, Checkpointer
from tapm.store.rundir import RunDir

CAPACITY, PICTURE_BYTES = 50, 2**20  # so seven rows make a segment


def rows(start, stop):
    """Part of an endless episode. A row's picture, reward and label all tell its number."""
    numbers = np.arange(start, stop, dtype=np.int32)
    steps = Trajectory(
        observation=(np.repeat(numbers.astype(np.uint8)[:, None], PICTURE_BYTES, axis=1),),
        features=numbers[:, None],
        mask=np.ones((len(numbers), 0), bool),
        earlier=numbers,
        acted=np.ones(len(numbers), bool),
        action=np.zeros((len(numbers), 1), np.float32),
        reward=numbers.astype(np.float32),
        terminal=np.zeros(len(numbers), bool),
        diverted=np.zeros(len(numbers), bool),
    )
    return LabelledSteps(steps, numbers[:, None].astype(np.int8))


class Process:
    """A learner that resumes from the newest checkpoint, if there is one."""

    def __init__(self, run):
        self.buffer, self.steps = StepBuffer(CAPACITY, frames=1), 0
        if checkpoint := checkpoints.latest(run):
            self.buffer.restore(unnest("learner", checkpoint.with_segments(run)))
            self.steps = checkpoint.env_steps
        self._checkpointer = Checkpointer(
            run, 1, lambda: Checkpoint(self.steps, nest("learner", self.buffer.save()))
        )

    def go_on_to(self, steps):
        self.buffer.add(rows(self.steps, steps))
        self.steps = steps
        self._checkpointer.save()

    def kept(self):
        steps, labels = self.buffer.newest(2**40)
        assert (steps.observation[0][:, -1] == steps.reward).all()
        assert (labels[:, 0] == steps.reward)[steps.acted].all()
        return steps.reward.tolist()


@pytest.fixture
def run(tmp_path):
    RunDir(tmp_path).make_folders()
    return RunDir(tmp_path)


def files(run):
    return {path: path.stat().st_mtime_ns for path in run.segments.iterdir()}


def test_all_steps_come_back_and_a_segment_is_written_once_also_across_a_resume(run):
    first = Process(run)
    first.go_on_to(30)
    early = files(run)
    first.go_on_to(40)
    second = Process(run)
    assert second.kept() == list(range(40))
    second.go_on_to(45)
    assert len(early) == 4 and early.items() < files(run).items() and len(files(run)) == 6
    assert max(path.stat().st_size for path in run.checkpoints.glob("*.npz")) < 8 * PICTURE_BYTES


def test_a_full_ring_keeps_only_the_segments_of_the_last_two_checkpoints(run):
    process = Process(run)
    for steps in (40, 80, 101, 110):
        process.go_on_to(steps)
    (run.segments / "left-by-a-kill.npz").touch()
    assert Process(run).kept() == list(range(60, 110))
    assert sum(path.stat().st_size for path in files(run)) // PICTURE_BYTES == (105 - 51) + 3
    max(run.checkpoints.glob("*.npz")).write_bytes(b"damaged")
    assert Process(run).kept() == list(range(51, 101))


def test_a_damaged_segment_costs_its_own_steps_and_no_step_leads_across_the_gap(run, capsys):
    Process(run).go_on_to(30)
    name = checkpoints.latest(run).arrays["learner/segment-7-14"]
    (run.segments / str(name)).write_bytes(b"damaged")
    process = Process(run)
    assert "without its 7 steps" in capsys.readouterr().err
    assert process.kept() == [*range(7), *range(14, 30)]
    assert process.buffer.column("acted", np.array([5, 6, 7])).tolist() == [True, False, True]
    assert process.buffer.column("earlier", np.array([7, 8])).tolist() == [0, 1]
    process.go_on_to(40)
    assert Process(run).kept() == [*range(7), *range(14, 40)]


def test_another_run_reads_only_the_segments_that_it_inherits_from(run):
    Process(run).go_on_to(30)
    learned = checkpoints.learned_by(run, newest_rows=10)
    assert sum(name.endswith("/reward") for name in learned) == 2
    steps = saved_steps(learned, 10)
    assert steps.reward.tolist() == list(range(20, 30)) and steps.earlier.tolist() == [*range(10)]
