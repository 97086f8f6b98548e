"""A picture for domains that have none of their own."""

import math

from ..envs.layout import Layout, Mark

MAX_LABELLED = 144  # states; the numbers of more would not fit their cells


def numbered_layout(states: int) -> Layout:
    """The states in order, along the rows of a square."""
    columns, cells = math.ceil(math.sqrt(states)), list(range(states))
    numbers = [Mark(str(cell), cell) for cell in cells] if states <= MAX_LABELLED else []
    return Layout(math.ceil(states / columns), columns, cells, [0] * states, [""], [[]], numbers)
