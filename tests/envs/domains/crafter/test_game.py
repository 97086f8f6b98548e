import numpy as np
import pytest

from tapm.envs import UsageError, make_domain

crafter = pytest.importorskip("crafter")

from tapm.envs.domains.crafter.game import ACTIONS, GROUND, MARGIN, THINGS, UNSEEN, Game, Memory  # noqa: E402


class Stock(crafter.Env):
    """Only its two sources of chance outside the game are removed: the picture, and sets' order."""

    def _obs(self):
        return None

    def _balance_chunk(self, chunk, objs):
        super()._balance_chunk(chunk, sorted(objs, key=lambda x: tuple(x.pos)))


def same(ours, theirs):
    return ours.keys() == theirs.keys() and all(np.all(ours[x] == theirs[x]) for x in ours)


@pytest.mark.parametrize("seed", [0, 1])
def test_the_game_is_crafters_own_to_the_death_whether_or_not_it_is_drawn(seed):
    game, rng = Game(), np.random.default_rng(seed)
    _, first = game.reset(seed=seed)
    stock = Stock(seed=game._simulator._seed)
    stock.reset()
    steps, done = 0, False
    while not done:
        action = rng.choice([2, 4, rng.integers(len(ACTIONS))])
        _, reward, dead, out_of_time, info = game.step(action)
        _, their_reward, done, their_info = stock.step(action)
        assert (reward, dead, out_of_time) == (their_reward, done, False)
        assert same(info, their_info)
        if (steps := steps + 1) % 50 == 0:
            state = stock._world.random.get_state()
            assert np.array_equal(game.render(), stock.render((288, 288)))
            stock._world.random.set_state(state)
    assert steps > 100 and first.keys() == info.keys()


def test_the_time_limit_is_no_death():
    env = make_domain("crafter", length=3).make_env()
    observation, _ = env.reset(seed=0)
    assert observation in env.observation_space
    assert [env.step(0)[2:4] for _ in range(3)] == [(False, False)] * 2 + [(False, True)]


def test_the_map_holds_what_has_been_on_screen_and_nothing_else():
    env = Memory(Game())
    env.reset(seed=4)
    env.step(ACTIONS.index("move_up"))
    (observation, info), seen = env.reset(seed=3), np.zeros((64, 64), bool)
    for move in ["move_left"] * 8 + ["move_down"] * 8:
        x, y = info["player_pos"]
        seen[x - 4 : x + 5, y - 3 : y + 4] = True
        ground, things = (
            observation[k][MARGIN:-MARGIN, MARGIN:-MARGIN] for k in ("ground", "things")
        )
        assert np.array_equal(ground != UNSEEN, seen) and not things[~seen].any()
        screen = np.s_[x - 4 : x + 5, y - 3 : y + 4]
        shown = info["semantic"][screen]
        assert np.array_equal(ground[screen][shown < len(GROUND)], shown[shown < len(GROUND)])
        assert np.array_equal(things[screen] == THINGS.index("cow"), shown == len(GROUND) + 1)
        observation, _, _, _, info = env.step(ACTIONS.index(move))
    assert seen.sum() > 9 * 7


def test_a_missing_extra_is_named_with_its_remedy(monkeypatch):
    monkeypatch.setattr("tapm.envs.domains.crafter.find_spec", lambda name: None)
    with pytest.raises(UsageError, match=r"pip install '\.\[crafter\]'"):
        make_domain("crafter")


@pytest.mark.parametrize("arguments", [{"options": 21}, {"options": "all"}, {"length": 0}])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(UsageError, match="Crafter"):
        make_domain("crafter", **arguments)
