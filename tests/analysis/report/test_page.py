"""The report's map and its text, in a browser."""

import json
from dataclasses import asdict

import gymnasium
import numpy as np
import pandas as pd
import pytest
from feature_worlds import world
from helpers import ROOT
from playwright.sync_api import expect

from tapm.agents import load_policy
from tapm.analysis.report import option_map
from tapm.analysis.report.contents import write_report
from tapm.envs import make_domain
from tapm.models.stored.choices import policy_arrays
from tapm.programs import Config, run
from tapm.store.rundir import RunDir

SIDES = ("y", "height"), ("x", "width")


def test_the_map_shows_the_policy_and_the_set(show, point_at, finished_run):
    page = show(finished_run / "report.html")
    policy, plot = np.load(finished_run / "policy.npz"), page.locator(".map .plot")
    names, options = policy["option_names"], policy["affordable_options"]
    page.get_by_label("Situation").select_option(label="passenger aboard, going to B")
    page.mouse.click(*point_at(plot, 0.7, 0.3))
    state = ((1 * 5 + 3) * 5 + 4) * 4 + 3  # Gymnasium's number for row 1, column 3
    expect(page.locator(".state h3")).to_have_text(f"State {state}, row 1, column 3")
    taken, affordable = names[policy["choice"][state]], options[policy["affordable_mask"][state]]
    assert page.locator(".state .option").all_inner_texts() == [taken, *names[affordable]]

    page.get_by_label("Situation").focus()
    page.mouse.click(*point_at(plot, 0.7, 0.3))
    page.keyboard.press("ArrowDown")
    expect(page.locator(".state h3")).to_have_text(f"State {state + 100}, row 2, column 3")

    page.get_by_label("Show").select_option(label="where drop_23 is affordable")
    expect(page.locator(".key")).to_contain_text("not affordable")
    column = policy["affordable_mask"][:, list(names[options]).index("drop_23")]
    assert plot.evaluate("plot => plot.data[0].z") == column[19::20].reshape(5, 5).tolist()


def test_arrows_point_where_gymnasium_goes(finished_run):
    env, policy = gymnasium.make("Taxi-v4").unwrapped, load_policy(finished_run)
    drawn = option_map._map(RunDir(finished_run), RunDir(finished_run).policy())
    for state, heading in enumerate(drawn["heading"]):
        policy.reset()
        action = policy.act(state)
        moved = env.P[state][action][0][1] // 20 != state // 20
        assert heading == ([180, 0, 90, 270][action] if moved else None)


def test_a_stored_map_has_things_in_their_cells_and_no_policy_once_over(show, tmp_path):
    page = show(write_report([ROOT / "tests/fixtures/format-1/taxi"], tmp_path), width=800)
    situation, plot = page.get_by_label("Situation"), page.locator(".map .plot")
    offered = situation.locator("option").all_inner_texts()
    assert len(offered) == 16 and "passenger at R, going to R" not in offered
    situation.select_option(label="passenger at Y, going to B")
    area = plot.locator(".nsewdrag").bounding_box()

    def cells(thing):
        box = thing.bounding_box()
        return {
            tuple(
                int(5 * (box[at] + end * box[size] - area[at]) / area[size]) for at, size in SIDES
            )
            for end in (0, 1)
        }

    for letter, place in zip("RGYB", gymnasium.make("Taxi-v4").unwrapped.locs):
        assert cells(plot.locator(".annotation", has_text=letter)) == {place}
    assert [cells(mark) for mark in plot.locator("path.point").all()] == [{(4, 0)}, {(4, 3)}]
    page.get_by_label("Show").select_option(label="where drop_4 is affordable")
    expect(page.locator(".key")).to_contain_text("drives to G (row 0, column 4), and does a drop")


