"""Bellman backups from the model's samples, along imagined runs of affordable options."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .history import Units
from .model import FactoredModel
from .networks import of_option
from .values import Backups, OptionValues

BRANCHES = 4  # options backed up in each state: the best, and others that are affordable
GREEDY_SHARE = 0.5  # how often a run goes on with the best of them


class Imagination:
    """A state's options are sampled with the same random numbers, so that luck cancels out of the
    gaps between their values. Real transitions cannot offer that."""

    def __init__(
        self,
        model: FactoredModel,
        values: OptionValues,
        depth: int,
        goal: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> None:
        """With a `goal`, which tells the states [N, F] that meet it, only arriving there pays."""
        self._model, self._values, self._depth, self._goal = model, values, depth, goal
        self._compiled = jax.jit(self._runs)

    def backups(self, starts: np.ndarray, units: Units, rng: np.random.Generator) -> Backups:
        """For `depth` states on a run from each of the `starts`."""
        widths = {"features": starts.shape[1], "options": 1, "greedy": 1, "completed": 1}
        draws = {
            k: rng.random((self._depth, len(starts), n), np.float32) for k, n in widths.items()
        }
        weights = self._values.weights, self._model.params
        found = self._compiled(weights, starts, draws, np.float32(units.duration))
        order = rng.permutation(self._depth * len(starts))
        return Backups(*(np.concatenate(np.asarray(column))[order] for column in found))

    def _runs(self, weights: Any, starts: jax.Array, draws: Any, unit: jax.Array) -> Backups:
        first = starts, *self._values.survey(weights[0], starts)

        def step(here: Any, draw: dict[str, jax.Array]) -> tuple[Any, Backups]:
            features, chance, q = here
            option = _branches(q, draw["options"])
            completed = draw["completed"] < of_option(chance, option)
            before, luck = (jnp.repeat(x, BRANCHES, axis=0) for x in (features, draw["features"]))
            target, goes_on, there = self._back_up(
                weights, before, option.ravel(), completed.ravel(), luck, unit
            )
            taken = BRANCHES * jnp.arange(len(starts)) + (draw["greedy"][:, 0] > GREEDY_SHARE)
            alive = goes_on[taken, None] > 0.5  # or else the run starts again
            there = jax.tree.map(lambda x, start: jnp.where(alive, x[taken], start), there, first)
            return there, Backups(features, option, target.reshape(option.shape))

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
        """r̂ + γ^L̂ max Q(s′, o′) over affordable o′, for one sample of s′; and where it leads."""
        model, values = self._model, self._values
        outlook = model.apply(weights[1], before, option, completed)
        after = model.changes.sample(outlook.logits, before, luck)
        chance, q = values.survey(weights[0], after)
        discount = values.horizon.after(jnp.maximum(outlook.duration * duration_unit, 0))
        goes_on = jax.nn.sigmoid(-outlook.ending)
        if self._goal is not None:
            met = jax.pure_callback(self._goal, jax.ShapeDtypeStruct(goes_on.shape, bool), after)
            target = discount * jnp.where(met, 1, goes_on * jnp.clip(q.max(axis=1), 0, 1))
            return target, goes_on * ~met, (after, chance, q)
        onward = model.reward(outlook, before, after) + discount * q.max(axis=1)
        return goes_on * onward + (1 - goes_on) * outlook.last_reward, goes_on, (after, chance, q)


def _branches(q: jax.Array, uniform: jax.Array) -> jax.Array:
    """The best option, and others spread evenly over the affordable ones [B, BRANCHES]."""
    so_far = jnp.isfinite(q).astype(np.float32) @ np.tri(q.shape[1], dtype=np.float32).T
    places = (uniform + np.arange(BRANCHES - 1) / (BRANCHES - 1)) % 1 * so_far[:, -1:]
    others = (so_far[:, None, :] <= places[:, :, None]).sum(axis=2)
    return jnp.concatenate([q.argmax(axis=1)[:, None], others], axis=1)
