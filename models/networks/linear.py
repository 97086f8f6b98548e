"""The paper's model and classifier: linear in one-hot(s) ⊕ one-hot(o)."""

import jax
import numpy as np

from ...envs import Affordances
from ..interface import Prediction
from ..losses import Heads
from ..planning.iteration import PartialModel
from .gradient import OPTIMISM, Embed, NetworkClassifier, NetworkModel


class LinearModel(NetworkModel):
    def forward(self, embed: Embed) -> Heads:
        return Heads(
            logits=embed("transition", self.task.num_states),
            duration=1 + jax.nn.relu(embed("duration", 1)[:, 0]),
            reward=embed("reward", 1)[:, 0],
        )

    def predict(self, affordances: Affordances) -> Prediction:
        """The softmax factorises, P̂(s′ | s, o) ∝ Eₛ[s, s′] Eₒ[o, s′], so no table is built."""
        count, (state, option) = self.task.num_states, affordances.pairs
        weights = {name: np.asarray(array, float) for name, array in self.params["~"].items()}

        def rows(name: str) -> tuple[np.ndarray, np.ndarray]:
            return weights[f"{name}_by_state"], weights[f"{name}_by_option"] + weights[
                f"{name}_bias"
            ]

        def head(name: str) -> np.ndarray:
            by_state, by_option = rows(name)
            return by_state[state, 0] + by_option[option, 0]

        duration, reward = 1 + np.maximum(head("duration"), 0), head("reward")
        by_state, by_option = rows("transition")
        e_state, e_option = _exp_rows(by_state), _exp_rows(by_option[affordances.options])
        cell = np.flatnonzero(affordances.mask)
        total = (e_state @ e_option.T).take(cell)
        scale, e_going_on = self.task.discount**duration / total, e_option * ~self.ended
        future = _Future(e_state, e_going_on, cell, scale, single=total.min() > 1e-8)

        def probability(pair: np.ndarray, final: np.ndarray) -> np.ndarray:
            column = cell[pair] % len(e_option)
            return e_state[state[pair], final] * e_option[column, final] / total[pair]

        model = PartialModel(count, state, option, reward, future)
        return Prediction(model, duration, reward, probability)


class LinearClassifier(NetworkClassifier):
    def forward(self, embed: Embed) -> jax.Array:
        return OPTIMISM + embed("intents", self.task.intents.shape[1])


class _Future:
    """scale · Eₛ (Eₒ ∘ V)ᵀ at the affordable cells.

    Single precision doubles the speed but is too coarse for V itself. The product is linear, so
    it is applied to V's change since the last call, and its error shrinks as V settles.
    """

    def __init__(
        self, left: np.ndarray, right: np.ndarray, cell: np.ndarray, scale: np.ndarray, single: bool
    ) -> None:
        if single:  # what is dropped is negligible, and would make slow subnormal products
            left, right = (np.where(x < 1e-17, 0, x).astype(np.float32) for x in (left, right))
        self._left, self._right, self._cell, self._scale = left, right, cell, scale
        self._values, self._result = np.zeros(len(left)), np.zeros(len(cell))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        change = values - self._values
        size = np.abs(change).max() / 1e15 or 1.0  # the middle of single precision's range
        product = self._left @ (self._right * (change / size).astype(self._right.dtype)).T
        self._result = self._result + size * self._scale * product.take(self._cell)
        self._values = values.copy()
        return self._result


def _exp_rows(logits: np.ndarray) -> np.ndarray:
    """Scaled so that nothing overflows, and bounded so that no product of two underflows."""
    return np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -340))
