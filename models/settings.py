"""The settings that choose a model, an affordance set and a planner."""

from dataclasses import dataclass

from ..store.settings import DISCOUNT, FRACTION, POSITIVE, Usual, code, count, setting, text, texts


@dataclass(frozen=True)
class Learning:
    """Models and affordances"""

    # fmt: off
    model: str = setting(None, code, "NAME",
        "linear, mlp, tabular, factored or FILE.py:CLASS (default: the domain's choice)")
    classifier: str = setting(None, code, "NAME",
        "linear, mlp, tabular, factored or FILE.py:CLASS (default: like the model)")
    affordances: str = setting("learned", text, "SET",
        "the set to collect and learn with: learned, everything, one of the domain's, random, "
        "random:N, random:SET, zeta:X or FILE.npz")
    threshold: float = setting(Usual(0.5), FRACTION, "K",
        "a learned pair is affordable above this (default: 0.5; on a simulator 0.1)")
    start_from: str = setting(None, text, "DIR",
        "begin with that run's model, affordances and learned options")
    # fmt: on


@dataclass(frozen=True)
class Planning:
    """Planning"""

    # fmt: off
    planner: str = setting(None, code, "NAME",
        "value-iteration, fitted, q-learning or FILE.py:CLASS (default: fitted if factored)")
    plan_affordances: tuple[str, ...] = setting(None, texts, "SET",
        "the sets to plan with (default: the same)")
    tolerance: float = setting(1e-4, POSITIVE, "X", "planning stops below this change")
    max_iterations: int = setting(10_000, count(1), "N", "or after this many sweeps")
    backups: int = setting(2000, count(0, 1_000_000), "N",
        "Bellman backups in each sweep over a network's values; with 0, options are random")
    depth: int = setting(4, count(1, 100), "N", "options that `fitted` imagines in a row")
    option_discount: float = setting(Usual(1.0), DISCOUNT, "X",
        "a further discount for each option, in a network's values (default: 1, or the domain's)")
    # fmt: on
