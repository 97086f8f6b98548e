"""What the agent knows in an episode, from its views, its actions and the words of its mission."""

import itertools
import re
from collections.abc import Iterator
from enum import IntEnum

import numpy as np
from minigrid.core.actions import Actions
from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX, STATE_TO_IDX

Cell = list[int]  # its type, colour and state
SIDES = 1, 1j, -1, -1j  # places are complex numbers; these are MiniGrid's four directions
MOST_DOUBTS = 16  # places where the agent may be, if moving balls leave that open

_UNSEEN, _EMPTY, _DOOR, _KEY, _BALL, _BOX, _GOAL = (
    OBJECT_TO_IDX[name] for name in ("unseen", "empty", "door", "key", "ball", "box", "goal")
)
_PORTABLE = _EMPTY, _KEY, _BALL, _BOX  # what a place may hold at one time and not at another

_KINDS = "key", "ball", "box"
_THING = rf"\b(?:the|a) (?:({'|'.join(COLOR_TO_IDX)}) )?({'|'.join(_KINDS)}|object)"
_WHOLE = rf".*goal.*|open (?:the|a) door|(?:pick up|go to|.*\b(?:get|fetch)) {_THING}"


class Kind(IntEnum):
    """What a place means to the agent. A colour counts only by matching a lock or the mission."""

    UNSEEN = 0
    FLOOR = 1
    WALL = 2
    LAVA = 3
    SHUT_AGAIN = 4  # a door that has been open
    JUNK = 5  # a ball that the mission does not name, or a key whose door has been unlocked
    OBSTACLE = 6  # junk beside a door
    TARGET = 7  # a goal square, or what the mission names
    KEY = 8
    BOX = 9
    FITTING_LOCK = 10  # of the colour of the key in hand
    OTHER_LOCK = 11
    CLOSED_DOOR = 12
    OPEN_DOOR = 13


_PLAIN = {"empty": Kind.FLOOR, "floor": Kind.FLOOR, "wall": Kind.WALL, "lava": Kind.LAVA}
_GROUND = {OBJECT_TO_IDX[name]: kind for name, kind in _PLAIN.items()}


def _is_free(cell: Cell) -> bool:
    kind, _, state = cell
    is_open = kind == _DOOR and state == STATE_TO_IDX["open"]
    return is_open or kind == _GOAL or _GROUND.get(kind) in (Kind.FLOOR, Kind.LAVA)


