"""The settings that choose a model, an affordance set and a planner."""

from dataclasses import dataclass

from ..store.settings import (
    FRACTION,
    NOT_NEGATIVE,
    POSITIVE,
    PROBABILITY,
    Usual,
    UsualCount,
    code,
    count,
    setting,
    switch,
    text,
    texts,
)


@dataclass(frozen=True)
class Learning:
    """Models and affordances"""

    # fmt: off
    model: str = setting(None, code, "NAME",
        "rules, tabular, linear, mlp or FILE.py:CLASS (default: the domain's choice)")
    classifier: str = setting(None, code, "NAME",
        "rules, tabular, linear, mlp or FILE.py:CLASS (default: like the model)")
    affordances: str = setting("learned", text, "SET",
        "the set to collect and learn with: learned, everything, one of the domain's, random, "
        "random:N, random:SET, zeta:X or FILE.npz")
    threshold: float = setting(Usual(0.5), FRACTION, "K",
        "a learned pair is affordable above this (default: 0.5; on a simulator 0.1)")
    recovery: bool = setting(True, switch, "",
        "on a simulator, a pruned pair comes back if it is seen to pay")
    recovery_margin: float = setting(1.0, NOT_NEGATIVE, "X",
        "by how many standard errors a pruned pair must pay to come back")
    significance: float = setting(0.01, PROBABILITY, "X",
        "the accepted chance of wrongly finding that features hide something, or tell the time")
    start_from: str = setting(None, text, "DIR",
        "begin with that run's model, affordances and learned options")
    inherited_tries: float = setting(0.5, POSITIVE, "X",
        "all counted tries of a pair in --start-from's run weigh as much as this many new ones")
    # fmt: on


@dataclass(frozen=True)
class Planning:
    """Planning"""

    # fmt: off
    planner: str = setting(None, code, "NAME",
        "value-iteration, q-learning or FILE.py:CLASS (default: value-iteration)")
    plan_affordances: tuple[str, ...] = setting(None, texts, "SET",
        "the sets to plan with (default: the same)")
    tolerance: float = setting(1e-4, POSITIVE, "X", "planning stops below this change")
    max_iterations: int = setting(10_000, count(1), "N", "or after this many sweeps")
    search_budget: int = setting(UsualCount(1000), count(1), "N",
        "the most states that a search expands for one decision (default: 1,000; with objects "
        "20,000)")
    backups: int = setting(2000, count(0, 1_000_000), "N",
        "old transitions that `q-learning` replays before each plan")
    replan_growth: float = setting(Usual(0.02), NOT_NEGATIVE, "X",
        "actors get a new plan once the experience has grown by this share (default: 0.02; with "
        "objects 0.002)")
    least_arrival: float = setting(0.05, FRACTION, "X",
        "a table's network gives every state some chance; for a new goal, less than this is none")
    q_decay: float = setting(0.6, FRACTION, "X",
        "in a Q-table, a pair's n-th update has the step size n to the power of minus this")
    q_batch: int = setting(32, count(1), "N", "transitions that are backed up from one Q-table")
    # fmt: on
