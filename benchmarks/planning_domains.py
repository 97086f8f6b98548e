"""Calls until a planning domain is learned, beside OLAM; and the planner beside pyperplan.

The domains are AMLGym's. A domain is *learned* when the policy solves 9 in 10 of those `solving`
problems that the same planner solves with the true rules where nothing fails. Every call counts,
the failed ones too. OLAM learns on the same `learning` problems, and each of its models is given to
our planner and judged in the same way, after the same numbers of calls.

The domains of `DESIGN` have served to choose the default settings, and the others have not.

The peers are for this benchmark only. AMLGym would bring PyTorch, so install them like this:

    uv pip install --no-deps amlgym==1.0.14 olam==1.0.4
    uv pip install -c constraints.txt pyperplan pyyaml scikit-learn clingo==5.8.0 \\
        unified-planning==1.3.0 up-fast-downward==0.5.2

All limits are in CPU time. What does not depend on our learner is kept in the file `--cache`.
"""

import argparse
import math
import signal
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import planning_peers as peers
from measuring import TAPM, show, watch
from platformdirs import user_cache_path

from tapm.agents.evaluation.players import Player
from tapm.agents.learner import Learner
from tapm.agents.policies.simulator import SimulatorSolution
from tapm.envs import Simulator, make_domain
from tapm.envs.domains.pddl import true_operators
from tapm.envs.domains.pddl.actions import Operator
from tapm.envs.domains.pddl.reading import read_domain
from tapm.envs.inputs import read_word
from tapm.envs.simulators.faults import Enough, Pulse
from tapm.models.objects.schemas import stated
from tapm.programs import builder, make_config
from tapm.programs.machine import tune
from tapm.programs.settings.defaults import resolve
from tapm.programs.settings.resolved import Settings

# fmt: off
DESIGN = [
    "barman", "childsnack", "elevators", "floortile", "goldminer", "matchingbw", "nomystery",
    "parking", "satellite", "spanner",
]
HELD_OUT = [
    "blocksworld", "depots", "ferry", "grippers", "miconic", "npuzzle", "rovers", "sokoban", "tpp",
    "transport",
]
# fmt: on
GROUPS = {"design": DESIGN, "held-out": HELD_OUT, "all": DESIGN + HELD_OUT}
LEARNERS = "tapm", "everything", "olam"
SECONDS = 60  # for a planner on one problem, and for OLAM on one domain
SPARE_SECONDS, SLOWER = 3, 5  # a learned model gets these, and that many times the true rules' time
FIRST_SNAPSHOT = 4  # calls


class Growing(NamedTuple):
    """A learner's schedule, with each snapshot `growth` times as late as the one before."""

    steps: int
    growth: float

    def next_snapshot(self, last: int) -> int:
        return min(max(math.ceil(last * self.growth), FIRST_SNAPSHOT), self.steps)


