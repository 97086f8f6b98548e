"""What is found in random steps, against what the worlds are known to hold."""

import gymnasium
import numpy as np
import pytest
import vault as worlds
from gymnasium import spaces
from small_learners import one_try, rule_learner, sample_of
from trap_worlds import Shaft
from vault import AHEAD, ARCH, GATE, HAND, LAMP, OPEN, WEIGHT, Ring, Vault

from tapm.envs import UsageError, from_simulator
from tapm.envs.simulators.recording import RecordingWorld
from tapm.models.discovery import mining
from tapm.models.discovery.abstraction import Abstraction
from tapm.models.discovery.discovered import Tracker, under
from tapm.models.discovery.discoverer import Discoverer
from tapm.models.discovery.revision import GivenParts, revise
from tapm.models.discovery.rewards import reward_intent
from tapm.models.discovery.rules import (
    BECOMES,
    HAPPENED,
    RISES,
    VALUE,
    Component,
    Rule,
    readable_parts,
)
from tapm.models.discovery.settings import Discovering
from tapm.models.rules.language import Term


def random_steps(simulator, count):
    world, rng = RecordingWorld(simulator, lambda: None), np.random.default_rng(0)
    for step in range(count):
        if world.over:
            world.reset(step)
        world.step(simulator.action_spec.sample(world.info, rng), "random")
    return world.take_trajectory(1)


def found_in(simulator, steps, old=None, rules=None, step=5000, **settings):
    given = simulator.step_task, Discovering(**settings)
    return revise(old or Abstraction(12), step, steps, *given, rules=rules)


def names(findings):
    return {x.name for x in findings}


@pytest.fixture(scope="module")
def vault():
    return (simulator := worlds.vault()), random_steps(simulator, 4000)


@pytest.mark.parametrize("shuffle", [None, 1, 2, 3])
def test_shuffling_components_values_and_actions_changes_only_the_names(shuffle):
    simulator, env = worlds.vault(shuffle=shuffle), Vault(shuffle=shuffle)
    found = found_in(simulator, random_steps(simulator, 4000))

    def name(true):
        return f"observation[{env.places[true]}]"

    # The weight is the hand's twin, and either may stand for both.
    held, value = (HAND, 1) if name(HAND) in names(found.features) else (WEIGHT, 3)
    opening = f"{name(AHEAD)} from {env.values[AHEAD, GATE]} to {env.values[AHEAD, ARCH]}"
    gate = f"action {env.actions[OPEN]} has turned {opening}"
    assert names(found.features) == {name(held), name(LAMP), gate}
    changes = (held, 0), (held, value), (LAMP, 0), (LAMP, 1)
    becomes = {f"{name(true)} becomes {env.values[true, x]}" for true, x in changes}
    assert names(found.intents) == becomes | {gate.replace("has turned", "turns"), "is rewarded"}


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_what_is_walked_over_on_a_fixed_grid_is_one_count_and_no_cell(dtype):
    def orchard():
        space = spaces.Dict({"grid": spaces.Box(0, 3, (6, 6, 2), dtype)})
        return gymnasium.wrappers.TransformObservation(worlds.Orchard(), dict, space)

    simulator = from_simulator(orchard, max_steps=100)
    found = found_in(simulator, random_steps(simulator, 3000))
    assert names(found.features) == {"count of 3 in grid[:, :, 0]"}
    assert names(found.intents) == {"count of 3 in grid[:, :, 0] falls", "is rewarded"}


@pytest.mark.parametrize("masked", [True, False])
def test_in_taxi_it_finds_the_passengers_places_whether_or_not_actions_are_masked(masked):
    def taxi():
        env, space = gymnasium.make("Taxi-v4"), spaces.MultiDiscrete([5, 5, 5, 4])
        env = gymnasium.wrappers.TransformObservation(env, decoded(env), space)
        env.unwrapped.action_mask = env.unwrapped.action_mask if masked else lambda _: np.ones(6)
        return env

    def decoded(env):
        return lambda state: np.array([*env.unwrapped.decode(state)])

    found = found_in(simulator := from_simulator(taxi), random_steps(simulator, 12_000))
    assert names(found.features) == {"observation[2]"}
    places = {f"observation[2] becomes {place}" for place in range(5)}
    assert names(found.intents) == places | {"is rewarded"}


