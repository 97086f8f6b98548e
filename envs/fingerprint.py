"""Noticing that a domain from outside tapm is no longer the one that a run began with."""

import hashlib

import numpy as np

from .domain import Domain
from .inputs import UsageError


def fingerprint(domain: Domain) -> str:
    """A digest of what a run's weights and policy depend on. Runs store it: never change it."""
    step, digest = domain.dynamics, hashlib.sha256("\n".join(domain.option_names).encode())
    tables = [step.probability, step.next_state, step.reward, step.terminal, domain.success]
    tables += [domain.task.intents, domain.discount, domain.max_steps]
    tables += [table for option in domain.options for table in option.definition]
    for table in tables:
        digest.update(np.asarray(table, "<f4").tobytes())
    return digest.hexdigest()[:16]


def check_unchanged(domain: Domain, env: str, stored: str | None) -> None:
    if stored and fingerprint(domain) != stored:
        raise UsageError(
            f"{env} is not the domain that this run began with: its dynamics, options, intents, "
            "success, discount or step cap differ. Restore it, or start a new run."
        )
