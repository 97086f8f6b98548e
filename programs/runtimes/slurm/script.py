"""The batch scripts and the srun command for a run or a job array. Nothing here calls Slurm."""

import re
import shlex
import sys
from dataclasses import replace
from pathlib import Path

from ....envs.inputs import UsageError
from ....store.rundir import RunDir
from ....store.sweeps import slurm_folder
from ...settings.ignored import only_counts
from ...settings.parts import Cluster
from ...settings.resolved import Settings

TAPM = (sys.executable, "-m", "tapm.programs")
_ROLES = ("learner", "replay", "evaluator")  # by task number; the other tasks are actors
# Long options, any of which may have its whole value in quotes.
_OPTION = r"""--[\w-]+(=("[^"]*"|'[^']*'|[^\s'"]*))?"""
_FORMS = {
    "partition": (r"[^\s'\"\\#]+", "a name that `sinfo` lists"),
    "account": (r"[^\s'\"\\#]+", "a name without spaces or quotes"),
    "time": (r"(\d+-)?\d+(:\d+){0,2}", "minutes, hours:minutes:seconds or days-hours, as in 2-12"),
    "memory": (r"\d+([KMGT]B?)?", "a whole number with a unit, as in 8G"),
}
_VARIABLES = {
    "array": "ARRAY_INX",
    "mem": "MEM_PER_NODE",
    "requeue": "NO_REQUEUE",
    "time": "TIMELIMIT",
}
_RESERVED = {
    ("--nodes", "-N"): "use --hosts",
    ("--ntasks", "-n"): "there is a task per node, so use --actors",
    ("--cpus-per-task", "-c"): "use --cpus",
    ("--array", "-a"): "use `tapm sweep`",
    ("--clusters", "-M"): "set SBATCH_CLUSTERS, which tapm heeds in its checks too",
    ("--wait", "-W"): "tapm follows the job itself",
    ("--test-only",): "use --dry-run",
    ("--wrap",): "tapm writes the script",
}


def request_of(settings: Settings) -> Cluster:
    """What a run asks Slurm for: its cluster settings, without GPUs if it cannot use any."""
    return replace(settings.cluster, gpus=0) if only_counts(settings) else settings.cluster


def task_count(actors: int) -> int:
    return len(_ROLES) + actors


def job_script(run: RunDir, cluster: Cluster, actors: int, report: bool = True) -> str:
    """The batch script of a run, in which `tapm job` starts the nodes and supervises them."""
    log = _literal(run.output("slurm"))
    parts = [
        _directives(cluster, run.path.name, log, part) for part in _components(cluster, actors)
    ]
    header = "#SBATCH hetjob\n".join(parts)
    command = [*TAPM, "job", str(run.path), *([] if report else ["--no-report"])]
    note = "# `tapm run` makes the run's directory before it submits this."
    return f"#!/bin/sh\n{header}\n{note}\nexec {shlex.join(command)}\n"


def array_script(commands: list[list[str]], directory: Path, cluster: Cluster) -> str:
    """The batch script of a job array whose element i runs `commands[i]` as one task."""
    log = f"{_literal(slurm_folder(directory.absolute()))}/%A_%a.log"
    size = [f"--array=0-{len(commands) - 1}", *_size(cluster, 1, 1, cluster.gpus)]
    cases = "".join(
        f"  {i}) set -- {shlex.join(command)} ;;\n" for i, command in enumerate(commands)
    )
    return (
        f"#!/bin/sh\n{_directives(cluster, directory.name, log, size)}\n"
        f'case "$SLURM_ARRAY_TASK_ID" in\n{cases}esac\n'
        f'exec {shlex.join(TAPM)} job --element "$@"\n'
    )


