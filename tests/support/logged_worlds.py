"""Small worlds for logs and exports, and tries in them that are made with no learner."""

from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete

from tapm.envs import Intent, Skill, from_simulator

ROOMS = ["Yard", "=shed", "Café 2"]  # names that neither PDDL nor a spreadsheet takes as they are
JOBS = ["go yard", "go shed", "go café", "take key", "chop", "build", "whistle"]


def after(state, job, is_lucky):
    """A hut takes two logs from the yard, and the key from the shed. Chopping may fail."""
    room, key, wood = state["room"], state["key"], state["wood"]
    if job.startswith("go"):
        return state | {"room": ROOMS[JOBS.index(job)]}
    if job == "take key" and room == "=shed":
        return state | {"key": 1}
    if job == "chop" and room == "Yard" and is_lucky:
        return state | {"wood": min(wood + 1, 3)}
    if job == "build" and key and wood >= 2:
        return state | {"wood": wood - 2, "hut": 1}
    return state


class Hut(gymnasium.Env):
    observation_space, action_space = Discrete(1), Discrete(len(JOBS))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = {"room": ROOMS[self.np_random.integers(2)], "key": 0, "wood": 0, "hut": 0}
        return 0, self.state

    def step(self, action):
        self.state = after(self.state, JOBS[action], self.np_random.random() < 0.75)
        return 0, float(self.state["hut"]), bool(self.state["hut"]), False, self.state


def _press(action):
    def script(observation, info, *arguments):
        yield action

    return script


def hut():
    return from_simulator(
        Hut,
        name="A hut",
        features=lambda observation, info: info,
        sizes={"wood": 4, "room": ROOMS, "hut": 2, "key": 2},
        options={job: Skill(_press(n), max_steps=1) for n, job in enumerate(JOBS)},
        intents={"change": Intent(lambda before, option, after: before != after)},
        success=lambda features: features["hut"] == 1,
        max_steps=30,
    )


def hut_tries(count, choose=None, jobs=JOBS, seed=0):
    """Rows of a log. `choose` gives the job in a state; by default it is any of `jobs`."""
    env, rng, rows, episode = Hut(), np.random.default_rng(seed), [], 0
    state = env.reset(seed=seed)[1]
    while len(rows) < count:
        job = choose(state) if choose else str(rng.choice(jobs))
        _, reward, is_over, _, new = env.step(JOBS.index(job))
        row = {"episode": episode, "option": job, **state}
        row |= {f"next_{name}": value for name, value in new.items()}
        rows.append(row | {"reward": reward, "terminal": int(is_over)})
        state, episode = (env.reset()[1], episode + 1) if is_over else (new, episode)
    return rows


class Pantry(gymnasium.Env):
    """A robot fetches jars from shelves. `take` names neither the shelf nor its being open."""

    observation_space, action_space = Discrete(1), Discrete(2 * 16)
    TYPES: ClassVar = {"open": "shelf", "take": "Jam jar"}

    def __init__(self, jars):
        self.objects = {"Top": "shelf", "top": "shelf", "3rd": "shelf"}
        self.objects |= {f"jar ({n})": "Jam jar" for n in range(jars)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        shelves, self.jars = [*self.objects][:3], [*self.objects][3:]
        self.facts = {("is on", x, str(self.np_random.choice(shelves))): 1 for x in self.jars}
        return 0, self._info()

    def step(self, action):
        name, facts = [*self.objects][action % 16], dict(self.facts)
        if action < 16:
            facts["and", name] = 1  # it is open
        for fact in [x for x in facts if x[:2] == ("is on", name) and ("and", x[2]) in facts]:
            del facts[fact]
            facts |= {("held", name): 1, ("count",): facts.get(("count",), 0) + 1}
        self.facts = facts
        return 0, 0.0, False, False, self._info()

    def _info(self):
        goal = {("held", x) for x in self.jars}
        return {"objects": self.objects, "facts": self.facts, "goal": goal}


def pantry(jars=3):
    def skill(first):
        def script(observation, info, name):
            yield first + [*info["objects"]].index(name)

        return script

    return from_simulator(
        lambda: Pantry(jars),
        objects=lambda observation, info: info["objects"],
        facts=lambda observation, info: info["facts"],
        goal=lambda observation, info: info["goal"],
        options={
            name: Skill(skill(16 * n), parameters={"x": kind})
            for n, (name, kind) in enumerate(Pantry.TYPES.items())
        },
        max_steps=30,
    )
