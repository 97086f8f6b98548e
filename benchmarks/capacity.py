"""What one actor, the Reverb server, the learner and the evaluator can each sustain on one core."""

import secrets
import time

from measuring import seconds, show, use_one_core

use_one_core()

from tapm.programs.machine import find_libpython  # noqa: E402

find_libpython()

import reverb  # noqa: E402

from tapm.programs import builder, make_config  # noqa: E402
from tapm.programs.runtimes.launchpad.replay import BLOCKS, Replay, make_tables  # noqa: E402
from tapm.programs.runtimes.launchpad.server import closed_server  # noqa: E402
from tapm.programs.settings.defaults import resolve  # noqa: E402

CASES = {
    "paper": {"preset": "paper"},
    "default": {},
    "mlp": {"model": "mlp"},
    "fast, taxi-rainy": {"preset": "fast", "env": "taxi-rainy"},
    "taxi-20": {"env": "taxi-20"},
    "taxi-50, pickup-drop-goal": {"env": "taxi-50", "affordances": "pickup-drop-goal"},
}


def measure(settings: dict[str, str]) -> list[str]:
    """Each stage's time over the first fifth of a run."""
    config = resolve(make_config(settings))
    actor, learner = builder.make_actor(config, 0), builder.make_learner(config)
    evaluator = builder.make_evaluator(config)
    server = closed_server(lambda: reverb.Server(make_tables(config.replaying)))
    client, key = server.localhost_client(), secrets.token_bytes()
    replay = Replay(client, key, lambda delay: bool(time.sleep(delay)), print)
    snapshots = [snapshot for snapshot, _ in learner.start()]
    list(learner.learn(actor.collect(), True))  # compiles
    spent, first = [0.0, 0.0, 0.0], learner.env_steps
    while learner.env_steps < config.schedule.steps / 5:
        clock = [time.perf_counter()]
        actor.use(learner.core.guidance())
        block = actor.collect()
        clock.append(time.perf_counter())
        replay.put(BLOCKS, block._asdict())
        replay.get(BLOCKS, poll=0)
        clock.append(time.perf_counter())
        snapshots = [snapshot for snapshot, _ in learner.learn(block, True)] or snapshots
        clock.append(time.perf_counter())
        spent = [total + clock[n + 1] - clock[n] for n, total in enumerate(spent)]
    server.stop()
    rates = [(learner.env_steps - first) / total for total in spent]
    rates.append(config.schedule.eval_every / seconds(lambda: evaluator.evaluate(snapshots[-1]), 3))
    return [*(f"{rate / 1e6:.2f}" for rate in rates), f"{min(rates[1:]) / rates[0]:.2f}"]


if __name__ == "__main__":
    show(
        ["Million steps a second", "One actor", "Reverb", "Learner", "Evaluator", "Actors needed"],
        [[name, *measure(settings)] for name, settings in CASES.items()],
    )
