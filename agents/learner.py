"""The learner: fits the option model and the affordance classifier, and takes snapshots."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..envs import Affordances, Task, Transitions
from ..models.interface import OPTIMIZER, Arrays, Classifier, OptionModel, nest, unnest
from ..models.sets import learned_set
from .messages import Row, Snapshot

MEANS = ("transition_loss", "duration_loss", "reward_loss", "affordance_loss", "masked_share")
COLUMNS = ("env_steps", "transitions", "affordance_set_size", *MEANS)


@dataclass(frozen=True)
class Schedule:
    steps: int
    eval_every: int

    def next_snapshot(self, last: int) -> int:
        return min((last // self.eval_every + 1) * self.eval_every, self.steps)


class Learner:
    def __init__(
        self,
        task: Task,
        model: OptionModel,
        classifier: Classifier | None,
        fixed: Affordances | None,
        threshold: float,
        schedule: Schedule,
    ) -> None:
        """The loss is masked by `fixed`, or by the classifier's set if that is None."""
        self._task, self._model, self._classifier = task, model, classifier
        self._fixed, self._threshold, self._schedule = fixed, threshold, schedule
        self._learned: Affordances | None = None
        self._steps = self._transitions = 0
        self._last_snapshot = -1
        self._rest: Transitions | None = None  # of the block in which the budget ran out
        self._sums: Counter[str] = Counter()

    @property
    def env_steps(self) -> int:
        return max(self._steps, self._last_snapshot)

    @property
    def finished(self) -> bool:
        return self._last_snapshot >= self._schedule.steps

    @property
    def affordances(self) -> Affordances:
        """The set to collect and learn with."""
        return self._fixed or self._newest()

    def start(self) -> Iterator[tuple[Snapshot, Row]]:
        """The snapshot at step 0, or what an extended budget has left to do."""
        if self._last_snapshot < 0:
            for name, array in self.save().items():  # better now than at the first checkpoint
                if np.asarray(array).dtype.hasobject:
                    raise TypeError(f"save() must give arrays of numbers, and {name!r} is none.")
            yield self._snapshot(0)
        if self._rest is not None and not self.finished:
            rest, self._rest = self._rest, None
            yield from self.learn(rest, fresh=True)

    def learn(self, block: Transitions, fresh: bool) -> Iterator[tuple[Snapshot, Row]]:
        """Trains on a block, pausing for each snapshot that falls due inside it.

        The snapshot at step N has seen exactly the options that were over by then, so the curves
        of all runs line up. A block that is not `fresh` is a replay, and costs no steps.
        """
        while not self.finished:
            due = self._schedule.next_snapshot(self._last_snapshot)
            clock = self._steps + np.cumsum(block.steps) * fresh
            cut = int(np.searchsorted(clock, due, side="right"))
            if cut:
                self._update(block.rows(slice(cut)))
                self._steps = int(clock[cut - 1])
            if cut == block.size and self._steps < due:
                return
            block = block.rows(slice(cut, None))
            yield self._snapshot(due)
        self._rest = block

    def _update(self, batch: Transitions) -> None:
        # Masked before the classifier sees the outcomes, or the model would get only lucky ones.
        means, affordable = {}, self.affordances.contains(batch.state, batch.option)
        if self._classifier is not None:
            means, self._learned = self._classifier.update(batch) or {}, None
        means |= self._model.update(batch, affordable) or {}
        means["masked_share"] = 1 - affordable.mean()
        self._sums.update({name: float(mean) * batch.size for name, mean in means.items()})
        self._sums["rows"] += batch.size
        self._transitions += batch.size

    def _newest(self) -> Affordances:
        assert self._classifier is not None
        self._learned = self._learned or learned_set(self._classifier, self._task, self._threshold)
        return self._learned

    def _snapshot(self, env_steps: int) -> tuple[Snapshot, Row]:
        weights = {k: v for k, v in self._model.save().items() if not k.startswith(OPTIMIZER)}
        affordances = self.affordances if self._classifier is None else self._newest()
        row = {
            "env_steps": env_steps,
            "transitions": self._transitions,
            "affordance_set_size": self.affordances.size,
            **{name: self._sums[name] / self._sums["rows"] for name in MEANS if name in self._sums},
        }
        self._last_snapshot, self._sums = env_steps, Counter()
        return Snapshot(env_steps, weights, affordances), row

    def save(self) -> Arrays:
        return {
            "counters": np.array([self._steps, self._transitions, self._last_snapshot]),
            **nest("sums", {name: np.array(value) for name, value in self._sums.items()}),
            **nest("model", self._model.save()),
            **nest("classifier", self._classifier.save() if self._classifier else {}),
            **nest("rest", {} if self._rest is None else self._rest._asdict()),
        }

    def restore(self, arrays: Arrays) -> None:
        self._steps, self._transitions, self._last_snapshot = arrays["counters"].tolist()
        self._sums = Counter({name: x.item() for name, x in unnest("sums", arrays).items()})
        self._model.restore(unnest("model", arrays))
        if self._classifier is not None:
            self._classifier.restore(unnest("classifier", arrays))
        rest = unnest("rest", arrays)
        self._rest, self._learned = Transitions(**rest) if rest else None, None
