"""Domains: dynamics, options, intents and hand-made affordance sets."""

from .affordances import Affordances, Intent
from .domain import Domain, Task
from .inputs import UsageError
from .registry import make_domain
from .simulators.custom import from_simulator
from .simulators.simulator import Simulator
from .simulators.skills import Learned, Skill
from .tables.arrays import from_arrays
from .tables.custom import Follow, Subgoal, from_gymnasium
from .transitions import Transitions

__all__ = [
    "Affordances",
    "Domain",
    "Follow",
    "Intent",
    "Learned",
    "Simulator",
    "Skill",
    "Subgoal",
    "Task",
    "Transitions",
    "UsageError",
    "from_arrays",
    "from_gymnasium",
    "from_simulator",
    "make_domain",
]
