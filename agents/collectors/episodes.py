"""Collecting in episodes: an actor gets to a state only by acting, so it needs the plan."""

from functools import partial
from typing import Any

import numpy as np

from ...envs.inputs import UsageError
from ...envs.logs.writing import json_line
from ...envs.references import is_reference, own_class
from ...envs.simulators.experience import Experience
from ...envs.simulators.faults import Pulse
from ...envs.simulators.objects import Call, Scene
from ...envs.simulators.recording import RecordingWorld
from ...envs.simulators.simulator import Simulator
from ...envs.simulators.world import Executed, World
from ...models.affordances import Affords
from ...models.discovery.abstraction import FIXED, Abstraction
from ...models.discovery.discovered import under
from ...models.objects.lifting import Calls, LiftedTry, lift
from ...store.arrays import Arrays, Stateful
from ..actor import Acting
from ..explorer import BONUS, Explorer, OwnExplorer
from ..messages import Block, Guidance, SingleSteps, Stamped
from ..plans import fixed_set
from ..policies.options import LearnedOptions

GIVING_UP = (
    0.25  # the chance of ending an episode of objects, at each try made for want of a better
)
SEEDS = 2**30, 2**31  # of episodes: apart from the evaluator's, and from those that people type


class EpisodeCollector(Stateful):
    """Plays on from where its last block ended, under the learner's newest guidance.

    Its explorer chooses among the options by the plan. Where options are learned, they act by the
    newest weights, and the single steps that they take are kept for the learner too.
    """

    STATE, MERGED = ("_seed", "_actions", "_achieved", "_random_actions"), ("_explorer",)

    def __init__(
        self,
        simulator: Simulator,
        set_name: str,
        acting: Acting,
        pulse: Pulse,
        abstraction: Abstraction = FIXED,
    ) -> None:
        """
        Args:
            simulator: The domain as it was given.
            set_name: The affordance set that it keeps to.
            acting: The settings.
            pulse: Shows whether the environment hangs.
            abstraction: Version 0 of the features and intents.
        """
        self._given, self._set_name, self._acting, self._pulse = simulator, set_name, acting, pulse
        learns_options = simulator.learned or not abstraction.is_fixed
        kind = RecordingWorld if learns_options else World
        self._world = kind(simulator, partial(pulse.beat, 0))
        self._begin(abstraction)

    def use(self, guidance: Guidance) -> None:
        assert guidance.plan
        self._change_to(guidance.abstraction)
        self._q_function = guidance.plan.q_function(self._world.simulator.task, self._fixed)
        self._version = guidance.version
        if self._options and guidance.options:
            self._options.use(guidance.options)

    def collect(self, rng: np.random.Generator) -> Block:
        """Whole options, until they have taken `block_size` steps."""
        world, explorer, rows, steps = self._world, self._explorer, [], 0
        explorer.begin_block(self._q_function, self._version, rng)
        self._replay()
        seeds = []  # of each row's episode
        while steps < self._acting.block_size:
            if world.over:
                explorer.begin_episode()
                world.reset(int(rng.integers(*SEEDS)))
            row = world.execute(explorer.choose(world.features, world.options.achieved), rng)
            explorer.note(row.features, row.option, row.next_features, row.duration)
            rows.append(row)
            seeds.append(world.seed)
            steps += row.duration
            if (
                isinstance(row.features, Scene)
                and explorer.is_at_a_loss
                and rng.random() < GIVING_UP
            ):
                world.give_up()  # it may be a dead end, and other objects may have more to show
        self._seed, self._actions = world.seed, [] if world.over else world.actions
        self._achieved = world.options.achieved
        self._pulse.rest(0)
        if self._given.sight:
            return Calls.of(Experience.of(rows), [*map(self._lifted, rows, seeds)])
        return self._block(Experience.of(rows))

    def single_steps(self) -> SingleSteps | None:
        if not isinstance(world := self._world, RecordingWorld):
            return None
        achieved, world.achieved = np.array(world.achieved) if world.achieved else None, []
        return SingleSteps(world.take_trajectory(world.options.frames), achieved)

    def close(self) -> None:
        self._world.close()

    def save(self) -> Arrays:
        return super().save() | self._abstraction.arrays()

    def restore(self, arrays: Arrays) -> None:
        self._change_to(Abstraction.of(arrays))
        super().restore(arrays)

    def _change_to(self, abstraction: Abstraction) -> None:
        """A new version ends the episode, which has not kept what the new features need."""
        if abstraction != self._abstraction:
            self._world.give_up()
            self._begin(abstraction)

    def _begin(self, abstraction: Abstraction) -> None:
        """Makes all that depends on the features and intents."""
        self._abstraction, simulator = abstraction, under(abstraction, self._given)
        self._fixed: Affords | None = fixed_set(self._set_name, simulator.affords)
        self._explorer = Explorer(self._acting.exploration)
        if self._acting.explorer != BONUS:
            self._explorer = OwnExplorer(own_explorer(self._acting.explorer)(simulator.task))
        self._seed, self._actions = 0, list[Any]()  # of the episode that the last block broke off
        self._achieved = list[bool]()
        self._options = self._random_actions = None
        if isinstance(self._world, RecordingWorld):
            self._options = LearnedOptions(simulator, explores=True)
            self._random_actions = self._options.random_actions
            self._world.use(self._options)

    def _lifted(self, row: Executed, episode: int) -> LiftedTry:
        before, call, after = row.features, row.option, row.next_features
        assert isinstance(before, Scene) and isinstance(after, Scene) and isinstance(call, Call)
        types = [kind for _, kind in self._given.options[call].parameters]
        line = json_line(self._given, row, episode) if self._acting.write_tries else ""
        return lift(before, after, call.arguments, types)._replace(line=line)

    def _block(self, tries: Experience) -> Experience | Stamped:
        """Where the abstraction can change, the learner must know which one the tries are of."""
        took_steps, explored = tries.duration > 0, np.zeros(tries.size, bool)
        if self._options:
            explored[took_steps] = self._options.take_explored()
        if self._abstraction.is_fixed:
            return tries
        return Stamped(tries._asdict(), explored, self._abstraction.stamp)

    def _replay(self) -> None:
        """A simulator cannot be saved, but its seed and the actions lead back to where it was."""
        if self._actions and self._actions is not self._world.actions:  # so they were restored
            self._world.replay(self._seed, np.array(self._actions))
            self._world.options.achieved = self._achieved


def own_explorer(name: str) -> Any:
    """The user's class that `--explorer` names."""
    if not is_reference(name):
        raise UsageError(f"explorer must be {BONUS} or FILE.py:CLASS, not {name!r}.")
    return own_class(name, "an explorer", ["choose"])