def solutions(settings: Settings, schedule: Growing) -> Iterator[tuple[int, SimulatorSolution]]:
    """Learns as the inline runtime does, but stores nothing. Yields the calls and the policy."""
    algorithm = builder.algorithm(settings)
    learner, solve = Learner(algorithm.core(), schedule), algorithm.solver()
    actors = [builder.make_actor(settings, n) for n in range(settings.actors)]
    snapshots = learner.start()
    for turn in count():
        for snapshot, _ in snapshots:
            yield snapshot.env_steps, next(iter(solve(snapshot)))[1]
        if learner.finished:
            return
        (actor := actors[turn % len(actors)]).use(learner.core.guidance())
        snapshots = learner.learn(actor.collect(), fresh=True)


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Leaves the block once it has had this much CPU time."""

    def stop(*_: object) -> None:
        raise Enough

    signal.signal(signal.SIGPROF, stop)
    with suppress(Enough, SystemError):  # which Numba makes of it, if the time ends in its code
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)


def solves(solution: SimulatorSolution, world: Simulator, seed: int, seconds: float) -> bool:
    with closing(Player(world, Pulse())) as player, within(seconds):
        return bool(player.play(solution, [seed])[0].succeeded)
    return False


class Trial:
    """All that is measured on one domain."""

    def __init__(self, name: str, arguments: argparse.Namespace, cache: peers.Cache) -> None:
        self._name, self._arguments, self._cache = name, arguments, cache
        self._file, self._tests = peers.domain_file(name), peers.problem_files(name, "solving")
        self._worlds: dict[Path, Simulator] = {}

    def calls(self, learner: str, seed: int) -> float:
        """After how many calls the domain is learned, or infinity."""
        arguments, limits = self._arguments, self._limits
        schedule = Growing(arguments.calls, arguments.growth)
        if learner == "olam":
            models = self._of_olam(seed, schedule)
        elif learner == "tapm":
            models = solutions(self._settings(seed=seed), schedule)
        else:
            schedule = Growing(arguments.random_calls, arguments.growth**2)
            given = {"affordances": "everything", "steps": schedule.steps}
            models = solutions(self._settings(seed=seed, **given), schedule)
        order = sorted(limits, key=limits.__getitem__)
        learned = (n for n, model in models if n and self._is_learned(model, order, seed))
        return next(learned, math.inf) if limits else math.inf

    def seconds(self, learner: str, seed: int, calls: int) -> float:
        """What a new process takes for so many calls, start-up included, on the default runtime."""
        arguments, start = self._arguments, time.perf_counter()
        if learner == "olam":
            peers.olam(self._name, arguments.problems, arguments.failure, seed, SECONDS, calls)
            return time.perf_counter() - start
        problems = peers.problem_files(self._name, "learning")[: arguments.problems]
        world = f"problems={list(map(str, problems))}", f"failure={arguments.failure}"
        flags = ["--env", f"pddl:{self._file}", "--env-args", *world, "--seed", seed, "--no-report"]
        flags += ["--steps", calls, "--eval-every", calls, "--eval-episodes", 1]
        with tempfile.TemporaryDirectory() as folder:
            return watch([*TAPM, *flags, "--out", f"{folder}/run"]).seconds

    @cached_property
    def by_true_rules(self) -> list[dict[str, Any]]:
        """Whether each test problem `is_solved` by our planner, and in how many `seconds`."""
        key = "true rules", self._name, *self._arguments.set
        return self._cache.get(key, self._plan_by_true_rules, self._arguments.plan_again)

    @cached_property
    def by_pyperplan(self) -> list[dict[str, Any]]:
        seconds = self._arguments.pyperplan
        return [
            self._cache.get(
                ("pyperplan", x.name, seconds), lambda x=x: peers.pyperplan(self._name, x, seconds)
            )
            for x in self._tests
        ]

    @cached_property
    def _limits(self) -> dict[Path, float]:
        """The seconds that a learned model gets for each problem which the true rules solve."""
        results = zip(self._tests, self.by_true_rules, strict=True)
        return {
            file: min(SPARE_SECONDS + SLOWER * x["seconds"], SECONDS)
            for file, x in results
            if x["is_solved"]
        }

    def _is_learned(self, solution: SimulatorSolution, order: list[Path], seed: int) -> bool:
        """Stops as soon as the answer is known. Problems that fail move to the front of `order`."""
        failed, spare = [], len(order) // 10
        for file in order:
            if file not in self._worlds:
                self._worlds[file] = self._world(file, self._arguments.failure)
            failed += [file] * (not solves(solution, self._worlds[file], seed, self._limits[file]))
            if len(failed) > spare:
                order.sort(key=lambda x: x not in failed)
                return False
        return True

    def _plan_by_true_rules(self) -> list[dict[str, Any]]:
        """The time is that of reading a problem and playing it to its end."""
        solution, results = self._stated(true_operators(self._file)), []
        solves(solution, self._world(self._tests[0], 0), 0, SECONDS)  # which compiles the search
        for file in self._tests:
            start = time.process_time()
            is_solved = solves(solution, self._world(file, 0), 0, SECONDS)
            results.append({"is_solved": is_solved, "seconds": time.process_time() - start})
        return results

    def _of_olam(self, seed: int, schedule: Growing) -> Iterator[tuple[int, SimulatorSolution]]:
        """Its newest model at each snapshot where that has changed. If no call fails by chance,
        one run serves for all seeds."""
        failure = self._arguments.failure
        given = self._name, self._arguments.problems, failure, seed if failure else 0, SECONDS
        models = self._cache.get(("olam", *given), lambda: peers.olam(*given))["models"]
        due = 0
        while models and due < schedule.steps:
            due = schedule.next_snapshot(due)
            if known := [operators for calls, operators in models if calls <= due]:
                models = models[len(known) :]
                yield due, self._stated(Operator(*x) for x in known[-1])

    def _stated(self, operators: Iterable[Operator]) -> SimulatorSolution:
        """A policy with default settings, and with these rules in place of learned ones."""
        blank, world = self._blank
        by_name, constants = {x.name: x for x in operators}, read_domain(self._file).constants
        features, schemas = blank.plan.schemas[0].book.terms, []
        for skill in world.options:
            operator = by_name[skill.name]
            variables: dict[str, Any] = {name: types[-1] for name, types in constants.items()}
            variables |= {name: n for n, name in enumerate(operator.parameters)}
            needs = _literals(operator.positive, operator.negative, variables)
            makes = _literals(operator.add, operator.delete, variables)
            schemas.append(stated(skill.parameters, needs, makes, features, world.discount))
        return blank._replace(plan=blank.plan._replace(schemas=tuple(schemas)))

    @cached_property
    def _blank(self) -> tuple[SimulatorSolution, Simulator]:
        """The policy of a run that has learned nothing yet, and that run's domain."""
        settings = self._settings()
        return next(solutions(settings, Growing(1, 1)))[1], builder.algorithm(settings).domain

    def _settings(self, **given: Any) -> Settings:
        problems = peers.problem_files(self._name, "learning")[: self._arguments.problems]
        env_args = {"problems": problems, "failure": self._arguments.failure}
        own = {"env": f"pddl:{self._file}", "env_args": env_args, "runtime": "inline"}
        return resolve(make_config(own | given, dict(map(read_word, self._arguments.set))))

    def _world(self, problem: Path, failure: float) -> Simulator:
        return make_domain(f"pddl:{self._file}", problems=problem, failure=failure)