class Kaleidoscope(gymnasium.Env):
    """Action 0 draws a new view. Action 1 turns a 1 into a 2 in either of two cells, so the count
    of 1s changes with both, and is no site."""

    observation_space = spaces.Box(0, 9, (5, 5), np.uint8)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(0)[0], {}

    def step(self, action):
        if action == 0:
            self.view = self.np_random.choice(10, (5, 5), p=[0.55] + [0.05] * 9).astype(np.uint8)
        else:
            self.view[0, :2] += self.view[0, :2] == 1
        return self.view.copy(), 0.0, False, False, {}


def test_one_action_may_have_two_sites():
    simulator = from_simulator(Kaleidoscope, max_steps=100)
    found = found_in(simulator, random_steps(simulator, 1500))
    assert names(found.intents) == {
        f"action 1 turns observation[0, {n}] from 1 to 2" for n in (0, 1)
    }


class Fireflies(Kaleidoscope):
    """Action 0 draws a new view, and the others do nothing. Now and then a cell flickers."""

    action_space = spaces.Discrete(12)

    def step(self, action):
        if action == 0:
            self.view = self.np_random.integers(2, size=(5, 5), dtype=np.uint8)
        elif self.np_random.random() < 0.05:
            self.view.flat[self.np_random.integers(25)] ^= 1
        return self.view.copy(), 0.0, False, False, {}


def test_among_many_cells_and_idle_actions_no_pair_is_taken_for_cause_and_effect():
    simulator = from_simulator(Fireflies, max_steps=100)
    steps = random_steps(simulator, 8080)
    for size in (2020, 4040, 8080):
        assert not found_in(simulator, steps.rows(slice(size))).discoveries


class Bench(gymnasium.Env):
    """Wood is cut at one end of a path, and tools are made of it at the other."""

    observation_space = spaces.Dict(
        {"at": spaces.Discrete(9), "inventory": spaces.Box(0, 30, (2,), np.int64)}
    )
    action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        self.at, self.inventory = 4, np.zeros(2, np.int64)
        return {"at": self.at, "inventory": self.inventory}, {}

    def step(self, action):
        self.at = int(np.clip(self.at + (-1, 1, 0)[action], 0, 8))
        if action == 2 and self.at == 0:
            self.inventory[0] += 1
        elif action == 2 and self.at == 8 and self.inventory[0]:
            self.inventory += [-1, 1]
        return {"at": self.at, "inventory": self.inventory}, 0.0, False, False, {}


def test_counts_rise_and_what_is_made_of_one_is_no_attribute_of_it():
    simulator = from_simulator(Bench, max_steps=100)
    found = found_in(simulator, random_steps(simulator, 4000))
    assert names(found.features) == {"inventory[0]", "inventory[1]"}
    # Using wood up and making a tool are the same steps, and so one intent.
    (twin,) = names(found.intents) - {"inventory[0] rises"}
    assert twin in ("inventory[0] falls", "inventory[1] rises")


class ThirstyBench(Bench):
    """Water runs down by the clock. There is a well in the middle of the path."""

    observation_space = spaces.Dict(
        {**Bench.observation_space, "water": spaces.Box(0, 30, (), int)}
    )

    def reset(self, *, seed=None, options=None):
        self.time, self.water = 0, 15
        return super().reset()[0] | {"water": self.water}, {}

    def step(self, action):
        observation, *rest = super().step(action)
        self.time += 1
        self.water += (action == 2 and self.at == 4) - (self.time % 8 == 0)
        return observation | {"water": self.water}, *rest


def test_refilling_what_runs_down_by_the_clock_is_an_intent_but_no_goal():
    simulator = from_simulator(ThirstyBench, max_steps=100)
    found = found_in(simulator, steps := random_steps(simulator, 4000))
    assert "water" not in names(found_in(simulator, steps, found).features)
    assert names(found.intents) & {"water rises", "water falls"} == {"water rises"}
    with pytest.raises(UsageError, match="water is no feature"):
        under(found, simulator).goal("water rises")


