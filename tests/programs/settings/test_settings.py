"""Presets, files and flags, and the refusal of settings that cannot work."""

import re

import pytest
import tomli
from helpers import ROOT

from tapm.programs import Config, make_config
from tapm.programs.cli import main
from tapm.programs.settings.config import FIELDS, FLAGGED, INNER, spelling

DIAL = """
import gymnasium
from tapm.envs import from_simulator

class Dial(gymnasium.ActionWrapper):
    action_space = gymnasium.spaces.Discrete(10**6)

    def action(self, action):
        return action % 2

def dial():
    return from_simulator(lambda: Dial(gymnasium.make("CartPole-v1")))
"""


@pytest.fixture
def resolved(capsys):
    def resolved(*words):
        assert main([*map(str, words), "--dry-run"]) == 0
        return tomli.loads(capsys.readouterr().out)

    return resolved


def test_flags_override_the_file_which_overrides_the_preset(resolved, tmp_path):
    (tmp_path / "a.toml").write_text("seed = 3\nactors = 4\n")
    got = resolved("--preset", "paper", "--config", tmp_path / "a.toml", "--seed", 5)
    wanted = {"seed": 5, "actors": 4, "env": "taxi-paper", "learning_rate": 1e-4, "steps": 5e7}
    assert got.items() >= wanted.items()


@pytest.mark.parametrize("count", ["5M", "5e6", "5_000_000", "5,000,000", "5000k", "0.005b"])
def test_counts_read_as_people_write_them(resolved, count):
    assert resolved("--steps", count)["steps"] == 5_000_000


def test_a_file_saved_on_windows_reads_like_a_clean_one(resolved, tmp_path):
    (tmp_path / "clean.toml").write_text('preset = "fast"\nlearning_rate = 0.01\nsteps = 2000\n')
    untidy = '\ufeff\r\n  preset = " Fast "  \r\n\r\n\tlearning-rate=1e-2\r\nsteps = "2k"'
    (tmp_path / "untidy.toml").write_bytes(untidy.encode())
    clean, untidy = (resolved("--config", tmp_path / f"{x}.toml") for x in ("clean", "untidy"))
    assert clean == untidy


def test_a_domains_arguments_are_merged(resolved, tmp_path):
    (tmp_path / "a.toml").write_text('env = "taxi-rainy"\nenv_args.rainy_probability = 0.5\n')
    got = resolved("--config", tmp_path / "a.toml", "--env-args", "fickle_passenger=FALSE")
    assert got["env_args"] == {"rainy_probability": 0.5, "fickle_passenger": False}


def test_defaults_that_a_stored_config_has_fixed_are_pointed_out(capsys, finished_run):
    assert (
        main(["--config", f"{finished_run}/config.toml", "--affordances=random", "--dry-run"]) == 0
    )
    assert "also sets plan_affordances, exploration" in capsys.readouterr().err


