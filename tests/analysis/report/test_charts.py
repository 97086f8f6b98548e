"""Charts and tables, by what a reader does with them: click, resize, hover, type and download."""

from io import BytesIO
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from tapm.analysis.report.charts import Chart
from tapm.analysis.report.contents import write_report
from tapm.analysis.report.page import Section, write_page

NAMES = [
    f"affordances=pickup-drop-goal, learning_rate=0.003, a curve with a long name {n}"
    for n in range(14)
]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    pair = pd.DataFrame({"series": [*"aaabbb"], "x": [0, 100, 200] * 2, "y": [5, 4, 3, 9, 8, 7]})
    pair = pair.assign(low=[0, -1, 2, 8, 7, 6], high=pair["y"] + 1.5)
    many = pd.DataFrame(
        {"series": name, "x": x, "y": n} for n, name in enumerate(NAMES) for x in (1e3, 2.9e5)
    )
    charts = [
        Chart("loss", "The loss", "steps", "y", pair, log_y=True),
        Chart("plain", "Plain", "steps", "y", pair),
        Chart("many", "Many curves", "samples", "y", many, log_x=True),
        Chart("wide", "Wide", "samples", "y", many.assign(x=[1, 900] * 14), log_x=True),
    ]
    table = pd.DataFrame({f"setting_{n}": ["unbreakable"] * 2 for n in range(9)})
    table["Verdict"] = ["holds\n2×", "does not hold"]
    path = tmp_path_factory.mktemp("charts") / "report.html"
    write_page(path, "Charts", [Section("All runs", figures=charts, table=table)])
    return path


def sizes(page):
    return [(box["width"], box["height"]) for box in boxes(page.locator(".chart .nsewdrag"))]


def boxes(things):
    return things.evaluate_all("all => all.map(each => each.getBoundingClientRect().toJSON())")


def download(page, button):
    with page.expect_download() as started:
        button.press("Enter")
    return started.value


def test_charts_keep_their_size_and_nothing_is_cut_off(show, report):
    page = show(report)
    before = sizes(page)
    page.get_by_role("button", name="a", exact=True).first.click()
    for plot in page.locator(".plot").all()[:2]:
        expect(plot.locator(".scatterlayer .trace")).to_have_count(2)  # b and its band
    assert sizes(page) == before and min(height for _, height in before) > 200
    page.locator("summary").first.click()
    for width in (800, 420, 1200):
        page.set_viewport_size({"width": width, "height": 900})
        page.wait_for_function(
            "[...document.querySelectorAll('.plot')].every(x => x.layout.width == x.clientWidth)"
        )
        assert [height for _, height in sizes(page)] == [height for _, height in before]
        things = page.locator("td, button:visible, figure")
        assert max(box["right"] for box in boxes(things)) <= width
        for plot in page.locator(".plot").all():
            ticks = boxes(plot.locator(".xtick text"))
            assert len(ticks) > 1 and all(a["right"] < b["left"] for a, b in pairwise(ticks))
    expect(page.get_by_role("button", name=NAMES[-1])).to_be_visible()
    assert sizes(page) == before


def test_a_band_to_zero_fills_a_log_axis_and_hover_gives_the_interval(show, point_at, report):
    page = show(report)
    chart, many = page.locator(".chart").first, page.locator(".chart").nth(2)
    area, band = (chart.locator(name).first.bounding_box() for name in (".nsewdrag", ".js-fill"))
    assert band["y"] + band["height"] == pytest.approx(area["y"] + area["height"], abs=2)
    point_at(chart, 0.5, 0.5)
    expect(chart.get_by_role("status")).to_have_text("steps: 100a: 4 (-1 to 5.5)b: 8 (7 to 9.5)")
    point_at(many, 0.95, 0.01)
    expect(many.get_by_role("status")).to_have_text(f"samples: 290,000{NAMES[-1]}: 13")
    expect(chart.get_by_role("status")).to_be_empty()

    page.mouse.move(*point_at(chart, 0.3, 0.5))
    page.mouse.down()
    place = point_at(chart, 0.7, 0.5)
    page.mouse.up()
    expect(chart.locator(".xtick").first).not_to_have_text("0")
    for _ in range(10):  # Plotly allows 300 ms between the clicks, which a busy machine can miss
        page.mouse.dblclick(*place, delay=20)
        page.wait_for_timeout(500)
        if chart.locator(".xtick").first.text_content() == "0":
            break
    expect(chart.locator(".xtick").first).to_have_text("0")


