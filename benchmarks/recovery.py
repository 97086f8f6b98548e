"""Steps until a run has recovered from a drawn change of its world, beside starting afresh.

Each skill has a spare, which does nothing. In a change, a drawn skill that the task needs stops
working, and its spare takes over. A run learns the old world, and is resumed in the new one. The
two differ only in names, so the steps that it took in the old one are those of starting afresh.
The planning domains are AMLGym's; `planning_domains.py --help` says how to install it.
"""

import argparse
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import planning_peers as peers
from measuring import show

from tapm.analysis import load_run
from tapm.analysis.runs import first_success
from tapm.programs import api, make_config, session
from tapm.programs.machine import tune
from tapm.programs.settings.defaults import resolve
from tapm.programs.settings.domains import forget_domains

sys.path.insert(0, str(Path(__file__).absolute().parents[1] / "examples"))

import workshop

JOBS, NEEDED = dict(workshop.JOBS), list(workshop.JOBS)[:11]
PLANNING = "ferry", "grippers", "blocksworld"


class World(NamedTuple):
    """`settings` name a world, which `change` puts into its old form, or into a drawn new one."""

    settings: dict[str, Any]
    change: Callable[[np.random.Generator | None], None]
    steps: int  # before the change, and half as many follow it


def tutorial() -> World:
    """Its spares are the jobs that lead nowhere."""

    def change(rng: np.random.Generator | None) -> None:
        workshop.JOBS.update(JOBS)
        if rng:
            job, spare = rng.choice(NEEDED), f"potter_{rng.integers(21)}"
            workshop.JOBS.update({job: JOBS[spare], spare: JOBS[job]})

    return World({"env": workshop.workshop(), "eval_every": 250}, change, 4000)


def planning(name: str, folder: Path) -> World:
    text = re.sub(";.*", "", peers.domain_file(name).read_text()).rstrip().removesuffix(")")
    head, *actions = text.split("(:action")

    def change(rng: np.random.Generator | None) -> None:
        broken, parts = rng.integers(len(actions)) if rng else -1, [head]
        for number, action in enumerate(actions):
            skill, rest = action.split(maxsplit=1)
            idle = f"{rest.partition(':effect')[0]} :effect (and))"
            own, spare = (idle, rest) if number == broken else (rest, idle)
            parts += [f"(:action {skill} {own}", f"(:action spare_{skill} {spare}"]
        (folder / "domain.pddl").write_text("\n".join([*parts, ")"]))

    problems = {"problems": peers.problem_files(name, "learning")[:3]}
    settings = {"env": f"pddl:{folder}/domain.pddl", "env_args": problems, "eval_every": 10}
    return World(settings, change, 250)


def learned(world: World, out: Path, steps: int, **settings: Any) -> Path:
    forget_domains()
    given = world.settings | {"steps": steps, "eval_episodes": 5, "runtime": "inline"} | settings
    session.execute(run := session.create(resolve(make_config(given)), str(out)), report=False)
    return run.path


def solved_after(run: Path, start: int = 0) -> float:
    log = load_run(run).evaluator.query(f"env_steps > {start}")
    return first_success(log["env_steps"].to_numpy() - start, log["success_rate"].to_numpy(), 1)


def recovery(
    world: World, folder: Path, seed: int, longer: int = 1, **settings: Any
) -> list[float]:
    """The steps until all 5 episodes succeed: in the old world, and after the change."""
    world.change(None)
    run = learned(world, folder / "run", steps := longer * world.steps, seed=seed, **settings)
    before = solved_after(run)
    world.change(np.random.default_rng(seed))
    forget_domains()
    own = {} if isinstance(env := world.settings["env"], str) else {"env": env}
    session.execute(api.reopen(run, {"steps": steps * 3 // 2}, own), report=False)
    return [before, solved_after(run, steps)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=["tutorial", *PLANNING])
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    parser.add_argument("--q-learning", action="store_true", help="the tutorial with that planner")
    arguments, rows = parser.parse_args(), []
    settings: dict[str, Any] = {}
    if arguments.q_learning:
        settings = {"planner": "q-learning", "longer": 10, "eval_every": 2000}
    tune()
    for name in arguments.worlds:
        results = []
        for seed in arguments.seeds:
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch)
                world = tutorial() if name == "tutorial" else planning(name, folder)
                results.append(recovery(world, folder, seed, **settings))
                print(name, seed, *results[-1], flush=True)
        by_seed = [", ".join(f"{x:g}" for x in steps) for steps in zip(*results, strict=True)]
        rows.append([name, *by_seed, f"{median(y / x for x, y in results):.2f}"])
    show(["World", "Afresh", "After the change", "Median ratio"], rows)


if __name__ == "__main__":
    main()
