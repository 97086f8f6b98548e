"""What rules are worth where most states are never seen, with default settings, by seed.

Name the parts to run, or none for all:
  tutorial   steps until 9 episodes in 10 succeed, for each learner, and the time spent planning
  goals      after 20k steps of the tutorial, the share of 20 new goals that `plan` reaches
  warehouse  success after 10k steps, with a new goal in each episode
  tangle     success where outcomes follow no rule, with rules and by counts alone
  objects    success in a world with many objects, after learning among a few
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from measuring import show

from tapm.agents import plan
from tapm.agents.evaluation.fresh import evaluate
from tapm.analysis import load_run
from tapm.analysis.runs import first_success
from tapm.envs import UsageError, make_domain
from tapm.programs import make_config, session
from tapm.programs.machine import tune
from tapm.programs.settings.defaults import resolve

ROOT = Path(__file__).absolute().parent.parent
TUTORIAL, SUPPORT = f"{ROOT}/examples/workshop.py:workshop", ROOT / "tests" / "support"
LEARNERS: dict[str, dict[str, Any]] = {
    "rules with affordances": {"steps": 6000, "eval_every": 500},
    "rules, all options": {"steps": 40_000, "eval_every": 2000, "affordances": "everything"},
    "q-learning": {"steps": 40_000, "eval_every": 2000, "planner": "q-learning"},
}
LARGER = {  # each world, and the arguments of the one that it is played in
    f"{ROOT}/examples/post.py:post": {"towns": 40, "parcels": 20},
    **{f"{SUPPORT}/object_worlds.py:{x}": {"size": 30} for x in ("library", "river", "garden")},
}


def learn(seed: int, env: str, steps: int, **settings: Any) -> Path:
    given = {"env": env, "steps": steps, "eval_every": steps, "eval_episodes": 1, "seed": seed}
    config = make_config(given | settings | {"runtime": arguments.runtime})
    run = session.create(resolve(config), Path(tempfile.mkdtemp(dir=scratch), "run"))
    assert (ended := session.execute(run, report=False))["status"] == "completed", ended
    return run.path


def tutorial() -> Iterator[tuple[str, list[float]]]:
    for name, settings in list(LEARNERS.items())[: None if arguments.controls else 1]:
        logs = [load_run(learn(x, TUTORIAL, eval_episodes=10, **settings)).evaluator for x in seeds]
        yield name, [first_success(x["env_steps"], x["success_rate"], 0.9) for x in logs]
        last = [x.iloc[-1].fillna(0) for x in logs]
        seconds = [x["planning_seconds"] + x.get("search_seconds", 0) for x in last]
        yield "  its last plan and one episode's search, in ms", [1000 * x for x in seconds]


def goals() -> Iterator[tuple[str, list[float]]]:
    yield "new goals reached", [reached(learn(x, TUTORIAL, 20_000), x) for x in seeds]


def reached(run: Path, seed: int) -> float:
    """The goals are the states in which a script's episodes stand after drawn jobs, so each can be
    reached. A goal asks for all features' values there, and no try of the run has ended in it."""
    from workshop import JOBS

    domain, rng, results = make_domain(TUTORIAL), np.random.default_rng([seed, 33]), []
    with np.load(run / "policy.npz") as stored:
        met = {tuple(x) for x in stored["outcomes/next_features"].tolist()}
    while len(results) < 20:
        goal, cost, length = dict.fromkeys(domain.sizes, 0), 0.0, rng.uniform(30, 120)
        while cost < length and not goal["radio"]:
            item, tools, uses, chance = list(JOBS.values())[rng.integers(len(JOBS))]
            is_able = all(goal[x] for x in tools) and all(goal[x] >= n for x, n in uses.items())
            if item and chance and is_able and goal[item] < domain.sizes[item] - 1:
                goal |= {x: goal[x] - n for x, n in uses.items()} | {item: goal[item] + 1}
                cost += 2.5 / chance
        if tuple(goal.values()) not in met:
            results.append(arrives(run, goal, len(results)))
    return float(np.mean(results))


def arrives(run: Path, goal: dict[str, int], seed: int) -> bool:
    try:
        env, policy = make_domain(TUTORIAL).make_env(), plan(run, goal, seed=seed)
    except UsageError:
        return False
    (observation, info), ends = env.reset(seed=seed), ()
    while not any(ends) and not goal.items() <= observation.items():
        observation, _, *ends, info = env.step(policy.act(observation, info))
    return goal.items() <= observation.items()


def success(world: str, steps: int, **settings: Any) -> list[float]:
    runs = (learn(x, f"{SUPPORT}/feature_worlds.py:{world}", steps, **settings) for x in seeds)
    return [evaluate(run, 100)["success_rate"] for run in runs]


def warehouse() -> Iterator[tuple[str, list[float]]]:
    yield "rules", success("warehouse", 10_000)
    yield "counts alone", success("warehouse", 10_000, model="tabular")


def tangle() -> Iterator[tuple[str, list[float]]]:
    yield "rules", success("tangle", 5000)
    yield "counts alone", success("tangle", 5000, model="tabular")


def objects() -> Iterator[tuple[str, list[float]]]:
    for env, larger in LARGER.items():
        runs, start = [learn(x, env, 500) for x in seeds], time.perf_counter()
        name = env.rpartition(":")[2]
        yield name, [evaluate(run, 10, env_args=larger)["success_rate"] for run in runs]
        yield "  seconds for an episode", [(time.perf_counter() - start) / 10 / len(runs)]


if __name__ == "__main__":
    parts = {x.__name__: x for x in (tutorial, goals, warehouse, tangle, objects)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    parser.add_argument("--runtime")
    parser.add_argument("--controls", action=argparse.BooleanOptionalAction, default=True)
    arguments, rows = parser.parse_args(), []
    seeds = arguments.seeds
    sys.path.insert(0, str(ROOT / "examples"))
    tune()
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.parts:
            for name, values in parts[part]():
                rows.append(
                    [part, name, f"{median(values):.4g}", ", ".join(f"{x:.4g}" for x in values)]
                )
                print(*rows[-1], sep=" | ", flush=True)
    show(["Part", "What", "Median", "By seed"], rows)