class EpisodeMap:
    """A map of what the agent has seen. The agent finds its place on it by counting steps."""

    def __init__(self, observation: dict) -> None:
        self.place = self.heading = 0j
        self.kinds: dict[complex, Kind] = {}
        self.things: dict[complex, Cell] = {}  # all but the ground and walls
        self.frontier: set[complex] = set()  # unseen places beside one that hides nothing
        self.carried = Kind.FLOOR  # for nothing
        self._cells: dict[complex, Cell] = {0j: [_EMPTY, 0, 0]}
        self._hand: Cell = []
        self._opened: set[complex] = set()
        self._locks: set[int] = set()  # the colours of all locked doors that were seen
        self._wanted = wanted(observation["mission"])
        self._errors = [0j]  # by which `place` may be off, the likeliest first
        self._note(0j, self._cells[0j])
        self._look(observation)

    @property
    def ahead(self) -> Kind:
        return self.kinds[self.place + self.heading]

    def update(self, action: int, observation: dict) -> None:
        """Takes in an action, and the observation that it has led to."""
        if action == Actions.forward:
            self._advance(observation["image"])
        self._look(observation)

    def _advance(self, image: np.ndarray) -> None:
        """Works out whether a step forward has moved the agent.

        A ball may roll into the way, or out of it, just before the step. Then both places stay
        possible.
        """
        before, after = self._cells[self.place + self.heading], image[len(image) // 2, -2].tolist()
        moved = _is_free(before) or (before[0] == _BALL and after[0] != _BALL)
        self.place += moved * self.heading
        if after[0] == _BALL and (moved or before[0] == _BALL):
            doubt = -self.heading if moved else self.heading
            self._errors = list(dict.fromkeys([*self._errors, *(x + doubt for x in self._errors)]))

    def _locate(self, columns: list[list[Cell]]) -> None:
        """Keeps those of the agent's possible places from which the walls look as remembered."""
        clashes = [sum(self._clashes(self.place + error, columns)) for error in self._errors]
        errors = [x for x, n in zip(self._errors, clashes, strict=True) if n == min(clashes)]
        self.place += errors[0]
        self._errors = [error - errors[0] for error in errors[:MOST_DOUBTS]]

    def _clashes(self, here: complex, columns: list[list[Cell]]) -> Iterator[bool]:
        for right, column in enumerate(columns, -(len(columns) // 2)):
            for row, (kind, _, _) in enumerate(column, 1):
                known = self._cells.get(here + self.heading * complex(len(columns) - row, right))
                if known and kind not in (_UNSEEN, known[0]):
                    yield not (kind in _PORTABLE and known[0] in _PORTABLE)

    def _look(self, observation: dict) -> None:
        self.heading = heading = complex(SIDES[observation["direction"]])
        columns, cells, hand = observation["image"].tolist(), self._cells, self._hand
        half, news = len(columns) // 2, False
        self._hand = columns[half].pop()  # the agent's own cell shows what it carries
        if len(self._errors) > 1:
            self._locate(columns)
        for right, column in enumerate(columns, -half):
            place = self.place + heading * complex(len(columns), right)
            for cell in column:
                place -= heading
                if cell[0] != _UNSEEN and cells.get(place) != cell:
                    self._note(place, cell)
                    news = True
        if news or hand != self._hand:
            self._sort_things()

    def _note(self, place: complex, cell: Cell) -> None:
        kind, colour, state = self._cells[place] = cell
        if kind in _GROUND:
            self.kinds[place] = _GROUND[kind]
            self.things.pop(place, None)
        else:
            self.things[place] = cell
        if kind == _DOOR and state == STATE_TO_IDX["open"]:
            self._opened.add(place)
        if kind == _DOOR and state == STATE_TO_IDX["locked"]:
            self._locks.add(colour)
        self.frontier.discard(place)
        if _GROUND.get(kind) != Kind.WALL and (kind != _DOOR or place in self._opened):
            self.frontier.update(place + x for x in SIDES if place + x not in self._cells)

    def _sort_things(self) -> None:
        doors = {place: cell for place, cell in self.things.items() if cell[0] == _DOOR}
        locked = {colour for _, colour, state in doors.values() if state == STATE_TO_IDX["locked"]}
        spent = self._locks - locked
        self.carried = self._portable(self._hand, spent)
        for place, cell in self.things.items():
            kind = self._door(place, cell) if place in doors else self._portable(cell, spent)
            in_the_way = kind == Kind.JUNK and any(place + side in doors for side in SIDES)
            self.kinds[place] = Kind.OBSTACLE if in_the_way else kind

    def _door(self, place: complex, cell: Cell) -> Kind:
        _, colour, state = cell
        if state == STATE_TO_IDX["locked"]:
            return Kind.FITTING_LOCK if self._hand[:2] == [_KEY, colour] else Kind.OTHER_LOCK
        if state == STATE_TO_IDX["open"]:
            return Kind.OPEN_DOOR
        return Kind.SHUT_AGAIN if place in self._opened else Kind.CLOSED_DOOR

    def _portable(self, cell: Cell, spent: set[int]) -> Kind:
        kind, colour, _ = cell
        if kind == _GOAL or (kind, colour) in self._wanted:
            return Kind.TARGET
        if kind == _KEY and colour not in spent:
            return Kind.KEY
        return {_BOX: Kind.BOX, _EMPTY: Kind.FLOOR}.get(kind, Kind.JUNK)


def wanted(mission: str) -> set[tuple[int, int]]:
    """Each (type, colour) that fits the first thing that a mission names.

    The set is empty if the mission is to reach a goal square.
    """
    if "goal" in mission or not (named := re.search(_THING, mission)):
        return set()
    kinds = _KINDS if named[2] == "object" else [named[2]]
    colours = [named[1]] if named[1] else COLOR_TO_IDX
    return {(OBJECT_TO_IDX[x], COLOR_TO_IDX[y]) for x, y in itertools.product(kinds, colours)}


def is_understood(mission: str) -> bool:
    """Whether the mission asks only for a goal square, any door, or one named thing."""
    return re.fullmatch(_WHOLE, mission) is not None
