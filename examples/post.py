"""A world of objects: a courier takes parcels to where they are wanted. Run it with

tapm run --env examples/post.py:post --out runs/post
tapm evaluate runs/post --env-args towns=30 parcels=20 --episodes 5
"""

import gymnasium
from gymnasium.spaces import Discrete, Text

from tapm.envs import Simulator, Skill, from_simulator


class Post(gymnasium.Env):
    """Towns lie on a ring of roads. An action is a command, such as "drive town2"."""

    observation_space, action_space = Discrete(1), Text(40)

    def __init__(self, towns: int, parcels: int) -> None:
        self.towns = [f"town{n}" for n in range(towns)]
        self.parcels = [f"parcel{n}" for n in range(parcels)]

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[int, dict]:
        super().reset(seed=seed)
        ring = self.np_random.permutation(self.towns).tolist()
        self.here, self.facts, self.goal = ring[0], {("here", ring[0])}, set()
        for town, other in zip(ring, [*ring[1:], ring[0]], strict=True):
            self.facts |= {("road", town, other), ("road", other, town)}
        for parcel in self.parcels:
            start, end = self.np_random.choice(ring, 2, replace=False).tolist()
            self.facts.add(("at", parcel, start))
            self.goal.add(("at", parcel, end))
        return 0, self.info()

    def step(self, action: str) -> tuple[int, float, bool, bool, dict]:
        (verb, name), here = action.split(), self.here
        if verb == "drive" and ("road", here, name) in self.facts:
            self.facts ^= {("here", here), ("here", name)}
            self.here = name
        if verb == "load" and ("at", name, here) in self.facts and self.np_random.random() < 0.8:
            self.facts ^= {("at", name, here), ("aboard", name)}
        if verb == "unload" and ("aboard", name) in self.facts:
            self.facts ^= {("aboard", name), ("at", name, here)}
        done = self.goal <= self.facts
        return 0, float(done), done, False, self.info()

    def info(self) -> dict:
        objects = dict.fromkeys(self.towns, "town") | dict.fromkeys(self.parcels, "parcel")
        return {"objects": objects, "facts": set(self.facts), "goal": self.goal}


def command(verb: str, **parameters: str) -> Skill:
    def script(observation, info, name):  # noqa: ANN001, ANN202
        yield f"{verb} {name}"

    return Skill(script, parameters=parameters)


def post(towns: int = 4, parcels: int = 2) -> Simulator:
    return from_simulator(
        lambda: Post(towns, parcels),
        name="post",
        objects=lambda observation, info: info["objects"],
        facts=lambda observation, info: info["facts"],
        goal=lambda observation, info: info["goal"],
        options={
            "drive": command("drive", to="town"),
            "load": command("load", x="parcel"),
            "unload": command("unload", x="parcel"),
        },
        max_steps=20 + 2 * towns * parcels,
    )