class Seedbed(gymnasium.Env):
    """Action 0 draws a new view, and 1 fetches a seed. Action 2 plants one in the first cell, and
    the others do nothing. Now and then a cell flickers."""

    observation_space = spaces.Dict(
        {"seeds": spaces.Box(0, 30, (), int), "view": spaces.Box(0, 2, (5, 5), np.uint8)}
    )
    action_space = spaces.Discrete(6)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seeds = 0
        return self.step(0)[0], {}

    def step(self, action):
        if action == 0:
            self.view = self.np_random.integers(2, size=(5, 5), dtype=np.uint8)
        elif action == 1:
            self.seeds += int(self.np_random.random() < 0.3)
        elif action == 2 and self.seeds and self.view[0, 0] == 0:
            self.seeds, self.view[0, 0] = self.seeds - 1, 2
        elif self.np_random.random() < 0.1:
            cell = self.np_random.integers(25)
            self.view.flat[cell] = not self.view.flat[cell]
        return {"seeds": self.seeds, "view": self.view.copy()}, 0.0, False, False, {}


def test_noise_in_a_cell_does_not_make_it_a_site_for_what_a_count_explains():
    simulator = from_simulator(Seedbed, max_steps=100)
    assert names(found_in(simulator, random_steps(simulator, 12_000)).features) == {"seeds"}


def test_a_feature_that_no_longer_shows_gives_its_slot_to_one_that_does():
    simulator = from_simulator(Bench, max_steps=100)
    steps, stale = random_steps(simulator, 4000), Rule(HAPPENED, Component(0, 0), 0, 8, 2)
    old = Abstraction(12).revised(simulator.step_task.observations, 1, {stale: 0}, {})
    assert stale in found_in(simulator, steps, old, feature_slots=3).rules
    found = found_in(simulator, steps, old, feature_slots=2)
    assert names(found.features) == {"inventory[0]", "inventory[1]"}


@pytest.mark.parametrize(("scale", "offset"), [(1, -0.1), (1, 5), (1e-6, 0), (300, -1000)])
def test_the_scale_and_the_offset_of_rewards_change_nothing(vault, scale, offset):
    simulator, steps = vault
    moved = steps._replace(reward=scale * steps.reward + offset)
    plain, found = found_in(simulator, steps), found_in(simulator, moved)
    assert names(found.discoveries) == names(plain.discoveries) and found.usual_reward == offset
    assert np.array_equal(found.reward_intent.rule.labels(moved, simulator.step_task), steps.reward)


@pytest.mark.parametrize("chance", [0.1, 0.9, None])
def test_frequent_or_noisy_rewards_hide_no_feature(vault, chance):
    simulator, steps = vault
    noise = np.random.default_rng(0).random(steps.size)
    paid = steps._replace(reward=1.0 * (noise < chance) if chance else noise)
    assert names(found_in(simulator, paid).features) == names(found_in(*vault).features)


def test_a_small_reward_counts_only_until_large_ones_have_been_seen(vault):
    simulator, steps = vault
    small = 0.1 * (np.arange(steps.size) % 20 == 0) * steps.acted

    def rewarded(rewards, old):
        found = found_in(simulator, paid := steps._replace(reward=rewards), old)
        return found, found.reward_intent.rule.labels(paid, simulator.step_task)

    early, labels = rewarded(small, None)
    assert np.array_equal(labels, small > 0)
    glitch = small + 1e6 * (np.arange(steps.size) == 7)
    assert rewarded(glitch, early)[0] == early
    assert np.array_equal(rewarded(small + steps.reward, early)[1], steps.reward)


def test_a_prize_that_forfeits_a_larger_one_is_no_reward_to_head_for():
    simulator = from_simulator(lambda: Shaft(depth=8, coal=0.6), max_steps=200)
    steps = random_steps(simulator, 12_000)
    assert 3 <= np.sum(steps.reward == 1) < np.sum(steps.reward == 0.6)
    intent, _ = reward_intent(steps, Abstraction(1))
    assert np.array_equal(intent.labels(steps, simulator.step_task), steps.reward == 1)


class Sawmill(gymnasium.Env):
    """A ring to walk round. Sawing at its start gives three planks."""

    observation_space, action_space = spaces.Box(0, 99, (2,)), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        self.at = self.planks = 0
        return np.float32([0, 0]), {}

    def step(self, action):
        self.at = (self.at + (1, -1, 0)[action]) % 6
        self.planks += 3 * (action == 2 and self.at == 0)
        return np.float32([self.at, self.planks]), 0.0, False, False, {}


