"""The data behind a report's map: in each state, the affordable options and the one taken."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...envs import Domain, make_domain
from ...envs.inputs import from_stored
from ...envs.layout import numbered_layout
from ...envs.registry import is_built_in
from ...store.rundir import CHOICES, RunDir
from .page import pack

MAX_SET_CHARACTERS = 400_000  # a set that packs into more is shown by its size in each state
MAX_PAGE_CHARACTERS = 1_000_000  # no further map is added to a page that has this much of them


def option_maps(runs: Mapping[str, Path]) -> list[dict[str, Any]]:
    """The maps of those named runs that have a table's policy, as many as keep the page small."""
    maps, size = [], 0
    for name, path in runs.items():
        run = RunDir(path)
        if size >= MAX_PAGE_CHARACTERS or not run.has_policy():
            continue
        if (policy := run.policy())["kind"] == CHOICES:
            packed = pack(json.dumps(_map(run, policy), separators=(",", ":")))
            maps.append({"name": name, "packed": packed})
            size += len(packed)
    return maps


def _map(run: RunDir, policy: dict[str, np.ndarray]) -> dict[str, Any]:
    stored = run.layout()
    states = len(policy["choice"])
    layout, drawn = stored or vars(numbered_layout(states)), stored is not None
    options, mask = policy["affordable_options"], policy["affordable_mask"]
    bits = pack(np.packbits(mask, axis=1).tobytes())
    shown = np.union1d(options, policy["choice"])
    ongoing = policy.get("ongoing", np.ones(states, bool))
    if "ongoing" not in policy and (domain := _built_in_domain(run, policy)) and domain.layout:
        ongoing, layout["descriptions"] = domain.ongoing, domain.layout.descriptions
    return {
        **layout,
        "drawn": drawn,
        "env_steps": int(policy["env_steps"]),
        "names": dict(zip(shown.tolist(), policy["option_names"][shown].tolist(), strict=True)),
        "choice": np.where(ongoing, policy["choice"], np.array(None)).tolist(),
        "heading": _headings(policy, layout) if drawn else [],
        "ending": np.flatnonzero(_ends_at_once(policy, ongoing)).tolist(),
        "options": options.tolist(),
        "count": np.count_nonzero(mask, axis=1).tolist(),
        "bits": bits if len(bits) <= MAX_SET_CHARACTERS else None,
    }


def _built_in_domain(run: RunDir, policy: dict[str, np.ndarray]) -> Domain | None:
    """The run's domain if it is built in, for what release 1.0 did not store.

    Any other gives None, since a report never executes a user's code.
    """
    settings = run.settings()
    if not is_built_in(settings["env"]):
        return None
    domain = make_domain(settings["env"], **from_stored(settings.get("env_args", {})))
    return domain if domain.num_states == len(policy["choice"]) else None


def _first_steps(policy: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """[S, outcomes]: the chances of the policy's first step from each state, and where it leads."""
    rows = np.searchsorted(policy["options"], policy["choice"]), np.arange(len(policy["choice"]))
    return policy["probability"][rows], policy["next_state"][rows]


def _ends_at_once(policy: dict[str, np.ndarray], ongoing: np.ndarray) -> np.ndarray:
    """[S]: where the episode ends with the option's first step, whatever it was meant to do."""
    chance, arrival = _first_steps(policy)
    return ongoing & ~(chance * ongoing[arrival]).any(axis=1)


def _headings(policy: dict[str, np.ndarray], layout: dict[str, Any]) -> list[int | None]:
    """Where the first step from each state leads on average, in degrees clockwise from up."""
    cell, (chance, arrival) = np.array(layout["cell"]), _first_steps(policy)
    down, right = (
        (chance * (place[arrival] - place[:, None])).sum(axis=1)
        for place in np.divmod(cell, layout["columns"])
    )
    degrees = np.degrees(np.arctan2(right, -down)).round().astype(int) % 360
    moves = np.hypot(down, right) > 1e-3
    return [angle if moved else None for angle, moved in zip(degrees.tolist(), moves, strict=True)]
