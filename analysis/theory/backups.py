"""What the γ^L̂ backup of Section 5 loses against exact multi-time discounting."""

import numpy as np
from scipy.sparse import diags

from ...models.truth.exact import SMDP, exact_model
from .losses import ROUNDING
from .truth import Truth


def backup_losses(truth: Truth, gamma: float) -> list[dict[str, float | str]]:
    """Plans at the discount `gamma` with γ^E[T]·P(s′) in place of Σₜ γᵗ P(t, s′).

    Every head of the model is exact, so what is lost is lost to the form of the backup.
    """
    exact, states = exact_model(truth.domain, discount=gamma), truth.domain.actor_starts
    best = exact.policy_values(exact.best_policy())
    discount = gamma**exact.duration
    transition = diags(discount.ravel()) @ truth.over_time(truth.joint, 1.0)

    def gap(values: np.ndarray) -> float:
        largest = float(np.abs(best - values)[states].max())
        return largest if largest > ROUNDING * np.abs(best).max() else 0.0

    rewards = {
        "γ^L, summed reward (the paper)": exact.reward,
        "γ^L, discounted reward": exact.discounted_reward,
    }
    rows = []
    for name, reward in rewards.items():
        model = SMDP(exact.options, transition, discount, reward)
        policy = model.best_policy()
        loss, error = gap(exact.policy_values(policy)), gap(model.policy_values(policy))
        rows.append({"backup": name, "gamma": gamma, "value_loss": loss, "value_error": error})
    return rows
