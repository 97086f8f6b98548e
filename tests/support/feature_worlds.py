"""Worlds with far more states than a run can visit, for a model that holds in unseen ones."""

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete

from tapm.envs import Intent, Skill, from_simulator

CHANGES = {"changes": Intent(lambda before, option, after: after != before)}


class Played(gymnasium.Env):
    """Plays `act(state, option, rng)`, which changes the state and returns (reward, ends)."""

    def __init__(self, sizes, options, start, act):
        self.names, self.options, self.start, self.act = list(sizes), options, start, act
        counts = [x if isinstance(x, int) else len(x) for x in sizes.values()]
        self.observation_space, self.action_space = MultiDiscrete(counts), Discrete(len(options))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = dict.fromkeys(self.names, 0) | self.start(self.np_random)
        return self.seen(), {}

    def step(self, action):
        reward, ends = self.act(self.state, self.options[action], self.np_random)
        return self.seen(), float(reward), bool(ends), False, {"is_success": ends and reward > 0}

    def seen(self):
        return np.array([self.state[name] for name in self.names])


def world(sizes, options, start, act, max_steps, intents=CHANGES):
    def once(action):
        def script(observation, info):
            yield action

        return Skill(script, 1)

    return from_simulator(
        lambda: Played(sizes, options, start, act),
        features=lambda observation, info: dict(zip(sizes, observation.tolist())),
        sizes=sizes,
        options={name: once(action) for action, name in enumerate(options)},
        intents=intents,
        max_steps=max_steps,
    )


def warehouse(items=4, rooms=6, named=False, corridor=False, one_drop=False):
    """Each episode asks for one item in one room. A robot carries one item at a time."""
    places = [f"room{n}" for n in range(rooms)]
    room, place = (places, [*places, "held"]) if named else (rooms, rooms + 1)
    sizes = {"room": room, **{f"item{n}": place for n in range(items)}}
    sizes |= {"wanted": items, "wanted_in": room}
    options = [f"go {n}" for n in range(rooms)] + [f"pick {n}" for n in range(items)]
    options += ["drop 0"] if one_drop else [f"drop {n}" for n in range(items)]

    def start(rng):
        state = {name: int(rng.integers(rooms)) for name in sizes}
        state["wanted"] = int(rng.integers(items))
        elsewhere = state[f"item{state['wanted']}"] + int(rng.integers(1, rooms))
        return state | {"wanted_in": elsewhere % rooms}

    def act(state, option, rng):
        verb, number = option.split()
        item, held = f"item{number}", [x for x in range(items) if state[f"item{x}"] == rooms]
        if verb == "go" and (not corridor or abs(int(number) - state["room"]) == 1):
            state["room"] = int(number)
        if verb == "pick" and not held and state[item] == state["room"] and rng.random() < 0.8:
            state[item] = rooms
        if verb == "drop" and held and (one_drop or held == [int(number)]):
            state[f"item{held[0]}"] = state["room"]
        done = state[f"item{state['wanted']}"] == state["wanted_in"]
        return done, done

    return world(sizes, options, start, act, max_steps=40)


def tangle(states=80, options=4, seed=0):
    """Where an option leads follows no rule. A few of many possible states are ever met."""
    rng = np.random.default_rng([seed, 5])
    sizes = {f"f{n}": 7 for n in range(6)}
    rows = [dict(zip(sizes, row.tolist())) for row in rng.integers(7, size=(states, len(sizes)))]
    ids = {tuple(row.values()): n for n, row in enumerate(rows)}
    leads_to = rng.integers(states, size=(states, options))

    def act(state, option, _):
        state |= rows[final := leads_to[ids[tuple(state.values())], int(option)]]
        return final == 0, final == 0

    def start(rng):
        return rows[rng.integers(1, states)]

    return world(sizes, [str(x) for x in range(options)], start, act, max_steps=30)


def errands(count=4):
    """Each errand pays 1 the first time in an episode, which no feature shows. To go home pays 0.5
    and ends the episode."""

    def start(rng):
        return {"place": count}

    class Town(Played):
        def reset(self, **arguments):
            self.done = set()
            return super().reset(**arguments)

        def step(self, action):
            self.state["place"], is_new = int(action), int(action) not in self.done
            self.done.add(int(action))
            return (
                self.seen(),
                0.5 if action == count else float(is_new),
                action == count,
                False,
                {},
            )

    sizes, options = {"place": count + 1}, [*(f"visit {n}" for n in range(count)), "go home"]

    def once(action):
        def script(observation, info):
            yield action

        return Skill(script, 1)

    def arrives(place):
        return Intent(lambda before, option, after: before["place"] != place == after["place"])

    return from_simulator(
        lambda: Town(sizes, options, start, None),
        features=lambda observation, info: {"place": observation[0]},
        sizes=sizes,
        options={name: once(action) for action, name in enumerate(options)},
        intents={f"at {n}": arrives(n) for n in range(count)},
        max_steps=20,
    )
