"""The affordance sets that need no knowledge of the domain: the learned one, and its control."""

from typing import Any

import numpy as np

from ..envs import Affordances, Task
from .interface import Classifier

LEARNED, EVERYTHING = "learned", "everything"
RANDOM_LIKE_LEARNED = f"random:{LEARNED}"


def threshold(scores: Any, k: float) -> Any:
    """Section 5.2: (s, o) is affordable if max_I A(s, o, I) > k, or if o is the best in s.

    With k = 0 all pairs are. `scores` [N, O] may be NumPy's or JAX's.
    """
    return (scores > (k or -1)) | (np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None])


def learned_set(classifier: Classifier, task: Task, k: float) -> Affordances:
    if k == 0:
        return allowed_part(Affordances.everywhere(task.num_states, range(task.num_options)), task)
    options, scores = classifier.scores(k)
    return allowed_part(Affordances.from_mask(threshold(scores, k), options), task)


def allowed_part(affordances: Affordances, task: Task) -> Affordances:
    """Without the options that a state lacks. One that so loses all its pairs gets all it has."""
    if task.allowed is None:
        return affordances
    mask = np.zeros_like(task.allowed)
    mask[:, affordances.options] = affordances.mask
    emptied = mask.any(axis=1) & ~(mask & task.allowed).any(axis=1)
    return Affordances.from_mask((mask | emptied[:, None]) & task.allowed)


def random_set(task: Task, size: int, seed: int) -> Affordances:
    """The control: `size` pairs drawn at random, spread evenly over the states."""
    rng = np.random.default_rng([seed, *b"random set"])
    each, extra = divmod(size, task.num_states)
    mask = np.zeros((task.num_states, task.num_options), bool)
    for rank, state in enumerate(rng.permutation(task.num_states)):
        mask[state, rng.choice(task.num_options, each + (rank < extra), replace=False)] = True
    return allowed_part(Affordances.from_mask(mask), task)
