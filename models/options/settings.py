"""The settings of learned options."""

from dataclasses import dataclass

from ...envs.simulators.trajectory import StepTask
from ...store.settings import (
    BELOW_ONE,
    DISCOUNT,
    FRACTION,
    NOT_NEGATIVE,
    Usual,
    UsualCount,
    count,
    setting,
)

BUFFER_BYTES = 2**30  # of observations, unless `step_capacity` is given

NETWORK = "option_width", "option_depth", "frames", "action_levels"  # the settings that shape it


@dataclass(frozen=True)
class OptionLearning:
    """Learned options"""

    # fmt: off
    option_width: int = setting(UsualCount(128), count(2, 8192), "N",
        "units in each hidden layer of their network (default: 128)")
    option_depth: int = setting(UsualCount(2), count(0, 16), "N",
        "hidden layers after the torso (default: 2)")
    frames: int = setting(UsualCount(1), count(1, 64), "N",
        "how many of the latest observations they see (default: 1)")
    action_levels: int = setting(UsualCount(5), count(2, 255), "N",
        "values that they choose from for each digit of a number in a Box (default: 5)")
    action_digits: int = setting(UsualCount(3), count(1, 8), "N",
        "digits of a float in a Box, each --action-levels times as fine as the one before "
        "(default: 3)")
    remembered_actions: int = setting(UsualCount(0), count(0, 64), "N",
        "latest actions that they see, with what they have tried on this view; 0 for no memory "
        "(default: 2 for discrete actions, whole numbers and no given intents)")
    intent_discount: float = setting(Usual(0.9), DISCOUNT, "X",
        "the discount, for each step, on completing an intent (default: 0.9, or 1 − 2.5 / cap)")
    intent_steps: int = setting(UsualCount(1), count(1, 100), "N",
        "the n of n-step targets, for those options (default: 1; 4 over a Box of actions)")
    intent_gap: float = setting(Usual(0.6), BELOW_ONE, "X",
        "advantage learning for them: the share of its gap to the best value, in logarithms, that "
        "a target loses (default: 0.6; 0 over a Box of actions)")
    return_steps: int = setting(3, count(1, 100), "N",
        "the largest n of n-step returns, for the option that pursues the reward")
    round_updates: int = setting(16, count(1, 1024), "N", "in a round, which is one compiled call")
    completion_share: float = setting(0.375, FRACTION, "X",
        "the share of each batch that leads up to the completion of an intent")
    hindsight_goals: int = setting(4, count(0, 64), "N",
        "other goals with which each episode is replayed, if the environment has goals")
    random_actions: float = setting(0.05, FRACTION, "X",
        "the least share of their actions that actors take at random")
    exploration_steps: int = setting(5000, count(0), "N",
        "steps after which half of the reward's option's actions are still random")
    exploration_completions: int = setting(20, count(0), "N",
        "the same for an intent's option over a Box of actions, in completions of its intent")
    step_replays: int = setting(UsualCount(16), count(1, 1000), "N",
        "how often a single step is trained on, on average (default: 16; 32 in control tasks)")
    step_capacity: int = setting(UsualCount(250_000), count(1, 10**8), "N",
        "the most single steps kept for that (default: 250k, or what fits 1 GB)")
    inherited_steps: int = setting(20_000, count(0), "N",
        "single steps of --start-from that are trained on until new ones displace them")
    forgetting: float = setting(2.0, NOT_NEGATIVE, "X",
        "in the model, their try at step t counts for (t / now) to this power")
    # fmt: on


def usual_settings(task: StepTask) -> dict[str, float]:
    """The defaults that depend on the domain.

    One continuous action does little, and its effect on Q is easily lost in the network's error.
    So targets look further ahead there. Intents are discounted less where options may last long.
    """
    fitting = BUFFER_BYTES // max(task.observations.nbytes, 1)
    has_grids = any(part.is_grid for part in task.observations.parts)
    is_control = task.pursues_reward or not task.actions.is_choice.all()
    usual: dict[str, float] = {"learning_rate": 1e-3} if task.pursues_reward else {}
    views_recur = all(part.dtype.kind != "f" for part in task.observations.parts)
    return usual | {
        "remembered_actions": 2
        * (views_recur and task.actions.is_discrete and not task.num_intents),
        "intent_discount": max(0.9, 1 - 2.5 / max(task.longest_option, 1)),
        "intent_steps": 1 if task.actions.is_choice.all() else 4,
        "intent_gap": OptionLearning.intent_gap.real * bool(task.actions.is_choice.all()),
        "step_capacity": min(OptionLearning.step_capacity, fitting),
        "step_replays": 32 if is_control and not has_grids else 16,
    }
