"""The settings of the parts that `programs` itself has: the domain's source, and the runtime."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...envs.inputs import from_stored, read_word
from ...envs.registry import DEFAULT_ENV
from ...store.settings import (
    POSITIVE,
    UsualCount,
    code,
    count,
    number,
    one_of,
    setting,
    switch,
    text,
    texts,
)


def parse_env_args(value: Any) -> dict[str, Any]:
    """A table, or `KEY=VALUE` words."""
    return from_stored(value) if isinstance(value, Mapping) else dict(map(read_word, texts(value)))


@dataclass(frozen=True)
class Source:
    """The domain"""

    # fmt: off
    env: str = setting(DEFAULT_ENV, code, "NAME",
        "taxi, taxi-paper, taxi-rainy, taxi-N, four-rooms, crafter, crafter-screen, "
        "minigrid:ID, MAP.txt, gym:ID, pddl:DOMAIN.pddl, log:FILE or FILE.py:FUNCTION")
    env_args: Mapping[str, Any] = setting(None, parse_env_args, "KEY=VALUE",
        "arguments of the domain, such as rainy_probability=0.7")
    counts: bool = setting(None, switch, "",
        "for gym:ID, take an observation of whole numbers as the state, and plan over single "
        "actions with no learned option "
        "(default: if its states recur in a short probe)")
    bins: int = setting(None, count(2, 1000), "N",
        "for gym:ID, cut each number of a Box into N bins, and take those as the state, with no "
        "learned option")
    quantities: bool = setting(None, switch, "",
        "show learned options the observation's whole numbers as amounts, not as categories "
        "(default: if they change by one at a time in a short probe)")
    episode_cap: int = setting(None, count(0, 10**9), "N",
        "steps after which an episode is cut, in a simulator that states no time limit "
        "(default: well above those that end in a short probe)")
    as_declared: bool = setting(None, switch, "",
        "read a simulator as runs of formats 1 to 3 do: a Dict's parts in their declared order, "
        "no text, and wrappers with their running statistics (default: only for such runs)")
    # fmt: on


@dataclass(frozen=True)
class Launching:
    """The run"""

    # fmt: off
    runtime: str = setting(None, one_of("launchpad", "slurm", "inline"), "NAME",
        "launchpad, slurm or inline (default: launchpad where it is installed)")
    actors: int = setting(UsualCount(2), count(1, 256), "N",
        "how many actors collect experience (default: 2; in a world of objects 1)")
    out: str = setting(None, text, "DIR", "the run's directory (default: under runs/)")
    # fmt: on


@dataclass(frozen=True)
class Replaying:
    """Replay"""

    # fmt: off
    replay: str = setting("queue", one_of("queue", "uniform"), "KIND",
        "how blocks reach the learner: queue (each once) or uniform (sampled repeatedly)")
    replay_capacity: int = setting(None, count(1, 100_000), "N",
        "blocks that the replay holds (default: 2 in a queue, 64 if uniform)")
    samples_per_insert: float = setting(4.0, number("a number", math.isfinite), "X",
        "how often a uniform replay hands out a block, on average")
    replay_tolerance: float = setting(None, number("a number", math.isfinite), "X",
        "by how many samples a uniform replay may stray from --samples-per-insert "
        "(default: twice the least that works)")
    # fmt: on


@dataclass(frozen=True)
class Supervision:
    """Checkpoints and faults"""

    # fmt: off
    checkpoint_seconds: float = setting(30.0, POSITIVE, "X", "seconds between checkpoints")
    max_restarts: int = setting(3, count(0, 1000), "N", "how often each node may be restarted")
    heartbeat_seconds: float = setting(30.0, number("2 or more", lambda x: x >= 2), "X",
        "a node that is silent or cut off for this long is restarted")
    external_nodes: bool = setting(False, switch, "",
        "start no nodes; wait for `tapm node` commands, as in containers")
    # fmt: on


@dataclass(frozen=True)
class Cluster:
    """Slurm, with --runtime slurm"""

    # fmt: off
    partition: str = setting(None, text, "NAME", "Slurm partition")
    account: str = setting(None, text, "NAME", "Slurm account")
    time: str = setting(None, text, "LIMIT", "Slurm time limit, such as 1:00:00")
    hosts: int = setting(1, count(1, 259), "N", "hosts to spread the nodes over")
    cpus: int = setting(1, count(1, 1024), "N", "CPUs for each node")
    memory: str = setting(None, text, "SIZE", "memory for each host, such as 8G")
    gpus: int = setting(0, count(0, 64), "N", "GPUs for the learner")
    sbatch: tuple[str, ...] = setting((), texts, "OPTION",
        "more sbatch options, as in --sbatch=--qos=high")
    # fmt: on
