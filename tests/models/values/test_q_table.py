import numpy as np
import pytest
from helpers import metrics

from tapm.envs import Affordances, Task, Transitions
from tapm.models.settings import Planning
from tapm.models.values.q_table import QTable
from tapm.programs import Config, run


def learn(table, state, option, reward, final, terminal=False):
    given = {"state": state, "option": option, "next_state": final, "terminal": terminal}
    given |= {"duration": 2, "suffix": False, "reward": reward, "discounted_reward": reward}
    table.update(Transitions(**{k: np.array([x]) for k, x in given.items()}), np.array([True]))


def test_updates_worked_by_hand():
    task = Task(3, 2, np.zeros((3, 1), bool), 0.5, 10)
    table = QTable(task, Planning(), lambda state, option: option == 0)
    learn(table, 1, 0, -4.0, 1, terminal=True)
    learn(table, 1, 1, 100.0, 2)  # has a value, but is no longer affordable
    learn(table, 0, 0, 3.0, 1)  # 3 + 0.5² × −4
    learn(table, 0, 0, 5.0, 1)
    solved = table.solve(Affordances.everywhere(3, [0, 1]))
    assert solved.q == pytest.approx([2 + 2**-0.6 * (4 - 2), -4, 100])
    assert solved.plan.policy.tolist() == [0, 1, -1]


@pytest.mark.parametrize(
    "settings",
    [
        {"env": "taxi", "affordances": "pickup-drop-goal", "steps": "200k"},
        {"env": "gym:CliffWalking-v1", "affordances": "primitives", "steps": "20k"},
    ],
)
def test_it_finds_the_optimal_policy_of_a_table_and_logs_no_model(settings, tmp_path):
    config = Config(
        planner="q-learning", runtime="inline", eval_every="1M", out=tmp_path / "q", **settings
    )
    last = metrics(run(config)).iloc[-1]
    assert last.value_loss < 0.01
    assert np.isnan(last.transition_error)