def _literals(true: Sequence, false: Sequence, variables: dict[str, Any]) -> list[tuple]:
    """Atoms as `stated` takes them, each with its truth value."""
    return [
        ((name, *map(variables.__getitem__, terms)), value)
        for atoms, value in ((true, True), (false, False))
        for name, *terms in atoms
    ]


def _shown(calls: float) -> str:
    return f"{calls:g}" if calls < math.inf else "–"


def compare_learners(trials: dict[str, Trial], arguments: argparse.Namespace) -> None:
    medians, rows = {x: [] for x in arguments.learners}, []
    for name, trial in trials.items():
        rows.append(row := [name, sum(x["is_solved"] for x in trial.by_true_rules)])
        for learner, own in medians.items():
            start = time.process_time()
            calls = [trial.calls(learner, seed) for seed in arguments.seeds]
            own.append(median(calls))
            row.append(f"{_shown(own[-1])} ({', '.join(map(_shown, calls))})")
            if arguments.seconds and calls[0] < math.inf:
                row[-1] += f", {trial.seconds(learner, arguments.seeds[0], int(calls[0])):.1f} s"
            print(
                f"{name}, {learner}: {row[-1]} in {time.process_time() - start:.0f} s", flush=True
            )
    rows.append(["Median", "", *(_shown(median(x)) for x in medians.values())])
    rows.append(["Learned", "", *(sum(y < math.inf for y in x) for x in medians.values())])
    show(["Domain", "Solved by true rules", *(f"Calls: {x} (by seed)" for x in medians)], rows)
    if {"tapm", "everything"} <= medians.keys():
        pairs = zip(medians["tapm"], medians["everything"], strict=True)
        ratio = median(min(theirs, arguments.random_calls) / ours for ours, theirs in pairs)
        print(f"Calls drawn at random take at least {ratio:.1f} times as many, in the median.")


def compare_planners(trials: dict[str, Trial], seconds: float) -> None:
    rows = []
    for name, trial in trials.items():
        pairs = zip(trial.by_true_rules, trial.by_pyperplan, strict=True)
        read = [x for x in pairs if "is_unread" not in x[1]]  # by pyperplan's parser
        both = [x for x in read if all(y["is_solved"] for y in x)]
        results = [[x[n] for x in read] for n in (0, 1)]
        solved = [sum(x["is_solved"] and x["seconds"] <= seconds for x in y) for y in results]
        rows.append([name, *solved, *(sum(x[n]["seconds"] for x in both) for n in (0, 1))])
        print(*rows[-1], flush=True)
    rows.append(["All", *map(sum, list(zip(*rows, strict=True))[1:])])
    header = ["Domain", "Solved", "By pyperplan", "Seconds where both solve", "Of pyperplan"]
    show(header, [[*row[:3], *(f"{x:.1f}" for x in row[3:])] for row in rows])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--domains", nargs="+", choices=[*GROUPS, *GROUPS["all"]], default=["design"])
    add("--learners", nargs="*", choices=LEARNERS, default=LEARNERS)
    add("--pyperplan", type=float, metavar="SECONDS", help="also compare the planners")
    add("--seconds", action="store_true", help="also time the first seed, with start-up")
    add("--seeds", nargs="+", type=int, default=range(5))
    add("--failure", type=float, default=0.0, help="the chance that a call fails")
    add("--problems", type=int, default=3, help="how many of the smallest are learned on")
    add("--calls", type=int, default=1000, help="the most that a learner gets")
    add("--random-calls", type=int, default=100_000, help="and the most for `everything`")
    add("--growth", type=float, default=1.25, help="of the calls from one judgement to the next")
    add("--set", nargs="+", default=[], metavar="NAME=VALUE", help="settings of our runs")
    add("--cache", type=Path, default=user_cache_path("tapm") / "planning_domains.json")
    add("--plan-again", action="store_true", help="with the true rules, as the planner has changed")
    if (arguments := parser.parse_args()).growth <= 1:
        parser.error("--growth must be above 1")
    tune()
    names, cache = (x for y in arguments.domains for x in GROUPS.get(y, [y])), arguments.cache
    trials = {name: Trial(name, arguments, peers.Cache(cache)) for name in names}
    if arguments.learners:
        compare_learners(trials, arguments)
    if arguments.pyperplan:
        compare_planners(trials, arguments.pyperplan)


if __name__ == "__main__":
    main()
