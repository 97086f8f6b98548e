"""The paper's model and classifier: linear in one-hot(s) ⊕ one-hot(o)."""

import jax
import numpy as np

from ..envs import Affordances
from .gradient import OPTIMISM, NetworkClassifier, NetworkModel
from .interface import Prediction
from .losses import Heads
from .planning import PartialModel


class LinearModel(NetworkModel):
    def forward(self, state: jax.Array, option: jax.Array) -> Heads:
        return Heads(
            logits=self.embed("transition", self.task.num_states, state, option),
            duration=1 + jax.nn.relu(self.embed("duration", 1, state, option)[:, 0]),
            reward=self.embed("reward", 1, state, option)[:, 0],
        )

    def predict(self, affordances: Affordances) -> Prediction:
        """The softmax factorises, P̂(s′ | s, o) ∝ Eₛ[s, s′] Eₒ[o, s′], so no table is built."""
        count, (state, option) = self.task.num_states, affordances.pairs
        weights = {name: np.asarray(array, float) for name, array in self.params["~"].items()}

        def head(name: str) -> np.ndarray:
            return (
                weights[name][state, 0] + weights[name][count + option, 0] + weights[f"{name}_bias"]
            )

        duration, reward = 1 + np.maximum(head("duration"), 0), head("reward")
        e_state = _exp_rows(weights["transition"][:count] + weights["transition_bias"])
        e_option = _exp_rows(weights["transition"][count + affordances.options])
        cell = np.flatnonzero(affordances.mask)
        total = (e_state @ e_option.T).take(cell)
        scale, e_going_on = self.task.discount**duration / total, e_option * ~self.ended

        def future(values: np.ndarray) -> np.ndarray:
            return scale * (e_state @ (e_going_on * values).T).take(cell)

        def probability(pair: np.ndarray, final: np.ndarray) -> np.ndarray:
            column = cell[pair] % len(e_option)
            return e_state[state[pair], final] * e_option[column, final] / total[pair]

        model = PartialModel(count, state, option, reward, future)
        return Prediction(model, duration, reward, probability)


class LinearClassifier(NetworkClassifier):
    def forward(self, state: jax.Array, option: jax.Array) -> jax.Array:
        return OPTIMISM + self.embed("intents", self.task.intents.shape[1], state, option)


def _exp_rows(logits: np.ndarray) -> np.ndarray:
    """Scaled so that nothing overflows, and bounded so that no product of two underflows."""
    return np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -340))
