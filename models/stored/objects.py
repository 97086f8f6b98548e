"""The stored model of a world of objects."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import numpy as np

from ...envs import Simulator, UsageError
from ...envs.inputs import listing, unknown
from ...envs.simulators.custom import CONSTANT
from ...envs.simulators.faults import SimulatorFault
from ...envs.simulators.objects import Scene, checked_facts, checked_objects, in_words
from ...envs.simulators.world import World
from ...store.arrays import Arrays
from ..interface import Forecast
from ..objects.plan import BOLDNESS, Grounded, ObjectsPlan
from ..objects.schemas import described_skills
from ..rules.language import Rule, applied
from .interface import LEAST_CHANCE, LearnedModel

CHECKED_EPISODES = 5  # at whose starts a new goal is checked


class ObjectsModel(LearnedModel[Simulator]):
    """Each skill's rules. A state is a dictionary with `objects`, `facts` and any features.

    Attributes:
        features: The names of the features.
        intents: The names of the intents.
        rules: What each skill does where. It prints as text, and is a list of records.
    """

    def __init__(self, domain: Simulator, policy: Arrays, plan: ObjectsPlan) -> None:
        super().__init__(domain)
        self._policy, self.plan, self.intents = policy, plan, list(domain.intents)
        self.features = list(domain.sizes) if domain.has_features else []
        self.rules = described_skills(plan.schemas, self.options)

    def affordable(self, state: Mapping[str, Any]) -> list[str]:
        """The calls that are affordable in a state, such as "pick(cup)".

        Args:
            state: Its `objects` and `facts`, as the domain's functions give them, and any features.
        """
        grounded, values = self._grounded(self._scene(state))
        rules = (x for x in grounded.applying(values) if x.completes > self.plan.conduct.threshold)
        return sorted({self._name(grounded, x.option) for x in rules})

    def predict(self, state: Mapping[str, Any], option: str) -> Forecast | None:
        """What a call does, or None where no rule says that it does anything.

        Args:
            state: As for `affordable`. The final states of the forecast have the same form.
            option: The call, such as "pick(cup)".
        """
        if (skill := option.partition("(")[0].strip()) not in self.options:
            raise unknown("skill", skill, self.options)
        grounded, values = self._grounded(scene := self._scene(state))
        wanted = "".join(option.split()).removesuffix("()")
        for rule in grounded.applying(values):
            if "".join(self._name(grounded, rule.option).split()) == wanted:
                return self._forecast(rule, grounded, values, state["objects"])
        for name in (x.strip() for x in option.partition("(")[2].rstrip(") ").split(",")):
            if name and name not in scene.objects:
                raise unknown("object", name, scene.objects)
        return None

    def toward(self, goal: Any) -> Arrays:
        """A policy for these facts, in the form in which a run stores one.

        It is refused if, at the start of each of a few episodes, the goal names an object that is
        not there or a fact that no rule can bring about.
        """
        if callable(goal) or isinstance(goal, str) or not goal:
            raise UsageError(
                "In a world of objects a goal is a set of facts, such as {('at', 'cup', 'shelf')}, "
                "or a dictionary from facts to their values."
            )
        is_one_fact = isinstance(goal, tuple) and all(isinstance(x, str) for x in goal)
        plan = self.plan._replace(
            goal=_as_usage(checked_facts, [goal] if is_one_fact else goal, "The goal", None)
        )
        refusals = []
        with closing(World(self.domain)) as world:
            for seed in range(CHECKED_EPISODES):
                world.reset(seed)
                scene = world.features
                assert isinstance(scene, Scene)
                if not (refusal := self._refusal(plan, scene)):
                    return self._policy | plan.arrays()
                refusals.append(refusal)
        raise refusals[0]

    def _forecast(
        self, rule: Rule, grounded: Grounded, values: np.ndarray, objects: Any
    ) -> Forecast:
        grounding, chances = grounded.grounding, defaultdict[tuple, float](float)
        for x in rule.outcomes:
            after = applied(x.effects, values[None], grounding.sizes)[0]
            chances[tuple(after.tolist())] += x.chance

        def named(final: tuple) -> dict[str, Any]:
            facts = grounding.facts_of(np.array(final))
            return dict(zip(self.features, final, strict=False), objects=objects, facts=facts)

        ranked = sorted(chances.items(), key=lambda x: -x[1])
        likely = [(named(x), float(p)) for x, p in ranked if p >= LEAST_CHANCE]
        duration = sum(x.chance * x.duration for x in rule.outcomes)
        return Forecast(
            likely, duration, sum(x.chance * x.reward for x in rule.outcomes), rule.tries
        )

    def _refusal(self, plan: ObjectsPlan, scene: Scene) -> UsageError | None:
        for name in (x for fact in plan.goal or () for x in fact[1:] if x not in scene.objects):
            return unknown("object in the goal:", name, scene.objects)
        missing = []
        for boldness in BOLDNESS:
            if not (missing := Grounded(plan, scene, self.domain.discount, boldness).out_of_reach):
                return None
        return UsageError(
            f"The model knows no way to the goal: no rule can bring about "
            f"{listing([in_words(x) for x in missing])}. Check the fact, or learn for longer."
        )

    def _scene(self, state: Any) -> Scene:
        keys = ["objects", "facts", *self.features]
        if not isinstance(state, Mapping) or any(x not in state for x in keys):
            raise UsageError(f"A state is a dictionary of: {', '.join(keys)}.")
        objects = _as_usage(checked_objects, state["objects"])
        facts = _as_usage(checked_facts, state["facts"], "The state", objects)
        features = self.domain.in_order({CONSTANT: 0, **state})
        return Scene(features, objects, {x: int(value) for x, value in facts.items() if value})

    def _grounded(self, scene: Scene) -> tuple[Grounded, np.ndarray]:
        grounded = Grounded(self.plan, scene, self.domain.discount, boldness=0)
        values = grounded.grounding.values(scene)
        assert values is not None
        return grounded, values

    def _name(self, grounded: Grounded, index: int) -> str:
        call = grounded.grounding.calls[index]
        return in_words((self.options[call], *call.arguments))


def _as_usage(check: Any, *arguments: Any) -> Any:
    """What is a fault in a simulator's answer is a mistake in a user's argument."""
    try:
        return check(*arguments)
    except SimulatorFault as fault:
        raise UsageError(str(fault).replace(" gave ", " has ", 1)) from None
