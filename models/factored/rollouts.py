"""Bellman backups from the model's samples, along rollouts of affordable options."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..settings import Factoring
from .history import Units
from .model import FactoredModel
from .networks import of_option
from .values import Backups, OptionValues, StateValues


class ModelRollouts:
    """A state's options are sampled with the same random numbers, so that luck cancels out of the
    gaps between their values. Real transitions cannot offer that."""

    def __init__(
        self,
        model: FactoredModel,
        values: OptionValues,
        depth: int,
        factoring: Factoring,
        goal: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> None:
        """With a `goal`, which tells the states [N, F] that meet it, only arriving there pays."""
        self._model, self._values, self._depth, self._goal = model, values, depth, goal
        self._branches, self._greedy_share = factoring.branches, factoring.greedy_share
        self._compiled = jax.jit(self._runs)

    def starts_for(self, backups: int) -> int:
        """How many rollouts make about that many backups."""
        return max(backups // (self._branches * self._depth), 1)

    def backups(self, starts: np.ndarray, units: Units, rng: np.random.Generator) -> Backups:
        """For `depth` states on a run from each of the `starts`."""
        widths = {"features": starts.shape[1], "options": 1, "greedy": 1, "completed": 1}
        shape = self._depth, len(starts)
        draws = {name: rng.random((*shape, n), np.float32) for name, n in widths.items()}
        weights = self._values.weights, self._model.params
        found = self._compiled(weights, starts, draws, np.float32(units.duration))
        return Backups(*(np.concatenate(np.asarray(column)) for column in found))

    def _runs(self, weights: Any, starts: jax.Array, draws: Any, unit: jax.Array) -> Backups:
        branches, share = self._branches, self._greedy_share
        first = starts, self._values.evaluate(weights[0], starts)

        def step(here: Any, draw: dict[str, jax.Array]) -> tuple[Any, Backups]:
            features, seen = here
            option = _branches(seen, draw["options"], branches)
            completed = draw["completed"] < of_option(seen.chance, option)
            before, luck = (jnp.repeat(x, branches, axis=0) for x in (features, draw["features"]))
            target, goes_on, there = self._back_up(
                weights, before, option.ravel(), completed.ravel(), luck, unit
            )
            taken = branches * jnp.arange(len(starts)) + (draw["greedy"][:, 0] > share)
            alive = goes_on[taken] > 0.5  # or else the run starts again
            there = jax.tree.map(lambda x, y: jnp.where(alive, x[taken].T, y.T).T, there, first)
            own, best = of_option(seen.q, option), seen.value[:, None]
            target = self._values.widened(target.reshape(option.shape), own, best)
            return there, Backups(features, option, target)

        return jax.lax.scan(step, first, draws)[1]

    def _back_up(
        self,
        weights: Any,
        before: jax.Array,
        option: jax.Array,
        completed: jax.Array,
        luck: jax.Array,
        duration_unit: jax.Array,
    ) -> tuple[jax.Array, jax.Array, Any]:
        """r̂ + E[γ^T] V(s′), for one sample of s′; whether the episode goes on; and where."""
        model, values = self._model, self._values
        expected = model.apply(weights[1], before, option, completed)
        after, steps, reward = model.sample(expected, before, False, luck)
        there = values.evaluate(weights[0], after)
        discount = values.horizon.after_discounted(steps * duration_unit)
        goes_on = jax.nn.sigmoid(-expected.ending)
        if self._goal is None:
            onward = reward + discount * there.value
            return goes_on * onward + (1 - goes_on) * expected.last_reward, goes_on, (after, there)
        met, met_last = (
            jax.pure_callback(self._goal, jax.ShapeDtypeStruct(goes_on.shape, bool), final)
            for final in (after, model.sample(expected, before, True, luck).after)
        )
        onward = jnp.where(met, 1, jnp.clip(there.value, 0, 1))
        target = discount * (goes_on * onward + (1 - goes_on) * met_last)
        return target, goes_on * ~met, (after, there)


def _branches(seen: StateValues, uniform: jax.Array, branches: int) -> jax.Array:
    """The best option, and others spread evenly over the affordable ones [B, branches]."""
    so_far = jnp.cumsum(seen.affordable.astype(np.float32), axis=1)
    places = (uniform + np.arange(branches - 1) / (branches - 1)) % 1 * so_far[:, -1:]
    others = (so_far[:, None, :] <= places[:, :, None]).sum(axis=2)
    best = (seen.q + jnp.log(seen.affordable)).argmax(axis=1)
    return jnp.concatenate([best[:, None], others], axis=1)
