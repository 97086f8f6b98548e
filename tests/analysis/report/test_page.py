"""The report in a real browser that has no network."""

import json
import shutil
from dataclasses import asdict

import gymnasium
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from tapm.agents.policy import load_policy, policy_arrays
from tapm.analysis.report import option_map
from tapm.analysis.report.contents import write_report
from tapm.envs import make_domain

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (found := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip(f"needs a browser on the PATH: one of {', '.join(names)}")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=QUIET)


@pytest.fixture
def show(browser):
    """Opens a page. A script error, a dialog or a request for anything else fails the test."""
    context, trouble = browser.new_context(offline=True), []
    context.set_default_timeout(120_000)

    def show(path, width=1200):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.on("request", lambda x: x.url == path.as_uri() or trouble.append(x.url))
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield show
    context.close()
    assert not trouble


def point_at(plot, across, down):
    """Moves the mouse to a place in a plot, given as shares of its width and height."""
    plot.scroll_into_view_if_needed()
    box = plot.locator(".nsewdrag").bounding_box()
    place = box["x"] + across * box["width"], box["y"] + down * box["height"]
    plot.page.mouse.move(*place, steps=3)
    return place


def test_the_map_shows_the_policy_and_the_set(show, finished_run):
    page = show(finished_run / "report.html")
    policy, plot = np.load(finished_run / "policy.npz"), page.locator(".map .plot")
    names, options = policy["option_names"], policy["affordable_options"]
    page.get_by_label("Situation").select_option(label="passenger aboard, going to B")
    page.mouse.click(*point_at(plot, 0.7, 0.3))
    state = ((1 * 5 + 3) * 5 + 4) * 4 + 3  # Gymnasium's number for row 1, column 3
    expect(page.locator(".state h3")).to_have_text(f"State {state}, row 1, column 3")
    taken, affordable = names[policy["choice"][state]], options[policy["affordable_mask"][state]]
    assert page.locator(".state .option").all_inner_texts() == [taken, *names[affordable]]

    page.get_by_label("Show").select_option(label="where drop_23 is affordable")
    expect(page.locator(".key")).to_contain_text("not affordable")
    column = policy["affordable_mask"][:, list(names[options]).index("drop_23")]
    assert plot.evaluate("plot => plot.data[0].z") == column[19::20].reshape(5, 5).tolist()


def test_arrows_point_where_gymnasium_goes(finished_run):
    env, policy = gymnasium.make("Taxi-v4").unwrapped, load_policy(finished_run)
    for state, heading in enumerate(option_map._map(finished_run)["heading"]):
        policy.reset()
        action = policy.act(state)
        moved = env.P[state][action][0][1] // 20 != state // 20
        assert heading == ([180, 0, 90, 270][action] if moved else None)


def test_a_sweeps_curves_answer_to_hover_and_legend_in_a_narrow_window(show, sweep):
    page = show(write_report([sweep], figures=False), width=420)
    assert page.evaluate("document.documentElement.scrollWidth") == 420
    success, returns = page.locator(".chart .plot").all()[:2]
    assert success.evaluate("plot => plot.data.filter(trace => trace.fill).length") == 2
    point_at(success, 0.35, 0.5)
    expect(success.locator(".hoverlayer")).to_contain_text("threshold=0.25 : 0.3")

    success.locator(".legend .legendtoggle").first.click()
    for plot in (success, returns):
        expect(plot.locator(".scatterlayer .trace")).to_have_count(2)  # one line and its band
    page.get_by_label("Run").select_option(label="threshold=0.75, seed 0")
    expect(page.locator(".state")).to_contain_text("The policy takes")


def test_markup_stays_text_and_a_domain_needs_no_layout(show, own_run, copy, markup, tmp_path):
    other = copy("<i>run", summary={"status": "failed", "error": markup}, affordances=markup)
    page = show(write_report([own_run, other], tmp_path, figures=False))
    page.mouse.click(*point_at(page.locator(".map .plot"), 0.5, 0.15))
    expect(page.locator(".state h3")).to_have_text("State 1")
    visible = markup.partition("\x1b")[0]
    for place in (".state .taken", ".key", ".map .hoverlayer", ".legend", "table"):
        expect(page.locator(place).first).to_contain_text(visible)
    assert page.locator("img, b, i").count() == 0


def test_a_huge_map_and_a_long_log_make_a_small_page(show, copy):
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
