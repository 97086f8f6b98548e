"""From a run to the files of an export."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...agents.stored_model import load_model
from ...envs import Simulator, UsageError
from ...envs.inputs import listing, unknown
from ...envs.simulators.objects import Scene
from ...envs.simulators.world import World
from ...models.objects.lifting import SAME
from ...models.objects.schemas import Schema
from ...models.planning.goals import conditions_for
from ...models.rules.described import SURE
from ...models.rules.language import Condition, Term
from ...models.stored.objects import ObjectsModel
from ...models.stored.rules import RulesModel
from .operators import Operator, of_features, of_objects
from .pddl import PlanningFiles
from .records import as_json

FORMATS = PDDL, PPDDL, JSON = "pddl", "ppddl", "json"
MOST_PROBLEMS = 1000
SHOWN_EPISODES = 20  # whose starts show a world's types and predicates


class Exported(NamedTuple):
    """The text of each file by its name, the rules first; and what the form cannot hold."""

    files: dict[str, str]
    notes: list[str]

    def write(self, folder: Path) -> None:
        """Writes the files into a folder, unless it already has one of those names."""
        if folder.exists() and not folder.is_dir():
            raise UsageError(f"{folder} is a file. Give --out a folder.")
        for path in (folder / x for x in self.files):
            if path.exists() or path.is_symlink():
                raise UsageError(f"{path} would be overwritten. Choose another --out.")
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in self.files.items():
            (folder / name).write_text(text, encoding="ascii")


def export(
    directory: str | Path,
    form: str,
    problems: int = 0,
    goal: Mapping[str, Any] | None = None,
    **objects: Any,
) -> Exported:
    """The rules of a run's last checkpoint.

    Args:
        directory: The run.
        form: One of `FORMATS`.
        problems: How many episodes' starts to write as problems, by the seeds from 0 up.
        goal: The values that some features are to have in those. Default: the domain's own goal.
        objects: As for `load_model`.
    """
    if form not in FORMATS:
        raise unknown("format", form, FORMATS)
    if not 0 <= problems <= MOST_PROBLEMS:
        raise UsageError(f"--problems must be from 0 to {MOST_PROBLEMS:,}, not {problems}.")
    if (problems and form == JSON) or (goal and not problems):
        raise UsageError("--goal goes with --problems, and that with the formats pddl and ppddl.")
    model, schemas = load_model(directory, **objects), ()
    if isinstance(model, ObjectsModel):
        schemas = model.plan.schemas
        books, operators = [x.book for x in schemas], list(of_objects(schemas, model.options))
        features = books[0].terms[: len(model.features)]
    elif isinstance(model, RulesModel):
        books, operators = [model.rulebook], list(of_features(model.rulebook, model.options))
        features = model.rulebook.terms
    else:
        raise UsageError(
            f"{directory} has learned over a table's numbered states, and has no rules."
        )
    if not operators:
        raise UsageError(f"{directory} has no rules yet: no option has been seen to do anything.")
    drifting = [x.name for n, x in enumerate(features) if any(y.drifts[n] for y in books)]
    notes, domain = list(_notes(operators, model.options, drifting)), model.domain
    if form == JSON:
        return Exported({"rules.json": as_json(domain.name, features, operators)}, notes)
    starts = _starts(domain, max(problems, SHOWN_EPISODES * bool(schemas)), features)
    known = features, _predicates(schemas, starts), starts
    written = PlanningFiles(domain.name, operators, *known, with_chances=form == PPDDL)
    files = {"domain.pddl": written.domain(notes := written.notes + notes)}
    for seed, start in enumerate(starts[:problems]):
        own = Scene(start[:], start.objects, start.facts, None) if goal else start
        goals = () if own.goal else _goals(domain, goal)
        files[f"problem-{seed}.pddl"] = written.problem(f"episode-{seed}", own, goals)
    return Exported(files | {"names.json": json.dumps(written.names, indent=2) + "\n"}, notes)


def _notes(
    operators: Sequence[Operator], options: Sequence[str], drifting: Sequence[str]
) -> Iterator[str]:
    """What the rules themselves lack, in any form."""
    stated = {x.option for x in operators}
    if idle := [x for x in options if x not in stated]:
        yield f"No rule is known for {listing(idle)}."
    doubts = (x for x in operators if any(y.need is not None and y.need < SURE for y in x.tests))
    if doubtful := list(dict.fromkeys(x.option for x in doubts)):
        yield f"Some conditions of {listing(doubtful)} are in doubt. They are kept, to be safe."
    if drifting:
        yield f"The rules leave out how {listing(drifting)} change whatever is done."


def _starts(domain: Simulator, count: int, features: Sequence[Term]) -> list[Scene]:
    """The first states of some episodes, in which no intent has been completed yet."""
    starts = []
    with closing(World(domain)) as world:
        for seed in range(count):
            world.reset(seed)
            state = world.features
            values = (*state, *[0] * len(features))[: len(features)]
            parts = (
                (state.objects, state.facts, state.goal) if isinstance(state, Scene) else ({}, {})
            )
            starts.append(Scene(values, *parts))
    return starts


def _predicates(schemas: Sequence[Schema], scenes: Sequence[Scene]) -> dict[tuple[str, int], bool]:
    """By name and number of objects, whether each predicate has values above 1."""
    seen = [x for scene in scenes for x in (*scene.facts.items(), *(scene.goal or {}).items())]
    for schema in schemas:
        sizes = schema.book.sizes[schema.features :]
        seen += [(x, size - 1) for x, size in zip(schema.atoms, sizes, strict=True) if x[0] != SAME]
    numbers = {(x[0], len(x) - 1) for x, value in seen if value > 1}
    return {key: key in numbers for key in sorted({(x[0], len(x) - 1) for x, _ in seen})}


def _goals(domain: Simulator, goal: Mapping[str, Any] | None) -> Sequence[Sequence[Condition]]:
    """Sets of conditions on the features, of which one is to be met."""
    wanted = domain.goal_of(goal) if goal else None if domain.sight else domain.success
    if not (cases := wanted and conditions_for(wanted, domain, np.zeros((0, 0), int))):
        remedy = "goal" if domain.sight else "--goal FEATURE=VALUE"
        raise UsageError(f"A problem needs a goal, and the domain states none. Give it a {remedy}.")
    return cases
