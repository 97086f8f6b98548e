"""Intents on whole transitions, wherever an intent is judged."""

import numpy as np
import pytest

from tapm.analysis.theory import domain_intents
from tapm.envs import Affordances, Follow, Intent, UsageError, from_arrays
from tapm.envs.fingerprint import fingerprint
from tapm.envs.tables.execution import Executor
from tapm.models import Training
from tapm.models.counts.own_tries import WithOwnTries
from tapm.models.registry import classifier_class
from tapm.models.sets import learned_set
from tapm.models.truth.accuracy import Reference
from tapm.models.truth.named_sets import named_set

STATE, OPTION = np.divmod(np.arange(10), 2)
CLIMBS = (OPTION == 0) & (STATE < 2)  # all pairs end in 4, but only these come from far enough


def ladder(completed=lambda before, option, after: option == "climb" and after - before > 2):
    up = np.eye(5)[[1, 2, 3, 4, 0]]
    options = dict.fromkeys(("climb", "drift"), Follow(0, lambda state: state == 4))
    return from_arrays([up], np.zeros(5), options=options, intents={"far": Intent(completed)})


def test_a_suffix_is_judged_from_its_own_start():
    domain = ladder()
    block = Executor(domain, np.arange(2)).execute_with_suffixes(np.zeros(2), np.arange(2), 0)
    assert domain.task.completed(block).T.tolist() == [[True, True] + [False] * 6]


@pytest.mark.parametrize("name", ["tabular", "linear", "mlp", "own tries"])
def test_every_classifier_learns_from_the_whole_transition(name):
    domain, training = ladder(), Training(0.05, 10, 0)
    block = Executor(domain, np.arange(2)).execute(np.tile(STATE, 200), np.tile(OPTION, 200), 0)
    if name == "own tries":
        classifier = WithOwnTries(
            classifier_class("linear")(domain.task, training), domain.task, training
        )
    else:
        classifier = classifier_class(name)(domain.task, training)
    classifier.update(block, np.ones(block.size, bool))
    assert np.array_equal(classifier.scores(0.0)[1].ravel() > 0.5, CLIMBS)
    assert learned_set(classifier, domain.task, 0.5).size == 5


def test_the_exact_sets_and_the_theory_judge_it_too():
    domain = ladder(lambda before, option, after: option == "drift" and after - before > 2)
    assert named_set("zeta:0", domain, 0).pairs[1].tolist() == [1, 1, 0, 0, 0]
    assert domain_intents(domain).zeta.tolist() == [[1, 0]] * 2 + [[1, 1]] * 3
    quality = Reference(domain).set_quality(Affordances.everywhere(5, range(2)))
    assert quality == {"affordance_precision": 0.2, "affordance_recall": 1}


def test_a_changed_intent_changes_the_fingerprint_and_a_broken_one_is_named():
    other = ladder(lambda before, option, after: option == "climb" and after - before > 3)
    assert fingerprint(ladder()) == fingerprint(ladder()) != fingerprint(other)
    with pytest.raises(UsageError, match=r"Intent 'far' fails on \(0, 'climb', 0\): TypeError"):
        fingerprint(ladder(lambda before, option, after: after["wood"]))