def test_an_amount_that_rises_by_several_at_a_time_is_one_feature_with_one_intent():
    simulator = from_simulator(Sawmill, max_steps=30)
    found = found_in(simulator, random_steps(simulator, 1500))
    assert names(found.discoveries) == {"observation[1]", "observation[1] rises"}


def test_where_nothing_lasts_nothing_is_added(vault):
    simulator, steps = vault
    only_the_place = steps._replace(observation=(steps.observation[0] * np.eye(7, dtype=int)[0],))
    assert found_in(simulator, only_the_place).version == 0


def test_a_clock_and_the_weather_are_no_features(vault):
    simulator, steps = vault
    rng, seen = np.random.default_rng(0), steps.observation[0].copy()
    seen[:, LAMP], seen[:, WEIGHT] = (
        steps.earlier // 10,
        np.cumsum(rng.random(steps.size) < 0.01) % 2,
    )
    found = found_in(simulator, steps._replace(observation=(seen,)))
    assert {x.rule.component.place for x in found.features} == {HAND, AHEAD}


def test_a_count_that_rises_whatever_is_done_is_no_feature(vault):
    simulator, steps = vault
    seen = steps.observation[0].copy()
    pangs = np.cumsum(np.random.default_rng(0).random(steps.size) < 0.03)
    seen[:, LAMP] = pangs - pangs[np.arange(steps.size) - steps.earlier]
    hungry = steps._replace(observation=(seen,))
    assert {x.rule.component.place for x in found_in(simulator, hungry).features} == {HAND, AHEAD}


def test_a_count_of_the_steps_is_no_feature():
    def timed():
        limited = gymnasium.wrappers.TimeLimit(worlds.Orchard(), 25)
        return gymnasium.wrappers.TimeAwareObservation(limited, flatten=False)

    found = found_in(simulator := from_simulator(timed), random_steps(simulator, 2000))
    assert names(found.features) == {"count of 3 in grid[:, :, 0]"}


def test_a_jump_that_shows_in_two_floats_is_one_feature():
    steps = random_steps(simulator := worlds.ring(), 2000)
    seen = steps.observation[0].copy()
    seen[:, Ring.NOISE] = -2 * seen[:, Ring.BELL]
    echoed = found_in(simulator, steps._replace(observation=(seen,)))
    assert len(echoed.features) == len(found_in(simulator, steps).features)


@pytest.mark.parametrize("scale", [1.0, 1e-4, 3e3])
def test_floats_that_jump_or_are_whole_are_found_whatever_their_scale(scale):
    simulator = from_simulator(lambda: Ring(scale), max_steps=200)
    steps = random_steps(simulator, 2000)
    found = found_in(simulator, steps)
    latch, bell, lever, coins = (f"observation[{n}]" for n in range(1, 5))
    features = {f"{latch} has jumped", f"{bell} has jumped", f"last jump of {lever}", coins}
    assert names(found.features) == features
    intents = f"{latch} jumps", f"{bell} jumps", f"{lever} jumps up", f"{lever} jumps down"
    assert names(found.intents) == {*intents, f"{coins} rises"}
    assert found_in(simulator, steps.rows(slice(1005)), found) == found
    assert found_in(simulator, steps, Abstraction.of(found.arrays())) == found

    tracker, env = Tracker(found, simulator), Ring(scale)
    tracker.see(env.reset(seed=0)[0], {}, None, None)
    for _ in range(100):
        tracker.see(env.step([1.0])[0], {}, [1.0], 0.0)
        state = dict(zip((x.name for x in found.features), tracker.features, strict=True))
        assert state[f"{latch} has jumped"] == (env.latch > 0) and state[coins] == env.coins
        assert under(found, simulator).goal(f"{lever} jumps up")(state) == (env.lever > 0)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_float_that_becomes_infinite_has_jumped():
    simulator = from_simulator(Ring, max_steps=200)
    steps = random_steps(simulator, 2000)
    found, seen = found_in(simulator, steps), steps.observation[0].copy()
    (latch,) = (x.rule for x in found.intents if x.name == "observation[1] jumps")
    latched = latch.labels(steps, simulator.step_task) > 0
    for row in np.flatnonzero(latched):
        last = row + steps.acted[row:].argmin()  # of the episode
        seen[row + 1 : last + 1, 1] = np.inf
    with_infinity = steps._replace(observation=(seen,))
    again = found_in(simulator, with_infinity)
    assert names(again.discoveries) == names(found.discoveries)
    (latch,) = (x.rule for x in again.intents if x.name == "observation[1] jumps")
    assert np.array_equal(latch.labels(with_infinity, simulator.step_task) > 0, latched)


