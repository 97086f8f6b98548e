"""What all algorithms share whose actors play episodes."""

from functools import partial
from typing import Any

from ...envs.inputs import UsageError
from ...envs.references import is_reference, own_class
from ...envs.simulators.pulse import Pulse
from ...envs.simulators.world import World
from ...models.affordances.interface import Affords
from ...models.sets import LEARNED
from ..actor import Acting
from ..collectors.episodes import EpisodeCollector
from ..explorer import BONUS, Explorer, OwnExplorer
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
        _own_explorer(acting.explorer)


def episode_collector(
    world: World, fixed: Affords | None, acting: Acting, pulse: Pulse
) -> EpisodeCollector:
    explorer = Explorer(acting.exploration, acting.fading)
    if acting.explorer != BONUS:
        explorer = OwnExplorer(_own_explorer(acting.explorer)(world.simulator.task))
    return EpisodeCollector(world, fixed, explorer, acting.block_size, partial(pulse.rest, 0))


def _own_explorer(name: str) -> Any:
    if not is_reference(name):
        raise UsageError(f"explorer must be {BONUS} or FILE.py:CLASS, not {name!r}.")
    return own_class(name, "an explorer", ["choose"])
