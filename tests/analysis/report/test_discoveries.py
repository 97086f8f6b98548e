"""The report on what a run has discovered, against a world whose needs are known by hand."""

import base64
import io
import itertools
import shutil

import numpy as np
import pytest
from gymnasium import spaces
from helpers import ROOT
from PIL import Image
from playwright.sync_api import expect
from showcase import KEY_NAME
from vault import FLICK, LEFT, RIGHT
from vault import OPEN as OPEN_GATE
from vault import TAKE as TAKE_KEY

from tapm.analysis import surveying
from tapm.analysis.examples import example_of
from tapm.analysis.report.cards import deck_of
from tapm.analysis.report.contents import write_report
from tapm.analysis.report.graph import HEIGHT, WIDTH, laid_out
from tapm.analysis.report.needs import Need, needs_in
from tapm.analysis.survey import Survey, discoveries_of
from tapm.envs.simulators.observation_spec import ObservationSpec
from tapm.envs.simulators.trajectory import Trajectory
from tapm.models.discovery.rules import Component
from tapm.programs import Config, run
from tapm.programs.cli import main
from tapm.store.rundir import RunDir

QUICK = {"env": f"{ROOT}/tests/support/showcase.py:showcase", "runtime": "inline", "seed": 100}
QUICK |= {"option_width": 32, "step_replays": 8, "learning_rate": 0.01, "eval_episodes": 1}
QUICK |= {"discovery_start": 1000, "trial_tries": 10**6, "eval_every": 3000}

TAKE, DROP = (f"{KEY_NAME}[4] becomes {value}" for value in (1, 0))
LIGHT, DARKEN = (f"{KEY_NAME}[6] becomes {value}" for value in (1, 0))
OPEN, WIN = f"action 4 turns {KEY_NAME}[3] from 2 to 3", "is rewarded"
NEVER = np.inf


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return run(Config(**QUICK, steps=3000, out=tmp_path_factory.mktemp("vault") / "run"))


@pytest.fixture
def copy(made, tmp_path):
    return RunDir(shutil.copytree(made, tmp_path / "run"))


def cards_of(stored):
    return {x.name: x for x in deck_of(discoveries_of(stored), Survey.of(stored)).cards}


def arrows_of(deck):
    return {(deck.cards[x.earlier].name, deck.cards[x.later].name) for x in deck.arrows}


def test_the_graph_is_the_vaults_own(made):
    deck = deck_of(discoveries_of(RunDir(made)), Survey.of(RunDir(made)))
    assert arrows_of(deck) == {(TAKE, DROP), (TAKE, OPEN), (OPEN, WIN), (LIGHT, DARKEN)}


def test_a_retired_intent_stays_in_the_graph_only_if_one_in_use_needs_it(made):
    gone = {"retired": 2000, "useless": True}
    discoveries = discoveries_of(RunDir(made))
    discoveries = tuple(x if x.name in (OPEN, WIN) else x._replace(**gone) for x in discoveries)
    deck = deck_of(discoveries, Survey.of(RunDir(made)))
    assert arrows_of(deck) == {(TAKE, OPEN), (OPEN, WIN)}


def test_a_habit_of_every_episode_is_told_from_a_need(copy, monkeypatch):
    """Each lights the lamp first, and then goes for the prize."""

    def one_way(world, solution, intents, env_steps):
        for seed in range(10):
            world.reset(seed)
            for action in [LEFT] * 5 + [FLICK] + [TAKE_KEY, OPEN_GATE, RIGHT] * 7:
                world.step(action, "of the test")
            yield surveying._taken(world, intents)

    monkeypatch.setattr(surveying, "_episodes", one_way)
    surveying.survey(copy)
    deck = deck_of(discoveries_of(copy), Survey.of(copy))
    assert arrows_of(deck) == {(TAKE, OPEN), (OPEN, WIN)}


def test_the_page_marks_the_change_and_leads_from_the_graph_to_it(made, show):
    page = show(made / "report.html")
    assert page.locator(".graph path").count() == 4 and not page.locator(".cards img").count()
    page.locator(".node", has_text=OPEN).click()
    card = page.locator("article:target")
    expect(card.locator("h3")).to_contain_text(OPEN)
    assert card.locator("mark").all_text_contents() == ["2", "3"]
    found = next(x.found for x in discoveries_of(RunDir(made)) if x.name == OPEN)
    expect(card).to_contain_text(f"found at {found:,}")
    card.locator(".needs a").click()
    expect(card.locator("h3")).to_contain_text(TAKE)
    assert card.locator("td").nth(4).text_content() == "0"
    assert card.locator("td").nth(7 + 4).text_content() == "1"
    narrow = show(made / "report.html", width=360)
    assert narrow.evaluate("document.documentElement.scrollWidth") <= 360


def test_long_names_get_labels_that_lead_to_their_cards_and_can_be_changed(copy, show):
    page = show(copy.report, width=800)
    graph = page.locator(".graph")
    assert graph.evaluate("x => x.scrollWidth <= x.clientWidth")
    label = page.locator("section", has_text="Works where").get_by_title(OPEN, exact=True).first
    assert (usual := label.text_content()).startswith("intent ")
    label.click()
    expect(page.locator("article:target h3")).to_contain_text(OPEN)
    row = page.locator("tr", has=page.get_by_role("cell", name="reward", exact=True))
    assert row.locator("td").last.text_content().strip() == "–"
    assert main(["report", str(copy.path), "--rename", usual, "<open>", "--no-figures"]) == 0
    assert show(copy.report).get_by_role("link", name="<open>", exact=True).count() >= 2


