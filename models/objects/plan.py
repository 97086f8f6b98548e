"""Acting in a world of objects: the rules are grounded in each episode's objects, and searched."""

import json
import time
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cache, cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np

from ...envs.simulators.experience import Features, FeatureTask
from ...envs.simulators.objects import Call, Fact, Scene
from ...store.arrays import Arrays, flatten
from ..affordances import Affords
from ..exploration.recent import RecentTries
from ..plan import SURE, Conduct, emboldened
from ..planning.iteration import below_one
from ..planning.problem import NO_OPTION, Problem
from ..planning.q_function import ActionValues, Curiosity, Effort, QFunction, patience_for
from ..planning.search import Search
from ..rules.language import Checks, Condition, Rule, applied
from .analogy import Analogies
from .doubts import Trial, best_trial, most_worth
from .grounding import Grounding, TooManyCalls
from .lifting import as_tuples
from .schemas import Schema, as_text, schemas_of
from .states import States

MOST_CALLS, MOST_BOLD_CALLS = 300_000, 30_000  # that the rules may allow in one episode
BOLDNESS = 0.0, 0.5, SURE
ACTORS_SHARE = 10  # an actor's search has this part of the budget, as its rules soon change
ROUNDS, WALKS, WALK = 3, 4, 12  # imagined in search of a place for a try; walks in each; steps
LEADERS = 3  # skills, from whose best places the next round's walks set out
REST = 6  # look-ups before an actor imagines again, if that was in vain
NEAR = 0.98  # what is left of a try's worth for each call on the way to it
GOOD_ENOUGH = 0.4  # of the most that any try could be worth; such a one is made without a walk


class ObjectsPlan(NamedTuple):
    """All that it takes to act, among any objects.

    Attributes:
        schemas: Each skill's rules.
        conduct: How they are used.
        explores: Whether the plan is for actors.
        goal: The facts to reach, in place of each episode's own goal.
    """

    schemas: tuple[Schema, ...]
    conduct: Conduct
    explores: bool = False
    goal: dict[Fact, int] | None = None

    def q_function(self, task: FeatureTask, fixed: Affords | None) -> "ObjectsQFunction":
        """With a `fixed` set, which can only be that of all calls, actors draw calls at random."""
        return ObjectsQFunction(self, task.discount, draws_at_random=bool(fixed) and self.explores)

    def arrays(self) -> Arrays:
        planning = [self.conduct, self.explores, self.goal and list(self.goal.items())]
        texts = {"schemas": as_text(self.schemas), "planning": json.dumps(planning).encode()}
        return flatten({"kind": "objects", **texts})

    @classmethod
    def of(cls, arrays: Arrays) -> "ObjectsPlan":
        conduct, explores, goal = json.loads(arrays["planning"].item())
        schemas = schemas_of(arrays["schemas"].item())
        return cls(schemas, Conduct(*conduct), explores, goal and dict(as_tuples(goal)))


class Errand(NamedTuple):
    """A try that an actor is on its way to.

    Attributes:
        worth: What it would teach.
        matters: The facts to bring about first, each with its test.
        looks: How many more look-ups the actor keeps to it.
        route: The way there as it was last planned, so that new rules do not make the actor waver.
            It has the `_stamp` of each state, and the skill and the arguments to call there.
    """

    worth: float
    matters: Sequence[tuple[Fact, str, int]]
    looks: int
    route: Sequence[tuple[int, int, tuple[str, ...]]] = ()


