"""What the learner of options publishes: all that it takes to act by their network."""

from typing import NamedTuple

import numpy as np

from ...store.arrays import Arrays, flatten, unnest


class OptionWeights(NamedTuple):
    """The options' network as actors and stored policies get it.

    It holds only NumPy's arrays, so it can be sent and stored without JAX.

    Attributes:
        architecture: The fields of the network's `Architecture`.
        weights: The network's, by module and name.
        moments: The means and variances by which its inputs are standardised.
        acting: The `intent_discount` that the values were learned with, under that name.
        random_actions: [heads]: the share of each one's actions that actors take at random.
        searches: In a run that discovers, the share of an actor's tries for reward that search.
    """

    architecture: tuple[int, ...]
    weights: Arrays
    moments: Arrays
    acting: dict[str, float]
    random_actions: np.ndarray
    searches: float | None = None

    def arrays(self) -> Arrays:
        return flatten(self._asdict())

    @classmethod
    def of(cls, arrays: Arrays) -> "OptionWeights":
        return cls(
            architecture=tuple(arrays["architecture"].tolist()),
            weights=unnest("weights", arrays),
            moments=unnest("moments", arrays),
            acting={name: x.item() for name, x in unnest("acting", arrays).items()},
            random_actions=arrays["random_actions"],
            searches=float(arrays["searches"]) if "searches" in arrays else None,
        )
