"""The data behind a report's map: in each state, the affordable options and the one taken."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from ..agents.policy import POLICY_FILE
from ..envs.inputs import UsageError
from ..envs.layout import Layout
from .page import pack
from .rundir import read_json

MAX_SET_CHARACTERS = 400_000  # a set that packs into more is shown by its size in each state
MAX_PAGE_CHARACTERS = 1_000_000  # no further map is added to a page that has this much of them


def option_maps(runs: Mapping[str, Path]) -> list[dict[str, Any]]:
    """Maps of those of the named runs that have a policy, as many as keep the page small."""
    maps, size = [], 0
    for name, run in runs.items():
        if size < MAX_PAGE_CHARACTERS and (run / POLICY_FILE).is_file():
            packed = pack(json.dumps(_map(run), separators=(",", ":")).encode())
            maps.append({"name": name, "packed": packed})
            size += len(packed)
    return maps


def _map(run: Path) -> dict[str, Any]:
    try:
        with np.load(run / POLICY_FILE) as file:
            policy = dict(file)
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise UsageError(f"{run / POLICY_FILE} is damaged: {error}") from error
    drawn = (run / "layout.json").is_file()
    layout = read_json(run / "layout.json") if drawn else _numbered(len(policy["choice"]))
    options, mask = policy["affordable_options"], policy["affordable_mask"]
    bits = pack(np.packbits(mask, axis=1).tobytes())
    shown = np.union1d(options, policy["choice"])
    return {
        **layout,
        "drawn": drawn,
        "env_steps": int(policy["env_steps"]),
        "names": dict(zip(shown.tolist(), policy["option_names"][shown].tolist(), strict=True)),
        "choice": policy["choice"].tolist(),
        "heading": _headings(policy, layout) if drawn else [],
        "options": options.tolist(),
        "count": np.count_nonzero(mask, axis=1).tolist(),
        "bits": bits if len(bits) <= MAX_SET_CHARACTERS else None,
    }


def _numbered(states: int) -> dict[str, Any]:
    """For a domain with no picture of its own: the states in order, along the rows of a square."""
    columns = math.ceil(math.sqrt(states))
    rows = math.ceil(states / columns)
    return asdict(Layout(rows, columns, [], [], [""], [[]])) | {
        "cell": list(range(states)),
        "situation": [0] * states,
    }


def _headings(policy: dict[str, np.ndarray], layout: dict[str, Any]) -> list[int | None]:
    """Where the first step from each state leads on average, in degrees clockwise from up."""
    cell, states = np.array(layout["cell"]), np.arange(len(policy["choice"]))
    slot = np.searchsorted(policy["options"], policy["choice"])
    chance, arrival = (policy[name][slot, states] for name in ("probability", "next_state"))
    down, right = (
        (chance * (place[arrival] - place[:, None])).sum(axis=1)
        for place in np.divmod(cell, layout["columns"])
    )
    degrees = np.degrees(np.arctan2(right, -down)).round().astype(int) % 360
    moves = np.hypot(down, right) > 1e-3
    return [angle if moved else None for angle, moved in zip(degrees.tolist(), moves, strict=True)]
