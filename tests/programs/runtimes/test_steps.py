"""The replay of single steps: Reverb's table and the one in memory keep the same rules."""

import numpy as np
import pytest

from tapm.agents.messages import Prioritised
from tapm.programs.runtimes.steps import ROUND, MemorySteps
from tapm.programs.settings.resolved import Replaying

REPLAYING = Replaying("queue", 2, 4, 8, step_replays=10 * ROUND, step_capacity=128)
ITEMS = [Prioritised({"action": np.full(n + 1, n)}, x) for n, x in enumerate([100.0, 1.0, 4.0])]


def from_memory():
    steps, restored = MemorySteps(REPLAYING, 0), MemorySteps(REPLAYING, 0)
    steps.insert(ITEMS)
    restored.restore(steps.save())
    while restored.can_sample():
        yield from restored.sample()


def from_reverb():
    from tapm.programs.machine import launchpad_obstacle

    assert not launchpad_obstacle()
    import reverb

    from tapm.programs.runtimes.launchpad.replay import GUIDANCE, STEPS, Replay, make_tables

    server = reverb.Server(make_tables(REPLAYING))
    replay = Replay(server.localhost_client(), lambda seconds: False)
    replay.put(GUIDANCE, {"action": np.zeros(1)})
    for item in ITEMS:
        replay.put(STEPS, *item)
    while (answer := replay.first({STEPS: ROUND, GUIDANCE: 1}, 0))[0] == STEPS:
        yield from (arrays for arrays, _ in answer[1])
    server.stop()


@pytest.mark.parametrize("drain", [from_memory, from_reverb])
def test_the_newest_stretches_are_drawn_by_priority_and_no_more_often_than_set(drain):
    drawn = np.bincount([arrays["action"][0] for arrays in drain()])
    assert drawn.sum() == len(ITEMS) * REPLAYING.step_replays
    assert drawn[0] == 0 and drawn[2] / drawn.sum() == pytest.approx(4 / 5, abs=0.08)
