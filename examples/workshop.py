"""A simulator of one's own: a workshop in which a radio is built from raw materials. Run it with

tapm run --env examples/workshop.py:workshop
"""

import gymnasium
from gymnasium.spaces import Dict, Discrete

from tapm.envs import Intent, Simulator, Skill, from_simulator

# A job: what it makes, the tools that it needs, what it uses up, and its chance to work.
JOBS = {
    "chop": ("wood", [], {}, 0.9),
    "build_bench": ("bench", [], {"wood": 2}, 1.0),
    "make_pick": ("pick", ["bench"], {"wood": 1}, 1.0),
    "quarry": ("stone", ["pick"], {}, 0.7),
    "build_furnace": ("furnace", ["bench"], {"stone": 2}, 1.0),
    "make_drill": ("drill", ["furnace"], {"wood": 1, "stone": 1}, 0.8),
    "mine": ("ore", ["drill"], {}, 0.5),
    "smelt": ("metal", ["furnace"], {"ore": 1, "wood": 1}, 0.8),
    "build_lathe": ("lathe", ["bench"], {"metal": 1, "stone": 1}, 1.0),
    "wind_coil": ("coil", ["lathe"], {"metal": 1}, 0.6),
    "build_radio": ("radio", ["lathe"], {"coil": 1, "wood": 1}, 1.0),
    # These lead nowhere. Nothing tells the learner so.
    "pick_flowers": ("flowers", [], {}, 1.0),
    "sell_stone": ("", [], {"stone": 1}, 1.0),  # for a reward of 0.01
    "carve_toy": ("toy", ["bench"], {"wood": 1}, 1.0),
    **{f"potter_{n}": ("wood", [], {}, 0.0) for n in range(21)},
}
MATERIALS = ("wood", "stone", "ore", "metal", "flowers")
SIZES = {item: 6 if item in MATERIALS else 2 for item, *_ in JOBS.values() if item}
NEXT, WORK = 0, 1
PLACES = 4


class Workshop(gymnasium.Env):
    """Each job is done at one of the places on a ring. Action 0 walks on; 1 + j tries job j."""

    metadata = {"render_modes": ["ansi"], "render_fps": 4}  # noqa: RUF012
    action_space = Discrete(1 + len(JOBS))
    observation_space = Dict({key: Discrete(n) for key, n in (SIZES | {"place": PLACES}).items()})

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        self.state = dict.fromkeys(SIZES, 0) | {"place": int(self.np_random.integers(PLACES))}
        return dict(self.state), {}

    def step(self, action: int) -> tuple[dict, float, bool, bool, dict]:
        state, job, pay = self.state, action - WORK, 0.0
        if action == NEXT:
            state["place"] = (state["place"] + 1) % PLACES
        elif state["place"] == job % PLACES:
            item, tools, costs, chance = list(JOBS.values())[job]
            able = all(state[x] for x in tools) and all(state[x] >= n for x, n in costs.items())
            full = item and state[item] == SIZES[item] - 1
            if able and not full and self.np_random.random() < chance:
                state |= {x: state[x] - n for x, n in costs.items()}
                state |= {item: state[item] + 1} if item else {}
                pay = {"radio": 1.0, "": 0.01}.get(item, 0.0)
        return dict(state), pay, bool(state["radio"]), False, {}

    def render(self) -> str:
        ring = " ".join("@" if at == self.state["place"] else "." for at in range(PLACES))
        return f"[{ring}] " + ", ".join(f"{x} {self.state[x]}" for x in SIZES if self.state[x])


def do(job: int) -> Skill:
    def script(observation, info):  # noqa: ANN001, ANN202
        while observation["place"] != job % PLACES:
            observation, _ = yield NEXT
        yield WORK + job

    return Skill(script, max_steps=PLACES)


def gains(item: str) -> Intent:
    return Intent(lambda before, option, after: after[item] > before[item])


def workshop() -> Simulator:
    return from_simulator(
        Workshop,
        name="workshop",
        features=lambda observation, info: {item: observation[item] for item in SIZES},
        sizes=SIZES,
        options={name: do(job) for job, name in enumerate(JOBS)},
        intents={
            **{f"get_{item}": gains(item) for item in SIZES if item not in ("flowers", "toy")},
            "use_stone": Intent(lambda before, option, after: after["stone"] < before["stone"]),
        },
        success=lambda features: features["radio"] == 1,
        max_steps=200,
    )
