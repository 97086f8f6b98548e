"""The right-hand sides of Section 4, reconstructed from a text of the paper with garbled maths.

The paper measures an intent by "total variation", which is in use both for the L1 norm and for half
of it. Our ζ is the half, a probability. The theorems need the whole, so their ζ_P is twice that.
"""

from dataclasses import dataclass
from math import log, sqrt


@dataclass(frozen=True)
class Constants:
    """What the bounds depend on. Maxima run over the affordable pairs.

    Attributes:
        zeta_p: The largest ζ(s, o).
        max_return: ‖G‖∞.
        max_reward: The largest |r(s, o)|.
        gamma: The discount for each step.
        gamma_o: The largest expected discount of an option.
        gamma_i: The same of an intent.
        states: |S|.
        pairs: |AF|.
        log_policies: log |Π|, for the deterministic policies within the set.
    """

    zeta_p: float
    max_return: float
    max_reward: float
    gamma: float
    gamma_o: float
    gamma_i: float
    states: int
    pairs: int
    log_policies: float

    @property
    def l1(self) -> float:
        """The ζ_P of the formulas: the largest L1 distance of an intent from the truth."""
        return 2 * self.zeta_p

    @property
    def zeta_r(self) -> float:
        """Lemma 1: how far an intent's reward can be from the option's."""
        return self.l1 * self.max_return

    @property
    def horizon(self) -> float:
        """Σ γᵗ over t ≥ 1."""
        return self.gamma / (1 - self.gamma)


def theorem_1(c: Constants) -> float:
    """The bound on the value loss, for intents of any kind (Eq. 4).

    Args:
        c: Of the intents and the set.
    """
    return c.zeta_r / (1 - c.gamma_i) + _scale(c) * c.horizon * c.states * c.l1


def theorem_2(c: Constants, samples: int, delta: float) -> float:
    """The bound on the planning loss, for intents of any kind.

    Args:
        c: Of the intents and the set.
        samples: For each pair.
        delta: The chance that the bound may fail.
    """
    approximation = 2 * c.horizon * c.states * c.l1
    estimation = _estimation(c, samples, delta)
    return 5 * c.zeta_r / (1 - c.gamma_i) + _scale(c) * (approximation + estimation)


def table_1(c: Constants) -> float:
    """The bound on the value loss, for intents on the final state.

    Args:
        c: Of the intents and the set.
    """
    return 2 * c.l1 * c.gamma * c.max_reward / (1 - c.gamma) ** 2


def table_2(c: Constants, samples: int, delta: float) -> float:
    """The bound on the planning loss, for intents on the final state; ζ = 0 without any.

    Args:
        c: Of the intents and the set.
        samples: For each pair.
        delta: The chance that the bound may fail.
    """
    approximation = 2 * c.gamma * c.l1
    return 2 * c.max_reward / (1 - c.gamma) ** 2 * (approximation + _estimation(c, samples, delta))


def _scale(c: Constants) -> float:
    return 2 * c.max_reward / ((1 - c.gamma_i) * (1 - c.gamma_o))


def _estimation(c: Constants, samples: int, delta: float) -> float:
    return sqrt((log(2 * c.pairs / delta) + c.log_policies) / (2 * samples))
