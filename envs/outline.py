"""What a policy relies on in its domain, so that another domain can be checked against it."""

from .domain import Domain
from .simulators.simulator import Simulator
from .simulators.trees import name_of

Outline = dict[str, list[str]]  # for each aspect, such as "options", a line for each of its items


def outline(domain: Domain | Simulator) -> Outline:
    """It leaves out what may differ: the dynamics, the rewards, the discount and the time limit."""
    if isinstance(domain, Domain):
        sizes = [f"{domain.num_states:,} states", f"{domain.dynamics.num_actions} actions"]
        return {"states or actions": sizes, "options": list(domain.option_names)}
    names = domain.option_names
    return {
        "options": names,
        "features": [f"{name} with {size} values" for name, size in domain.sizes.items()],
        "intents": list(domain.intents),
        "learned options": [f"{names[n]} for {intent}" for n, intent in domain.learned.items()],
        "actions": domain.action_spec.outline(),
        "observations": observed_parts(domain),
    }


def observed_parts(domain: Simulator) -> list[str]:
    """Each part that learned options read, in their order."""
    return [
        f"{name_of(part.path)}, {part.inputs} {part.kind} from the shape {part.shape}"
        for part in (domain.observations.parts if domain.observations else ())
    ]


def difference(needed: Outline, given: Outline) -> tuple[str, str] | None:
    """The first aspect in which a domain differs from a run's, and a sentence that says how."""
    for aspect, ours in needed.items():
        if ours == (theirs := given.get(aspect, [])):
            continue
        for one, other in zip(ours, theirs, strict=False):
            if one != other:
                return aspect, f"It has {other!r} where the run has {one!r}."
        return aspect, f"It has {len(theirs):,}, and the run {len(ours):,}."
    return None
