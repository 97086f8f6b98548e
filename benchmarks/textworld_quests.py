"""Success in TextWorld's generated quests that a run has never seen, after 5k commands.

The agent reads a game's facts and the facts of its quest, and no text. Each of TextWorld's command
templates, such as `take {o} from {c}`, is a skill with typed parameters. A command that does not
apply changes nothing, and counts. The games are played by TextWorld's own logic, without Inform.

TextWorld needs the GPL package jericho, so it is for this benchmark only:

    uv pip install -c constraints.txt textworld==1.8.0

Generating a game takes a second or two, so the games are kept in the user's cache folder.
"""

import argparse
import re
import tempfile
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any

import gymnasium
from gymnasium.spaces import Discrete, MultiDiscrete
from platformdirs import user_cache_path
from textworld import Game, GameOptions
from textworld.generator import QuestGenerationError, make_game
from textworld.generator.data import KnowledgeBase
from textworld.generator.game import GameProgression

from tapm.envs import Simulator, Skill, from_simulator
from tapm.envs.simulators.skills import Steps

ROOMS, OBJECTS, QUEST_LENGTH = 5, 10, 5
MAX_STEPS = 50
FIRST_TEST_GAME = 1000
TYPES = {
    "P": "player", "I": "inventory", "r": "room", "t": "thing", "c": "container", "d": "door",
    "s": "supporter", "o": "portable", "k": "key", "f": "food",
}  # fmt: skip
KNOWLEDGE = KnowledgeBase.default()
TEMPLATES = sorted(set(KNOWLEDGE.inform7_commands.values()))


def slots(template: str) -> list[str]:
    """The letters of a command's types, such as "o" and "c" in `take {o} from {c}`."""
    return re.findall(r"{(\w)}", template)


@cache
def game_of(number: int) -> Game:
    path = user_cache_path("tapm") / "textworld" / f"{ROOMS}-{OBJECTS}-{QUEST_LENGTH}-{number}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        _generated(number).save(str(path))
    return Game.load(str(path))


def _generated(seed: int) -> Game:
    options = GameOptions()
    options.nb_rooms, options.nb_objects, options.quest_length = ROOMS, OBJECTS, QUEST_LENGTH
    options.seeds = seed
    try:
        return make_game(options)
    except QuestGenerationError:  # that world has no quest of this length
        return _generated(seed + 1_000_000)


def _facts(propositions: Any) -> list[tuple[str, ...]]:
    return sorted((x.name, *x.names) for x in propositions)


class Quests(gymnasium.Env):
    """Takes some games in turn. An action is a template and up to two objects, by number."""

    observation_space, action_space = Discrete(1), MultiDiscrete([len(TEMPLATES), 256, 256])

    def __init__(self, games: range) -> None:
        self._games = games

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict]:
        game = game_of(self._games[(seed or 0) % len(self._games)])
        self._progress = GameProgression(game, track_quests=False)
        self._goal = _facts(game.quests[0].win_events[0].condition.preconditions)
        self._objects = {
            name: [TYPES[x] for x in (entity.type, *KNOWLEDGE.types.get_ancestors(entity.type))]
            for name, entity in sorted(game.infos.items())
        }
        return 0, self._info()

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict]:
        template, names = TEMPLATES[action[0]], list(self._objects)
        given = dict(zip(slots(template), (names[x] for x in action[1:]), strict=False))
        for valid in self._progress.valid_actions:
            if KNOWLEDGE.inform7_commands[valid.name] == template:
                binding = KNOWLEDGE.rules[valid.name].match(valid)
                if given.items() <= {(x.name, y.name) for x, y in binding.items()}:
                    self._progress.update(valid)
                    break
        info = self._info()
        has_won = set(self._goal) <= set(info["facts"])
        return 0, float(has_won), has_won, False, info

    def _info(self) -> dict:
        facts = _facts(self._progress.state.facts)
        return {"objects": self._objects, "facts": facts, "goal": self._goal}


def _command(number: int, observation: Any, info: dict, *arguments: str) -> Steps:
    yield [number, *map(list(info["objects"]).index, arguments), 0, 0][:3]


def quests(first: int = 0, games: int = 30) -> Simulator:
    """The domain of some games, which are numbered from `first`."""
    skills = {
        template.format(**TYPES).replace(" ", "_"): Skill(
            partial(_command, number), parameters={x: TYPES[x] for x in slots(template)}
        )
        for number, template in enumerate(TEMPLATES)
    }
    return from_simulator(
        partial(Quests, range(first, first + games)),
        objects=lambda observation, info: info["objects"],
        facts=lambda observation, info: info["facts"],
        goal=lambda observation, info: info["goal"],
        options=skills,
        max_steps=MAX_STEPS,
        name="textworld",
    )


def main() -> None:
    from tapm.agents.evaluation.fresh import evaluate
    from tapm.programs import Config, run

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    parser.add_argument("--steps", type=int, default=5000, help="commands to learn from")
    parser.add_argument("--games", type=int, default=30, help="to learn on")
    parser.add_argument("--tests", type=int, default=20, help="other games, each played once")
    parser.add_argument("--keep", type=Path, help="a folder for the runs")
    arguments, rates = parser.parse_args(), []
    unseen = {"first": FIRST_TEST_GAME, "games": arguments.tests}
    for number in (*range(arguments.games), *range(FIRST_TEST_GAME, sum(unseen.values()))):
        game_of(number)  # now, or the time that it takes would look like a simulator that hangs
    source = {"env": f"{Path(__file__).absolute()}:quests", "env_args": {"games": arguments.games}}
    budget = {"steps": arguments.steps, "eval_every": arguments.steps, "eval_episodes": 1}
    with tempfile.TemporaryDirectory() as scratch:
        for seed in arguments.seeds:
            out = Path(arguments.keep or scratch, f"textworld-{seed}")
            run(Config(**source, **budget, seed=seed, runtime="inline", out=out))
            result = evaluate(out, arguments.tests, env_args=unseen)
            rates.append(result["success_rate"])
            print(f"Seed {seed}: {rates[-1]:.2f}, in {result['episode_length']:.1f} commands")
    print(f"Median success on {arguments.tests} games never seen: {median(rates):.2f}")


if __name__ == "__main__":
    main()
