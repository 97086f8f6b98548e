"""Noticing that a domain from outside tapm is no longer the one that a run began with."""

import hashlib
import json
import math

import numpy as np

from .domain import Domain
from .outline import observed_parts
from .simulators.observation_spec import FEW_VALUES, QUANTITIES
from .simulators.simulator import Simulator

SAMPLED = 50_000  # transitions of each of two kinds
STRIDE = 2**31 - 1  # a prime, so that striding meets every transition before any repeats


def fingerprint(domain: Domain | Simulator) -> str:
    """A digest of what a run's weights and policy depend on. Runs store it: never change it."""
    if isinstance(domain, Simulator):  # its code cannot be compared, but its names and sizes can
        outline = [domain.option_names, list(domain.sizes.items()), list(domain.intents)]
        outline += [list(domain.actions), float(domain.discount), domain.max_steps]
        if domain.learned:
            outline += [list(domain.learned.items()), _network_outline(domain)]
            outline += [] if domain.as_declared else observed_parts(domain)
        if not domain.action_spec.is_discrete:
            outline += [domain.action_spec.low.tolist(), domain.action_spec.high.tolist()]
        return hashlib.sha256(json.dumps(outline).encode()).hexdigest()[:16]
    step, digest = domain.dynamics, hashlib.sha256("\n".join(domain.option_names).encode())
    tables = [step.probability, step.next_state, step.reward, step.terminal, domain.success]
    tables += [domain.task.intents, domain.discount, domain.max_steps]
    tables += [table for option in domain.options for table in option.definition]
    if step.available is not None:
        tables.append(step.available)
    if domain.predicates:
        tables.append(domain.task.completes(*_sample(domain)))
    for table in tables:
        digest.update(np.asarray(table, "<f4").tobytes())
    return digest.hexdigest()[:16]


def _network_outline(domain: Simulator) -> list:
    """How many flags and other numbers learned options see, their actions, and their places."""
    task, flags, numbers = domain.step_task, 0, 0
    for part in (*task.observations.parts, task.features):
        if part.kind != QUANTITIES and part.sizes.max() <= FEW_VALUES:
            flags += part.inputs
        else:
            numbers += part.low.size
    return [flags, numbers, len(domain.actions), list(domain.learned)]


def _sample(domain: Domain) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Transitions by which to know an intent: single steps, and jumps between any two states."""

    def spread(*shape: int) -> tuple[np.ndarray, ...]:
        size = math.prod(shape)
        return np.unravel_index(np.arange(min(size, SAMPLED)) * STRIDE % size, shape)

    count, steps = domain.num_states, domain.dynamics.next_state.reshape(domain.num_states, -1)
    state, option, outcome = spread(count, domain.num_options, steps.shape[1])
    far, far_option, final = spread(count, domain.num_options, count)
    return np.r_[state, far], np.r_[option, far_option], np.r_[steps[state, outcome], final]
