"""The defaults and checks that both algorithms share where actors play episodes."""

from typing import Any

from ...envs.inputs import UsageError
from ...models.sets import LEARNED
from ..actor import Acting
from ..collectors.episodes import own_explorer
from ..explorer import BONUS
from ..settings import Given


def episode_defaults(given: Given, usual_steps: int) -> dict[str, Any]:
    steps = given.steps or usual_steps
    return {
        "starts": "episodes",
        "model": "tabular",
        "exploration": 0.1 if given.affordances == LEARNED else 0.0,
        "sampling": "least-tried",
        "intra_option": False,
        "steps": steps,
        "eval_every": max(steps // 20, 1),
        "block_size": min(max(steps // 1000, 50), 1000),
    }


def check_episodes(acting: Acting) -> None:
    if acting.intra_option or not acting.least_tried:
        raise UsageError(
            "intra_option and uniform sampling are for --starts anywhere. In episodes, actors go "
            "by the plan, and toward what is least tried."
        )
    if acting.explorer != BONUS:
        own_explorer(acting.explorer)
