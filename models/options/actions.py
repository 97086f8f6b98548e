"""How learned options build an action: as a series of decisions, each among a few choices."""

from typing import Any

import numpy as np

from ...envs.simulators.action_spec import ActionSpec


class ActionCode:
    """Writes an action as K decisions, each an index below A, and reads it back.

    A dimension that is a choice takes one decision. A number in a `Box` is written in digits, from
    coarse to fine (Seo, Uruç and James, 2024). The first digit picks one of `levels` evenly spaced
    values between the bounds. Each further digit picks one of `levels` values around the last, at a
    spacing that is `levels` times as fine. What falls beyond a bound stands for the bound.

    The first D decisions are the first digits of the D dimensions. The second digits follow, and
    so on.

    Attributes:
        exists: [K, A]: the choices that each decision has. The rest is padding.
        dimension: [K]: the dimension that each decision is about.
        digit: [K]: which of that dimension's digits it is, from 0.
        off_centre: [K, A]: the choices of finer digits that move a number off its coarser value.
    """

    def __init__(self, spec: ActionSpec, levels: int, digits: int) -> None:
        """Gives a float `digits` digits, and a whole number as many as reach all of its values.

        With `digits` = 1, a whole number has only one digit too.
        """
        span, is_choice = spec.high - spec.low, spec.is_choice
        distinct = np.where(spec.is_whole, span + 1, np.where(span > 0, np.inf, 1))
        sizes = np.where(is_choice, distinct, np.minimum(distinct, levels)).astype(int)
        coarsest = np.where(sizes > 1, span / np.maximum(sizes - 1, 1), 1)
        needed = np.ceil(np.log(coarsest) / np.log(levels) - 1e-9)
        finer = np.where(spec.is_whole, needed, digits - 1) * (distinct > sizes) * (digits > 1)
        self.digit, self.dimension = np.nonzero(np.arange(finer.max() + 1)[:, None] <= finer)
        self._sizes = sizes[self.dimension]
        self.exists = np.arange(sizes.max()) < self._sizes[:, None]
        self._is_choice = self.exists & is_choice[self.dimension, None]

        # The digits of a dimension spell the number of a point. Its points are evenly spaced.
        per_level = levels ** finer.astype(np.int64)
        self._place_values = per_level[self.dimension] // levels**self.digit
        self._spec, self._points, self._spacing = spec, sizes * per_level, coarsest / per_level
        self._overhang = (per_level - 1) // 2  # points below the lower bound
        centre = self._overhang[self.dimension] // self._place_values % levels
        self.off_centre = (self.digit[:, None] > 0) & (np.arange(sizes.max()) != centre[:, None])

    @property
    def shape(self) -> tuple[int, ...]:
        return self.exists.shape

    def action(self, decisions: np.ndarray) -> Any:
        """The environment's action for these [K] decisions."""
        if self._spec.is_discrete:
            return self._spec.numbered[decisions[0]]
        points = np.bincount(self.dimension, decisions * self._place_values)
        return self._spec.action(self._values(points))

    def decisions(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The decisions [..., K] that make the actions [..., D], or the nearest that can be made.

        A bound or a whole number can be spelled in several ways. One of them is drawn, so that all
        of them learn its value.
        """
        spec, last = self._spec, self._points - 1
        points = self._nearest(rows)
        if self.digit.any():
            first = np.where(rows > spec.low, self._nearest(rows - spec.is_whole / 2), 0)
            final = np.where(rows < spec.high, self._nearest(rows + spec.is_whole / 2), last)
            drawn = rng.integers(first, final, endpoint=True)
            points = np.where(self._values(drawn) == self._values(points), drawn, points)
        return (points[..., self.dimension] // self._place_values % self._sizes).astype(np.int32)

    def allowed(self, masks: np.ndarray | None) -> np.ndarray:
        """Which choices [..., K, A] the environment's action masks [..., M] allow.

        A mask that leaves a dimension no choice at all is ignored.
        """
        if masks is None:
            return self.exists
        allowed = np.tile(self.exists, (*masks.shape[:-1], 1, 1))
        allowed[..., self._is_choice] = masks
        return np.where(allowed.any(axis=-1, keepdims=True), allowed, self.exists)

    def draw(self, allowed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Random decisions [K], each uniform among its allowed choices."""
        return (rng.random(allowed.shape) + allowed).argmax(axis=-1)

    def _values(self, points: np.ndarray) -> np.ndarray:
        """The numbers [..., D] that these points stand for."""
        spec = self._spec
        row = spec.low + (points - self._overhang) * self._spacing
        return np.minimum(
            np.maximum(np.where(spec.is_whole, row.round(), row), spec.low), spec.high
        )

    def _nearest(self, rows: np.ndarray) -> np.ndarray:
        """The points [..., D] that are nearest to these numbers."""
        points = np.round((rows - self._spec.low) / self._spacing) + self._overhang
        return np.clip(points, 0, self._points - 1).astype(np.int64)
