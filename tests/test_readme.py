"""The README's first command, as it stands there, at its full size."""

import re
import shlex

import pytest
from helpers import ROOT, episode, tapm

from tapm.agents import load_model, load_policy
from tapm.envs import make_domain


@pytest.mark.examples
@pytest.mark.timeout(1200)
def test_the_first_command_discovers_the_key_and_solves_the_task(tmp_path):
    command = re.search(r"```sh\n(.+)", (ROOT / "README.md").read_text())[1]
    python, launcher, *words = shlex.split(command)
    assert (python, launcher) == ("python3", "launch.py")  # which test_install.py runs
    done = tapm(*words, cwd=tmp_path)
    assert done.returncode == 0, done.stderr

    run = tmp_path / words[words.index("--out") + 1]
    env, policy = make_domain(words[words.index("--env") + 1]).make_env(), load_policy(run, seed=0)
    returns = [episode(env, policy, seed)[0] for seed in range(50)]
    assert sum(x > 0 for x in returns) >= 45, returns  # only reaching the goal pays
    assert len(load_model(run).intents) >= 3  # the key, the door and the reward
    assert "What was discovered" in (run / "report.html").read_text()
