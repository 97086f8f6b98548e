import re
import shutil

import gymnasium
import pytest
from PIL import Image

from tapm.analysis.episodes import Moment
from tapm.analysis.playback import moment_screen
from tapm.envs import make_domain
from tapm.envs.domains.taxi import ACTIONS


def test_what_is_shown_is_what_gymnasium_does(finished_run, command):
    env = gymnasium.make("Taxi-v4")
    start, total = env.reset(seed=3)[0], 0
    printed = command("play", finished_run, "--start", start)
    frames = re.findall(r"(\+-.*?-\+)\nstate (\d+).*?option (\S+), action (\S+)", printed, re.S)
    assert int(frames[0][1]) == start and len(frames) > 5
    for picture, shown, option, action in frames[1:]:
        state, reward, ended, _, _ = env.step(ACTIONS.index(action))
        row, column, _, _ = env.unwrapped.decode(state)
        total += reward
        assert int(shown) == state and option.startswith(("drop_", "pickup_"))
        assert picture.splitlines()[1 + row][2 + 4 * column] == "@"
    assert ended and printed.strip().endswith(f"return {total}: success")


def test_a_seed_repeats_episodes(finished_run, command):
    first, same, other = (command("play", finished_run, "--seed", seed) for seed in (0, 0, 1))
    assert first == same != other


def test_a_gif_has_a_frame_for_each_step_and_overwrites_only_itself(
    finished_run, command, tmp_path
):
    episodes, gif = ("play", finished_run, "--seed", 0, "--episodes", 2), tmp_path / "é" / "a b.gif"
    command("play", finished_run, "--gif", gif)
    command(*episodes, "--gif", gif)
    assert Image.open(gif).n_frames == command(*episodes).count("option ")
    Image.new("P", (1, 1)).save(gif)
    assert "would be overwritten" in command(*episodes, "--gif", gif, status=2)
    assert Image.open(gif).size == (1, 1)


def test_a_users_domain_without_a_layout(own_run, command, markup, tmp_path):
    lines = command("play", own_run).splitlines()
    name = markup.replace("\x1b", r"\x1b")
    assert (
        lines[-1] == f"option {name}, action 1 -> state 6 (episode 1, step 6, return -6: success)"
    )
    command("play", own_run, "--gif", tmp_path / "own.gif")
    assert Image.open(tmp_path / "own.gif").n_frames == len(lines) == 7


def test_a_domain_that_has_changed_is_refused(own_run, command, tmp_path):
    run = shutil.copytree(own_run, tmp_path / "run")
    (run / "config.toml").write_text((run / "config.toml").read_text().replace("<img", "<a"))
    assert "not the domain that this run began with" in command("play", run, status=2)


def test_a_sweep_or_a_file_is_called_what_it_is(sweep, command):
    assert "is a sweep. Give one of its runs" in command("play", sweep, status=2)
    assert "is a file" in command("play", sweep / "sweep.json", status=2)


def test_a_large_map_is_cut_to_the_terminal():
    layout = make_domain("taxi-50").layout
    for state in (1, 25_501, 49_999):
        lines = moment_screen(layout, Moment(1, state), 80, 24).plain.splitlines()
        assert len(lines) < 24 and max(map(len, lines)) <= 80 and "".join(lines).count("@") == 1


@pytest.mark.parametrize("flag", ["--episodes=0", "--fps=nan", "--seed=-1", "--start=500"])
def test_bad_flags_are_named(finished_run, command, flag):
    assert f"{flag.partition('=')[0]} must be" in command("play", finished_run, flag, status=2)
