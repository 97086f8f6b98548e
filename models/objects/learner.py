"""Learning the rules of skills with parameters, by the learner that serves features too."""

import json
import string
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...envs.simulators.experience import Experience, FeatureTask
from ...envs.simulators.objects import in_words
from ...store.arrays import Arrays, Stateful, nest, unnest
from ..affordances import Affords
from ..learner import Solution
from ..plan import Conduct
from ..rules.change import Change
from ..rules.history import Sample
from ..rules.language import Term
from ..rules.learner import GROWTH, RuleLearner, bad_luck, drifting_terms
from ..rules.rulebook import Rulebook
from ..totals import Evidence, Totals
from .analogy import PLAIN_PRIOR, in_focus
from .lifting import (
    SAME,
    Atom,
    Calls,
    LiftedTry,
    Variable,
    as_tuples,
    defined_by,
    is_plain,
    references,
)
from .plan import ObjectsPlan
from .schemas import Schema, all_references

REFERENCE_PRIOR = 0.04  # that a skill needs an atom with a reference, unless those are very many
EAGER_TRIES = 1000  # up to which each try is learned from at once, as that is quick and pays
NO_EFFECT = 1e9  # as a term's drift, which keeps it out of the outcomes of rules


class SkillLearner(RuleLearner):
    """Learns one skill's rules. Its terms are the features, and each atom that has ever been
    true."""

    STATE = (*RuleLearner.STATE, "_vocabulary")
    ALIKE = 0.25  # calls with the same atoms are mostly of other objects

    def __init__(
        self, task: FeatureTask, features: Sequence[Term], parameters: Sequence[tuple[str, str]]
    ) -> None:
        super().__init__(replace(task, num_options=1), features, [])
        self._features, self._parameters = tuple(features), tuple(parameters)
        self._atoms: dict[Atom, int] = {}  # with the index of each one's term
        self._names: dict[Variable, str] = dict(enumerate(name for name, _ in parameters))
        self._terms_made_of: tuple = ()
        self._several: dict[tuple, None] = {}  # the references that have stood for several objects
        self._readings = Counter[tuple[int, ...]]()  # the terms that a changed fact may have been

    @property
    def schema(self) -> Schema:
        return Schema(self._parameters, tuple(self._atoms), self.rulebook)

    @property
    def _vocabulary(self) -> bytes:
        parts = list(self._atoms), list(self._names.items()), list(self._readings.items())
        return json.dumps([*parts, list(self._several)]).encode()

    @_vocabulary.setter
    def _vocabulary(self, text: bytes) -> None:
        atoms, names, readings, several = as_tuples(json.loads(text))
        self._atoms = {atom: term for term, atom in enumerate(atoms, len(self._features))}
        self._names, self._readings = dict(names), Counter(dict(readings))
        self._several = dict.fromkeys(several)

    def restored(self) -> None:
        self._terms_made_of = ()
        self.history.widen(len(self.rulebook.terms))

    def sample_of(
        self,
        rows: Experience,
        lifted: Sequence[LiftedTry],
        largest: Counter[str],
        focus: Collection[Variable],
        step: int,
    ) -> Sample:
        """Tries in this skill's terms, to which it adds the atoms that are new.

        Reaching the goal is no effect of a skill, so it counts neither as an ending nor as a
        reward.

        Args:
            rows: The tries.
            lifted: What each has met and changed.
            largest: The largest value that each predicate has had.
            focus: As `in_focus` gives it.
            step: The environment steps so far.
        """
        for x in lifted:
            for reference, kind, is_several in x.kinds:
                self._name(reference, kind)
                self._several |= {reference: None} if is_several else {}
            for atom in (*dict(x.before), *(atom for atoms, _ in x.changes for atom in atoms)):
                self._atoms.setdefault(atom, len(self._features) + len(self._atoms))
        self._use_terms(largest, focus)
        before, after = (
            np.pad(x, [(0, 0), (0, len(self._atoms))]) for x in (rows.features, rows.next_features)
        )
        for row, x in enumerate(lifted):
            for atom, value in x.before:
                before[row, self._atoms[atom]] = after[row, self._atoms[atom]] = value
            for atoms, value in x.changes:
                after[row, terms := [self._atoms[atom] for atom in atoms]] = value
                self._pooled *= tuple(terms) in self._readings
                self._readings[tuple(terms)] += 1
        solved = np.array([x.solved for x in lifted])
        usual = np.float32(self.rulebook.usual_reward) * rows.duration.astype(np.float32)
        rows = rows._replace(
            features=before,
            next_features=after,
            option=np.zeros_like(rows.option),
            terminal=rows.terminal & ~solved,
            reward=np.where(solved, usual, rows.reward),
            discounted_reward=np.where(solved, usual, rows.discounted_reward),
        )
        return Sample(rows, np.ones(rows.size), np.ones(rows.size, bool), np.full(rows.size, step))

    def inherit(self, arrays: Arrays) -> None:
        self._vocabulary = arrays["vocabulary"].item()
        atoms = Rulebook.of(arrays["text"].item()).terms[len(self._features) :]
        self.rulebook = replace(self.rulebook, terms=(*self._features, *atoms))
        self.restored()
        super().inherit(arrays)

    def fit(self, growth: float = GROWTH) -> Rulebook:
        old = self.rulebook.learned
        if super().fit(growth).learned != old:
            self._shorten_names()
        return self.rulebook

    def _shorten_names(self) -> None:
        """The references in the rules by which the skill works get the lowest numbers."""
        schema, old = self.schema, dict(self._names)
        rules = (x for x in self.rulebook.rules if x.completes)
        terms = (x.term for rule in rules for x in (*rule.outcomes[0].effects, *rule.conditions))
        used = {x: None for term in terms for x in all_references(schema.atom(term) or ())}
        self._names = {x: name for x, name in old.items() if isinstance(x, int)}
        for reference in (*used, *(x for x in old if isinstance(x, tuple))):
            self._name(reference, old[reference].rstrip(string.digits))
        if self._names != old:
            atoms = zip(self.rulebook.terms[schema.features :], self._atoms, strict=True)
            renamed = (x._replace(name=self._in_words(atom)) for x, atom in atoms)
            self.rulebook = replace(self.rulebook, terms=(*self._features, *renamed))

    def _name(self, reference: tuple, kind: str) -> None:
        """A reference is called by its type, with a number if that name is taken."""
        if reference not in self._names:
            taken = set(self._names.values())
            names = (f"{kind}{n if n > 1 else ''}" for n in range(1, len(taken) + 2))
            self._names[reference] = next(x for x in names if x not in taken)

    def _in_words(self, atom: Atom) -> str:
        words = [self._names.get(x) or f"the {x}" for x in atom[1:]]
        return f" {SAME} ".join(words) if atom[0] == SAME else in_words((atom[0], *words))

    def _use_terms(self, largest: Counter[str], focus: Collection[Variable]) -> None:
        """Makes a term of each atom. A skill is far likelier to need one about its own arguments,
        or about what is in focus."""
        made_of = len(self._atoms), len(self._several), dict(largest), focus
        if made_of == self._terms_made_of:
            return
        self._terms_made_of = made_of
        others = sum(not is_plain(x) and self._several.keys().isdisjoint(x) for x in self._atoms)
        rare, terms = min(REFERENCE_PRIOR, 2.0 ** (1 - others.bit_length())), list(self._features)
        old_names = dict(enumerate(x.name for x in self.rulebook.terms))
        for atom in self._atoms:
            size = 2 if largest[atom[0]] <= 1 else largest[atom[0]] + 2
            is_vague = not self._several.keys().isdisjoint(atom)
            is_likely = is_plain(atom, focus) and not defined_by(atom)
            prior = PLAIN_PRIOR if is_likely else rare / 8 if is_vague else rare
            terms.append(Term(old_names.get(len(terms)) or self._in_words(atom), size, prior=prior))
        if tuple(terms) != (old := self.rulebook.terms):
            self._fitted *= [x.size for x in old] == [x.size for x in terms[: len(old)]]
            self.rulebook = replace(self.rulebook, terms=tuple(terms))
            self.history.widen(len(terms))

    def _shared(
        self, rows: Experience, before: np.ndarray, after: np.ndarray, gain: np.ndarray
    ) -> dict[str, Any]:
        """Where several variables stand for one object, a change has several readings. The skill's
        effects are the fewest atoms that account for all changes; the others only go along."""
        first, atoms = len(self._features), list(self._atoms)
        changed, worked = before != after, rows.completed.any(axis=1)

        def merit(term: int) -> tuple:
            new = after[changed[:, term], term]
            agrees = np.count_nonzero(worked & np.isin(after[:, term], new[:1]))
            atom = atoms[term - first]
            simplicity = is_plain(atom), -len(repr(references(atom))), -term
            return sum(n for x, n in left.items() if term in x), agrees, simplicity

        left, own = {x: n for x, n in self._readings.items() if x}, set[int]()
        while left:
            own.add(best := max({term for x in left for term in x}, key=merit))
            left = {x: n for x, n in left.items() if best not in x}
        along = sorted({term for x in self._readings for term in x} - own)
        drifting = drifting_terms(rows, before[:, :first], after[:, :first])
        return {"drifting": (*drifting, *((term, NO_EFFECT) for term in along))}


