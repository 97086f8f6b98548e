import re
import shlex
import subprocess

import pytest
import tomli
from helpers import ROOT

from tapm.envs import UsageError
from tapm.programs.cli import main
from tapm.programs.sweep.plan import expand


def points(text, **flags):
    return expand(tomli.loads(text), flags).points


def values(text, *names, **flags):
    return [
        tuple(getattr(p.settings.config, name) for name in names) for p in points(text, **flags)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "threshold = [0.1, 0.5]\nseeds = [0, 1]",
        "seed = [0, 1]\nthreshold = ['0.1', '0.5']",
        "seeds = 2\n[grid]\nthreshold = [0.1, 0.5]",
        "threshold = 0.9\nseed = 7\n[Grid]\nThreshold = [0.1, 0.5]\nseeds = 2",
        "seeds = 2\n[[grid]]\nthreshold = 0.1\n[[grid]]\nthreshold = 0.5",
    ],
)
def test_ways_to_write_one_grid(text):
    assert values(text, "threshold", "seed") == [(0.1, 0), (0.1, 1), (0.5, 0), (0.5, 1)]
    assert points(text)[1].name == "threshold=0.1,seed=1"


def test_a_list_of_planning_sets_is_one_run_unless_nested_or_in_the_grid():
    both, each = [(("everything", "learned"),)], [(("everything",),), (("learned",),)]
    assert values("plan_affordances = ['everything', 'learned']", "plan_affordances") == both
    assert values("plan_affordances = [['everything'], ['learned']]", "plan_affordances") == each
    assert values("grid.plan_affordances = ['everything', 'learned']", "plan_affordances") == each


@pytest.mark.parametrize("name", ["optimism", "training.optimism", "grid.training.optimism"])
def test_an_inner_setting_varies_too(name):
    assert values(f"{name} = [1, 3]", "optimism") == [(1,), (3,)]
    assert points(f"{name} = [1, 3]")[1].name == "optimism=3,seed=0"


def test_set_overrides_the_file(tmp_path, capsys):
    (tmp_path / "a.toml").write_text("training.optimism = [1, 3]\nthreshold = [0.1, 0.5]")
    words = ["sweep", f"{tmp_path}/a.toml", "--dry-run", f"--out={tmp_path}/runs"]
    assert main([*words, "--set", "training.optimism=2"]) == 0
    assert "threshold=0.1,seed=0" in (listed := capsys.readouterr().out)
    assert "optimism" not in listed


def test_arguments_of_the_domain_vary_too():
    text = (
        "env = 'taxi-rainy'\nenv_args.option_seed = 1\ngrid.env_args.rainy_probability = [0.7, 1]"
    )
    assert values(text, "env_args") == [
        ({"option_seed": 1, "rainy_probability": 0.7},),
        ({"option_seed": 1, "rainy_probability": 1},),
    ]


def test_flags_override_the_file_which_overrides_the_preset():
    text = "preset = 'paper'\nlearning-rate = 0.5\nsteps = ['1M', '2M']"
    found = values(text, "env", "learning_rate", "steps", "runtime", steps="3k")
    assert found == [("taxi-paper", 0.5, 3000, "inline")]