def srun_command(run: RunDir, cluster: Cluster, actors: int) -> list[str]:
    """One job step, in which each task runs `tapm node` with the role that its number gives it.

    Task 0 ends at once, and leaves its CPUs to the learner, which runs beside the batch script.
    """
    cases = "".join(f"{task}) role={role};; " for task, role in enumerate(_ROLES) if task)
    task = f'case $SLURM_PROCID in 0) exit;; {cases}*) role=actor;; esac; exec "$@" $role'
    return [
        "srun",
        *(["--het-group=0,1"] if len(_components(cluster, actors)) > 1 else []),
        f"--cpus-per-task={cluster.cpus}",  # srun does not inherit it from sbatch
        "--distribution=cyclic",
        "--export=ALL",
        "--kill-on-bad-exit=0",  # the supervisor decides what a failure means
        "--wait=0",
        *("sh", "-c", task, "sh", *TAPM, "node", str(run.path)),
    ]


def overriding_variables(script: str) -> set[str]:
    """The environment variables that sbatch would obey instead of a line of the script."""
    names = {"wait", "array", *re.findall(r'^#SBATCH "?--([\w-]+)', script, re.MULTILINE)}
    return {f"SBATCH_{_VARIABLES.get(name, name.upper().replace('-', '_'))}" for name in names}


def _components(cluster: Cluster, actors: int) -> list[list[str]]:
    """The size options of each part of the job.

    Slurm gives GPUs to all hosts of a job or to none, so a learner with GPUs is a part of its own
    in a heterogeneous job.
    """
    hosts, tasks = cluster.hosts, task_count(actors)
    if hosts > tasks:
        raise UsageError(
            f"{tasks} nodes cannot fill {hosts} hosts. Lower --hosts or raise --actors."
        )
    if cluster.gpus and hosts > 1:
        return [_size(cluster, 1, 1, cluster.gpus), _size(cluster, hosts - 1, tasks - 1, None)]
    return [_size(cluster, hosts, tasks, cluster.gpus)]


def _size(cluster: Cluster, hosts: int, tasks: int, gpus: int | None) -> list[str]:
    size = [f"--nodes={hosts}", f"--ntasks={tasks}", f"--cpus-per-task={cluster.cpus}"]
    return [*size, f"--gpus={gpus}"] if gpus else size


def _directives(cluster: Cluster, name: str, log: str, size: list[str]) -> str:
    """The #SBATCH lines. The user's own come last, where they override ours."""
    options = [f"--job-name=tapm-{name}", f"--output={log}", "--open-mode=append", "--requeue"]
    options += size
    for field, (form, expected) in _FORMS.items():
        if value := getattr(cluster, field):
            if not re.fullmatch(form, str(value), re.IGNORECASE | re.ASCII):
                raise UsageError(f"--{field} {value!r} is not {expected}.")
            options.append(f"--{'mem' if field == 'memory' else field}={value}")
    lines = [[option] for option in options] + [_extra(option) for option in cluster.sbatch]
    return "".join(f"#SBATCH {' '.join(map(_quote, words))}\n" for words in lines)


def _extra(option: str) -> list[str]:
    """The words of one --sbatch value: `--name=value` whole, or else split as a shell would.

    Quotes are the shell's only if they enclose a whole value.
    """
    option = option.strip()
    option = option if option.startswith("-") else f"--{option}"
    quoted = re.search("['\"]", option) and re.fullmatch(rf"{_OPTION}( +{_OPTION})*", option)
    try:
        words = [option] if re.match(r"--[\w-]+=", option) and not quoted else shlex.split(option)
    except ValueError as error:
        raise UsageError(f"--sbatch {option!r}: {error}.") from error
    for word in words:
        name = word.partition("=")[0] if word.startswith("--") else word[:2]
        for names, remedy in _RESERVED.items():
            if name in names:
                raise UsageError(f"--sbatch cannot take {name}: {remedy}.")
    return words


def _literal(path: Path) -> str:
    """`path` as a Slurm file name pattern that stands for itself."""
    if "\\" in str(path):
        raise UsageError(f"Slurm cannot write to {path}. Choose a path without a backslash.")
    return str(path).replace("%", "%%")


def _quote(word: str) -> str:
    """Quotes a word for an #SBATCH line, where a backslash escapes even between quotes."""
    if re.search(r"[\x00-\x1f]", word):
        raise UsageError(f"A batch script cannot hold the line break or tab in {word!r}.")
    if not re.search(r"[\s'\"\\#]", word):
        return word
    return '"' + re.sub(r'["\\]', r"\\\g<0>", word) + '"'
