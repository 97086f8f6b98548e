"""Small worlds of objects, each of which needs one ability of the rules or of the planner."""

from collections import Counter

import gymnasium
from gymnasium.spaces import Discrete, Text

from tapm.envs import Skill, from_simulator


class Stage(gymnasium.Env):
    """An action is a method's name and its arguments. `lay_out` makes an episode's objects."""

    observation_space, action_space = Discrete(1), Text(80)
    SKILLS: dict

    def __init__(self, size):
        self.size = size

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.objects, self.facts, self.goal, self.pay = {}, Counter(), set(), 0.0
        self.lay_out(self.np_random)
        return 0, self.info()

    def step(self, action):
        verb, *arguments = action.split()
        self.pay = 0.0
        getattr(self, verb)(*arguments)
        done = bool(self.goal) and all(self.facts[x] for x in self.goal)
        return 0, self.pay + done, done, False, self.info()

    def info(self):
        return {"objects": self.objects, "facts": +self.facts, "goal": self.goal}

    def some(self, kind, count):
        names = [f"{kind}{n}" for n in self.np_random.permutation(count)]
        self.objects |= dict.fromkeys(names, kind)
        return names

    def set(self, *facts, to=1):
        for fact in facts:
            self.facts[fact] = to

    def luck(self, chance):
        return self.np_random.random() < chance

    def wait(self):
        pass


def staged(kind, size, max_steps, waits=0, has_goal=True, **more):
    """Each skill first `waits` for so many steps."""

    def skill(verb, parameters):
        def script(observation, info, *arguments):
            for _ in range(waits):
                yield "wait"
            yield " ".join([verb, *arguments])

        return Skill(script, parameters=parameters)

    given = {
        "objects": lambda observation, info: info["objects"],
        "facts": lambda observation, info: info["facts"],
        "goal": (lambda observation, info: info["goal"]) if has_goal else None,
        "options": {verb: skill(verb, parameters) for verb, parameters in kind.SKILLS.items()},
        "max_steps": max_steps * (1 + waits),
    }
    return from_simulator(lambda: kind(size), **given | more)


class Library(Stage):
    """Books are read at the desk where they lie. Neither that desk nor the reader's is an argument
    of `read`, and a dark desk must be lit first."""

    SKILLS = {"sit": {"at": "desk"}, "light": {"x": "desk"}, "read": {"x": "book"}}  # noqa: RUF012

    def lay_out(self, rng):
        desks = self.some("desk", self.size)
        self.set(("seated", desks[0]), *(("dark", x) for x in desks if self.luck(0.5)))
        for n, book in enumerate(self.some("book", 2 * self.size)):
            self.set(("lies", book, desks[rng.integers(self.size)]))
            self.goal |= {("known", book)} if n < self.size else set()

    def sit(self, at):
        self.set(*(x for x in list(self.facts) if x[0] == "seated"), to=0)
        self.set(("seated", at))

    def light(self, x):
        if self.facts["seated", x] and self.luck(0.7):
            self.set(("dark", x), to=0)

    def read(self, x):
        (desk,) = (fact[2] for fact in +self.facts if fact[:2] == ("lies", x))
        if self.facts["seated", desk] and not self.facts["dark", desk] and self.luck(0.9):
            self.set(("known", x))


class River(Stage):
    """Stones lead straight across, but two hops in five from one end in the water for good. The
    planks of the bridge are twice as many, and safe."""

    SKILLS = {"hop": {"start": "spot", "end": "spot"}}  # noqa: RUF012

    def lay_out(self, rng):
        near, far, *spots = self.some("spot", 2 + 3 * self.size)
        stones, planks = spots[: self.size], spots[self.size :]
        for way in (stones, planks):
            self.set(*(("next", *pair) for pair in zip([near, *way], [*way, far])))
        self.set(("on", near), *(("wet", x) for x in stones))
        self.goal.add(("on", far))

    def hop(self, start, end):
        if self.facts["on", start] and self.facts["next", start, end]:
            self.set(("on", start), to=0)
            self.set(("swimming",) if self.facts["wet", start] and self.luck(0.4) else ("on", end))


class Garden(Stage):
    """Facts that are numbers: a bed blooms with three cans of water, and the barrow holds two."""

    SKILLS = {"draw": {}, "water": {"x": "bed"}, "tend": {"x": "bed"}}  # noqa: RUF012

    def lay_out(self, rng):
        self.goal = {("blooms", x) for x in self.some("bed", self.size)}

    def draw(self):
        self.facts["cans",] = min(self.facts["cans",] + 1, 2)

    def water(self, x):
        if self.facts["cans",] and self.facts["damp", x] < 6:
            self.facts.update({("cans",): -1, ("damp", x): 1})

    def tend(self, x):
        if self.facts["damp", x] >= 3:
            self.set(("blooms", x))


class Vault(Stage):
    """A box opens if it is oiled, or with the crowbar. Only some can be oiled, and in only some
    episodes is there a crowbar, which is then the only way."""

    SKILLS = {"oil": {"x": "box"}, "lift": {}, "open": {"x": "box"}}  # noqa: RUF012

    def lay_out(self, rng):
        boxes = self.some("box", self.size)
        self.set(*([("crowbar",)] if self.luck(0.5) else (("hinged", x) for x in boxes)))
        self.goal = {("opened", x) for x in boxes}

    def oil(self, x):
        self.set(("oiled", x), to=self.facts["hinged", x])

    def lift(self):
        self.set(("armed",), to=self.facts["crowbar",])

    def open(self, x):
        if self.facts["oiled", x] or self.facts["armed",]:
            self.set(("opened", x))


def library(size=3, **more):
    return staged(Library, size, 20 * size, **more)


def river(size=3):
    return staged(River, size, 6 + 2 * size)


def garden(size=2):
    return staged(Garden, size, 20 * size)


def vault(size=2):
    return staged(Vault, size, 6 * size)
