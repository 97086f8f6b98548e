"""Whole runs, start-up and report included, beside the same commands at an earlier commit.

Needs a git clone, and the extra `minigrid`. The two versions take turns.
"""

import argparse
import compileall
import os
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from measuring import TAPM, show, watch

RELEASE, ROOT = "f29be7d", Path(__file__).absolute().parents[1]
RUNS = {
    "paper": ["--preset=paper"],
    "door": ["--env=gym:minigrid:MiniGrid-DoorKey-8x8-v0", "--steps=40k"],
}


def unpack_release(folder: Path) -> None:
    """So that, with `folder` on Python's path, `tapm` is the release."""
    (package := folder / "tapm").mkdir()
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE])
    subprocess.run(["tar", "-x", "-C", package], input=archive, check=True)
    compileall.compile_dir(package, quiet=1)


def compare(name: str, repeats: int, scratch: Path) -> list[str]:
    def seconds(path: str) -> float:
        out = Path(tempfile.mkdtemp(dir=scratch), "run")
        return watch([*TAPM, *RUNS[name], "--out", out], PYTHONPATH=path).seconds

    paths = os.environ.get("PYTHONPATH", ""), str(scratch)
    turns = [[seconds(path) for path in paths] for _ in range(repeats)]
    now, then = map(median, zip(*turns, strict=True))
    return [name, f"{now:.1f}", f"{then:.1f}", f"{then / now:.2f}×"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        unpack_release(Path(folder))
        rows = [compare(name, arguments.repeats, Path(folder)) for name in arguments.runs]
    show(["Run", "Median seconds", f"At {RELEASE}", "Speed"], rows)