def test_the_keyboard_walks_the_map_to_where_episodes_end(show, own_run):
    page = show(own_run / "report.html")
    page.locator(".map .plot").press("ArrowLeft")
    expect(page.locator(".state")).to_contain_text("State 3")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".state")).to_contain_text("State 6No episode goes on here")
    assert page.locator(".map .plot").evaluate("plot => plot.data[0].z")[2] == [None] * 3


def test_markup_stays_text_and_a_domain_needs_no_layout(
    show, point_at, own_run, copy, markup, tmp_path
):
    other = copy("<i>run", summary={"status": "failed", "error": markup}, affordances=markup)
    page = show(write_report([own_run, other], tmp_path, figures=False))
    page.mouse.click(*point_at(page.locator(".map .plot"), 0.5, 0.15))
    expect(page.locator(".state h3")).to_have_text("State 1")
    visible = markup.partition("\x1b")[0]
    for place in (".state .taken", ".key", ".map .hoverlayer", ".legend", "table"):
        expect(page.locator(place).first).to_contain_text(visible)
    assert page.locator("img, b, i").count() == 0


def test_rules_unfold_as_text_and_fit_a_narrow_page(show, markup, tmp_path):
    def act(state, option, rng):
        if option == markup:
            state[markup] = int(rng.integers(4))
        return 0, False

    options = [markup, *(f"idle {n}" for n in range(12))]
    env = world({markup: 4}, options, lambda rng: {}, act, max_steps=10)
    out = run(Config(env=env, steps=400, eval_every=400, eval_episodes=1, out=tmp_path / "run"))
    page, visible = show(out / "report.html", width=800), markup.partition("\x1b")[0]
    rule, idle = page.locator(".listing").first, page.get_by_role("cell", name="idle 11")
    expect(rule).to_be_hidden()
    expect(idle).to_be_hidden()
    page.locator(".details summary").first.click()
    page.get_by_text("12 options that have not been seen to work").click()
    expect(rule).to_contain_text(visible)
    expect(idle).to_be_visible()
    assert page.locator("img, b, i").count() == 0
    page.wait_for_function("document.documentElement.scrollWidth <= 800")


def test_pages_of_a_live_run_and_of_one_that_failed_at_once(show, point_at, copy):
    live = copy("live", success=[0.5], summary={"status": "running", "finished": None})
    with RunDir(live).lock():
        page = show(write_report([live]))
    expect(page.locator("#section-1")).to_contain_text("Running at")
    point_at(page.locator(".chart").first, 0.5, 0.5)
    expect(page.locator(".readout").first).to_have_text("environment steps: 00.5")

    failed = copy("failed", summary={"status": "failed", "error": "step() raised KeyError"})
    for name in ("policy.npz", "evaluator.csv", "learner.csv"):
        (failed / name).unlink()
    results = show(write_report([failed])).locator("#section-1")
    expect(results).to_contain_text("Failed at 0 of 2,000,000 steps")
    expect(results).to_contain_text("step() raised KeyError")


@pytest.mark.slow
def test_a_huge_map_and_a_long_log_make_a_small_page(show, point_at, copy):
    run, domain = copy(), make_domain("taxi-50")
    choice = np.full(domain.num_states, domain.option_names.index("drop_49"))
    arrays = policy_arrays(domain, choice, domain.affordance_sets["pickup-drop-goal"])
    np.savez(run / "policy.npz", **arrays, env_steps=1)
    (run / "layout.json").write_text(json.dumps(asdict(domain.layout)))
    steps = np.arange(30_000)
    log = pd.DataFrame({"env_steps": steps, "reward_loss": np.sin(steps) + 2})
    log.to_csv(run / "learner.csv", index=False)

    path = write_report([run])
    assert path.stat().st_size < 2_600_000
    page = show(path)
    page.mouse.click(*point_at(page.locator(".map .plot"), 0.81, 0.21))
    expect(page.locator(".state")).to_contain_text("row 10, column 40")
    expect(page.locator(".state")).to_contain_text("Affordable: 8")
    expect(page.get_by_role("button", name="CSV, thinned")).to_have_count(1)
