"""What is written for Slurm, and what is refused, with no cluster. test_slurm.py has one."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import tapm

from tapm.envs import UsageError
from tapm.programs import Config, session
from tapm.programs.cli import main
from tapm.programs.runtimes.slurm.script import (
    array_script,
    job_script,
    overriding_variables,
    srun_command,
)
from tapm.programs.settings.defaults import resolve
from tapm.programs.settings.parts import Cluster
from tapm.programs.settings.resolved import part_of
from tapm.store.rundir import RunDir
from tapm.store.slurm_queue import seconds

AWKWARD = 'l\'été "2" 100%j $HOME `id`; #'
ECHO = [sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"]


def cluster(**settings):
    return part_of(Config(**settings), Cluster)


def script_for(out="/r", **settings):
    return job_script(RunDir(Path(out)), cluster(**settings), actors=2)


def directives(script):
    lines = [line for line in script.splitlines() if line.startswith("#SBATCH")]
    return [word for line in lines for word in shlex.split(line)[1:]]


def arguments_of_tapm(shell_command, **variables):
    """Runs shell code of ours, with a program that prints its arguments in Python's place."""
    ours = f"{shlex.quote(sys.executable)} -m tapm.programs"
    command = ["sh", "-c", shell_command.replace(ours, shlex.join(ECHO))]
    return json.loads(subprocess.check_output(command, env={**os.environ, **variables}))


def test_a_dry_run_prints_every_request_and_writes_nothing(tmp_path):
    flags = "--partition long --account lab --time 2-12 --hosts 3 --cpus 2 --memory 8G --actors 4"
    extra = ["--sbatch=--qos=high", "--sbatch=--comment=two words", "--sbatch=-C fast"]
    done = tapm("--runtime=slurm", "--dry-run", *flags.split(), *extra, cwd=tmp_path)
    asked = "--partition=long --account=lab --time=2-12 --nodes=3 --cpus-per-task=2 --mem=8G"
    assert {*asked.split(), "--ntasks=7", "--requeue"} <= set(directives(done.stdout))
    assert directives(done.stdout)[-4:] == ["--qos=high", "--comment=two words", "-C", "fast"]
    assert not list(tmp_path.iterdir())


def test_a_path_stays_text():
    script = script_for(out=f"/runs/{AWKWARD}")
    assert arguments_of_tapm(script) == ["job", f"/runs/{AWKWARD}"]
    assert f"--output=/runs/{AWKWARD.replace('%', '%%')}/logs/slurm.log" in directives(script)


def test_on_several_hosts_only_the_learners_part_asks_for_gpus():
    learner, others = script_for(hosts=3, gpus=2).split("#SBATCH hetjob")
    assert {"--nodes=1", "--ntasks=1", "--gpus=2"} <= set(directives(learner))
    assert {"--nodes=2", "--ntasks=4"} <= set(directives(others)) and "gpus" not in others


def test_task_numbers_give_the_roles(tmp_path):
    command = srun_command(RunDir(tmp_path / AWKWARD), cluster(), 2)
    task = shlex.join(command[command.index("sh") :])
    seen = [arguments_of_tapm(task, SLURM_PROCID=str(number)) for number in range(1, 5)]
    roles = ["replay", "evaluator", "actor", "actor"]
    assert seen == [["node", str(tmp_path / AWKWARD), role] for role in roles]


def test_each_element_of_an_array_gets_its_own_command(tmp_path):
    commands = [["first"], ["second", AWKWARD, "--flag"]]
    script = array_script(commands, tmp_path, cluster())
    assert "--array=0-1" in directives(script)
    for index, command in enumerate(commands):
        seen = arguments_of_tapm(script, SLURM_ARRAY_TASK_ID=str(index))
        assert seen == ["job", "--element", *command]


def test_a_users_sbatch_variables_hold_only_where_the_script_is_silent():
    unset = overriding_variables(script_for(time="5", memory="1G", account="a"))
    assert {"SBATCH_TIMELIMIT", "SBATCH_MEM_PER_NODE", "SBATCH_ACCOUNT", "SBATCH_OUTPUT"} <= unset
    assert "SBATCH_PARTITION" not in unset


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"time": "2 hours"}, "hours:minutes:seconds"),
        ({"memory": "1.5G"}, "whole number"),
        ({"partition": "a\n#SBATCH --exclusive"}, "sinfo"),
        ({"hosts": 6}, "5 nodes cannot fill 6 hosts"),
        ({"sbatch": ["--nodes=4"]}, "use --hosts"),
        ({"sbatch": ["-n4"]}, "use --actors"),
        ({"sbatch": ["-J 'open"]}, "quotation"),
        ({"sbatch": ["--comment=a\nrm x"]}, "line break"),
        ({"out": "/back\\slash"}, "backslash"),
    ],
)
def test_bad_requests_are_refused(settings, words):
    with pytest.raises(UsageError, match=words):
        script_for(**settings)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ('--comment=a "b" c', ['--comment=a "b" c']),
        ('--comment="a" and "b"', ['--comment="a" and "b"']),
        ("--comment=it's", ["--comment=it's"]),
        ('--comment="a b"', ["--comment=a b"]),
        ("--comment='a b' --qos=high", ["--comment=a b", "--qos=high"]),
        ("--comment 'a b'", ["--comment", "a b"]),
    ],
)
def test_quotes_are_text_unless_they_enclose_a_value(given, words):
    assert directives(script_for(sbatch=[given]))[-len(words) :] == words


@pytest.mark.parametrize("model", ["tabular", "linear"])
def test_only_a_network_gets_a_gpu(model, capsys):
    words = "run --runtime=slurm --env=gym:FrozenLake-v1 --gpus=1 --dry-run --model"
    assert main([*words.split(), model]) == 0
    script, told = capsys.readouterr()
    assert ("--gpus=1" in directives(script)) == (model == "linear")
    assert ("--gpus has no effect" in told) == (model == "tabular")


def test_the_six_forms_of_a_time_limit():
    forms = ["90", "1:30", "1:00:05", "2-1", "2-1:01", "2-1:01:01", "UNLIMITED"]
    assert list(map(seconds, forms)) == [5400, 90, 3605, 176400, 176460, 176461, float("inf")]


def test_without_slurm_the_run_is_refused_before_it_is_made(tmp_path):
    done = tapm("--runtime=slurm", cwd=tmp_path, env={**os.environ, "PATH": str(tmp_path)})
    assert done.returncode == 2 and "login host" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_node_refuses_a_run_that_starts_its_own(tmp_path):
    run = session.create(resolve(Config(runtime="inline")), tmp_path / "run")
    done = tapm("node", run.path, "actor")
    assert done.returncode == 2 and "--external-nodes" in done.stderr
