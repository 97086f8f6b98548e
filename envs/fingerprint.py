"""Comparing a domain with the one that a stored run had.

An outline lists what a policy relies on, so it tells whether the policy fits another domain. A
fingerprint also covers the dynamics, so it tells whether a run can resume.
"""

import hashlib
import json
import math
import re
from dataclasses import replace

import numpy as np

from .domain import Domain
from .inputs import listing
from .logs.domain import Log
from .logs.tries import Tries
from .simulators.observation_spec import FEW_VALUES, QUANTITIES
from .simulators.simulator import Simulator
from .simulators.spaces import name_of

Outline = dict[str, list[str]]  # for each aspect, such as "options", a line for each of its items

SKILLS = "skills"  # the aspect that only a world of objects has
TABLE = "states or actions"  # and the one that only a table has

SAMPLED = 50_000  # transitions of each of two kinds
STRIDE = 2**31 - 1  # a prime, so that striding meets every transition before any repeats


def outline(domain: Domain | Simulator) -> Outline:
    """The names and sizes that a policy relies on in its domain.

    The dynamics, rewards, objects, discount and time limit are left out, since they may differ.
    """
    if isinstance(domain, Domain):
        sizes = [f"{domain.num_states:,} states", f"{domain.dynamics.num_actions} actions"]
        return {TABLE: sizes, "options": list(domain.option_names)}
    names = domain.option_names
    return {
        "options": names,
        **({SKILLS: _signatures(domain)} if domain.sight else {}),
        "features": [f"{name} with {size} values" for name, size in domain.sizes.items()],
        "intents": list(domain.intents),
        "learned options": [f"{names[n]} for {intent}" for n, intent in domain.learned.items()],
        "actions": domain.action_spec.outline(),
        "observations": observed_parts(domain),
    }


def _signatures(domain: Simulator) -> list[str]:
    """A line for each skill, such as "put(x: item, on: shelf)"."""
    return [
        f"{skill.name}({', '.join(f'{name}: {kind}' for name, kind in skill.parameters)})"
        for skill in domain.options
    ]


def observed_parts(domain: Simulator) -> list[str]:
    """A line for each part of the observation that learned options read, in their order."""
    return [
        f"{name_of(part.path)}, {part.inputs} {part.kind} from the shape {part.shape}"
        for part in (domain.observations.parts if domain.observations else ())
    ]


def difference(needed: Outline, given: Outline, discovers: bool) -> tuple[str, str] | None:
    """The first aspect in which a domain differs from a run's, and a sentence that says how.

    Scripted options bring their own way to act, so the action space matters only if some option is
    learned, or the run `discovers` more.
    """
    if needed and (SKILLS in needed) != (SKILLS in given):
        return "states", f"Only {'the run' if SKILLS in needed else 'it'} has objects and facts."
    for aspect, ours in needed.items():
        if aspect == "actions" and not (discovers or needed["learned options"]):
            continue
        if len(ours) != len(theirs := given.get(aspect, [])):
            how = f"It has {len(theirs):,}, and the run {len(ours):,}."
            for verb, one, other in ("lacks", ours, theirs), ("adds", theirs, ours):
                if apart := [x for x in one if x not in other]:
                    how += f" It {verb} {listing(apart)}."
            return aspect, how
        for one, other in zip(ours, theirs, strict=True):
            if one != other and (aspect != SKILLS or _types(one) != _types(other)):
                order = " Put them in the same order." * (sorted(ours) == sorted(theirs))
                return aspect, f"It has {other!r} where the run has {one!r}.{order}"
    return None


def _types(signature: str) -> list[str]:
    """The types of a skill's parameters. Their names may differ between two worlds."""
    return re.findall(r": (.*?)(?:, |\)$)", signature)


def in_order_of(needed: Outline, domain: Domain | Simulator) -> Domain | Simulator:
    """The domain with its scripted options, features and intents in the order of an outline's."""
    if isinstance(domain, Domain) or domain.learned or TABLE in needed:
        return domain
    given = outline(domain)

    def order(aspect: str) -> list[int]:
        ours, theirs = needed[aspect], given[aspect]
        is_same = sorted(ours) == sorted(theirs)
        return list(map(theirs.index, ours) if is_same else range(len(theirs)))

    options, sizes, intents = order("options"), [*domain.sizes.items()], [*domain.intents.items()]
    return replace(
        domain,
        options=tuple(domain.options[n] for n in options),
        uncapped_options=tuple(map(options.index, domain.uncapped_options)),
        sizes=dict(sizes[n] for n in order("features")),
        intents=dict(intents[n] for n in order("intents")),
    )


def fingerprint(domain: Domain | Simulator) -> str:
    """A digest of what a run's weights and policy depend on. Runs store it: never change it."""
    if isinstance(domain, Simulator):  # its code cannot be compared, but its names and sizes can
        outline = [domain.option_names, list(domain.sizes.items()), list(domain.intents)]
        outline += [list(domain.actions), float(domain.discount), domain.max_steps]
        if domain.learned:
            outline += [list(domain.learned.items()), _network_outline(domain)]
            outline += [] if domain.as_declared else observed_parts(domain)
        outline += [_signatures(domain)] if domain.sight else []
        outline += [_digest_of(domain.tries)] if isinstance(domain, Log) and domain.tries else []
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


def _digest_of(tries: Tries) -> str:
    """Of a log's rows, since a resumed run goes on from a row's number."""
    digest = hashlib.sha256()
    for column in tries.rows:
        digest.update(np.ascontiguousarray(column).data)
    return digest.hexdigest()


def _network_outline(domain: Simulator) -> list:
    """The sizes of the options' network that go into a fingerprint.

    They are its inputs that are flags, its other inputs, its actions, and the indices of the
    learned options.
    """
    task, flags, numbers = domain.step_task, 0, 0
    for part in (*task.observations.parts, task.features):
        if part.kind != QUANTITIES and part.sizes.max() <= FEW_VALUES:
            flags += part.inputs
        else:
            numbers += part.low.size
    return [flags, numbers, len(domain.actions), list(domain.learned)]


def _sample(domain: Domain) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A fixed sample of transitions, on which the intents that are functions are compared.

    It has single steps, and jumps between any two states.
    """

    def spread(*shape: int) -> tuple[np.ndarray, ...]:
        size = math.prod(shape)
        return np.unravel_index(np.arange(min(size, SAMPLED)) * STRIDE % size, shape)

    count, steps = domain.num_states, domain.dynamics.next_state.reshape(domain.num_states, -1)
    state, option, outcome = spread(count, domain.num_options, steps.shape[1])
    far, far_option, final = spread(count, domain.num_options, count)
    return np.r_[state, far], np.r_[option, far_option], np.r_[steps[state, outcome], final]
