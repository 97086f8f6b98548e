"""Executing learned options, by the weights that the learner has published."""

from collections import deque
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ...envs.simulators.experience import Features
from ...envs.simulators.option_set import OptionSet
from ...envs.simulators.simulator import KEPT, PURSUIT, Simulator
from ...envs.simulators.skills import Steps
from ...models.discovery.discovered import Discovered, Tracker
from ...models.discovery.rules import REWARDED
from ...models.options.exploration import RandomActions, with_random_digits
from ...models.options.memory import NO_AMOUNTS, EpisodeMemory, watched_parts
from ...models.options.weights import OptionWeights

GREEDY_SHARE = 0.5  # of an actor's tries of the reward's option, once the plan has others
COMMON = 0.5  # rewards count as common once fewer than this share of tries are searches

Pursuit = Callable[[Any, dict, np.random.Generator], Steps]


class LearnedOptions(OptionSet):
    """Runs the options of a simulator that has learned ones, whether given or discovered.

    Each learned option takes its actions from its head of the network. All share one memory of the
    episode, which `see` keeps up, along with the discovered features.

    An option ends when its intent is met. The discovered option for being rewarded does not, since
    a stored policy is not told of rewards.
    """

    def __init__(self, simulator: Simulator, explores: bool) -> None:
        """The options have no weights until `use`. Only with `explores` do they act at random."""
        super().__init__(simulator)
        self._task, self._is_actors = simulator.step_task, explores
        self._recent: deque[list[np.ndarray]] = deque()  # the latest observations
        self._memory: EpisodeMemory | None = None
        self._watched = watched_parts(self._task.observations)
        self.random_actions = RandomActions()  # the reward's; a hold outlasts an option

        given, self._tracker, self._found = simulator, None, []
        if isinstance(simulator, Discovered):
            given, self._found = simulator.base, simulator.abstraction.intents
            self._tracker = Tracker(simulator.abstraction, given)
        self._first_found = given.num_options  # the discovered options follow the given ones
        self._given_completed = lru_cache(KEPT)(given.completed)
        self._met = [False] * len(self._found)  # since the latest option began
        self._searches = explores and bool(self._found) and self._task.actions.is_discrete
        self._is_exploring = False  # in the try that is under way
        self._explored: list[bool] = []  # for each try that has taken a step

        for option in (x for x, intent in given.learned.items() if intent == PURSUIT):
            self._set(option, partial(self._begin, self._try_for_reward, True))
        for head, option in enumerate(given.intent_options):
            self._set(option, partial(self._pursue_intent, head, option))
        for option, intent in enumerate(self._found, self._first_found):
            pursue = partial(self._pursue_intent, intent.slot or 0, option)
            self._set(option, partial(self._begin, pursue, intent.rule.kind == REWARDED))

    def use(self, weights: OptionWeights) -> None:
        """Takes up the weights that the learner has published."""
        from ...models.options.acting import ActingNetwork  # domains without any do without JAX

        heads = self._task.num_intents + 1
        self._values = ActingNetwork(weights, self._task)
        self._usual_shares = weights.random_actions if self._is_actors else np.zeros(heads)
        self._random_shares = self._usual_shares
        self._search_share = weights.searches or 0.0
        self.frames = self._values.frames
        if not self._memory and (self._values.remembered_actions or self._searches):
            self._memory = EpisodeMemory(
                len(self.simulator.actions), self._values.remembered_actions
            )

    def see(
        self, observation: Any, info: dict, action: Any = None, reward: float | None = None
    ) -> None:
        """Takes in each step of the episode, and with no `action` its first observation."""
        super().see(observation, info, action, reward)
        if self._tracker:
            self._tracker.see(observation, info, action, reward)
            self._met = [a or b for a, b in zip(self._met, self._tracker.completed, strict=True)]
        self.is_diverted = False
        if self.frames == 1 and not self._memory:
            return
        arrays = self._task.observations.arrays(observation)
        if action is None:
            self._recent = deque([arrays] * self.frames, self.frames)
        self._recent.append(arrays)
        if self._memory:
            view = hash(b"".join(x.tobytes() for x in arrays))
            index = None if action is None else int(action) - self.simulator.actions.start
            amounts = np.concatenate([NO_AMOUNTS, *(arrays[n] for n in self._watched)], axis=None)
            self._memory.see(view, self.features(observation, info), index, amounts)

    def features(self, observation: Any, info: dict) -> Features:
        return self._tracker.features if self._tracker else self.simulator.read(observation, info)

    def network_features(self, features: Features) -> Features:
        """The features that the network takes: only the given ones.

        Kept steps thus mean the same whatever is discovered later.
        """
        simulator = self.simulator
        return simulator.given(features) if isinstance(simulator, Discovered) else features

    def remembered(self) -> np.ndarray | None:
        """The memory of the episode as the network takes it, if it takes any."""
        return self._memory.bits() if self._memory and self._values.remembered_actions else None

    def completed(self, before: Features, option: int, after: Features) -> list[bool]:
        """Which intents the try that has just ended has completed, the discovered ones first."""
        self._explored += [self._is_exploring] * self._is_actors
        self._is_exploring = False
        found = [met and n == option for n, met in enumerate(self._met, self._first_found)]
        given = [False] * (len(self.simulator.intents) - len(found))
        if option < self._first_found:
            before, after = self.network_features(before), self.network_features(after)
            given = self._given_completed(before, option, after)
        # A stored policy is told of no reward, and so could not remember one.
        met = [x and y.rule.kind != REWARDED for x, y in zip(self._met, self._found, strict=True)]
        self._achieve(met + given)
        return found + given

    def take_explored(self) -> list[bool]:
        """For each try that has taken a step since the last call, whether it was exploring.

        Such a try is unlike what a policy would do, so the model must not go by it. An option that
        gets anywhere only by its random actions would seem to work, and the policy would then stand
        still with it.
        """
        explored, self._explored = self._explored, []
        return explored

    def _set(self, option: int, pursue: Pursuit) -> None:
        self[option] = self[option]._replace(begin=pursue)

    def _frames(self, observation: Any) -> Any:
        """The latest observations that the network takes, the newest last."""
        return self._recent or [self._task.observations.arrays(observation)]

    def _begin(
        self, pursue: Pursuit, may_search: bool, seen: Any, info: dict, rng: np.random.Generator
    ) -> Steps:
        """Begins a try. If the option is after reward, an actor may search in its place."""
        self._met, self._is_exploring = [False] * len(self._found), False
        self._random_shares = self._usual_shares
        if may_search and self._searches and self._memory and rng.random() < self._search_share:
            # While rewards are rare, only searches can tell the plan where they are to be had.
            self._is_exploring = self._search_share < COMMON
            return self._search(self._memory, info, rng)
        return pursue(seen, info, rng)

    def _search(self, memory: EpisodeMemory, info: dict, rng: np.random.Generator) -> Steps:
        """Takes whichever action has been tried least on the present view."""
        code = self._values.code
        while True:
            allowed = code.allowed(self._task.actions.mask(info))
            _, info = yield code.action(memory.least_tried(allowed, rng))

    def _try_for_reward(self, seen: Any, info: dict, rng: np.random.Generator) -> Steps:
        """Begins a try of the reward's option.

        Once the plan has discovered options to choose from, an actor makes some of these tries with
        no random action, so that the model can compare the options fairly.
        """
        if self._is_actors and self._found:
            self._is_exploring = rng.random() >= GREEDY_SHARE
            if not self._is_exploring:
                self._random_shares = np.zeros_like(self._usual_shares)
                self.random_actions.let_go()
        return self._pursue_reward(seen, info, rng)

    def _pursue_reward(self, seen: Any, info: dict, rng: np.random.Generator) -> Steps:
        """Takes the actions that are best for the reward, or on an actor sometimes random ones."""
        values, code = self._values, self._values.code
        while True:
            allowed = code.allowed(self._task.actions.mask(info))
            was_held = self.random_actions.is_held
            choice = self.random_actions.draw(self._random_shares[-1], code, allowed, rng)
            self.is_diverted = choice is not None and not was_held
            if choice is None:
                features = self.network_features(self.features(seen, info))
                inputs = values.inputs(self._frames(seen), features, self.remembered())
                allowed = with_random_digits(self._random_shares[-1], code, allowed, rng)
                choice = values.greedy(inputs, allowed, rng)
            seen, info = yield code.action(choice)

    def _pursue_intent(
        self, head: int, option: int, seen: Any, info: dict, rng: np.random.Generator
    ) -> Steps:
        """Takes actions by an intent's head of the network, until the intent is met."""
        from ...models.options.acting import Attempt

        code, actions = self._values.code, self._task.actions
        attempt, after = Attempt(self._values, head), self.features(seen, info)
        random_actions = (
            RandomActions(longest_hold=1) if actions.is_choice.all() else RandomActions()
        )
        while True:
            allowed = code.allowed(actions.mask(info))
            choice = random_actions.draw(self._random_shares[head], code, allowed, rng)
            if choice is None:
                allowed = with_random_digits(self._random_shares[head], code, allowed, rng)
                view = self._frames(seen), self.network_features(after), self.remembered()
                choice = attempt.choose(*view, allowed, rng)
            seen, info = yield code.action(choice)
            before, after = after, self.features(seen, info)
            if self._has_ended(before, option, after):
                return

    def _has_ended(self, before: Features, option: int, after: Features) -> bool:
        if (intent := option - self._first_found) < 0:
            return any(self.simulator.achieved(before, [option], after))
        return self._met[intent] and self._found[intent].rule.kind != REWARDED
