"""The actor, the learner and the evaluator, and the policy that they arrive at."""

from .policy import Policy, load_policy

__all__ = ["Policy", "load_policy"]