def test_the_keyboard_reads_zooms_filters_and_downloads_in_the_dark(browser, show, report):
    page = show(report)
    chart, reset = page.locator(".chart").first, page.get_by_role("button", name="Reset zoom")
    if browser.browser_type.name == "chromium":  # Firefox cannot be told to turn dark
        page.emulate_media(color_scheme="dark")
        expect(chart.locator(".xtick text").first).to_have_css("fill", "rgb(228, 232, 237)")
        assert np.median(Image.open(BytesIO(chart.screenshot())).convert("L")) < 40
    for key in ["Tab"] * 5 + ["End", "+"]:  # past a link and three downloads
        page.keyboard.press(key)
    expect(chart.get_by_role("status")).to_contain_text("steps: 200a: 3 (2 to 4.5)")
    expect(reset).to_be_visible()
    for key in ("Escape", "Tab", "Tab", "Shift+Enter"):
        page.keyboard.press(key)
    expect(reset).to_be_hidden()
    expect(chart.get_by_role("button", pressed=True)).to_have_text("b")
    if browser.browser_type.name == "firefox":  # it saves the files, but Playwright is not told
        return

    data = download(page, chart.get_by_role("button", name="CSV"))
    assert data.suggested_filename == "Charts_loss.csv"
    table = pd.read_csv(data.path())
    assert set(table["run"]) == {"Charts"} and "loss" in table and "y" not in table
    assert list(table["loss_low"]) == [0, -1, 2, 8, 7, 6]
    saved = download(page, chart.get_by_role("button", name="PNG"))
    assert saved.suggested_filename == "Charts_loss.png"
    picture = Image.open(saved.path()).convert("L")
    assert np.median(picture) == 255 and np.asarray(picture)[:90].min() < 50  # the title's ink
    drawing = download(page, page.get_by_role("button", name="SVG").nth(2)).path().read_text()
    assert all(f">{text}<" in drawing for text in ["Many curves", "Charts", *NAMES])
    assert "& does not hold" in download(page, page.get_by_text("LaTeX")).path().read_text()
    assert page.locator(".verdict.good, .verdict.bad").all_inner_texts() == [
        "holds",
        "does not hold",
    ]


def test_readouts_outlive_redraws_that_change_nothing(show, point_at, report):
    page = show(report)
    chart = page.locator(".chart").nth(1)

    def narrow():
        for width in range(1200, 1188, -3):
            page.set_viewport_size({"width": width, "height": 900})

    def double_click():
        page.mouse.dblclick(*point_at(chart, 0.3, 0.5), delay=20)

    for act in (narrow, lambda: chart.locator(".plot").press("Escape"), double_click):
        act()
        point_at(chart, 0.5, 0.5)
        expect(chart.get_by_role("status")).to_contain_text("steps: 100a: 4")
        page.mouse.move(0, 0)
        chart.locator(".plot").press("End")
        expect(chart.get_by_role("status")).to_contain_text("steps: 200a: 3")


def test_gaps_lone_points_and_curves_that_start_hidden(show, tmp_path):
    y = [1, 2, None, 3, None, *range(15)]
    gaps = pd.DataFrame({"series": "a", "x": range(20), "y": y}).eval("low = y - 1\nhigh = y + 1")
    both = pd.concat([gaps, gaps.assign(series="b")])
    one = pd.DataFrame({"series": ["a"], "x": [20_000], "y": [2676]})
    charts = [Chart("g", "G", "x", "y", both, hidden=("b",)), Chart("o", "O", "x", "y", one)]
    write_page(tmp_path / "r.html", "R", [Section("S", figures=charts)])
    page = show(tmp_path / "r.html")
    first, second = page.locator(".chart").all()
    expect(page.get_by_text("Drag across a chart to zoom")).to_have_count(1)
    expect(first).to_contain_text("1 of 2 curves start hidden")
    assert first.locator(".js-fill").get_attribute("d").count("M") == 3
    assert first.evaluate("x => x.querySelector('.plot').data[1].y") == y
    assert sum(box["width"] > 1 for box in boxes(first.locator(".point"))) == 1
    first.get_by_role("button", name="b", exact=True).click()
    expect(first.locator(".scatterlayer .trace")).to_have_count(4)
    assert second.locator(".xtick").all_text_contents() == ["0", "5k", "10k", "15k", "20k"]
    assert second.locator(".ytick").all_text_contents()[:3] == ["0", "500", "1000"]


def test_a_sweeps_page_in_a_narrow_window(show, point_at, sweep):
    page = show(write_report([sweep], figures=False), width=420)
    assert page.evaluate("document.documentElement.scrollWidth") <= 420
    point_at(page.locator(".chart").first, 0.35, 0.5)
    expect(page.locator(".readout").first).to_contain_text(
        "threshold=0.25: 0.3 (0.05159 to 0.5484)"
    )
    page.get_by_role("combobox", name="Run").select_option(label="threshold=0.75, seed 0")
    expect(page.locator(".state")).to_contain_text("The policy takes")