@pytest.mark.parametrize("env", ["CartPole-v1", "Acrobot-v1", "Pendulum-v1", "MountainCar-v0"])
def test_smooth_floats_hold_nothing(env):
    simulator = from_simulator(env)
    assert found_in(simulator, random_steps(simulator, 1500)).version == 0


def test_jumps_are_left_alone_only_where_the_reward_guides_every_step():
    steps = random_steps(simulator := worlds.ring(), 3000)
    rng, constant = np.random.default_rng(0), np.ones(steps.size)
    endless = steps._replace(terminal=np.zeros(steps.size, bool), reward=constant)
    assert found_in(simulator, endless).features
    assert not found_in(simulator, endless._replace(reward=rng.random(steps.size))).discoveries
    assert not found_in(simulator, endless._replace(terminal=~np.roll(steps.acted, -1))).discoveries


def test_findings_stay_while_the_steps_say_the_same_or_nothing(vault):
    simulator, steps = vault
    found, few = found_in(simulator, steps), random_steps(simulator, 3)
    assert found_in(simulator, steps, found) == found == found_in(simulator, few, found)
    assert Abstraction.of(found.arrays()) == found


def test_no_more_are_taken_than_there_are_slots(vault):
    found = found_in(*vault, Abstraction(2), feature_slots=1)
    assert len(found.features) == 1 and [x.slot for x in found.intents] == [0, 1]


def rules_under(abstraction, sample):
    terms = [Term(x.name, 2) for x in abstraction.features]
    return rule_learner(terms, sample, options=1 + len(abstraction.intents))


def renamed(sample, simulator, old, new):
    discoverer = Discoverer(simulator.step_task, GivenParts(), Discovering())
    return discoverer.renaming(old, new).of_sample(sample)


def test_a_feature_that_predicts_only_its_own_intents_is_retired_and_may_come_back(vault):
    old, rng, rows = found_in(*vault, step=100), np.random.default_rng(0), []
    places = [x.rule.component.place for x in old.features]
    hand, gate = (places.index(x) for x in (HAND, AHEAD))
    options = [None, *(x.rule for x in old.intents)]
    for _ in range(600):
        state, option = rng.integers(2, size=3), int(rng.integers(len(options)))
        rule, after, paid = options[option], state.copy(), False
        if rule is None or rule.component is None:
            paid = bool(state[gate])
        elif rule.kind == BECOMES:
            after[places.index(rule.component.place)] = rule.after
        else:
            after[gate] |= state[hand]
        works = paid or any(state != after)
        rows.append(one_try(state, option, after, paid, [works] * len(options), ends=paid))
    new = found_in(*vault, old, rules_under(old, sample_of(rows, 200)), step=1000)
    retired = [x for x in new.discoveries if x.retired]
    assert names(retired) == {f"observation[6]{x}" for x in ("", " becomes 0", " becomes 1")}
    assert all(x.useless for x in retired)
    assert found_in(*vault, new, step=3000) == new
    assert set(found_in(*vault, new, step=4000).rules) == set(old.rules)


def test_a_key_that_the_gates_option_fetches_by_itself_is_kept(vault):
    old, rng, rows = found_in(*vault, step=100), np.random.default_rng(0), []
    places = [x.rule.component.place for x in old.features]
    for _ in range(600):
        before, paid = rng.integers(2, size=3), rng.random() < 0.5
        after = np.where(paid & np.isin(places, (HAND, AHEAD)), 1, before)
        rows.append(one_try(before, 0, after, paid, [False] * len(old.intents) + [True], paid))
    sample = sample_of(rows, 200)
    for step in (1000, 1100, 1200):
        new = found_in(*vault, old, rules_under(old, sample), step=step)
        sample, old = renamed(sample, vault[0], old, new), new
    assert {x.rule.component.place for x in old.features} == {HAND, AHEAD}


