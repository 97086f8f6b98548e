"""The domain of a stored run."""

from ..envs.arguments import from_stored
from ..envs.fingerprint import check_unchanged
from ..envs.registry import AnyDomain, build_domain
from .rundir import RunDir


def stored_domain(run: RunDir) -> AnyDomain:
    """Built again from the run's settings, and refused if it has changed since."""
    settings = run.settings()
    arguments = from_stored(settings.get("env_args", {}))
    domain = build_domain(settings["env"], arguments, settings.get("bins", 0))
    check_unchanged(domain, settings["env"], run.summary()["domain_fingerprint"])
    return domain
