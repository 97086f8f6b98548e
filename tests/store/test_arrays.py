"""The one saver."""

import numpy as np
import pytest

from tapm.store.arrays import Stateful


class Inner(Stateful):
    STATE = ("_sums",)

    def __init__(self, value):
        self._sums = np.full(2, value)


class Outer(Stateful):
    STATE, MERGED = ("count", "_rows", "part", "absent"), ("_merged",)

    def __init__(self, value):
        self.count, self._rows, self.absent = value, [[value, 0]], None
        self.part, self._merged = Inner(value + 1), Inner(value + 2)


def as_lists(stateful):
    return {name: array.tolist() for name, array in stateful.save().items()}


def test_state_is_stored_by_path_and_comes_back_as_a_copy():
    expected = {"count": 1, "rows": [[1, 0]], "part/sums": [2, 2], "sums": [3, 3]}
    first, second = Outer(1), Outer(7)
    second.restore(saved := first.save())
    saved["sums"] += 5
    assert as_lists(first) == as_lists(second) == expected
    assert second._rows == [[1, 0]] and type(second.count) is int


@pytest.mark.parametrize("name", ["count", "part/sums", "sums"])
def test_nothing_may_be_missing(name):
    saved = Outer(1).save()
    del saved[name]
    with pytest.raises(KeyError):
        Outer(7).restore(saved)