def test_kept_tries_are_put_in_the_terms_of_a_new_version(vault):
    spec = vault[0].observations
    hand, lamp = Component(0, HAND), Component(0, LAMP)
    rules = Rule(VALUE, lamp), Rule(RISES, lamp), Rule(VALUE, hand), Rule(RISES, hand)
    old = Abstraction(4).revised(spec, 1, dict.fromkeys(rules, 0), {})
    new = old.revised(spec, 2, {Rule(VALUE, Component(0, 0)): 7}, {rules[0]: True})
    done = np.roll(np.eye(3, dtype=bool), -1, axis=1)
    rows = [one_try((1, 0), n, (0, 1), completed=done[n]) for n in range(3)]
    kept = renamed(sample_of(rows), vault[0], old, new).rows
    assert kept.option.tolist() == [0, 1] and kept.completed.tolist() == [[0, 1], [1, 0]]
    assert kept.features.tolist() == [[0, 7]] * 2 and kept.next_features.tolist() == [[1, 7]] * 2


def test_that_an_event_has_happened_is_remembered_until_the_next_episode(vault):
    spec, gate = vault[0].observations, Rule(HAPPENED, Component(0, AHEAD), GATE, ARCH, OPEN)
    tracker, seen = Tracker(Abstraction(1).revised(spec, 1, {gate: 0}, {}), vault[0]), []
    walk = (GATE, None), (ARCH, 0), (GATE, 1), (ARCH, OPEN), (0, 0), (ARCH, None)
    for ahead, action in walk:
        tracker.see(np.eye(7, dtype=int)[AHEAD] * ahead, {}, action, None)
        seen += tracker.features
    assert seen == [0, 0, 0, 1, 1, 0]


def test_pictures_are_left_alone_with_a_note():
    def seeing(space):
        return from_simulator(lambda: gymnasium.wrappers.TransformObservation(Vault(), abs, space))

    picture = seeing(spaces.Box(0, 255, (64, 64, 3), np.uint8))
    assert not readable_parts(picture.step_task, floats=True)
    assert "discovery finds no features or intents in pictures" in picture.notes[0]


def test_events_are_counted_less_those_that_were_undone(vault):
    spec, gate = vault[0].observations, Rule(HAPPENED, Component(0, AHEAD), GATE, ARCH, OPEN)
    tracker, seen = Tracker(Abstraction(1).revised(spec, 1, {gate: 0}, {}), vault[0]), []
    walk = (ARCH, None), (GATE, OPEN), (ARCH, OPEN), (GATE, 1), (ARCH, OPEN), (GATE, OPEN)
    for ahead, action in walk:
        tracker.see(np.eye(7, dtype=int)[AHEAD] * ahead, {}, action, None)
        seen += tracker.features
    assert seen == [0, 0, 1, 1, 2, 1]


@pytest.mark.parametrize(
    ("rule", "progress"),
    [
        (Rule(RISES), [1, 0, 1, -1, -1]),
        (Rule(BECOMES, after=1), [1, 0, -1, 1, -1]),
        (Rule("turns", before=1, after=2, action=3), [0, 0, 1, -1, 0]),
        (Rule("turns", before=1, after=2, action=0), [0, 0, 0, 0, 0]),
        (Rule("jumps", before=0.5), [1, 0, 1, 1, 1]),
    ],
)
def test_a_step_undoes_an_intent_that_its_reverse_would_complete(rule, progress):
    values = np.array([0, 1, 1, 2, 1, 0])
    assert rule.progress(values[:-1], 3, values[1:], 0).tolist() == progress


def test_a_special_action_stays_one_when_options_have_learned_to_aim_it(monkeypatch):
    pytest.importorskip("minigrid")
    rooms = from_simulator("minigrid:MiniGrid-MultiRoom-N6-v0")
    world, rng = RecordingWorld(rooms, lambda: None), np.random.default_rng(0)
    for step in range(3000):
        if world.over:
            world.reset(step)
        faces_door = world.observation["image"][3, 5, 0] == 4
        world.step(5 if faces_door and rng.random() < 0.8 else rng.choice(3), "aimed")
    opens = Rule(HAPPENED, Component(1, (3 * 7 + 5) * 3 + 2), 1, 0, 5)
    old = Abstraction(12).revised(rooms.observations, 1, {opens: 0}, {})
    steps = world.take_trajectory(1)
    monkeypatch.setattr(mining, "MOVE_SHARE", 0.1)
    assert opens in found_in(rooms, steps, old).rules
    assert opens not in found_in(rooms, steps).rules
