"""Single steps, from which options are learned. They travel in stretches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..transitions import MalformedBlock, check_columns
from .coding import decoded

LONGEST_STRETCH = 64  # steps


@dataclass(frozen=True)
class StepTask:
    """What the learner of options may know in advance."""

    bits: int  # of a coded observation
    numbers: int  # ... which has these too
    num_actions: int
    options: tuple[int, ...]  # the learned ones, H of them

    @property
    def code_bytes(self) -> int:
        return (self.bits + 7) // 8 + 4 * self.numbers


class Stretch(NamedTuple):
    """N steps, in the order in which an actor took them."""

    seen: np.ndarray  # [N, bytes]: the coded observation
    action: np.ndarray  # counted from 0
    next_seen: np.ndarray
    terminal: np.ndarray
    completed: np.ndarray  # [N, H]: the intent of each learned option

    @property
    def size(self) -> int:
        return len(self.action)

    def rows(self, index: slice | np.ndarray) -> "Stretch":
        return Stretch(*(column[index] for column in self))

    @classmethod
    def joined(cls, stretches: Sequence["Stretch"]) -> "Stretch":
        return cls(*map(np.concatenate, zip(*stretches, strict=True)))

    @classmethod
    def checked(cls, arrays: Mapping[str, np.ndarray], task: StepTask) -> "Stretch":
        """Builds one from arrays that came over the network, or says what is wrong."""
        code, flag = (np.uint8, 0, 255, task.code_bytes), (np.bool_, 0, 1)
        limits = code, (np.int32, 0, task.num_actions - 1), code, flag, (*flag, len(task.options))
        check_columns(arrays, dict(zip(cls._fields, limits, strict=True)))
        for name in ("seen", "next_seen") if task.numbers else ():
            if not np.isfinite(decoded(arrays[name], task.bits)).all():
                raise MalformedBlock(f"Malformed steps: {name} is not finite.")
        return cls(**arrays)
