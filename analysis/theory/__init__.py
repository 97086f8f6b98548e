"""Sections 3 and 4 of the paper, executable: intents, their affordances, and what they cost."""

from .bounds import Constants, table_1, table_2, theorem_1, theorem_2
from .endpoints import domain_intents, final_state_intents, timed_intents
from .intents import Intents
from .losses import Check, Losses
from .trajectories import trajectory_intents
from .truth import true_endings

__all__ = [
    "Check",
    "Constants",
    "Intents",
    "Losses",
    "domain_intents",
    "final_state_intents",
    "table_1",
    "table_2",
    "theorem_1",
    "theorem_2",
    "timed_intents",
    "trajectory_intents",
    "true_endings",
]
