"""The settings that choose a model, an affordance set and a planner."""

from dataclasses import dataclass

from ..store.settings import (
    BELOW_ONE,
    DISCOUNT,
    FRACTION,
    NOT_NEGATIVE,
    POSITIVE,
    PROBABILITY,
    Usual,
    code,
    count,
    counts,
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
        "linear, mlp, tabular, factored or FILE.py:CLASS (default: the domain's choice)")
    classifier: str = setting(None, code, "NAME",
        "linear, mlp, tabular, factored or FILE.py:CLASS (default: like the model)")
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
        "value-iteration, fitted, q-learning or FILE.py:CLASS (default: fitted if factored)")
    plan_affordances: tuple[str, ...] = setting(None, texts, "SET",
        "the sets to plan with (default: the same)")
    tolerance: float = setting(1e-4, POSITIVE, "X", "planning stops below this change")
    max_iterations: int = setting(10_000, count(1), "N", "or after this many sweeps")
    backups: int = setting(2000, count(0, 1_000_000), "N",
        "Bellman backups in each round, of `fitted` or `q-learning`")
    depth: int = setting(4, count(1, 100), "N", "options in each model rollout of `fitted`")
    option_discount: float = setting(Usual(1.0), DISCOUNT, "X",
        "a further discount for each option, in a network's values (default: 1, or the domain's)")
    least_arrival: float = setting(0.05, FRACTION, "X",
        "a table's network gives every state some chance; for a new goal, less than this is none")
    q_decay: float = setting(0.6, FRACTION, "X",
        "in a Q-table, a pair's n-th update has the step size n to the power of minus this")
    q_batch: int = setting(32, count(1), "N", "transitions that are backed up from one Q-table")
    # fmt: on


@dataclass(frozen=True)
class Counting:
    """Counts over a simulator's features"""

    # fmt: off
    prior_tries: float = setting(8.0, POSITIVE, "X",
        "the classifier's verdict counts as this many of a pair's own tries")
    shared_tries: float = setting(8.0, NOT_NEGATIVE, "X",
        "tries that a pair borrows from states that differ only in features that never change")
    prior_precision: float = setting(0.05, POSITIVE, "X", "of each of the classifier's weights")
    most_tries: float = setting(5.0, POSITIVE, "X", "a pair's most weight in fitting them")
    fit_iterations: int = setting(15, count(1), "N", "of L-BFGS in each fit, from the last weights")
    first_fits: int = setting(5, count(0), "N", "of the classifier to the counts of --start-from")
    paired_features: int = setting(32, count(0), "N",
        "with more features than this, the bonus goes by single features and not by pairs")
    bonus_sweeps: int = setting(200, count(1), "N", "the most sweeps to find the way to a bonus")
    pruned_bonus: float = setting(0.15, NOT_NEGATIVE, "X",
        "the exploration bonus of a pruned pair in a new context, where an affordable one has 1")
    replan_growth: float = setting(0.02, NOT_NEGATIVE, "X",
        "actors get a new plan once the experience has grown by this share")
    # fmt: on


@dataclass(frozen=True)
class Factoring:
    """Networks over a simulator's features, with --model factored"""

    # fmt: off
    hidden: tuple[int, ...] = setting((96, 64), counts, "N",
        "the widths of the hidden layers of `factored`")
    updates: int = setting(10, count(1, 10_000), "N",
        "of the classifier and of the model in each round")
    sparsity: float = setting(1.0, NOT_NEGATIVE, "X", "the strength of their L1 prior")
    value_rate: float = setting(1 / 3, POSITIVE, "X", "the values' share of the learning rate")
    action_gap: float = setting(Usual(0.75), BELOW_ONE, "X",
        "advantage learning in `fitted`: the share of its gap to the best value that a backup "
        "loses (default: 0.75, or the domain's)")
    averaging: float = setting(0.02, DISCOUNT, "X", "the newest weights' least share in those sent")
    detours: float = setting(0.45, FRACTION, "X",
        "the share of a curious actor's choices that leave the plan, with --exploration's")
    history: int = setting(200_000, count(1, 10**8), "N", "the most executed options that are kept")
    inherited_weight: float = setting(0.1, DISCOUNT, "X", "of those of --start-from")
    round_rows: int = setting(32, count(1), "N", "a round of training waits for this many new ones")
    round_growth: float = setting(1 / 400, NOT_NEGATIVE, "X", "and for this share of all")
    averaged_part: int = setting(8, count(1), "N",
        "the weights that are sent average about the last N-th of the rounds")
    classifier_prior: float = setting(0.003, NOT_NEGATIVE, "X",
        "the factor on that strength for the classifier")
    model_prior: float = setting(0.013, NOT_NEGATIVE, "X", "and for the model")
    value_prior: float = setting(0.04, NOT_NEGATIVE, "X", "and for the values of q-learning")
    direct_gain: float = setting(4.0, POSITIVE, "X",
        "a factor on the paths that skip the hidden layers, so that they learn first")
    largest_change: int = setting(4, count(0, 1000), "N",
        "the model learns changes of a feature up to this size once for all of its values")
    inertia: float = setting(4.0, NOT_NEGATIVE, "X",
        "the model's first log-odds that a feature stays the same, and that the episode goes on")
    goal_sweeps: int = setting(150, count(1), "N", "of fitted value iteration, for a new goal")
    summary_width: int = setting(16, count(1, 4096), "N",
        "numbers that tell the model of the changes to the features before each")
    branches: int = setting(4, count(2, 1000), "N", "options backed up in each state of a rollout")
    greedy_share: float = setting(0.5, FRACTION, "X", "how often a rollout follows the best one")
    probes: float = setting(0.2, DISCOUNT, "X",
        "episodes that measure the affordance set, for each that is scored")
    # fmt: on
