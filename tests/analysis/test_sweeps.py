import pytest

from tapm.analysis import load_run, load_sweep
from tapm.envs import UsageError


def test_a_sweep_is_one_frame_with_its_settings_as_columns(sweep):
    rows = load_sweep(sweep)
    assert len(rows) == 6 * 4 and rows.columns.is_unique and rows["run"][0] == "runs/0.25-0"
    means = rows.query("env_steps == 100").groupby("threshold")["success_rate"].mean()
    assert means.to_dict() == pytest.approx({0.25: 0.3, 0.75: 0.7})
    assert set(rows["plan_affordances"]) == {"learned"} and rows["seed"].dtype == int
    assert rows.groupby(list(rows), dropna=False).ngroups == len(rows)


def test_runs_may_lack_a_setting_or_have_no_rows_yet(copy, tmp_path):
    first = copy("a", env_args={"size": [2, 3]})
    copy("b")
    (copy("c") / "learner.csv").unlink()
    rows = load_sweep(tmp_path, log="learner")
    assert list(rows.query("run == 'a'")["reward_loss"][1:]) == list(
        load_run(first).learner["reward_loss"][1:]
    )
    assert rows.groupby("run")["env_args.size"].first().to_dict() == {"a": (2, 3), "b": None}
    assert load_sweep(tmp_path / "c", log="learner").empty
    with pytest.raises(UsageError, match="Did you mean 'learner'"):
        load_sweep(tmp_path, log="learn")
