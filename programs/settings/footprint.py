"""An estimate of a run's memory, so that one that cannot fit is refused at once."""

from pathlib import Path

import psutil

from ...agents.algorithms import Algorithm
from ...envs import UsageError
from ...store.slurm_queue import megabytes
from .resolved import Settings

CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


def check_memory(settings: Settings, algorithm: Algorithm) -> None:
    acting, actors = settings.acting, settings.actors
    trace = 12 * algorithm.domain.max_steps if acting.intra_option else 0
    row = actors * (100 + trace) + settings.replaying.replay_capacity * (26 + trace / 10)
    parts = algorithm.memory(actors) | {
        "a smaller block_size or replay_capacity": acting.block_size * row,
        "fewer actors": 3e8 + (0 if settings.runtime == "inline" else 1e8 * (actors + 6)),
    }
    if sum(parts.values()) > (room := _room(settings)):
        remedies = sorted(parts, key=parts.__getitem__, reverse=True)
        needed = [name for name in remedies if parts[name] > room / 2] or remedies[:1]
        raise UsageError(
            f"This run needs about {sum(parts.values()) / 1e9:,.1f} GB of memory, and "
            f"{room / 1e9:,.1f} GB are there. Use {' and '.join(needed)}."
        )


def _room(settings: Settings) -> float:
    if settings.runtime == "slurm":  # the hosts' memory is known only if the job asks for some
        return settings.cluster.hosts * megabytes(settings.cluster.memory) * 2**20 or float("inf")
    limit = CGROUP_LIMIT.read_text().strip() if CGROUP_LIMIT.exists() else "max"
    return min(psutil.virtual_memory().total, float(limit.replace("max", "inf")))
