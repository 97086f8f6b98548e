"""A picture for domains that have none of their own."""

import math

from ..envs.layout import Layout


def numbered_layout(states: int) -> Layout:
    """The states in order, along the rows of a square."""
    columns = math.ceil(math.sqrt(states))
    return Layout(math.ceil(states / columns), columns, [*range(states)], [0] * states, [""], [[]])