def test_the_example_is_valid():
    assert len(points((ROOT / "examples/sweep.toml").read_text())) == 12


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("threshold = [0.5, 1.5]", "(In the run with threshold = 1.5.)"),
        ("affordances = ['everything', 'pickup-dorp']", "Did you mean 'pickup-drop'?"),
        ("[grid]\nlearning_rte = [1, 2]", "Did you mean 'learning_rate'?"),
        ("[base]\nsteps = 5", "no table [base]"),
        ("[[runs]]\nsteps = 5", "no table [runs]"),
        ("grid = [1, 2]", "grid must be a table"),
        ("threshold = []", "leaves no run"),
        ("seeds = '0-3'", "seeds must be a list"),
        ("seeds = 0", "seeds must be a list"),
        ("seed = 1\nseeds = [2, 3]", "seed is set twice"),
        ("seeds = 2\n[grid]\nseeds = 3", "Keep one"),
        ("[grid]\npartition = ['a', 'b']", "holds for the whole sweep"),
        ("runtime = ['inline', 'slurm']", "all runs of a sweep go to Slurm or none"),
        ("seeds = 10000\nthreshold = [0, 1]", "20,000 runs, and the limit is 10,000"),
        ("# nothing yet", "has no settings"),
        ("threshold = [0.1 0.5]", "not valid TOML"),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_written(text, message, tmp_path, capsys):
    (tmp_path / "grid.toml").write_text(text)
    assert main(["sweep", str(tmp_path / "grid.toml"), "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_file_from_windows_gives_the_same_runs(tmp_path, capsys):
    clean = 'affordances = ["everything", "learned"]\nseeds = 2\n'
    saved = '\ufeff\r\n  affordances=[ "everything ",\r\n"learned", ]\t\r\n\r\nseeds = 2 '
    listings = []
    for text in (clean, saved):
        (tmp_path / "grid.toml").write_bytes(text.encode())
        assert main(["sweep", str(tmp_path / "grid.toml"), "--dry-run"]) == 0
        listings.append(capsys.readouterr().out)
    assert listings[0] == listings[1] and "4 to do" in listings[0]


def test_equal_runs_are_one(tmp_path, capsys):
    (tmp_path / "grid.toml").write_text("steps = ['5k', 5000, 5e3]\nseeds = [1, 1]")
    assert main(["sweep", str(tmp_path / "grid.toml"), "--dry-run"]) == 0
    assert "1 to do" in capsys.readouterr().out


def test_a_value_cannot_lead_out_of_the_directory():
    with pytest.raises(UsageError, match="Unknown"):
        points("affordances = ['../x', 'everything']")
    names = [point.name for point in points("affordances = ['random:600', 'zeta:0.1']")]
    assert names == ["affordances=random_600,seed=0", "affordances=zeta_0.1,seed=0"]


def test_a_dry_run_on_slurm_prints_an_array_whose_elements_share_the_runs(tmp_path, capsys):
    (tmp_path / "grid.toml").write_text("seeds = 3\nruntime = 'slurm'\npartition = 'short'")
    out = tmp_path / "my résultats"
    words = ["sweep", str(tmp_path / "grid.toml"), "--out", str(out), "--time", "5", "--dry-run"]
    assert main([*words, "--jobs", "2"]) == 0
    script = capsys.readouterr().out
    for option in ("--array=0-1", "--partition=short", "--time=5"):
        assert f"#SBATCH {option}\n" in script
    commands = [shlex.split(line) for line in re.findall(r"set -- (.*) ;;", script)]
    runs = [str(out / "runs" / f"seed={seed}") for seed in range(3)]
    assert [c[c.index("--runs") + 1 :] for c in commands] == [runs[::2], runs[1:2]]
    assert not out.exists()


def test_only_the_runs_with_networks_are_in_the_array_with_gpus(tmp_path, capsys):
    grid = "env = 'gym:FrozenLake-v1'\nmodel = ['tabular', 'mlp']\nseeds = 40\ngpus = 1"
    (tmp_path / "grid.toml").write_text(grid)
    assert main(["sweep", str(tmp_path / "grid.toml"), "--runtime=slurm", "--dry-run"]) == 0
    _, networks, counts = capsys.readouterr().out.split("#!/bin/sh")
    assert "--gpus=1" in networks and networks.count("model=mlp") == 40
    assert "--gpus" not in counts and counts.count("model=tabular") == 40
    assert "--array=0-24\n" in networks and "--array=0-24\n" in counts


def test_an_array_element_imports_nothing_from_the_working_directory(tmp_path, capsys):
    (tmp_path / "grid.toml").write_text("runtime = 'slurm'")
    (tmp_path / "numpy.py").write_text("raise SystemExit('a file of the user')")
    assert main(["sweep", str(tmp_path / "grid.toml"), "--dry-run"]) == 0
    (line,) = re.findall(r"set -- (.*) ;;", capsys.readouterr().out)
    command = [*shlex.split(line), "--help"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.startswith("usage: tapm job"), done.stderr