def test_a_world_that_draws_itself_is_shown_so_where_the_step_shows(copy, monkeypatch, show):
    monkeypatch.setattr(surveying, "MOST_STEPS", 400)
    monkeypatch.setenv("VAULT_DRAWS", "pictures")
    surveying.survey(copy)
    files = [base64.b64decode(x.image.partition(",")[2]) for x in cards_of(copy)[TAKE].pictures]
    assert [np.asarray(Image.open(io.BytesIO(x))).mean() for x in files] == [0, 255]
    assert all(x.cells for x in cards_of(copy)[OPEN].pictures)
    monkeypatch.setenv("VAULT_DRAWS", "text")
    surveying.survey(copy)
    card = show(write_report([copy.path])).locator(f"article:has(h3:has-text('{TAKE}'))")
    assert card.locator("pre").all_text_contents() == ["<b>hand 0</b>", "<b>hand 1</b>"]
    expect(card.get_by_text("hand 1", exact=True)).to_have_css("background-color", "rgb(128, 0, 0)")


def test_an_intent_that_no_episode_completes_is_shown_from_the_learners_steps(copy, monkeypatch):
    monkeypatch.setattr(surveying, "MOST_STEPS", 1)
    monkeypatch.setattr(surveying, "LONGEST_EPISODE", 1)
    surveying.survey(copy)
    cards = cards_of(copy)
    assert any("in 0 of" in x.evidence for x in cards.values())
    assert all(x.pictures and "too few to tell" in x.evidence for x in cards.values())


def test_only_a_report_that_is_told_to_surveys_and_a_crash_costs_only_the_drawings(
    copy, monkeypatch, command, capsys
):
    (copy.path / "survey.npz").unlink()
    monkeypatch.setenv("VAULT_DRAWS", "crash")
    command("report", copy.path, "--no-figures")
    assert copy.survey() is None and "tapm report --survey" in copy.report.read_text()
    assert main(["report", str(copy.path), "--no-figures", "--survey"]) == 0
    assert "survey failed" in capsys.readouterr().err
    assert "<mark>" in copy.report.read_text()


def test_a_run_that_has_found_nothing_has_no_survey_and_no_section(tmp_path):
    out = run(Config(**QUICK, steps=1, out=tmp_path))
    assert RunDir(out).survey() is None
    assert "What was discovered" not in (out / "report.html").read_text()


def test_one_episode_without_it_rules_a_need_out_and_a_likely_order_is_only_a_maybe():
    #         key  door  its twin  prize  a habit  waking
    episodes = [[1, 4, 4, 8, 2, 0]] * 8 + [[2, 5, 5, 7, NEVER, 0]]
    episodes += [[NEVER, NEVER, NEVER, NEVER, 1, 0]] * 20
    first, may_lead = np.array(episodes), np.array([1, 1, 1, 0, 1, 1], bool)
    needs = needs_in(first, np.full(len(first), 10), may_lead)
    sure = [Need(0, 1, True), Need(0, 2, True), Need(1, 3, True), Need(2, 3, True)]
    assert needs == [*sure, Need(5, 0, False), Need(5, 4, False)]
    assert not needs_in(first[:4], np.full(4, 10), may_lead)


def test_in_a_large_graph_arrows_point_right_and_nothing_overlaps():
    rng = np.random.default_rng(0)
    edges = [x for x in itertools.combinations(range(60), 2) if rng.random() < 0.05]
    graph = laid_out(edges)
    assert all(graph.corners[a][0] + WIDTH < graph.corners[b][0] for a, b in edges)
    for (x, y), (other_x, other_y) in itertools.combinations(graph.corners.values(), 2):
        assert abs(x - other_x) > WIDTH or abs(y - other_y) > HEIGHT
    for x, y in graph.corners.values():
        assert 0 <= x <= graph.width - WIDTH and 0 <= y <= graph.height - HEIGHT


@pytest.mark.parametrize(
    ("shape", "cell", "component", "place", "marked"),
    [
        ((6, 20, 2), (1, 15, 1), Component(0, 1, counted=3), "x[:, 12:19, 1]", [1, 3]),
        ((2, 6, 6), (1, 2, 3), Component(0, 1, counted=3), "x[1, :, :]", [2, 3]),
        ((6, 6), (2, 3), Component(0, 15), "x[:, :]", [2, 3]),
        ((40,), (20,), Component(0, 20), "x[17:24]", [0, 3]),
    ],
)
def test_of_all_that_a_step_changes_only_the_component_is_marked(
    shape, cell, component, place, marked
):
    spec = ObservationSpec(spaces.Dict({"x": spaces.Box(0, 3, shape, np.uint8)}))
    pair = np.stack([np.zeros(shape, np.uint8), np.ones(shape, np.uint8)])
    pair[(1, *cell)] = 3
    step = Trajectory((pair,), *[np.zeros(2)] * 4, np.ones((2, 1)), *[np.zeros(2)] * 3)
    example = example_of(step, component, spec)
    assert example.place == place and np.argwhere(example.marked).tolist() == [marked]
    assert example.values[:, example.marked].tolist() == [[0], [3]]
