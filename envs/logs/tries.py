"""What a log holds, in whichever form it was written."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from ..inputs import UsageError
from ..simulators.experience import Experience
from ..simulators.objects import Scene

OPTION, NEXT = "option", "next_"
EPISODE, DURATION, REWARD, TERMINAL = "episode", "duration", "reward", "terminal"
FLAGS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
LONGEST_TRY = 1_000_000  # steps
KEPT_STARTS = 20  # of a log's episodes
NO_STEPS = "A log has no episodes to play. Name a simulator with --env, or from Python with env=."


class Vocabulary(NamedTuple):
    """The names in a log. A run stores them, so that its model can be used without the file.

    Attributes:
        name: The file's, without its ending.
        sizes: How many values each feature has. It is empty in a log of objects.
        value_names: Those of the features whose values are names.
        options: For each by name, the type of each of its parameters by name.
        starts: The first states of a few episodes, each as a dictionary that JSON can hold.
    """

    name: str
    sizes: dict[str, int]
    value_names: dict[str, list[str]]
    options: dict[str, dict[str, str]]
    starts: list[dict[str, Any]]

    @property
    def text(self) -> bytes:
        return json.dumps(self).encode()

    @classmethod
    def of(cls, text: bytes) -> "Vocabulary":
        return cls(*json.loads(text))


class Situation(NamedTuple):
    """What a try in a world of objects has beside its row."""

    before: Scene
    arguments: tuple[str, ...]
    after: Scene


class Tries(NamedTuple):
    """A log as it was read.

    Attributes:
        vocabulary: Its names.
        rows: Its tries. A try completes the one intent if it changes, ends or earns anything.
        situations: One for each row, in a log of objects.
        notes: What a user should know of how it was read.
    """

    vocabulary: Vocabulary
    rows: Experience
    situations: Sequence[Situation] = ()
    notes: tuple[str, ...] = ()


def as_rows(
    states: tuple[np.ndarray, np.ndarray],
    option: np.ndarray,
    changed: np.ndarray,
    duration: np.ndarray,
    reward: np.ndarray,
    terminal: np.ndarray,
) -> Experience:
    """A log's columns as a block. Its rewards are not yet discounted."""
    before, after = (x.astype(np.int32, copy=False) for x in states)
    reward, terminal, never = reward.astype(np.float32), terminal > 0, np.zeros(len(option), bool)
    completed = ((changed | terminal | (reward > 0)) & (duration > 0))[:, None]
    what = option.astype(np.int32), duration.astype(np.int32), reward, reward
    recall = np.zeros(completed.shape, np.int8)
    return Experience(before, *what, after, terminal, never, never, completed, recall)


def discounted(rows: Experience, discount: float) -> Experience:
    """A log does not say when in a try a reward came, so it is spread over the try's steps."""
    steps = np.maximum(rows.duration, 1.0)
    share = (1 - discount**steps) / (1 - discount) / steps if discount < 1 else 1
    return rows._replace(discounted_reward=(rows.reward * share).astype(np.float32))


def column_name(text: str) -> str:
    """A heading as a name: "Next Wood" is next_wood."""
    return re.sub(r"[\s-]+", "_", text.strip().lower())


def folded(name: str) -> str:
    """What is left of a name without its letter case, its spacing and a full stop."""
    return " ".join(normalize("NFKC", name).lower().removesuffix(".").split())


def check_size(path: Path, most_bytes: int) -> None:
    if path.stat().st_size > most_bytes:
        raise UsageError(f"{path} is larger than the limit of {most_bytes // 10**6:,} MB.")
