"""Tries in a simulator, in the forms in which a log is read."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..inputs import UsageError, cell_of
from ..simulators.experience import Experience
from ..simulators.objects import Call, Fact, Scene
from ..simulators.simulator import Simulator
from ..simulators.world import Executed
from .lines import ARGUMENTS, FACTS, GOAL, OBJECTS
from .tries import DURATION, EPISODE, NEXT, OPTION, REWARD, TERMINAL, column_name


def check_writable(simulator: Simulator) -> None:
    """Refuses a domain whose tries a log could not hold."""
    if bool(simulator.sight) == simulator.has_features:
        raise UsageError("--write-tries needs a domain that gives features or facts, and not both.")
    names = [column_name(x) for x in _columns(simulator)]
    for name in (x for x in names if names.count(x) > 1):
        raise UsageError(f"--write-tries would write two columns {name}. Rename that feature.")


def header(simulator: Simulator) -> str:
    """The first line of a log of features."""
    return _lines([map(cell_of, _columns(simulator))])


def sheet_rows(simulator: Simulator, rows: Experience, episode: np.ndarray) -> str:
    """The lines of some tries in a log of features."""

    def cells(indices: np.ndarray, names: Sequence[str]) -> list:
        return [cell_of(names[x]) for x in indices] if names else indices.tolist()

    names = [simulator.value_names.get(x, ()) for x in simulator.sizes]
    features = (y for x in (rows.features, rows.next_features) for y in map(cells, x.T, names))
    what = episode.tolist(), cells(rows.option, simulator.option_names)
    figures = rows.duration.tolist(), map(str, rows.reward), rows.terminal.astype(int).tolist()
    return _lines(zip(*what, *features, *figures, strict=True))


def json_line(simulator: Simulator, row: Executed, episode: int) -> str:
    """The line of a try in a log of objects."""
    before, call, after = row.features, row.option, row.next_features
    assert isinstance(before, Scene) and isinstance(after, Scene) and isinstance(call, Call)
    skill = simulator.options[call]
    line = {
        EPISODE: episode,
        OPTION: skill.name,
        ARGUMENTS: {
            x: name for (x, _), name in zip(skill.parameters, call.arguments, strict=False)
        },
        OBJECTS: {x: kinds[0] if len(kinds) == 1 else kinds for x, kinds in before.objects.items()},
        FACTS: _facts({fact: x == 1 or x for fact, x in before.facts.items()}),
        NEXT + FACTS: _facts({fact: x == 1 or x for fact, x in after.facts.items()}),
        GOAL: _facts(before.goal or {}),
    }
    figures = {DURATION: row.duration, REWARD: row.reward, TERMINAL: row.terminal}
    return (
        json.dumps(line | figures) + "\n" if len(line[ARGUMENTS]) == len(skill.parameters) else ""
    )


def _facts(values: Mapping[Fact, int]) -> list:
    return [fact if x is True else (*fact, x) for fact, x in sorted(values.items())]


def _columns(simulator: Simulator) -> list[str]:
    features = *simulator.sizes, *(NEXT + x for x in simulator.sizes)
    return [EPISODE, OPTION, *features, DURATION, REWARD, TERMINAL]


def _lines(rows: Iterable[Iterable[Any]]) -> str:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()
