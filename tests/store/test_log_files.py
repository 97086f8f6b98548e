import csv
import re

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tapm.envs import UsageError
from tapm.store import logs
from tapm.store.checkpoints import Checkpoint
from tapm.store.rundir import RunDir

COLUMNS = ("env_steps", "option", "rate")


@pytest.fixture
def run(tmp_path):
    return RunDir(tmp_path)


def rows_of(steps, names):
    return [{"env_steps": steps, "option": name, "rate": -0.5} for name in names]


def test_any_name_stays_text_and_has_a_tag_of_its_own(run):
    names = ["=1+2", "'=1", "'a", "-x", "@a", "a\rb", "a\nb", 'a,"b"', "007", "x/same", "y/same"]
    logs.Log(run, "options", COLUMNS).write(rows_of(0, [*names, "/a/set.npz"]))
    logs.Log(run, "options", COLUMNS)  # opening it rewrites it
    assert logs.read_log(run, "options")[:-1] == rows_of(0, names)
    with run.log_file("options").open(newline="") as file:
        cells = list(csv.reader(file))
    assert [x[1] for x in cells[1:6]] == ["'=1+2", "''=1", "'a", "'-x", "'@a"]
    assert cells[6] == ["0", "a\rb", "-0.5"]
    tags = EventAccumulator(str(run.events("options"))).Reload().Tags()["scalars"]
    assert tags == [f"rate/{name}" for name in [*names, "set.npz"]]


def test_columns_are_kept_and_added(run):
    run.log_file("options").write_text("note,env_steps,option\n=A1,0,a\n")
    log = logs.Log(run, "options", COLUMNS)
    log.write([{"env_steps": 5, "option": "a", "rate": 1, "new": 2}])
    expected = "note,env_steps,option,rate,new\n=A1,0,a,,\n,5,a,1,2\n"
    assert run.log_file("options").read_text() == expected


def test_only_the_rows_of_an_unfinished_last_snapshot_are_dropped(run):
    run.log_file("options").write_text("env_steps,option\n0,a\n5,a\n5,b\n9,a\n")
    assert not logs.Log(run, "options", COLUMNS, rows_per_step=2).has(9)
    assert [row["env_steps"] for row in logs.read_log(run, "options")] == [0, 5, 5]


@pytest.mark.parametrize(("unevaluated", "kept"), [([], [0, 5]), ([5], [0])])
def test_a_last_row_with_no_line_end_is_kept_if_it_was_finished(run, unevaluated, kept):
    run.log_file("options").write_text("env_steps,option\n0,a\n5,a")
    arrays = {f"snapshot-{n}/env_steps": np.array(x) for n, x in enumerate(unevaluated)}
    logs.rewind(run, Checkpoint(5, arrays))
    assert [row["env_steps"] for row in logs.read_log(run, "options")] == kept


@pytest.mark.parametrize("names", [["a", "b"], ["a\n1,b,2\n"] * 3, list(map(str, range(2000)))])
def test_the_last_row_comes_from_the_end_of_the_file(run, names, monkeypatch):
    rows = [row for steps in range(6000 // len(names)) for row in rows_of(steps, names)]
    run.log_file("options").write_text(logs.format_lines([COLUMNS, *(x.values() for x in rows)]))
    if len(names) == 2:
        monkeypatch.delattr(logs, "read_log")
    assert logs.last_row(run, "options") == rows[-len(names)]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_any_line_end_reads_the_same(run, end):
    run.log_file("options").write_bytes(f"env_steps,option,rate{end}0,a,-0.5{end}5,".encode())
    assert logs.read_log(run, "options") == rows_of(0, ["a"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"env_steps;option\n0;a\n", "save it with commas"),
        (b"env_steps,option\n0,a\n\x005,a\n", "line 3"),
        (b"env_steps,option,note\n0,a\n", "line 2 has 2 cells, and the header 3"),
        (b'env_steps,option\n0,"a\n5,a\n', "line 3 is no CSV"),
        (b'env_steps,option,rate\n0,a,1\n5,a,"0,5"\n', "line 3 has '0,5' where rate needs"),
        (b"env_steps,option\n,a\n", "line 2 has '' where env_steps needs"),
        (b"env_steps,option\n0,\xe9\n", "not UTF-8"),
        ("env_steps,option\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_damage_is_named(run, content, cause):
    run.log_file("options").write_bytes(content)
    with pytest.raises(UsageError, match=re.escape(cause)):
        logs.read_log(run, "options")
