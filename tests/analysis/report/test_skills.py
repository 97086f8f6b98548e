"""What the report says of a world of objects."""

import re

import object_worlds
import pytest
from helpers import ROOT, run_without_report

from tapm.analysis import load_run
from tapm.analysis.report.contents import write_report
from tapm.analysis.report.learned import learned_sections
from tapm.programs import Config
from tapm.programs.cli import main


def learn(out, env, steps):
    settings = {"runtime": "inline", "eval_every": steps, "eval_episodes": 2}
    return run_without_report(Config(env=env, steps=steps, out=out / "run", **settings))


def sections_of(run):
    return {x.title: x for x in learned_sections({"": load_run(run)})}


def rows_of(run):
    table = sections_of(run)["What was learned"].table
    return {row["Skill"]: row for row in table.to_dict("records")}


@pytest.fixture(scope="module")
def post(tmp_path_factory):
    return learn(tmp_path_factory.mktemp("post"), f"{ROOT}/examples/post.py:post", 120)


def test_each_skill_has_its_rule_its_tries_and_its_doubts(post):
    rows = rows_of(post)
    assert list(rows) == ["drive(to)", "load(x)", "unload(x)"]
    assert sum(row["Tries"] for row in rows.values()) == 120
    where, tries, *_ = rows["load(x)"]["Works where"].split("\n")
    town = re.search(r"at\(x, (\w+)\)", where)[1]
    assert f"here({town})" in where and re.fullmatch(r"\d+ tries there", tries)
    assert "aboard(x)" in rows["load(x)"]["Outcomes"]
    # Roads go both ways, so no try can tell which of the two directions a drive needs.
    assert re.search(r"In doubt: .*road\(.*\(\d+%\)", rows["drive(to)"]["Works where"])


def test_the_calls_are_counted_and_an_episode_is_listed(post):
    sections = sections_of(post)
    possible, affordable = map(float, sections["Calls"].facts.values())
    assert possible == 4 + 2 + 2 and 2 <= affordable <= 2 + 2  # two roads, and the two parcels
    episode = sections["One episode"]
    done = episode.table.query("Worked == 'yes'")["Call"].tolist()
    assert "The episode succeeded" in episode.text and done[-1].startswith("unload(")
    for parcel in ("parcel0", "parcel1"):
        assert done.index(f"load({parcel})") < done.index(f"unload({parcel})")


def test_the_page_has_no_figures_of_a_table_of_values(post):
    assert main(["report", str(post)]) == 0
    page = (post / "report.html").read_text()
    assert "unload(x)" in page and "Affordable calls" in page
    for title in ("Set size", "Size of the affordance set", "Planning iterations", "Planning time"):
        assert title not in page


def test_a_skill_with_two_ways_shows_both(tmp_path):
    where = rows_of(learn(tmp_path, object_worlds.vault(), 300))["open(x)"]["Works where"]
    assert "Also where" in where and "oiled(x)" in where and "armed" in where


def test_every_variable_is_defined_by_a_fact_that_is_true(tmp_path):
    """`read` needs a desk not to be dark, which alone would not say which desk."""
    where = rows_of(learn(tmp_path, object_worlds.library(), 150))["read(x)"]["Works where"]
    lines = [x for x in where.split("\n") if not x.startswith(("In doubt", "Perhaps"))]
    defined = re.findall(r"(?<!not )(?:seated\(|lies\(x, )(desk\d*)", " ".join(lines))
    assert "not dark(" in where and set(re.findall(r"desk\d*", where)) == set(defined)


def test_names_stay_text_and_a_failure_is_not_shown_as_a_success(tmp_path, show):
    markup = "</script><img/src=x/onerror=alert`1`><b>"

    class Marked(object_worlds.Stage):
        """Its goal cannot be reached, and one of its skills does nothing."""

        SKILLS = {"mark": {markup: markup}, "wait": {}}  # noqa: RUF012

        def lay_out(self, rng):
            self.goal = {("never", x) for x in self.some(markup, self.size)}

        def mark(self, x):
            self.set((markup, x))

    run = learn(tmp_path, object_worlds.staged(Marked, 2, 30), 60)
    assert rows_of(run)["wait"]["Works where"].startswith("not found yet")
    page = show(write_report([run]))
    text = page.locator("body").text_content()
    assert f"mark({markup})" in text and f"{markup}({markup})" in text
    assert f"mark({markup}0)" in text and "No episode of that evaluation succeeded" in text
    assert page.locator("section img, section b").count() == 0
