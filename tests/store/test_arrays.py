"""The one saver."""

import numpy as np
import pytest

from tapm.store.arrays import Stateful


class Inner(Stateful):
    STATE = ("_sums",)

    def __init__(self, value):
        self._sums = np.full(2, value)


class Outer(Stateful):
    STATE, MERGED, OPTIONAL = ("count", "_rows", "part", "absent"), ("_merged",), ("part",)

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


def test_only_what_is_optional_may_be_missing():
    saved, other = Outer(1).save(), Outer(7)
    del saved["part/sums"]
    other.restore(saved)
    assert (other.count, as_lists(other)["part/sums"]) == (1, [8, 8])
    del saved["count"]
    with pytest.raises(KeyError):
        other.restore(saved)
