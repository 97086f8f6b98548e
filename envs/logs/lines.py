"""Reading a log of objects from JSON Lines."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..inputs import UsageError, listing
from ..simulators.faults import SimulatorFault
from ..simulators.objects import MOST_PARAMETERS, Fact, Scene, checked_facts, checked_objects
from ..transitions import LARGEST_REWARD
from .tries import (
    DURATION,
    EPISODE,
    KEPT_STARTS,
    LONGEST_TRY,
    NEXT,
    OPTION,
    REWARD,
    TERMINAL,
    Situation,
    Tries,
    Vocabulary,
    as_rows,
    check_size,
)

MOST_BYTES = 200_000_000
ARGUMENTS, OBJECTS, FACTS, GOAL = "arguments", "objects", "facts", "goal"
_KEYS = {OPTION, ARGUMENTS, OBJECTS, FACTS, NEXT + FACTS, GOAL, EPISODE, DURATION, REWARD, TERMINAL}


def read_lines(path: Path) -> Tries:
    check_size(path, MOST_BYTES)
    reader = _Reader()
    with path.open(encoding="utf-8-sig") as file:
        for number, line in ((n, x) for n, x in enumerate(file, 1) if x.strip()):
            try:
                reader.add(json.loads(line))
            except json.JSONDecodeError as error:
                where = f"{path}, line {number}, column {error.colno}"
                raise UsageError(f"{where}: {error.msg}. Each line is one JSON object.") from None
            except (ValueError, SimulatorFault, RecursionError) as cause:
                cause = str(cause).replace(" gave ", " has ", 1).replace("must give", "must be")
                raise UsageError(f"{path}, line {number}: {cause}") from None
    if not reader.situations:
        raise UsageError(f"{path} has no try.")
    return reader.tries(path.stem)


def facts_in(given: Any) -> Any:
    """Facts as JSON has them, in the form that `checked_facts` takes. A number may end each."""
    if not isinstance(given, list):
        return given
    facts = {}
    for fact in given:
        words = list(fact) if isinstance(fact, list | tuple) else [fact]
        value = words.pop() if words and isinstance(words[-1], int | float) else True
        if not all(isinstance(x, str) for x in words):
            raise UsageError(f'{fact!r:.80} is no fact. Write one as ["at", "cup", "dock"].')
        facts[tuple(words)] = value
    return facts


class _Reader:
    """Takes in one try after another. A line may leave out the state that the last one ended in."""

    def __init__(self) -> None:
        self.situations: list[Situation] = []
        self._options: list[str] = []
        self._figures: list[tuple[float, float, float]] = []
        self._types: dict[str, dict[str, tuple[str, ...]]] = {}  # that all arguments have had
        self._starts: list[dict[str, Any]] = []
        self._state: dict[str, Any] = {}  # of the last line, as it was written
        self._unread: dict[str, None] = {}
        self._episode: Any = None
        self._facts: dict[Fact, Fact] = {}  # so that equal facts take their memory only once

    def add(self, line: Any) -> None:
        if not (isinstance(line, dict) and isinstance(line.get(OPTION), str) and line[OPTION]):
            raise ValueError(f'A try is an object with the name of its "{OPTION}".')
        self._unread |= dict.fromkeys(x for x in line if x not in _KEYS)
        begins = not self._figures or self._figures[-1][2] or line.get(EPISODE) != self._episode
        kept = {x: y for x, y in self._state.items() if x == OBJECTS or not begins}
        state = kept | {x: line[x] for x in (OBJECTS, FACTS, GOAL) if x in line}
        for key in (x for x in (OBJECTS, FACTS, NEXT + FACTS) if x not in state and x not in line):
            raise ValueError(f'This try has no "{key}".')
        is_same = self.situations and state[OBJECTS] == self._state[OBJECTS]
        objects = self.situations[-1].after.objects if is_same else checked_objects(state[OBJECTS])
        goal = checked_facts(facts_in(state.get(GOAL) or []), f"`{GOAL}`", objects) or None
        before = Scene((0,), objects, self._true(state, FACTS, objects), goal)
        after = Scene((0,), objects, self._true(line, NEXT + FACTS, objects), goal)
        duration = _number(line, DURATION, 1, LONGEST_TRY)
        if not duration and before != after:
            raise ValueError(f"A try that changes anything has a {DURATION} of at least 1.")
        figures = _number(line, REWARD, 0, LARGEST_REWARD), _number(line, TERMINAL, 0, 1)
        self.situations.append(Situation(before, self._arguments(line, objects), after))
        self._options.append(line[OPTION])
        self._figures.append((duration, *figures))
        self._starts += [state] if begins and len(self._starts) < KEPT_STARTS else []
        self._state, self._episode = state | {FACTS: line[NEXT + FACTS]}, line.get(EPISODE)

    def tries(self, name: str) -> Tries:
        names, option = np.unique(self._options, return_inverse=True)
        skills = {x: {y: kinds[0] for y, kinds in self._types[x].items()} for x in names.tolist()}
        changed = np.array([x.before != x.after for x in self.situations])
        nothing = np.zeros((len(option), 1), np.int32)
        rows = as_rows((nothing, nothing), option, changed, *np.array(self._figures, float).T)
        notes = (f"these keys are not read: {listing([*self._unread])}",) * bool(self._unread)
        return Tries(Vocabulary(name, {}, {}, skills, self._starts), rows, self.situations, notes)

    def _true(self, line: Mapping[str, Any], key: str, objects: Any) -> dict[Fact, int]:
        facts = checked_facts(facts_in(line[key]), f"`{key}`", objects).items()
        return {self._facts.setdefault(fact, fact): int(x) for fact, x in facts if x}

    def _arguments(self, line: Mapping[str, Any], objects: Mapping[str, Any]) -> tuple[str, ...]:
        """A parameter's type is the first that all of its arguments have."""
        option, given = line[OPTION], line.get(ARGUMENTS, [])
        if not isinstance(given, list | dict) or len(given) > MOST_PARAMETERS:
            raise ValueError(f'"{ARGUMENTS}" is a list of at most {MOST_PARAMETERS} objects.')
        known = self._types.get(option)
        if isinstance(given, list):
            names = known if known and len(known) == len(given) else "xyzuvwst"
            given = dict(zip(names, given, strict=False))
        for name in (x for x in given.values() if not (isinstance(x, str) and x in objects)):
            raise ValueError(f"The argument {name!r:.60} is none of the objects.")
        if known is None:
            known = self._types[option] = {x: objects[name] for x, name in given.items()}
        if known.keys() != given.keys():
            raise ValueError(f"{option} has had other parameters before: ({', '.join(known)}).")
        for parameter, name in given.items():
            if not (shared := tuple(x for x in known[parameter] if x in objects[name])):
                raise ValueError(
                    f"{name} shares no type with what {option} was called on before. Give those "
                    'objects a common one, as in "cup": ["mug", "item"].'
                )
            known[parameter] = shared
        return tuple(given[x] for x in known)


def _number(line: Mapping[str, Any], key: str, default: float, most: float) -> float:
    value = line.get(key, default)
    is_number = isinstance(value, int | float) and abs(value) <= most
    if not is_number or (key != REWARD and (value < 0 or value % 1)):
        kind = "a finite number" if key == REWARD else f"a whole number from 0 to {most:,}"
        raise ValueError(f'"{key}" must be {kind}, not {value!r:.60}.')
    return value
