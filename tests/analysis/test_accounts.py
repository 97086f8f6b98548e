"""What the report says of options, against recipes that are known."""

import re
import runpy
from functools import partial

import numpy as np
import pytest
from helpers import ROOT, run_without_report

from tapm.agents import load_model
from tapm.analysis import load_run
from tapm.analysis.accounts import accounts, gist, rulebook_of
from tapm.analysis.report.learned import learned_sections
from tapm.models.rules.described import NamedEffect, NamedOutcome, NamedRule
from tapm.programs import Config

HELD = ("nothing", "key", "ball", "box")
FIXTURES = ROOT / "tests" / "fixtures"


def told(*rows):
    """The account of one option from (state, next state, tries, completions), as an earlier format
    stored them."""
    before, after, count, completions = map(np.array, zip(*rows))
    policy = {"option_names": ["it"], "kind": "counts", "discount": 0.9, "value_names/held": HELD}
    policy |= {"feature_names": ["held", "coins", "lamp", "bell"], "feature_sizes": [4, 9, 2, 2]}
    policy |= {"tries/features": before, "tries/option": 0 * count, "tries/count": count}
    policy |= {"tries/completions": completions, "outcomes/pair": range(len(rows))}
    policy |= {"outcomes/next_features": after, "outcomes/count": count}
    policy |= {"outcomes/duration": 1 + 0 * count, "outcomes/reward": 0.0 * count}
    policy["totals/tries"] = [count.sum()]
    policy = {name: np.array(array) for name, array in policy.items()}
    (account,) = accounts(policy, rulebook_of(policy))
    return account


def idle(*states, tries=20):
    return [(state, state, tries, 0) for state in states]


def test_the_kinds_of_nowhere_are_told_apart():
    assert told(*idle((0, 0, 0, 0), (1, 3, 1, 1))).where == "never works"
    assert told(*idle((0, 0, 0, 0), tries=2)).where == "too few tries"
    assert told(*idle((0, 0, 0, 0), (1, 0, 1, 0)))[:3] == (
        "not found yet",
        [
            "no success in 40 tries",
            "Tried with: lamp = 1, held ≠ nothing",
            "Hardly or never with: coins ≥ 1, bell = 1",
        ],
        None,
    )


def test_an_effect_that_completes_no_intent_is_told_with_its_conditions():
    buys = [((0, n, 0, 0), (3, n - 2, 0, 0), 10, 0) for n in range(2, 9)]
    account = told(*buys, *idle(*((x, n, 0, 0) for x in (0, 1, 2) for n in range(5 if x else 2))))
    assert account.where == "held = nothing, coins ≥ 2"
    assert account.evidence == ["it completes no intent"]
    assert [x.what for x in account.main.outcomes] == ["held → box, coins -2"]


def test_a_doubtful_condition_is_marked_and_has_its_rival_beside_it():
    works = [((x, n, 1, 1), (x, n + 1, 1, 1), 5, 5) for x in (0, 1) for n in (0, 4)]
    account = told(*works, *idle(*((x, n, 0, 0) for x in (0, 1) for n in (0, 4))))
    assert account.where == "lamp = 1?"
    assert account.evidence[:2] == [
        "20% of its tries were there",
        "In doubt: lamp = 1 (50%) or bell = 1 (50%)",
    ]


def test_successes_that_differ_in_side_effects_are_one_outcome():
    wood, near = NamedEffect("wood", "add", 1), NamedEffect("near", "set", 2)
    ways = [(0.4, (), False, 1), (0.35, (wood, near), True, 2), (0.25, (wood,), True, 8)]
    outcomes = tuple(NamedOutcome(*x, False, steps, 0) for *x, steps in ways)
    success, failure = gist(NamedRule("chop", (), outcomes, 20))
    assert (success.what, failure) == ("wood +1", outcomes[0])
    assert (success.chance, success.duration) == pytest.approx((0.6, 4.5))


def test_the_tutorials_account_agrees_with_its_recipes_and_with_the_stored_model(workshop):
    file, out, directory = ROOT / "examples/workshop.py", workshop, load_run(workshop)
    assert directory.summary["notes"] == []
    section, rewards = learned_sections({"": directory})
    assert rewards.facts == {"radio = 1": "+1"} and "not reliable" not in section.text
    table, tutorial = section.table.set_index("Option"), runpy.run_path(str(file))
    assert table.loc["potter_0", "Chosen"] == "0%"
    folded = set(table.index[section.folded_rows.items])
    for name, (item, tools, costs, chance) in tutorial["JOBS"].items():
        where, _, evidence = table.loc[name, "Works where"].partition("\n")
        assert (name in folded) == (where in ("never works", "not found yet")) == (not chance)
        if not chance:
            continue
        assert ("completes no intent" in evidence) == (item in ("flowers", "toy"))
        room = f"{item} = 0" if tutorial["SIZES"].get(item) == 2 else f"{item} ≤ 4"
        needs = {f"{x} {'=' if x == 'coil' else '≥'} {n}" for x, n in costs.items()}
        true = needs | {room, *(f"{tool} = 1" for tool in tools)}
        assert needs <= set(re.findall(r"\w+ [=≤≥] \d", where)), name
        assert set(re.findall(r"\w+ [=≤≥] \d(?!\?)", where)) <= true, name
        if name in ("make_pick", "quarry", "make_drill", "mine", "wind_coil"):
            assert f"{tools[0]} = 1" in where  # what the others use up implies their tools
        changed = re.findall(r"(\w+) [-+→]", table.loc[name, "Outcomes"].partition("\n")[0])
        assert set(changed) == {*costs, item} - {"", None}, name
    unfolded = {x for fold in section.row_details.values() for x in fold.items}
    uncounted = partial(re.sub, r"\([^()]* tr(y|ies)\)", "")
    stored = {uncounted(str(x)) for x in load_model(out).rules}
    assert unfolded and set(map(uncounted, unfolded)) <= stored


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "The rules of all options are not reliable, so there it goes by counts alone"),
        ({"model": "tabular"}, "only say what is affordable"),
        ({"planner": "q-learning"}, "Q-learning plans with no model"),
    ],
)
def test_the_report_says_where_the_plan_does_not_go_by_the_rules(settings, words, tmp_path):
    world = {"env": f"{ROOT}/tests/support/feature_worlds.py:tangle", "env_args": {"states": 50}}
    pace = {"steps": 600, "eval_every": 600, "eval_episodes": 1, "runtime": "inline"}
    out = run_without_report(Config(**world, **pace, **settings, out=tmp_path / "run"))
    assert words in learned_sections({"": load_run(out)})[0].text


@pytest.mark.parametrize("stored", ["3/counts", "3/factored", "4/discovery", "4/factored"])
def test_an_earlier_run_gets_rules_from_its_tries(stored):
    run = load_run(FIXTURES / f"format-{stored}")
    (section,) = (x for x in learned_sections({"": run}) if x.title == "What was learned")
    assert "learned from its stored tries" in section.text
    assert section.table["Outcomes"].str.contains("steps, reward").any()
    with np.load(run.path / "policy.npz") as file:
        policy = dict(file)
    rules = rulebook_of(policy).rules
    completions = sum(x.tries * x.completes for x in rules)
    assert completions == pytest.approx(policy["tries/completions"].sum(), rel=0.02)


@pytest.mark.parametrize("stored", ["counts", "factored", "learned-options"])
def test_a_run_without_outcomes_says_that_it_must_be_resumed(stored):
    (section,) = learned_sections({"": load_run(FIXTURES / "format-2" / stored)})
    assert "tapm resume" in section.text and "Works where" not in section.table
