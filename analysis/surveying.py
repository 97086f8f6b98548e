"""Playing the episodes of a `Survey`. Unlike a report, this executes the run's domain."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..agents.choosing import Chooser
from ..agents.policies.options import LearnedOptions
from ..agents.policies.simulator import SimulatorSolution
from ..envs import Simulator, UsageError
from ..envs.simulators.faults import SimulatorFault
from ..envs.simulators.instances import same
from ..envs.simulators.recording import RecordingWorld
from ..envs.simulators.trajectory import StepTask, Trajectory
from ..envs.simulators.world import World
from ..models.discovery.abstraction import Discovery
from ..models.discovery.rules import rule_spec, with_features
from ..store import checkpoints
from ..store.arrays import unnest
from ..store.domain import stored_domain
from ..store.rundir import RunDir
from .episodes import drawing, rendering_of
from .examples import example_of
from .survey import Survey, discoveries_of, intents_among

MOST_STEPS, MOST_SECONDS = 6000, 45  # of all episodes; and never more steps than the run has had
LONGEST_EPISODE = 300  # steps after which no option is begun
LARGEST_PICTURE = 192  # pixels a side

# The shares of options, and of actions, that are random. The plan gets furthest, and chance shows
# which of its habits are no needs. Each way of playing gets as many steps as the others.
WAYS = ((0.0, 0.0), (1.0, 0.0), (0.5, 0.5))


class _Episode(NamedTuple):
    """Its seed and actions play it again, if the environment repeats itself."""

    seed: int
    actions: np.ndarray
    completed: np.ndarray  # [steps, intents]

    @property
    def first(self) -> np.ndarray:
        """[intents]: the step that first completes each, or infinity."""
        return np.where(self.completed.any(axis=0), self.completed.argmax(axis=0), np.inf)

    def until(self, step: int) -> "_Episode":
        return _Episode(self.seed, self.actions[: step + 1], self.completed[: step + 1])


def survey(run: RunDir) -> None:
    """Writes the survey of a run that has discovered intents. Nothing learns from its steps."""
    policy, domain = run.policy(), stored_domain(run)
    assert isinstance(domain, Simulator)
    intents, task = intents_among(discoveries_of(run)), domain.step_task
    episodes: list[_Episode] = []
    shortest: dict[int, _Episode] = {}  # for each intent, a way that ends in its completion
    steps: dict[int, Trajectory] = {}  # and the two rows of that last step
    solution, env_steps = SimulatorSolution.of(policy), int(policy["env_steps"])
    with closing(RecordingWorld(solution.simulator(domain), lambda: None)) as world:
        for episode, rows in _episodes(world, solution, intents, env_steps):
            episodes.append(episode)
            for intent in np.flatnonzero(episode.completed.any(axis=0)).tolist():
                step = int(episode.first[intent])
                if intent not in shortest or step + 1 < len(shortest[intent].actions):
                    shortest[intent], steps[intent] = episode.until(step), _step(rows, step)
        episodes += _shortcuts(world, intents, shortest, np.array([x.first for x in episodes]))
    if len(steps) < len(intents):
        steps = _in_checkpoint(run, intents, task) | steps
    names = [x.name for x in intents]
    examples = {
        names[n]: example_of(with_features(x, task), intents[n].rule.component, rule_spec(task))
        for n, x in steps.items()
    }
    first, lengths = zip(*((x.first, len(x.actions)) for x in episodes), strict=True)
    made = Survey(env_steps, names, np.array(first), np.array(lengths), examples)
    run.write_survey(made.arrays())  # first, as drawing may crash the process
    if rendered := _renderings(domain, shortest, steps):
        drawn = {names[n]: examples[names[n]]._replace(rendered=x) for n, x in rendered.items()}
        run.write_survey(made._replace(examples=examples | drawn).arrays())


def _episodes(
    world: RecordingWorld, solution: SimulatorSolution, intents: list[Discovery], env_steps: int
) -> Iterator[tuple[_Episode, Trajectory]]:
    simulator, weights = world.simulator, solution.weights
    assert weights
    q_function = solution.q_function(simulator)
    option_sets = [LearnedOptions(simulator, explores=share > 0) for _, share in WAYS]
    for options, (_, share) in zip(option_sets, WAYS, strict=True):
        options.use(weights._replace(random_actions=np.full_like(weights.random_actions, share)))
    spent, budget = np.zeros(len(WAYS)), min(MOST_STEPS, max(env_steps, 1))
    seed, deadline = 0, time.monotonic() + MOST_SECONDS
    while spent.sum() < budget and time.monotonic() < deadline:
        way, rng = int(spent.argmin()), np.random.default_rng([seed, 1])
        chooser = Chooser(q_function, rng)
        world.use(option_sets[way])
        world.reset(seed)
        while not world.over and len(world.actions) < LONGEST_EPISODE:
            option = chooser.best(world.features, world.options.achieved)
            if rng.random() < WAYS[way][0]:
                option = int(rng.integers(simulator.num_options))
            row = world.execute(option, rng)
            chooser.note(row.features, row.option, row.next_features, row.duration)
        spent[way], seed = spent[way] + len(world.actions), seed + 1
        yield _taken(world, intents)


def _shortcuts(
    world: RecordingWorld, intents: list[Discovery], ways: dict[int, _Episode], first: np.ndarray
) -> Iterator[_Episode]:
    """Episodes that tell a habit from a need.

    Where one intent always came before another, the way to the second is played again without the
    steps that complete the first, or undo it. It is kept if it still gets there.
    """
    deadline = time.monotonic() + MOST_SECONDS
    for later, way in ways.items():
        always_before = (first <= first[:, [later]]).all(axis=0) & way.completed[:-1].any(axis=0)
        for earlier in np.flatnonzero(always_before):
            if time.monotonic() > deadline:
                return
            akin = [x.rule.feature == intents[earlier].rule.feature for x in intents]
            left_out = way.completed[:-1, akin].any(axis=1)
            world.reset(way.seed)
            for row in way.actions[np.append(~left_out, True)]:
                if not world.over:
                    world.step(world.simulator.action_spec.action(row), "of a shortcut")
            shortcut, _ = _taken(world, intents)
            if shortcut.first[later] < shortcut.first[earlier]:
                yield shortcut


def _taken(world: RecordingWorld, intents: list[Discovery]) -> tuple[_Episode, Trajectory]:
    """The episode that has just been played."""
    rows = world.take_trajectory(frames=0)
    completed = _completed(intents, rows, world.simulator.step_task)
    return _Episode(world.seed, np.array(world.actions), completed[:-1]), rows


def _completed(intents: list[Discovery], rows: Trajectory, task: StepTask) -> np.ndarray:
    """[rows, intents]"""
    return np.stack([x.rule.labels(rows, task) > 0 for x in intents], axis=1)


def _step(rows: Trajectory, row: int) -> Trajectory:
    return rows.rows(np.array([row, row + 1]))


def _in_checkpoint(run: RunDir, intents: list[Discovery], task: StepTask) -> dict[int, Trajectory]:
    """The learner has kept steps for rare and retired intents, but not how to get there again."""
    checkpoint, _ = checkpoints.find(run)
    arrays = checkpoint.with_segments(run) if checkpoint else {}
    if not (kept := unnest("learner/options/buffer", arrays)):
        return {}
    from ..models.options.buffer import saved_steps  # it loads JAX

    rows = saved_steps(kept)
    completed = _completed(intents, rows, task)
    return {n: _step(rows, x.argmax()) for n, x in enumerate(completed.T) if x.any()}


def _renderings(
    domain: Simulator, ways: dict[int, _Episode], steps: dict[int, Trajectory]
) -> dict[int, np.ndarray]:
    """As pictures if the environment can draw any, and else as text."""
    for mode, simulator in drawing(domain, ("rgb_array", "ansi")):
        try:
            with closing(World(simulator)) as world:
                pairs = {n: _before_and_after(world, way, steps[n]) for n, way in ways.items()}
            return {n: pair for n, pair in pairs.items() if pair is not None}
        except (UsageError, SimulatorFault, TypeError, ValueError) as error:
            print(f"Note: the environment was not drawn as {mode}: {error}", file=sys.stderr)
    return {}


def _before_and_after(world: World, way: _Episode, step: Trajectory) -> np.ndarray | None:
    """Of its last step. None if the episode went otherwise this time, or the step does not show."""
    world.replay(way.seed, way.actions[:-1])
    if world.over:
        return None
    spec = world.simulator.step_task.observations
    seen, pictures = [spec.arrays(world.observation)], [_picture(world)]
    world.step(world.simulator.action_spec.action(way.actions[-1]), "of an example")
    seen.append(spec.arrays(world.observation))
    pictures.append(_picture(world))
    is_the_step = same(tuple(map(np.array, zip(*seen, strict=True))), step.observation)
    return np.array(pictures) if is_the_step and not same(*pictures) else None


def _picture(world: World) -> np.ndarray | str:
    if isinstance(rendered := rendering_of(world.env), str):
        return rendered
    image = Image.fromarray(np.asarray(rendered, np.uint8)).convert("RGB")
    image.thumbnail((LARGEST_PICTURE, LARGEST_PICTURE))
    return np.asarray(image)