class Grounded:
    """A plan's rules among the objects of one episode, and the problems that they pose."""

    def __init__(self, plan: ObjectsPlan, scene: Scene, discount: float, boldness: float) -> None:
        """The rules do without the conditions whose chance of being needed is below `boldness`."""
        self._plan, self._discount = plan, below_one(discount)
        self.goal = plan.goal or scene.goal
        rules = [list(filter(_does_something, x.book.rules)) for x in plan.schemas]
        if boldness:
            rules = [
                emboldened(x.book, own, boldness)
                for x, own in zip(plan.schemas, rules, strict=True)
            ]
        self.is_too_large = False
        try:
            self.grounding = Grounding(
                scene, plan.schemas, rules, MOST_BOLD_CALLS if boldness else MOST_CALLS
            )
        except TooManyCalls:
            self.grounding, self.is_too_large = (
                Grounding(scene, plan.schemas, [()] * len(rules), 0),
                True,
            )

    @cached_property
    def out_of_reach(self) -> list[Fact]:
        """The facts of the goal that no rule can bring about."""
        return self.grounding.goal(self.goal)[1] if self.goal else []

    @cached_property
    def aim(self) -> Problem | None:
        """That of reaching the goal or, with none, of the reward."""
        rules, sizes = self.grounding.rules, self.grounding.sizes
        if self.goal:
            return (
                None
                if self.out_of_reach
                else self.toward([(self.grounding.goal(self.goal)[0], 1.0)])
            )
        step_reward = min(0, *(x.book.usual_reward for x in self._plan.schemas))
        if not any(
            x.reward > 0 or (x.ends and step_reward) for rule in rules for x in rule.outcomes
        ):
            return None
        return Problem(rules, sizes, self._discount, step_reward=step_reward)

    def toward(self, goals: list[tuple[tuple[Condition, ...], float]]) -> Problem:
        return Problem.toward(goals, self.grounding.rules, self.grounding.sizes, self._discount)

    def applying(self, values: np.ndarray) -> list[Rule]:
        """The ground rules whose conditions hold in a state."""
        checks, starts = self._conditions
        missed = np.append(0, (~checks(values[None])[0]).cumsum())
        return [self.grounding.rules[x] for x in np.flatnonzero(np.diff(missed[starts]) == 0)]

    @cached_property
    def _conditions(self) -> tuple[Checks, np.ndarray]:
        rules = self.grounding.rules
        starts = np.cumsum([0, *(len(x.conditions) for x in rules)])
        return Checks([x for rule in rules for x in rule.conditions]), starts

    def imagined(
        self, starts: Sequence[np.ndarray], depths: dict[bytes, int], rng: np.random.Generator
    ) -> np.ndarray:
        """[S, T]: these states, and those that random walks from them lead to.

        A walk takes each skill about as often, and avoids the states in `depths`. That has the
        fewest calls that are known to lead to each state, and gets the new ones.
        """
        met, grounding = {x.tobytes(): x for x in starts}, self.grounding
        for walk in range(WALKS):
            state = starts[walk % len(starts)]
            for _ in range(WALK):
                rules = self.applying(state)
                ways = [(x, y) for x in rules for y in x.outcomes if y.effects and not y.ends]
                if not ways:
                    break
                skills = np.array([grounding.calls[x.option] for x, _ in ways], int)
                lots = rng.exponential(np.bincount(skills)[skills])
                drawn = (ways[x][1].effects for x in lots.argsort()[:4])
                ends = [applied(effects, state[None], grounding.sizes)[0] for effects in drawn]
                after = next((x for x in ends if x.tobytes() not in depths), ends[-1])
                depth, key = depths[state.tobytes()] + 1, after.tobytes()
                depths[key], met[key], state = min(depth, depths.get(key, depth)), after, after
        return np.array(list(met.values()))


def _analogies(schemas: Sequence[Schema], skill: int) -> Analogies:
    return Analogies() if schemas[skill].belief.successes else Analogies.of(schemas[skill], schemas)


def _stamp(features: Sequence[int], facts: dict[Fact, int]) -> int:
    return zlib.crc32(repr([*features, *sorted(facts.items())]).encode())


def _does_something(rule: Rule) -> bool:
    return any(x.effects or (x.completes and (x.reward > 0 or x.ends)) for x in rule.outcomes)


@lru_cache(maxsize=4)
def _states_of(scene: Scene, _objects: tuple) -> States:
    """The same object for as long as the scene stays, so that what was judged in it is kept."""
    return States.of(scene)


