"""The actor, the learner and the evaluator, and the policy that they arrive at."""

from .policies.interface import Policy
from .policies.stored import load_option, load_policy, plan
from .stored_model import load_model

__all__ = ["Policy", "load_model", "load_option", "load_policy", "plan"]
