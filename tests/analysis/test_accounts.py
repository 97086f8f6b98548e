"""What the report says of options, against recipes that are known."""

import itertools
import re
import runpy

import numpy as np
import pytest
from helpers import ROOT

from tapm.analysis import load_run
from tapm.analysis.accounts import accounts
from tapm.analysis.conditions import Feature, Tries, in_words, rule_for
from tapm.analysis.report.learned import learned_sections
from tapm.programs import Config, run

STATES = np.array(list(itertools.product(range(4), repeat=5)))
AMOUNTS = [Feature(name, 4) for name in "abcde"]
HELD = ("nothing", "key", "ball", "box")


def rule(chance, features=AMOUNTS, seed=0):
    worked = np.random.default_rng(seed).binomial(2, chance * np.ones(len(STATES)))
    return in_words(rule_for(Tries(STATES, np.full(len(STATES), 2), worked), features), features)


@pytest.mark.parametrize("seed", range(5))
def test_a_rule_names_what_is_needed_despite_chance_and_strays(seed):
    a, b, c, d, e = STATES.T
    needs = (a >= 2) & (b <= 2) & (c == 1) & (d >= 1) & (d <= 2)
    assert rule(np.where(needs, 0.7, 0.002), seed=seed) == "a ≥ 2, b ≤ 2, c = 1, 1 ≤ d ≤ 2"
    assert rule(0.5, seed=seed) == ""
    assert rule((a >= 1) * np.where(e <= 1, 0.9, 0.4), seed=seed) == "a ≥ 1"  # e only helps


def test_a_category_is_named_and_has_no_order():
    features, held = [Feature("held", 4, HELD), *AMOUNTS[1:]], STATES[:, 0]
    assert rule(1.0 * (held == 2), features) == "held = ball"
    assert rule(1.0 * (held != 1), features) == "held ≠ key"
    assert rule(1.0 * np.isin(held, [1, 3]), features) == "held = key or box"


def told(*rows):
    """The account of one option from (state, next state, tries, completions), over two features."""
    before, after, count, completions = map(np.array, zip(*rows))
    policy = {"option_names": ["it"], "feature_names": ["held", "coins"], "feature_sizes": [4, 9]}
    policy |= {"value_names/held": HELD, "tries/features": before, "tries/option": 0 * count}
    policy |= {"tries/count": count, "tries/completions": completions}
    policy |= {"tries/changed": count * (before != after).any(axis=1)}
    policy |= {"outcomes/pair": range(len(rows)), "outcomes/next_features": after}
    policy |= {
        "outcomes/count": count,
        "outcomes/duration": 1 + 0 * count,
        "outcomes/reward": 0 * count,
    }
    (account,) = accounts({name: np.array(array) for name, array in policy.items()})
    return tuple(cell.partition("\n")[0] for cell in account)


def test_the_kinds_of_nowhere_are_told_apart_and_nothing_is_averaged():
    def idle(*states, tries=20):
        return [(state, state, tries, 0) for state in states]

    assert told(*idle((0, 0), (1, 0), (0, 3)))[0] == "never works"
    assert told(*idle((0, 0), (1, 0)))[0] == "maybe never tried where it could work"
    assert told(*idle((0, 0), tries=2))[0] == "too few tries"
    assert told(*idle((0, 0)), ((0, 2), (3, 0), 2, 2))[0] == "too few tries to tell where"
    drifts = [((0, 2), (0, 1), 30, 0), ((0, 5), (0, 8), 30, 0)]
    assert told(*drifts)[0] == "maybe never tried where it could work"
    assert told(*drifts, *idle((1, 0)))[0] == "completes no intent, and has no regular effect"
    buys = [((0, 2), (3, 0), 70, 0), ((0, 5), (1, 3), 30, 0)]
    assert told(*idle((2, 2), (2, 5), tries=100), *buys) == (
        "completes no intent, but has an effect: held = nothing, coins ≥ 2",
        "held → box (70%), coins -2",
    )


def test_the_tutorials_account_agrees_with_its_recipes(tmp_path):
    file, out = ROOT / "examples/workshop.py", tmp_path / "run"
    settings = {"steps": 12_000, "eval_every": 12_000, "eval_episodes": 10, "runtime": "inline"}
    directory = load_run(run(Config(env=f"{file}:workshop", **settings, out=out)))
    assert directory.summary["notes"] == []
    table = learned_sections({"": directory})[0].table.set_index("Option")
    assert table["Tries"].min() > 10 and table.loc["potter_0", "Chosen"] == "0%"
    tutorial = runpy.run_path(str(file))
    for name, (item, tools, costs, chance) in tutorial["JOBS"].items():
        sure, _, maybe = table.loc[name, "Works where"].partition("\n")[0].partition("; maybe ")
        if not chance:
            assert "never" in sure
            continue
        assert ("completes no intent" in sure) == (item in ("flowers", "toy"))
        room = f"{item} = 0" if tutorial["SIZES"].get(item) == 2 else f"{item} ≤ 4"
        needs = {f"{x} {'=' if x == 'coil' else '≥'} {n}" for x, n in costs.items()}
        true = needs | {room, *(f"{tool} = 1" for tool in tools)}
        assert needs <= set(re.findall(r"\w+ [=≤≥] \d", sure)) <= true, name
        if name in ("make_pick", "quarry", "make_drill", "mine", "wind_coil"):
            assert f"{tools[0]} = 1" in sure + maybe  # what the others use up implies their tools
        changes = table.loc[name, "Changes"].partition("\n")[0].split(", ")
        assert set(changes) == {f"{x} -{n}" for x, n in costs.items()} | {f"{item} +1"} - {" +1"}


@pytest.mark.parametrize("stored", ["counts", "factored", "learned-options"])
def test_a_run_without_outcomes_says_what_it_can(stored):
    (section,) = learned_sections({"": load_run(ROOT / "tests/fixtures/format-2" / stored)})
    assert "only sum up its classifier" in section.note and "Tries" not in section.table
    assert section.table["Works where"].str.contains("agrees with the classifier").any()
