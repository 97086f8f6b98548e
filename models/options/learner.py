"""The learner of options: it labels and keeps single steps, and trains the network on them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np
import optax

from ...envs.inputs import UsageError
from ...envs.simulators.experience import Features
from ...envs.simulators.labels import COMPLETED, Hindsight
from ...envs.simulators.trajectory import StepTask, Trajectory
from ...envs.transitions import MalformedBlock
from ...store.arrays import Arrays, Stateful, nest, unnest
from ..discovery.abstraction import FIXED, Abstraction
from ..discovery.rules import REWARDED
from ..interface import Training
from ..networks.trainer import named_arrays, read_tree
from .buffer import LabelledSteps, StepBuffer, StepValues, saved_steps
from .inputs import InputStatistics, Observed
from .learning import Batch, Events, State, Successor, update, with_blank_heads
from .memory import memory_size, watched_parts
from .network import Architecture, network
from .rewards import Rewards
from .settings import NETWORK, OptionLearning
from .statistics import Moments
from .weights import OptionWeights

INTENT_PRIOR = 0.05  # the value of every action for an intent that is new
TARGET_RATE = 0.25  # how far the target network moves to the newest weights in each round
VALUE_SCALE_RATE = 0.05  # the same for the moments by which the reward's values are standardised
COMPLETION_LEAD = 4.0  # the mean number of steps from a favoured row to the completion after it
RANKED_STEPS = 256  # the newest rows, among which a new ending is ranked by its risk
CHUNK_BYTES = 2**25  # of steps that are labelled anew at a time

Label = Callable[[Features, Features], Sequence[int] | np.ndarray]
"""From the features before and after a step, to what it does to each intent that was given."""


@dataclass
class Counters(Stateful):
    """How far the learner has come: what it has seen, and how much training is due."""

    STATE = ("rows", "steps", "rounds", "owed", "completions", "repeats", "inherited")

    rows: int  # observations seen
    steps: int
    rounds: int
    owed: int  # rows that are yet to be trained on
    completions: np.ndarray  # [intents]; several in a row count as one
    repeats: np.ndarray  # [intents]: the others
    inherited: int = 0  # the buffer's oldest rows, which are of another run

    def count(self, labels: np.ndarray) -> None:
        """Adds the completions in the labels [N, intents] of steps in their order."""
        completed = labels == COMPLETED
        repeats = (completed[1:] & completed[:-1]).sum(axis=0)
        self.completions += completed.sum(axis=0) - repeats
        self.repeats += repeats


class OptionLearner:
    """Trains the options' network on the single steps that actors send.

    Each new step adds `step_replays` rows to the training that is due, and a round of updates runs
    whenever enough are. So a seed fixes the rounds, whatever the machine's speed.

    The network has a head for each intent that was given, and then one for each of the
    abstraction's slots. It keeps its shape while discovered intents come and go, and a mask keeps
    empty slots out of the loss. So a change of intents compiles nothing, except the first: while
    none is in use, their targets are skipped.
    """

    policy: OptionWeights  # the same object until the next round
    _in_use: np.ndarray | None = None  # [intents]: the heads that learn, if not all
    hindsight: Hindsight | None = None  # set where the environment has goals

    def __init__(
        self,
        task: StepTask,
        label: Label | None,
        settings: OptionLearning,
        training: Training,
        abstraction: Abstraction = FIXED,
    ) -> None:
        self._task, self._label, self._settings, self._training = task, label, settings, training
        self._inputs, self._rewards = InputStatistics(task), Rewards(task.discount)
        self._buffer = StepBuffer(settings.step_capacity, settings.frames)
        self._progress = Counters(0, 0, 0, 0, *np.zeros((2, task.num_intents), int))
        self._given_heads = task.num_intents - abstraction.slots
        self.use(abstraction)
        self._build(Architecture.given(settings))

    @property
    def steps(self) -> int:
        """The number of environment steps that it has taken in, an earlier run's included."""
        return self._progress.steps

    def read(self, arrays: Arrays) -> Trajectory:
        """Checks arrays that came over the network, and gives their steps.

        Raises `MalformedBlock` if they do not fit this task.
        """
        return Trajectory.checked(arrays, self._task, self._memory_size)

    def learn(self, steps: Trajectory) -> list[float]:
        """Takes in an actor's steps, and returns the loss of each round that fell due."""
        self._add(steps)
        progress, settings, losses = self._progress, self._settings, []
        while progress.owed >= (rows := settings.round_updates * self._training.batch_size):
            progress.owed, progress.rounds = progress.owed - rows, progress.rounds + 1
            rates = np.maximum((TARGET_RATE, VALUE_SCALE_RATE), 1 / progress.rounds)
            lasting = progress.repeats / np.maximum(progress.repeats + progress.completions, 1)
            given = self._batches(), lasting, *rates, self._in_use
            self._state, loss, spread = self._update(self._state, *given)
            self._rewards.value_spread = float(spread)
            losses.append(float(loss))
        if losses:
            self._publish()
        return losses

    def newest_steps(self, most_bytes: int) -> LabelledSteps:
        return self._buffer.newest(most_bytes)

    def use(self, abstraction: Abstraction) -> None:
        """Adopts an abstraction whose intents the present weights and labels already stand for."""
        self._abstraction = abstraction
        if not abstraction.is_fixed:
            heads = [*range(self._given_heads), *(x.slot for x in abstraction.intents)]
            self._in_use = np.isin(np.arange(self._task.num_intents), np.array(heads, int))

    def change_to(self, abstraction: Abstraction) -> None:
        """Adopts a revised abstraction.

        Each new intent gets a blank head. The kept steps are labelled anew, so that it learns from
        all of them at once.
        """
        old = {x.slot: x.rule for x in self._abstraction.intents}
        new = {x.slot: x.rule for x in abstraction.intents}
        changed = np.array([old.get(x) != new.get(x) for x in range(self._task.num_intents)])
        self.use(abstraction)
        if changed.any():
            self._state = with_blank_heads(self._state, changed, INTENT_PRIOR)
            self._progress.completions[changed] = self._progress.repeats[changed] = 0
            self._progress.count(self._buffer.relabel(self._labels, CHUNK_BYTES) * changed)
        self._publish()

    def search_again(self) -> None:
        """Forgets how often intents were completed, so that actors explore a new world afresh."""
        self._progress.completions[:] = self._progress.repeats[:] = 0
        self._publish()

    def save(self) -> Arrays:
        arrays = named_arrays("", self._tree()) | nest("policy", self._published_state())
        return arrays | nest("buffer", self._buffer.save())

    def restore(self, arrays: Arrays) -> None:
        """Takes up what `save` gave. If `buffer/` is left out of that, it starts with no steps."""
        self._check(Architecture(*arrays["architecture"].tolist()), arrays)
        tree = read_tree("", named_arrays("", self._tree()) | arrays, like=self._tree())
        trainer = tree["trainer"]
        self._state = State(
            trainer["weights"], trainer["optimizer"], tree["weights"], tree["values"]
        )
        self._inputs.moments = tree["moments"]
        self._inputs.restore(tree["ranges"])
        self._rescale()
        self._rewards.restore(tree["rewards"])
        self._progress.restore(tree["progress"])
        self._publish()
        self.policy = OptionWeights.of(self.policy.arrays() | unnest("policy", arrays))
        self._buffer.restore(unnest("buffer", arrays))
        self._progress.inherited = min(self._progress.inherited, self._buffer.size)

    def inherit(self, arrays: Arrays) -> None:
        """Takes over another run's weights, and its newest steps until new ones displace them.

        Trained on a new run's first few steps alone, which complete nothing, the network would
        lose what it knows. The old steps cannot stay, as their world may have been another.
        """
        self.restore({name: x for name, x in arrays.items() if not name.startswith("buffer/")})
        saved, most = unnest("buffer", arrays), self._settings.inherited_steps
        if saved and most:
            newest = saved_steps(saved, most).arrays()
            with suppress(MalformedBlock):  # the same weights may serve other dtypes or masks
                steps = self.read(newest)
                self._buffer.add(LabelledSteps(steps, self._labels(steps)))
        self._progress.inherited = self._buffer.size

    @property
    def _has_intents(self) -> bool:
        return bool(self._given_heads or self._abstraction.intents)

    def _build(self, architecture: Architecture) -> None:
        """Makes a new network of this shape, with its optimiser and its compiled update."""
        task, optimizer = self._task, optax.adam(self._training.learning_rate)
        frames = [
            np.zeros((1, architecture.frames, *x.shape), x.dtype) for x in task.observations.parts
        ]
        amounts = sum(frames[n][0, 0].size for n in watched_parts(task.observations))
        remembered = architecture.remembered_actions, amounts
        self._code = architecture.action_code(task)
        self._memory_size = memory_size(self._code.exists.size, *remembered)
        memory = np.zeros((1, self._memory_size), bool) if self._memory_size else None
        blank = Observed(tuple(frames), np.zeros((1, len(task.feature_sizes)), np.int32), memory)
        key = np.random.SeedSequence([self._training.seed, *b"options"]).generate_state(2)
        init, apply = network(task, architecture)
        self._architecture = architecture
        self._rescale()
        params = jax.tree.map(np.array, init(key, self._read(blank)))
        values = Moments(np.float32(0), np.float32(0))
        state = State(params, jax.jit(optimizer.init)(params), params, values)
        everyone = np.ones(task.num_intents, bool)
        self._state = with_blank_heads(state, everyone, INTENT_PRIOR)
        self._update = jax.jit(
            partial(update, apply, optimizer, self._settings.intent_gap), donate_argnums=0
        )
        self._publish()

    def _rescale(self) -> None:
        """From now on, standardises the network's inputs by the newest moments."""
        self._read = self._architecture.reader(self._task, self._inputs.moments)

    def _check(self, stored: Architecture, arrays: Arrays) -> None:
        """Refuses weights that do not fit, and otherwise takes on the stored network's shape."""
        for name, theirs, own in zip(NETWORK, stored, self._architecture, strict=False):
            if theirs != own:
                raise UsageError(
                    f"The stored options were learned with {name} = {theirs}, not {own}."
                )
        if stored != self._architecture:
            self._build(stored)
        own = named_arrays("weights/", self._state.average)
        if any(name not in arrays or arrays[name].shape != x.shape for name, x in own.items()):
            raise UsageError(
                "The checkpoint's learned options do not fit this domain: its observations, "
                "actions, torso, Learned options, --discover or --intent-slots differ."
            )

    def _tree(self) -> dict[str, Any]:
        state = self._state
        return {
            "architecture": np.array(self._architecture),
            "trainer": {"weights": state.params, "optimizer": state.optimizer},
            "weights": state.average,
            "values": state.values,
            "moments": self._inputs.moments,
            "ranges": self._inputs.save(),
            "rewards": self._rewards.save(),
            "progress": self._progress.save(),
        }

    def _publish(self) -> None:
        """Renews `policy` from the averaged weights."""
        self.policy = OptionWeights(
            architecture=tuple(self._architecture),
            weights=named_arrays("", self._state.average),
            moments=named_arrays("", self._inputs.moments),
            acting={"intent_discount": self._settings.intent_discount.real},
            random_actions=self._random_actions(),
            searches=None if self._abstraction.is_fixed else self._search_share(),
        )

    def _published_state(self) -> Arrays:
        """All of `policy` but its weights.

        Steps since the last round have moved the moments and the shares of random actions on. A
        resumed run must act by the published ones, as the run that was never stopped does.
        """
        return self.policy._replace(weights={}).arrays()

    def _random_actions(self) -> np.ndarray:
        """For each head, the share of its option's actions that actors take at random.

        With continuous actions, small independent pushes cancel out and seldom meet an intent. So
        it is sought by random actions, which actors hold for a while, until it has often been met.
        """
        settings, progress = self._settings, self._progress
        half = settings.exploration_completions * (not self._task.actions.is_choice.all())
        shares = half / np.maximum(half + progress.completions, 1)
        if self._task.pursues_reward:
            half = settings.exploration_steps
            shares = np.append(shares, half / max(half + progress.steps, 1))
        return np.maximum(shares, settings.random_actions)

    def _search_share(self) -> float:
        """The share of an actor's tries for reward in which it searches instead of pursuing.

        It falls as rewards are found.
        """
        settings, intents = self._settings, self._abstraction.intents
        rewarded = [x.slot for x in intents if x.rule.kind == REWARDED]
        rewards = sum(self._progress.completions[slot] for slot in rewarded)
        half = settings.exploration_completions
        return max(half / max(half + rewards, 1), settings.random_actions) * bool(intents)

    def _labels(self, steps: Trajectory) -> np.ndarray:
        """What each step does to each intent, as in `LabelledSteps`."""
        completed = np.zeros((steps.size, self._task.num_intents), np.int8)
        if self._label and self._given_heads:
            features = list(map(tuple, steps.features.tolist()))
            for row in np.flatnonzero(steps.acted):
                completed[row, : self._given_heads] = self._label(features[row], features[row + 1])
        for intent in self._abstraction.intents:
            completed[:, intent.slot] = intent.rule.labels(steps, self._task)
        return completed

    def _add(self, steps: Trajectory) -> None:
        """Keeps an actor's steps, and copies with other goals, and adds to the training due."""
        progress, goals = self._progress, self._settings.hindsight_goals
        if self.hindsight and goals:
            rng = np.random.default_rng([self._training.seed, progress.rows, *b"goals"])
            for copy in self.hindsight(steps, goals, rng):
                self._keep(copy)
        self._keep(steps)
        self._rescale()
        if self._task.pursues_reward:
            self._rewards.endings.see(steps.terminal[steps.acted], partial(self._risks, steps.size))
        taken = int(steps.acted.sum())
        progress.steps += taken
        if self._has_intents or self._task.pursues_reward:
            progress.owed += taken * self._settings.step_replays
        else:  # all options are scripted so far
            progress.owed = 0

    def _keep(self, steps: Trajectory) -> None:
        """Labels steps, puts them into the buffer, and updates the statistics by them."""
        labels, displaced = self._labels(steps), min(self._progress.inherited, steps.size)
        self._progress.inherited -= displaced
        self._buffer.drop(displaced)
        self._buffer.add(LabelledSteps(steps, labels))
        self._progress.count(labels)
        self._progress.rows += steps.size
        self._inputs.see(steps.observation, steps.features, steps.size / self._progress.rows)
        self._rewards.see(steps)

    def _risks(self, new: int) -> tuple[np.ndarray, np.ndarray]:
        """The network's predicted risks of an ending, for `Endings` to compare.

        First come those of the steps that did end among the `new` newest rows, and then those of
        recent steps that went on.
        """
        buffer, rng = self._buffer, np.random.default_rng(self._progress.rows)
        rows = buffer.size - np.arange(RANKED_STEPS, 0, -1)
        is_kept, rows = rows >= 0, np.maximum(rows, 0)
        inputs, _ = self._states(rows)
        apply = network(self._task, self._architecture).apply
        by_choice = np.array(apply(self._state.average, inputs).ending.apart)[:, 0]
        decisions = self._code.decisions(buffer.column("action", rows), rng)
        risks = np.take_along_axis(by_choice, decisions[..., None], axis=-1).mean(axis=(1, 2))
        acted, ended = (is_kept & buffer.column(x, rows) for x in ("acted", "terminal"))
        return risks[ended & (rows >= buffer.size - new)], risks[acted & ~ended]

    def _states(self, rows: np.ndarray) -> tuple[Any, np.ndarray]:
        """The network's inputs for these rows of the buffer, and the choices that are allowed."""
        allowed = self._code.allowed(self._buffer.column("mask", rows))
        return self._read(self._buffer.observed(rows)), allowed

    def _batches(self) -> Batch:
        """Draws the U batches of one round, as one `Batch` of arrays [U, B, ...]."""
        buffer, settings, task = self._buffer, self._settings, self._task
        rng = np.random.default_rng([self._training.seed, self._progress.rounds, *b"steps"])
        near = settings.completion_share, COMPLETION_LEAD
        drawn = buffer.sample(settings.round_updates * self._training.batch_size, *near, rng)
        rows, is_uniform = (x.reshape(settings.round_updates, -1) for x in drawn)
        paid, terminal = (buffer.column(name, rows) for name in ("reward", "terminal"))
        if self._progress.rounds == 1:
            self._rewards.centre_on(paid, terminal)

        def ahead(steps: int, of_steps: StepValues) -> tuple[np.ndarray, Successor]:
            reward, discounts, last = buffer.returns(rows, steps, of_steps)
            return reward, Successor(*self._states(last), discounts)

        def for_intents(reward: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return reward, settings.intent_discount * ~ends

        next_step = ahead(settings.intent_steps, for_intents)[1] if self._has_intents else None
        reward, later = None, None
        if task.pursues_reward:
            steps = self._rewards.return_steps(paid[is_uniform & ~terminal], settings.return_steps)
            reward, later = ahead(steps, self._rewards.of_steps)
        action = self._code.decisions(buffer.column("action", rows), rng)
        labels, delays = buffer.first_labels(rows, settings.intent_steps)
        events = Events(labels, settings.intent_discount**delays)
        state = self._states(rows)
        return Batch(*state, action, events, next_step, reward, later, terminal, is_uniform)
