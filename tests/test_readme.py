"""The README's commands, as they stand there, at their full size."""

import json
import re
import shlex

import pytest
from helpers import ROOT, episode, tapm

from tapm.agents import load_model, load_policy
from tapm.envs import make_domain

pytestmark = [pytest.mark.examples, pytest.mark.timeout(1200)]
README = (ROOT / "README.md").read_text()


def test_the_first_commands_learn_a_small_world_and_solve_a_large_one(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    learn, play = (shlex.split(x) for x in re.search(r"```sh\n(.+)\n(.+)", README).groups())
    assert learn[:2] == play[:2] == ["python3", "launch.py"]  # which test_install.py runs
    done = tapm(*learn[2:], cwd=tmp_path)
    assert done.returncode == 0 and "nothing was found that holds" in done.stdout, done.stderr
    assert json.loads(tapm(*play[2:], "--json", cwd=tmp_path).stdout)["success_rate"] == 1


def test_the_command_with_no_code_discovers_the_key_and_solves_the_task(tmp_path):
    words = shlex.split(re.search(r"tapm (run --env gym:minigrid.+)", README)[1], comments=True)
    done = tapm(*words, cwd=tmp_path)
    assert done.returncode == 0, done.stderr

    run = tmp_path / words[words.index("--out") + 1]
    env, policy = make_domain(words[words.index("--env") + 1]).make_env(), load_policy(run, seed=0)
    returns = [episode(env, policy, seed)[0] for seed in range(50)]
    assert sum(x > 0 for x in returns) >= 45, returns  # only reaching the goal pays
    assert len(load_model(run).intents) >= 3  # the key, the door and the reward
    assert "What was discovered" in (run / "report.html").read_text()