class ObjectsQFunction(QFunction):
    """Gives each skill the value of its best call, and remembers which call that is."""

    explores_all, has_calls = False, True

    def __init__(self, plan: ObjectsPlan, discount: float, draws_at_random: bool) -> None:
        self._plan, self._discount, self._draws_at_random = plan, discount, draws_at_random
        self._budget = max(plan.conduct.budget // (ACTORS_SHARE if plan.explores else 1), 1)
        self._analogies = cache(partial(_analogies, plan.schemas))
        self._grounded: dict[float, Grounded] = {}  # shared with its copies, as it may fit them
        self._begin(np.random.default_rng(0))

    def anew(self, rng: np.random.Generator) -> "ObjectsQFunction":
        fresh = copy(self)
        fresh._begin(rng)
        return fresh

    def _begin(self, rng: np.random.Generator) -> None:
        self._rng, self._searches = rng, dict[Problem, Search]()
        self._calls: dict[int, Call] = {}
        self._marks: dict[int, int] = {}
        self._failures, self._barred = Counter[tuple](), set[tuple]()
        self._failed_in: Features = ()
        self.errand, self._effort = b"", Effort()

    def call(self, option: int, state: Features) -> int:
        assert isinstance(state, Scene)
        if option not in self._calls:
            self._calls[option] = Call(
                option, state.drawn(self._plan.schemas[option].types, self._rng) or ()
            )
        return self._calls[option]

    def mark(self, state: Features, option: int) -> Features:
        return (self._marks.get(option, 0),)

    def at(self, state: Features) -> ActionValues:
        assert isinstance(state, Scene)
        start, count = time.perf_counter(), len(self._plan.schemas)
        affordable, calls = self._affordable(state)
        value, promise = np.where(affordable, 0.0, -np.inf), 0.0
        for call, q in sorted(self._way(state), key=lambda x: x[1]):
            affordable[call], value[call], self._calls[call], promise = True, q, call, 1.0
        possible = sum(state.calls(x.types) for x in self._plan.schemas)
        seconds = time.perf_counter() - start
        figures = {"affordable": calls, "possible": possible, "seconds": seconds}
        self._effort = self._effort.plus(
            looks=1, too_large=self._ground(state)[0].is_too_large, **figures
        )
        chance = np.array([x.belief.chance for x in self._plan.schemas])
        never = np.full(count, np.inf)
        return ActionValues(affordable, value, chance, never, -never, promise)

    def curiosity(self, state: Features, recent: RecentTries, least: float) -> Curiosity:
        assert isinstance(state, Scene)
        schemas, onward = self._plan.schemas, np.zeros(len(self._plan.schemas))
        has_calls = np.array([state.calls(x.types) > 0 for x in schemas])
        if self._draws_at_random:
            self._calls = {}
            bonus = has_calls * (1 + self._rng.random(len(schemas)))
            return Curiosity(has_calls, bonus, onward)
        affordable, _ = self._affordable(state)
        rate = self._plan.conduct.exploration
        bonus = has_calls * rate / (1 + rate * np.array([sum(x.belief[:2]) for x in schemas]))
        ceiling = np.array([most_worth(x) for x in schemas]) * has_calls
        if not (skills := np.flatnonzero((ceiling >= least) & has_calls).tolist()):
            return Curiosity(affordable, bonus, onward)
        here = _states_of(state, tuple(state.objects.items()))
        for skill, trial in self._trials(skills, here, np.ones(1), recent).items():
            if trial.worth > bonus[skill]:
                bonus[skill], self._marks[skill] = trial.worth, trial.mark
                self._calls[skill] = Call(skill, trial.arguments)
        if not self.errand and (enough := bonus.max()) < GOOD_ENOUGH * ceiling.max():
            self._look_ahead(state, [x for x in skills if ceiling[x] > enough], recent, enough)
        if step := self._next_on_route(state):
            call, onward[step[0]] = step
            if onward[call] > bonus[call]:
                self._calls[call] = call
        return Curiosity(affordable, bonus, onward)

    def note_failure(self, state: Features, option: int, times: float) -> None:
        if state != self._failed_in:
            self._failed_in, self._failures = state, Counter()
        call = int(option), getattr(option, "arguments", ())
        self._failures[call] += 1
        stays = 1 - np.clip(self._plan.schemas[option].belief.chance, 0.3, 0.9)
        # Without one call a goal may be out of reach, so giving it up wrongly costs much.
        if times == np.inf or self._failures[call] >= patience_for(
            stays, self._plan.conduct.significance**2
        ):
            self._barred.add(call)

    @property
    def effort(self) -> Effort:
        searches = self._searches.values()
        ran_out = sum(x.ran_out for x in searches)
        return self._effort.plus(expansions=sum(x.expansions for x in searches), ran_out=ran_out)

    def _ground(self, scene: Scene, boldness: float = 0) -> tuple[Grounded, np.ndarray]:
        """The rules among the scene's objects, and the values of their terms."""
        grounded = self._grounded.get(boldness)
        values = grounded and grounded.grounding.values(scene)
        if grounded is None or values is None or grounded.goal != (self._plan.goal or scene.goal):
            grounded = self._grounded[boldness] = Grounded(
                self._plan, scene, self._discount, boldness
            )
            values = grounded.grounding.values(scene)
        assert values is not None
        return grounded, values

    def _affordable(self, scene: Scene) -> tuple[np.ndarray, int]:
        """Which skills have a call that the rules allow, of which it draws one; and how many such
        calls there are. If there is none, all skills count as affordable."""
        grounded, values = self._ground(scene)
        k, calls = self._plan.conduct.threshold, grounded.grounding.calls
        allowed = list({x.option for x in grounded.applying(values) if x.completes > k})
        self._calls = {int(calls[x]): calls[x] for x in self._rng.permutation(allowed).tolist()}
        self._marks = {}
        schemas = enumerate(self._plan.schemas)
        mask = [n in self._calls if allowed else scene.calls(x.types) > 0 for n, x in schemas]
        return np.array(mask), len(allowed)

    def _way(self, scene: Scene) -> list[tuple[Call, float]]:
        """The calls that begin a way to the goal or the reward, with their values. With no way, it
        drops ever likelier conditions, and failing that gives barred calls another chance."""
        for boldness in BOLDNESS[:1] if self._plan.explores else BOLDNESS:
            grounded, values = self._ground(scene, boldness)
            if problem := grounded.aim:
                search = self._searches.get(problem) or Search(problem, self._budget)
                self._searches[problem] = search
                if found := self._q(grounded, search, values):
                    return found
        self._barred.clear()
        return []

    def _q(
        self, grounded: Grounded, search: Search, values: np.ndarray
    ) -> list[tuple[Call, float]]:
        calls = grounded.grounding.calls
        barred = (n for n, x in enumerate(calls) if (x, x.arguments) in self._barred)
        search.bar(set(barred) if self._barred else set())
        return [(calls[x], q) for x, q in search.q(values).items() if x != NO_OPTION]

    def _trials(
        self, skills: list[int], states: States, nearness: np.ndarray, recent: RecentTries
    ) -> dict[int, Trial]:
        (option, marks), schemas = recent.tests(1), self._plan.schemas
        return {
            x: best_trial(
                schemas[x], self._analogies(x), states, nearness, marks[option == x, 0], self._rng
            )
            for x in skills
        }

    def _look_ahead(
        self, scene: Scene, skills: list[int], recent: RecentTries, least: float
    ) -> None:
        """Imagines other states, and makes the best try in any of them its errand, if that is worth
        more than `least`. Otherwise its errand is to wait a few looks before it imagines again."""
        grounded, values = self._ground(scene)
        facts, fixed = list(grounded.grounding.facts), grounded.grounding.fixed
        depths, starts, errand = {values.tobytes(): 0}, [values], Errand(0.0, (), REST)
        for _ in range(ROUNDS):
            imagined = grounded.imagined(starts, depths, self._rng)
            depth = np.array([depths[x.tobytes()] for x in imagined])
            states, nearness = States(scene, facts, imagined, fixed), NEAR**depth
            trials = self._trials(skills, states, nearness, recent)
            worth = {skill: x.worth * nearness[x.state] for skill, x in trials.items()}
            skills = sorted(worth, key=worth.__getitem__, reverse=True)[:LEADERS]
            starts, best = [imagined[trials[x].state] for x in skills], trials[skills[0]]
            if depth[best.state] and worth[skills[0]] > max(least, errand.worth):
                errand = Errand(worth[skills[0]], best.matters, 3 * int(depth[best.state]) + REST)
        self.errand = json.dumps(errand).encode()

    def _next_on_route(self, scene: Scene) -> tuple[Call, float] | None:
        """The next call of the errand, with its worth. It ends on arrival, or once it is
        overdue."""
        if not self.errand:
            return None
        errand, here = Errand(*as_tuples(json.loads(self.errand))), _stamp(scene, scene.facts)
        steps = [x for x in errand.route if x[0] == here and x[1:] not in self._barred]
        if errand.matters and not steps:
            errand = errand._replace(route=(steps := [*self._route(scene, errand)]))
        goes_on = errand.looks > 1 and (steps or not errand.matters)
        self.errand = json.dumps(errand._replace(looks=errand.looks - 1)).encode() * bool(goes_on)
        return (Call(steps[0][1], steps[0][2]), errand.worth) if steps else None

    def _route(self, scene: Scene, errand: Errand) -> Iterator[tuple[int, int, tuple[str, ...]]]:
        """The errand's steps from here, if each call has its commonest effects."""
        grounded, values = self._ground(scene)
        grounding = grounded.grounding
        tests = (grounding.condition(*x) for x in errand.matters)
        problem = grounded.toward([(tuple(x for x in tests if isinstance(x, Condition)), 1.0)])
        search = Search(problem, self._budget // 4 + 1, may_stop_short=False)
        for _ in range(errand.looks):
            if not (found := self._q(grounded, search, values)):
                return
            call, _ = max(found, key=lambda x: x[1])
            stamp = _stamp(values[: len(scene)].tolist(), grounding.facts_of(values))
            yield stamp, int(call), call.arguments
            rule = next(x for x in grounded.applying(values) if grounding.calls[x.option] is call)
            effects = next(x.effects for x in rule.outcomes if x.effects)
            values = applied(effects, values[None], grounding.sizes)[0]