class ObjectsLearner(Stateful):
    """The model of a world of objects. It takes the place of `ModelLearner`, and keeps no counts,
    since states hardly recur when the objects differ."""

    STATE = ("totals", "_largest_values")

    def __init__(
        self,
        task: FeatureTask,
        skills: Sequence[SkillLearner],
        totals: Totals,
        conduct: Conduct,
    ) -> None:
        self.task, self.skills, self.totals = task, skills, totals
        self._conduct = conduct
        self._largest = Counter[str]()  # value of each predicate

    @property
    def _largest_values(self) -> bytes:
        return json.dumps(self._largest).encode()

    @_largest_values.setter
    def _largest_values(self, text: bytes) -> None:
        self._largest = Counter(json.loads(text))

    @property
    def changes(self) -> list[Change]:
        by_skill = enumerate(x.rulebook.changes for x in self.skills)
        return [x._replace(option=option) for option, changes in by_skill for x in changes]

    def read(self, arrays: Arrays) -> Calls:
        return Calls.checked(arrays, self.task)

    def update(self, batch: Calls, step: int) -> dict:
        """Takes in tries that were made at this step. It has no parts of a user's that report."""
        for skill, sample in self.samples(batch, step):
            if skill.add(sample):  # the change may have opened another way
                for other in self.skills:
                    if other is not skill and not other.schema.belief.successes:
                        other.start_anew(0)
        self.totals.add(batch.tries)
        return {}

    def samples(self, batch: Calls, step: int) -> Iterator[tuple[SkillLearner, Sample]]:
        """Each skill that was tried, with its tries in its own terms."""
        lifted, rows = batch.described(), batch.tries
        for x in lifted:
            for atom, value in (*x.before, *((y[0], value) for y, value in x.changes if y)):
                self._largest[atom[0]] = max(self._largest[atom[0]], value)
        focus = in_focus(x.schema for x in self.skills)
        for option in np.unique(rows.option).tolist():
            skill, (own,) = self.skills[option], (rows.option == option).nonzero()
            tries = rows.rows(own), [lifted[x] for x in own]
            yield skill, skill.sample_of(*tries, self._largest, focus, step)

    def fit(self, growth: float = GROWTH) -> None:
        """Brings the rules up to date. The skills share what they know of bad luck."""
        luck = bad_luck([x.schema.belief for x in self.skills], self.skills[0].rulebook.bad_luck)
        luck = float(2 ** (np.round(2 * np.log2(luck)) / 2))  # so that most fits leave it as it was
        for skill in self.skills:
            if luck != skill.rulebook.bad_luck:
                skill.rulebook = replace(skill.rulebook, bad_luck=luck)
            skill.fit(growth if self.totals.tries.sum() > EAGER_TRIES else 0)

    def solve(self, fixed: Affords | None, exploring: bool = False) -> Solution:
        """Whoever acts searches for themselves, so the plan is just the rules."""
        schemas = tuple(x.schema for x in self.skills)
        plan = ObjectsPlan(schemas, self._conduct, explores=exploring)
        return Solution(plan, 0)

    def evidence(self, solution: Solution, fixed: Affords | None) -> Evidence:
        return Evidence({}, {"reward": np.zeros(0)}, self.totals.save())

    def inherit(self, arrays: Arrays) -> None:
        """Takes over what another run has learned."""
        self._largest_values = arrays["largest_values"].item()
        for option, skill in enumerate(self.skills):
            skill.inherit(unnest(f"skills/{option}", arrays))

    def save(self) -> Arrays:
        parts = (nest(f"skills/{n}", skill.save()) for n, skill in enumerate(self.skills))
        return super().save() | {name: x for part in parts for name, x in part.items()}

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        for option, skill in enumerate(self.skills):
            skill.restore(unnest(f"skills/{option}", arrays))
