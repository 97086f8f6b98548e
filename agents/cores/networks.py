"""Fitting networks to a simulator's features, and planning with them as the data come."""

import numpy as np
from scipy.special import ndtri

from ...envs.simulators.experience import Experience
from ...models.affordances.interface import Affords, are_affordable
from ...models.exploration.values import ValueTries, detour_scale
from ...models.factored.learning import Networks
from ...models.factored.q_function import NetworkQFunction, NetworksPlan
from ...models.interface import weights_of
from ...models.networks.trainer import WEIGHTS, read_params
from ...models.totals import Evidence, Totals, first_tries, unchanged
from ...store.arrays import Arrays, Stateful, flatten, nest, unnest

SHOWN = 6000  # rows that stand for all


class OnlineNetworks(Stateful):
    """Rounds follow the rows and not the clock, so a seed fixes them.

    It publishes a running average of the weights, which is far less noisy than the newest.
    """

    STATE = ("_networks", "_tries", "_totals", "_rounds", "_trained_on", "_averages", "_guidance")

    version = 0  # its actors keep no count of their own tries under a plan

    def __init__(
        self,
        networks: Networks,
        totals: Totals,
        fixed: Affords | None,
        exploring: tuple[float, float],
        seed: int,
    ) -> None:
        """The set is `fixed`, or the classifier's if that is None.

        `exploring` is the share of a curious actor's choices that go by the bonus, and the share
        of its bonus that a pruned pair keeps.
        """
        self._task, self._networks, self._totals = networks.task, networks, totals
        self._history, self._tries = networks.history, ValueTries(networks.task)
        self._factoring = networks.factoring
        self._fixed, (self._detours, self._pruned_bonus), self._seed = fixed, exploring, seed
        self._rounds = self._trained_on = 0
        self._averages = self._weights()
        self._publish()

    @property
    def set_size(self) -> int:
        """In the remembered states, by a sample of them."""
        states = self._history.tries().spread(SHOWN).features
        share = self._history.rows.size / max(len(states), 1)
        return round(np.count_nonzero(self._q_function.affordable(states)) * share)

    def read(self, arrays: Arrays) -> Experience:
        return Experience.checked(arrays, self._task)

    def update(self, batch: Experience) -> dict[str, float]:
        affordable = are_affordable(self._q_function.by_intents, batch)
        first, losses = first_tries(batch), {}
        self._tries.add(batch)
        self._totals.add(batch)
        self._history.add(batch, first)
        while self._history.added >= (due := self._next_round()):
            self._trained_on, losses = due, self._round()
        return losses | {"masked_share": 1 - affordable.mean()}

    def forget(self, keep: np.ndarray) -> None:
        self._history.forget(keep)
        self._tries.forget(keep)

    def inherit(self, arrays: Arrays) -> None:
        self.restore(arrays | nest("totals", self._totals.save()))
        self._trained_on = min(self._trained_on, self._history.added)
        self.forget(np.full(self._task.num_options, self._factoring.inherited_weight))
        self._publish()

    def plan(self) -> NetworksPlan:
        return self._plan

    def knowledge(self) -> Arrays:
        """The plan itself, with the model, what planning has cost, and what a report shows."""
        networks = self._networks
        costs = {"planning_iterations": self._rounds * bool(networks.planning.backups)}
        costs["planning_backups"] = self._rounds * networks.planning.backups
        costs["affordance_set_size"] = self.set_size
        more = {"units": np.array(self._history.units()), "costs": costs}
        return self._averages | self._guidance | flatten(more) | self._evidence().arrays()

    def restored(self) -> None:
        self._networks.values.published = read_params(WEIGHTS, unnest("values", self._averages))
        self._plan = NetworksPlan(self._guidance)
        self._q_function = self._plan.q_function(self._task, self._fixed)

    def _evidence(self) -> Evidence:
        """What was tried and how it went, for notes and reports: a pair for each of some rows."""
        networks, tries = self._networks, self._history.tries()
        index, weight = tries.of_each_case(SHOWN // self._task.num_options + 1)
        rows = tries.take(index)
        count, total, _ = networks.advantages
        surely = networks.paying(-float(ndtri(networks.learning.significance)))
        gain = np.divide(total * self._history.units().reward, count, where=surely, out=0 * total)
        pairs = {"features": rows.features, "option": rows.option, "count": weight}
        pairs["completions"] = rows.completed[:, 0] * weight
        pairs["changed"] = weight * ~unchanged(rows)
        pairs["affordable"] = are_affordable(self._q_function.affordable, rows)
        pairs["advantage"] = (gain * ~networks.values.recovered)[rows.option]
        ends = {"pair": np.arange(len(index)), "next_features": rows.next_features, "count": weight}
        ends |= {"duration": rows.duration, "reward": rows.reward}
        return Evidence(pairs, ends, self._totals.save())

    def _next_round(self) -> int:
        grown = int(self._factoring.round_growth * self._trained_on)
        return self._trained_on + max(self._factoring.round_rows, grown)

    def _round(self) -> dict[str, float]:
        rng = np.random.default_rng([self._seed, self._rounds, *b"round"])
        self._rounds, old = self._rounds + 1, self._averages
        part = self._factoring.averaged_part
        share = max(self._factoring.averaging, part / (self._rounds + part - 1))
        losses = self._networks.train(self._q_function.by_intents, share, rng)
        self._averages = {k: old[k] + share * (x - old[k]) for k, x in self._weights().items()}
        self._publish()
        return losses

    def _weights(self) -> Arrays:
        parts = {name: getattr(self._networks, name) for name in ("chances", "values", "model")}
        return flatten({name: part and weights_of(part) for name, part in parts.items()})

    def _publish(self) -> None:
        networks, history = self._networks, self._history
        plan = {k: x for k, x in self._averages.items() if not k.startswith("model/")}
        stuck = self._totals.stuck(networks.planning.option_discount) / history.units().reward
        plan |= flatten(
            {
                "kind": "networks",
                "threshold": networks.learning.threshold,
                "significance": networks.learning.significance,
                "direct_gain": self._factoring.direct_gain,
                "recovered": networks.values.recovered,
                "stuck": stuck,
                "rarity": self._tries.rarity(),
                "pruned_bonus": self._pruned_bonus,
                "knows_rewards": history.rows.reward.any() and networks.planning.backups > 0,
            }
        )
        q_function = NetworkQFunction(plan, self._task, self._fixed)
        recent = history.newest(8 * self._factoring.round_rows).features
        bonus = q_function.bonus(recent, q_function.chances(recent)[0]).max(axis=1)
        self._guidance = plan | {"detours": np.array(detour_scale(bonus, self._detours))}
        self.restored()
