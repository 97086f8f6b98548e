"""An estimate of a run's memory, so that one that cannot fit is refused at once."""

from collections.abc import Mapping
from pathlib import Path

import psutil

from ...envs import Affordances, Domain, UsageError
from ...envs.simulators.trajectory import StepTask
from ...models.options.settings import UPDATES
from ...store.slurm_queue import megabytes
from .resolved import Settings

CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


def estimate(
    settings: Settings, domain: Domain, sets: Mapping[str, Affordances]
) -> dict[str, float]:
    """Bytes, under the change that would shrink them. A learned set starts out as everything."""
    acting, learning, planning = settings.acting, settings.learning, settings.planning
    states, pairs = domain.num_states, domain.num_states * domain.num_options
    collecting = sets.get(learning.affordances)
    collected = collecting.size if collecting else pairs
    solved = states * len(collecting.options) if collecting else pairs
    planned = max(sets[name].size if name in sets else pairs for name in planning.plan_affordances)
    branches = domain.dynamics.probability.shape[2]
    if learning.model == "tabular":  # counts, and copies of them on their way to the evaluator
        model = 300 * min(collected * branches, settings.schedule.steps / 10)
    else:
        model = 60 * planned
    trace = 12 * domain.max_steps if acting.intra_option else 0
    return {
        "a smaller affordance set": model
        + settings.actors * (40 * solved * branches + 40 * collected),
        "--model tabular": 60 * states * {"linear": states, "mlp": 200}.get(learning.model, 0),
        "a smaller block_size or replay_capacity": acting.block_size
        * (
            settings.actors * (100 + trace) + settings.replaying.replay_capacity * (26 + trace / 10)
        ),
        "fewer actors": 3e8 + (0 if settings.runtime == "inline" else 1e8 * (settings.actors + 6)),
    }


def check_memory(settings: Settings, domain: Domain, sets: Mapping[str, Affordances]) -> None:
    parts, room = estimate(settings, domain, sets), _room(settings)
    if sum(parts.values()) > room:
        remedies = sorted(parts, key=parts.__getitem__, reverse=True)
        needed = [name for name in remedies if parts[name] > room / 2] or remedies[:1]
        advice = " and ".join(needed)
        if "a smaller affordance set" in needed and domain.affordance_sets:
            smallest = min(domain.affordance_sets, key=lambda x: domain.affordance_sets[x].size)
            advice = advice.replace("set", f"set (--affordances {smallest})", 1)
        raise UsageError(
            f"This run needs about {sum(parts.values()) / 1e9:,.1f} GB of memory, and "
            f"{room / 1e9:,.1f} GB are there. Use {advice}."
        )


def check_buffer(settings: Settings, task: StepTask) -> None:
    """The same for the steps that the learner of options keeps, and a round of its batches."""
    options, size = settings.options, task.observations.nbytes
    kept = size * min(options.step_capacity, settings.schedule.steps)
    drawn = 3 * 2 * UPDATES * settings.training.batch_size * options.frames * size
    if kept + drawn > (room := _room(settings)):
        remedy = "--step-capacity" if kept > drawn else "--batch-size, or fewer --frames"
        raise UsageError(
            f"Learned options would need about {(kept + drawn) / 1e9:,.1f} GB of memory for "
            f"observations of {size:,} bytes, and {room / 1e9:,.1f} GB are there. Use a smaller "
            f"{remedy}, or make the observations smaller."
        )


def _room(settings: Settings) -> float:
    if settings.runtime == "slurm":  # the hosts' memory is known only if the job asks for some
        return settings.cluster.hosts * megabytes(settings.cluster.memory) * 2**20 or float("inf")
    limit = CGROUP_LIMIT.read_text().strip() if CGROUP_LIMIT.exists() else "max"
    return min(psutil.virtual_memory().total, float(limit.replace("max", "inf")))
