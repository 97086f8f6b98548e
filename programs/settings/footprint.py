"""An estimate of a run's memory, so that one that cannot fit is refused at once."""

from pathlib import Path

import psutil

from ...agents.algorithms import Algorithm
from ...envs import UsageError
from ...store.slurm_queue import megabytes
from ..machine import tune
from .resolved import Settings

CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")
SMALL_NETWORK = 256  # actions, or units in a layer
# Roughly: Adam's moments, the target, gradients, and copies on their way to other nodes or files.
WEIGHT_COPIES, ACTORS_COPIES, OUTPUT_COPIES = 12, 2, 4


def check_memory(settings: Settings, algorithm: Algorithm) -> None:
    acting, actors = settings.acting, settings.actors
    trace = 12 * algorithm.domain.max_steps if acting.intra_option else 0
    row = actors * (100 + trace) + settings.replaying.replay_capacity * (26 + trace / 10)
    parts = algorithm.memory(actors) | {
        "fewer actions, or a smaller --option-width": _network_bytes(settings, algorithm),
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


def _network_bytes(settings: Settings, algorithm: Algorithm) -> float:
    """The memory that the options' network needs.

    A small network counts as 0, since finding its size means loading JAX.
    """
    task, options = algorithm.options_task, settings.options
    if task is None:
        return 0
    inputs = options.frames * sum(part.inputs for part in task.observations.parts)
    choices = task.actions.mask_size + task.actions.dimensions
    if max(inputs / 10, choices, options.option_width) <= SMALL_NETWORK:
        return 0
    tune()  # before JAX reads its settings
    from .torso import try_torso

    size = try_torso(task, options)
    weights = size.weights * (WEIGHT_COPIES + ACTORS_COPIES * settings.actors)
    return 4.0 * (weights + size.outputs * settings.training.batch_size * OUTPUT_COPIES)


def _room(settings: Settings) -> float:
    if settings.runtime == "slurm":  # the hosts' memory is known only if the job asks for some
        return settings.cluster.hosts * megabytes(settings.cluster.memory) * 2**20 or float("inf")
    limit = CGROUP_LIMIT.read_text().strip() if CGROUP_LIMIT.exists() else "max"
    return min(psutil.virtual_memory().total, float(limit.replace("max", "inf")))