def test_a_stored_config_resolves_to_itself(resolved, finished_run):
    stored = finished_run / "config.toml"
    assert resolved("--config", stored) == tomli.loads(stored.read_text())


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--treshold 0.5", "Did you mean '--threshold'"),
        ("--optimism 3", "Write --set training.optimism=3$"),
        ("--q-batch=8", "Write --set planning.q_batch=8$"),
        ("--set training.optimsm=3", "Did you mean 'training.optimism'"),
        ("--set planning.optimism=3", "Did you mean 'training.optimism'"),
        ("--set training.optimism 3", "PART.NAME=VALUE"),
        ("--set training.optimism=-1", "optimism must be a number from 0 up"),
        ("--set training.seed=1", "Give it as --seed"),
        ("--set zzz=1", "--list-inner"),
        ("--threshold 1.5", r"threshold must be a number in \[0, 1\]"),
        ("--threshold nan", "threshold must be"),
        ("--actors 0", "actors must be a whole number from 1"),
        ("--steps 1,5M", "steps must be"),
        ("--env taxy", "Did you mean 'taxi'"),
        ("--env taxi-1000", "from 5 to 100"),
        ("--env-args fickle_passenger=true", "hidden flag"),
        ("--env taxi-rainy --env-args rainy_probabilty=0.5", "Did you mean 'rainy_probability'"),
        ("--model liner", "Did you mean 'linear'"),
        ("--preset papr", "Did you mean 'paper'"),
        ("--plan-affordances learned pickup_drop", "Did you mean 'pickup-drop'"),
        ("--replay uniform --samples-per-insert 8 --replay-tolerance 2", "deadlock.*at least 8"),
        ("--replay uniform --samples-per-insert 0", "deadlock"),
        ("--steps 1B --eval-every 10", "Raise --eval-every"),
        ("--partition long", "Add --runtime slurm"),
        ("--env FrozenLake-v1", "Write gym:FrozenLake-v1"),
        ("--env gym:FrozenLake-v1 --env-args is_slippery=no", "write true or false"),
        ("--env taxi-100 --model linear", "needs about .* GB.*--model tabular"),
        ("--env taxi-100", "needs about .* GB.*--affordances pickup-drop-goal"),
        ("--config missing.toml", "Cannot read missing.toml"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(capsys, tmp_path, words, cause):
    assert main([*words.split(), "--out", str(tmp_path / "run")]) == 2
    assert re.search(cause, capsys.readouterr().err) and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"treshold = 0.5", "Did you mean 'threshold'"),
        (b"optimism = 1\ntraining.optimism = 2", "twice"),
        (b"", "has no settings"),
        (b"env = taxi", "straight quotes"),
        (b"learning_rate = 0.1\nlearning-rate = 0.2", "twice"),
        ("seed = 1".encode("utf-16"), "not UTF-8"),
        (b"#" * 2_000_000, "larger than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(capsys, tmp_path, content, cause):
    (tmp_path / "a.toml").write_bytes(content)
    assert main(["--config", str(tmp_path / "a.toml"), "--dry-run"]) == 2
    assert cause in capsys.readouterr().err


def test_nothing_is_overwritten(capsys, finished_run, tmp_path):
    (tmp_path / "config.toml").write_text("mine")
    for out, cause in (
        (finished_run, "holds another run"),
        (tmp_path, "would be overwritten"),
        (tmp_path / "config.toml" / "run", "Cannot write"),
    ):
        assert main(["--out", str(out)]) == 2 and cause in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(("flag", "names"), [("--help", FLAGGED), ("--list-inner", INNER)])
def test_each_setting_is_explained_in_one_place(capsys, flag, names):
    with pytest.raises(SystemExit, match="0"):
        main(["run", flag])
    text = capsys.readouterr().out
    explained = [x for x in FIELDS if re.search(rf"^  {spelling(x)}[ ,].*\s+\w", text, re.M)]
    assert sorted(explained) == sorted(names)
    assert sorted([*FLAGGED, *INNER]) == sorted(FIELDS)


def test_an_inner_setting_is_given_alike_everywhere(resolved, tmp_path):
    wanted = resolved("--set", "training.optimism=3", "Planning.q-batch=1k")
    assert (wanted["optimism"], wanted["q_batch"]) == (3, 1000)
    for text in (
        "optimism = 3\nq_batch = 1000",
        "training.optimism = 3\n[planning]\nq_batch = 1000",
    ):
        (tmp_path / "a.toml").write_text(text)
        assert resolved("--config", tmp_path / "a.toml") == wanted
    assert resolved("--config", tmp_path / "a.toml", "--set=training.optimism=4")["optimism"] == 4
    assert make_config({"training.optimism": 3}) == Config(optimism=3)


def test_no_advice_names_an_inner_setting_as_a_flag_or_one_that_is_gone():
    folders = ["envs", "store", "models", "agents", "analysis", "programs"]
    folders += ["benchmarks", "examples", "docs"]
    files = [x for name in folders for x in (ROOT / name).rglob("*") if x.suffix in (".py", ".md")]
    text = "\n".join(path.read_text() for path in [ROOT / "README.md", *files])
    flags = {flag.replace("-", "_") for flag in re.findall(r"--(\w[\w-]*)", text)}
    assert not flags & INNER.keys()
    assert set(re.findall(r"--set[ =]([a-z_.]+)=", text)) <= set(INNER.values())


def test_a_network_that_cannot_fit_is_refused_by_its_size(tmp_path, capsys):
    (tmp_path / "dial.py").write_text(DIAL)
    assert main(["--env", f"{tmp_path}/dial.py:dial", "--option-width=8192", "--dry-run"]) == 2
    needed = re.search(r"needs about ([\d,.]+) GB.*fewer actions", capsys.readouterr().err)
    assert float(needed[1].replace(",", "")) > 4 * 8192 * 10**6 / 1e9  # the last layer alone
