"""Executing thousands of a table's options side by side, step by step, in compiled code.

For intra-option learning, an execution also gives a transition from each state that it passes
through. Such a transition is called a suffix.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ..domain import Domain
from ..transitions import Transitions

STRAGGLERS = 6  # once only one lane in this many still runs, those go on in a narrower batch


class Paths(NamedTuple):
    """N executions, and for each time [cap, N] the state and both returns from there on."""

    whole: Transitions
    capped: np.ndarray  # [N]: the option would have gone on
    state: np.ndarray
    reward: np.ndarray
    discounted_reward: np.ndarray


def suffixes(paths: Paths) -> Transitions:
    """A row for each execution, followed by a row for its rest from each later step."""
    count = paths.whole.duration
    lane = np.repeat(np.arange(len(count)), count)
    step = (np.arange(len(lane)) - np.repeat(np.cumsum(count) - count, count)).astype(np.int32)
    rows = paths.whole.rows(lane)
    return rows._replace(
        state=paths.state[step, lane],
        duration=rows.duration - step,
        reward=paths.reward[step, lane],
        discounted_reward=paths.discounted_reward[step, lane],
        suffix=step > 0,
    )


def extended(rows: Transitions, first: Paths, second: Paths, discount: float) -> Transitions:
    """Completes the suffixes of the executions in `first` that the cap cut short.

    `second` carries those executions on, in their order. The suffix from step j is j steps short of
    its own cap, so it takes the first j steps of the second execution.
    """
    cap, lanes = len(first.state), np.arange(first.capped.sum())
    whole, time = second.whole.rows(lanes), np.arange(1, cap)[:, None]
    rewards = -np.diff(second.reward[:, lanes].astype(float), axis=0)  # of steps 1 to cap − 1
    ends = time >= whole.duration
    start = (np.cumsum(first.whole.duration) - cap)[first.capped]
    index = start + time
    rows.duration[index] += np.minimum(time, whole.duration)
    rows.reward[index] += rewards.cumsum(axis=0)
    later = (discount ** (time - 1) * rewards).cumsum(axis=0)
    rows.discounted_reward[index] += discount ** (cap - time) * later
    rows.next_state[index] = np.where(ends, whole.next_state, second.state[1:, lanes])
    rows.terminal[index] = ends & whole.terminal
    # The second execution is listed first: its steps are paid for before a suffix uses them.
    return Transitions(*(np.insert(old, start, new) for old, new in zip(rows, whole, strict=True)))


def first_visits(rows: Transitions, num_states: int) -> Transitions:
    """Drops the suffixes from a state that their execution has been in before.

    Such suffixes share one outcome, so they would pass for many samples, and give long executions
    too much weight.
    """
    execution = np.cumsum(~rows.suffix)
    _, first = np.unique(execution * num_states + rows.state, return_index=True)
    return rows.rows(np.sort(first))


class _Tables(NamedTuple):
    code: jax.Array  # [K·S, M]: twice the outcome's index, plus 1 if the option stops with it
    threshold: jax.Array  # [K·S, M − 1]: cumulative probabilities of the branches
    next_state: jax.Array  # [S·A·K]
    reward: jax.Array


class _Lanes(NamedTuple):
    """The executions that run side by side.

    Each has one lane, which is an index of these arrays.
    """

    base: jax.Array  # the option's first row in the tables
    state: jax.Array
    code: jax.Array  # of the last step; odd once the option has stopped
    duration: jax.Array
    reward: jax.Array
    discounted_reward: jax.Array


class Executor:
    """Executes a table's options from given states.

    Every option is run to its end, so that long ones are not under-represented.
    """

    def __init__(self, domain: Domain, options: np.ndarray) -> None:
        """Solves the `options`, which are the only ones that it can then execute."""
        chains, dynamics = domain.chains(options), domain.dynamics
        width = chains.outcome.shape[-1]
        cumulative = np.cumsum(chains.probability[..., :-1], axis=-1)
        # Rounding must not leave a sliver for the padding.
        threshold = np.where(cumulative > 1 - 1e-9, 2, cumulative).astype(np.float32)
        code = (2 * chains.outcome + chains.stops).reshape(-1, width)
        threshold = threshold.reshape(len(code), width - 1)
        tables = code, threshold, dynamics.next_state.ravel(), dynamics.reward.ravel()
        self._tables = _Tables(*jax.device_put(tables, jax.devices("cpu")[0]))
        self._base = np.zeros(domain.num_options, np.int32)
        self._base[options] = np.arange(len(options)) * domain.num_states
        self._domain = domain

    def execute(self, state: np.ndarray, option: np.ndarray, seed: int) -> Transitions:
        """Executes each option from its state, and gives one transition for each."""
        domain, state, option = self._domain, state.astype(np.int32), option.astype(np.int32)
        start = self._tables, self._base[option], state, np.uint32(seed)
        return self._transitions(state, option, _run(*start, domain.discount, domain.max_steps))

    def execute_with_suffixes(
        self, state: np.ndarray, option: np.ndarray, seed: int
    ) -> Transitions:
        """Executes the options, and also gives a transition from each state on the way.

        Options are Markov, so the rest of an execution is a sample of the same option started
        there. That sample has a cap of its own, so an execution that the cap cuts short is
        followed by a second one from where it stopped, which supplies the missing steps.
        """
        option = option.astype(np.int32)
        first = self._traced(state.astype(np.int32), option, np.uint32(seed))
        rows = suffixes(first)
        if first.capped.any():
            lane = np.resize(np.flatnonzero(first.capped), len(option))  # or JAX would compile anew
            second = self._traced(first.whole.next_state[lane], option[lane], ~np.uint32(seed))
            rows = extended(rows, first, second, self._domain.discount)
        elif self._tables.code.shape[1] == 1:  # without chance, only a capped one can loop
            return rows
        return first_visits(rows, self._domain.num_states)

    def _traced(self, state: np.ndarray, option: np.ndarray, seed: np.uint32) -> Paths:
        start, domain = (self._tables, self._base[option], state, seed), self._domain
        lanes, *paths = jax.device_get(_trace(*start, domain.discount, domain.max_steps))
        return Paths(self._transitions(state, option, lanes), lanes.code & 1 == 0, *paths)

    def _transitions(self, state: np.ndarray, option: np.ndarray, lanes: _Lanes) -> Transitions:
        _, final, code, duration, reward, discounted = map(np.asarray, lanes)
        terminal = self._domain.dynamics.terminal.take(code >> 1)
        suffix = np.zeros(len(state), bool)
        return Transitions(state, option, duration, reward, discounted, final, terminal, suffix)


def _look_up(table: jax.Array, index: jax.Array) -> jax.Array:
    """Indexes a table with no check of bounds, or of indices that count from the end."""
    return table.at[index.astype(jnp.uint32)].get(mode="promise_in_bounds")


def _running(lanes: _Lanes) -> jax.Array:
    return lanes.code & 1 == 0


def _start(base: jax.Array, state: jax.Array) -> _Lanes:
    zero = jnp.zeros(state.shape, jnp.float32)
    return _Lanes(base, state, jnp.zeros_like(state), jnp.zeros_like(state), zero, zero)


def _step(
    tables: _Tables, lanes: _Lanes, time: jax.Array, seed: jax.Array, discount: float
) -> tuple[_Lanes, jax.Array]:
    """Takes one environment step in each running lane, and returns the lanes and their rewards."""
    row, running, width = lanes.base + lanes.state, _running(lanes), tables.code.shape[1]
    branch = 0
    if width > 1:
        draw = jax.random.uniform(jax.random.fold_in(jax.random.key(seed), time), row.shape)
        branch = (draw[:, None] >= _look_up(tables.threshold, row)).sum(axis=1)
    code = jnp.where(running, _look_up(tables.code.ravel(), row * width + branch), lanes.code)
    reward = jnp.where(running, _look_up(tables.reward, code >> 1), 0)
    stepped = _Lanes(
        base=lanes.base,
        state=_look_up(tables.next_state, code >> 1),
        code=code,
        duration=lanes.duration + running,
        reward=lanes.reward + reward,
        discounted_reward=lanes.discounted_reward + discount**time * reward,
    )
    return stepped, reward


@partial(jax.jit, static_argnames=("discount", "cap"))
def _run(
    tables: _Tables, base: jax.Array, state: jax.Array, seed: jax.Array, discount: float, cap: int
) -> _Lanes:
    """Steps all lanes until their options have ended, or `cap` steps have passed."""

    def run_until(left: int, time: jax.Array, lanes: _Lanes) -> tuple[jax.Array, _Lanes]:
        return jax.lax.while_loop(
            lambda loop: (loop[0] < cap) & (_running(loop[1]).sum() > left),
            lambda loop: (loop[0] + 1, _step(tables, loop[1], loop[0], seed, discount)[0]),
            (time, lanes),
        )

    few = max(len(state) // STRAGGLERS, 1)
    time, lanes = run_until(few if len(state) > 1 else 0, jnp.int32(0), _start(base, state))
    (index,) = jnp.nonzero(_running(lanes), size=few, fill_value=len(state))
    rest = _Lanes(*(column.at[index].get(mode="fill", fill_value=1) for column in lanes))
    _, rest = run_until(0, time, rest)
    return jax.tree.map(lambda all_, some: all_.at[index].set(some, mode="drop"), lanes, rest)


@partial(jax.jit, static_argnames=("discount", "cap"))
def _trace(
    tables: _Tables, base: jax.Array, state: jax.Array, seed: jax.Array, discount: float, cap: int
) -> tuple[_Lanes, jax.Array, jax.Array, jax.Array]:
    """Runs the lanes as `_run` does, and also records their paths.

    It returns the final lanes, and for each time [cap, N] the state and both returns from there on.
    """

    def forward(loop: tuple) -> tuple:
        time, lanes, visited, rewards = loop
        stepped, reward = _step(tables, lanes, time, seed, discount)
        return time + 1, stepped, visited.at[time].set(lanes.state), rewards.at[time].set(reward)

    def backward(back: jax.Array, returns: tuple) -> tuple:
        time, (summed, discounted) = end - 2 - back, returns
        return (
            summed.at[time].add(summed[time + 1]),
            discounted.at[time].add(discount * discounted[time + 1]),
        )

    blank = jnp.zeros((cap, len(state)), jnp.float32)
    end, lanes, visited, rewards = jax.lax.while_loop(
        lambda loop: (loop[0] < cap) & _running(loop[1]).any(),
        forward,
        (jnp.int32(0), _start(base, state), blank.astype(jnp.int32), blank),
    )
    return lanes, visited, *jax.lax.fori_loop(0, end - 1, backward, (rewards, rewards))
