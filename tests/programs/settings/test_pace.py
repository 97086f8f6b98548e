import pytest

from tapm.programs.cli import main


@pytest.mark.parametrize(
    ("flags", "warned"),
    [
        ("--env taxi-10 --model linear", True),
        ("--env taxi-10 --model linear --affordances pickup-drop-goal", False),
        ("--env taxi-10", False),
        ("--env taxi", False),
    ],
)
def test_slow_evaluations_are_foretold(flags, warned, capsys):
    assert main(["run", "--dry-run", "--runtime=inline", *flags.split()]) == 0
    assert ("each of the 51 evaluations" in capsys.readouterr().err) == warned
