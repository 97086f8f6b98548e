"""Acting by the options' network. It is NumPy, which is far faster than JAX on one observation."""

import numpy as np

from ...envs.simulators.coding import decoded
from ...envs.simulators.stretches import StepTask
from ..interface import Arrays

HIDDEN = (128, 128)
DISCOUNT = 0.9  # of a completion, for each step until then
EPSILON = 1e-5  # under the root of a layer's variance
TEMPERATURE = 0.02  # on log Q, in which a wasted step costs 0.1
BOREDOM = 0.15  # is taken off log Q each time that an execution repeats itself


class ActionValues:
    """Q_h(s, a): the discounted chance that option h completes its intent."""

    def __init__(self, weights: Arrays, task: StepTask) -> None:
        def pair(module: str, *names: str) -> list[np.ndarray]:
            return [weights[f"weights/{module}/{name}"] for name in names]

        self._bits, self._layers = task.bits, []
        for layer in range(len(HIDDEN)):
            w, b = pair(f"hidden_{layer}", "w", "b")
            centred = w - w.mean(axis=1, keepdims=True), b - b.mean()
            self._layers.append((*centred, *pair(f"norm_{layer}", "scale", "offset")))
        w, b = (
            x.T.reshape(len(task.options), 1 + task.num_actions, -1)
            for x in pair("heads", "w", "b")
        )
        self._heads = [x[:, :1] + x[:, 1:] - x[:, 1:].mean(axis=1, keepdims=True) for x in (w, b)]

    def logits(self, code: bytes, head: int) -> np.ndarray:
        """[A]: what `learning.network` gives."""
        hidden = decoded(np.frombuffer(code, np.uint8), self._bits)
        for w, b, scale, offset in self._layers:
            hidden = hidden @ w + b
            deviation = (float(hidden @ hidden) / len(hidden) + EPSILON) ** 0.5
            hidden = np.maximum(hidden * scale / deviation + offset, 0)
        w, b = self._heads
        return w[head] @ hidden + b[head, :, 0]


class Attempt:
    """One execution of a learned option.

    A greedy policy with no memory can loop for good. So this one samples from a sharp softmax,
    and tires of an action that it has already taken on seeing the same thing.
    """

    def __init__(self, values: ActionValues, head: int, rng: np.random.Generator) -> None:
        self._values, self._head, self._rng = values, head, rng
        self._appeal: dict[bytes, np.ndarray] = {}

    def act(self, code: bytes, exploration: float) -> int:
        if (appeal := self._appeal.get(code)) is None:
            appeal = self._appeal[code] = -np.logaddexp(0, -self._values.logits(code, self._head))
        if self._rng.random() < exploration:
            return int(self._rng.integers(len(appeal)))
        action = int((appeal + self._rng.gumbel(0, TEMPERATURE, len(appeal))).argmax())
        appeal[action] -= BOREDOM
        return action
