"""Tokens and passwords among a run's arguments."""

import json
import shutil

import pytest

from tapm.analysis.hiding import is_secret
from tapm.analysis.report.contents import write_report
from tapm.analysis.status import status_of
from tapm.store.rundir import RunDir

SECRET = {
    "token": "abc",
    "apiKey": "abc",
    "db_password": 123456,
    "pin": 4711,
    "server": "https://ann:abc@example.org",
    "url": "wss://example.org/play?t=abc",
    "x": "ghp_16C7e42F292c6912E7710c838347Ae178B4a",
    "id": "123e4567-e89b-12d3-a456-426614174000",
    "headers": {"Authorization": "Bearer abc"},
    "command": ["game", "--token", "abc"],
    "flags": "-p abc",
}
ORDINARY = {
    "map_name": "16x16",
    "level": "MiniGrid-DoorKey-8x8-v0",
    "file": "~/maps/große karte.txt",
    "desc": ["SFFFFFFF", "FFFHFFFG"],
    "has_key": True,
    "key_reward": 0.5,
    "max_tokens": 4096,
    "passengers": "two",
    "size": (3, 100_000),
    "limit": None,
}


@pytest.mark.parametrize("name", SECRET | ORDINARY)
def test_secrets_are_told_from_ordinary_arguments(name):
    assert is_secret(name, (SECRET | ORDINARY)[name]) == (name in SECRET)


def test_a_report_and_a_status_hold_no_secret_and_still_tell_runs_apart(finished_run, tmp_path):
    for word in ("sesame", "mellon"):
        run = RunDir(shutil.copytree(finished_run, tmp_path / f"runs/token={word},seed=0"))
        lines = run.settings_file.read_text().replace(
            "sbatch = []", f'sbatch = ["--qos=high", "--export=ALL,T={word}"]'
        )
        arguments = f'[env_args]\ntoken = "{word}"\nmap_name = "8x8"\n'
        run.write_settings(lines.replace("[env_args]\n", "") + arguments)
        run.update_summary(status="failed", error=f"The server refuses {word.upper()}.")
    page = write_report([tmp_path / "runs"], tmp_path / "page.html", figures=False).read_text()
    assert all(x in page for x in ("token=(hidden)", "token=(hidden 2)", "8x8", "--qos=high"))
    shown = page + json.dumps(status_of(run.path)["settings"])
    assert "sesame" not in shown.lower() and "mellon" not in shown.lower()
