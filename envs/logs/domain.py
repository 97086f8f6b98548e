"""The domain of `--env log:FILE`. It has features and options as a simulator does, but no steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import lru_cache, partial
from numbers import Real
from pathlib import Path
from typing import Any

from ..affordances import Intent
from ..inputs import UsageError
from ..simulators.custom import from_simulator
from ..simulators.simulator import Simulator
from ..simulators.skills import Skill, Steps
from .lines import FACTS, GOAL, OBJECTS, facts_in, read_lines
from .tries import LONGEST_TRY, Tries, Vocabulary, discounted

INTENT = "changes anything"


@dataclass(frozen=True, eq=False)
class Log(Simulator):
    """A log of tries. An observation is a state as a dictionary, and an action an option's index.

    Attributes:
        vocabulary: Its names.
        tries: What the file holds; or None if the domain was built again from a run's vocabulary.
    """

    vocabulary: Vocabulary = field(kw_only=True)
    tries: Tries | None = field(kw_only=True, default=None)


def log(file: str | Path, /, discount: float = 0.99, categories: str | Sequence[str] = ()) -> Log:
    """Reads a log.

    Args:
        file: CSV, or JSON Lines if its name ends in .jsonl, .ndjson or .json.
        discount: γ, for each step.
        categories: The columns whose values are names, even where they look like numbers.
    """
    path = Path(file).expanduser()
    names = categories if isinstance(categories, list | tuple) else str(categories).split(",")
    if not (isinstance(discount, Real) and 0 < discount <= 1):
        raise UsageError(f"discount must be above 0 and at most 1, not {discount!r}.")
    try:
        status = path.stat()
        tries = _read(path, tuple(map(str, names)), (status.st_mtime_ns, status.st_size))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it again as CSV in UTF-8.") from error
    if not tries.rows.duration.any():
        raise UsageError(f"Every try in {path} has a duration of 0, so there is nothing to learn.")
    return described_by(
        tries.vocabulary, discount, tries._replace(rows=discounted(tries.rows, discount))
    )


@lru_cache(maxsize=1)
def _read(path: Path, categories: tuple[str, ...], version: object) -> Tries:
    """A run builds its domain more than once, and reads each `version` of the file only once."""
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
        return read_lines(path)
    from .sheet import read_sheet  # it imports pandas, which takes its time

    return read_sheet(path, categories)


def described_by(vocabulary: Vocabulary, discount: float, tries: Tries | None = None) -> Log:
    """The domain of a log that has these names."""
    from .starts import Starts  # it imports Gymnasium, which takes its time

    reading: dict[str, Any] = {
        "objects": lambda state, info: state[OBJECTS],
        "facts": lambda state, info: facts_in(state[FACTS]),
        "goal": lambda state, info: facts_in(state.get(GOAL) or []),
    }
    if vocabulary.sizes:
        sizes = vocabulary.sizes | vocabulary.value_names
        reading = {"features": lambda state, info: dict(state), "sizes": sizes}
    skills = enumerate(vocabulary.options.items())
    simulator = from_simulator(
        partial(Starts, vocabulary),
        **reading,
        options={name: Skill(partial(_choose, n), parameters=x) for n, (name, x) in skills},
        intents={INTENT: Intent(lambda before, option, after: before != after)},
        discount=discount,
        max_steps=2 * LONGEST_TRY,
        name=vocabulary.name,
    )
    parts = {x.name: getattr(simulator, x.name) for x in fields(simulator)}
    parts["notes"] = tries.notes if tries else ()
    return Log(**parts, vocabulary=vocabulary, tries=tries)


def _choose(option: int, observation: Any, info: dict, *arguments: str) -> Steps:
    yield option
