"""Text in an observation, read as a fixed number of bits so that a network can take it."""

import re
from copy import deepcopy
from functools import lru_cache
from hashlib import blake2b
from itertools import pairwise
from typing import Any

import numpy as np

TEXT_BITS = 256  # Stored networks depend on this number and on `bits_of`, so neither may change.
SAMPLES = 32  # that must agree before a space is taken to hold only one text

_WORD = re.compile(r"\w+|\S")


def is_text(space: Any) -> bool:
    return np.dtype(getattr(space, "dtype", None)).kind == "U"


def can_vary(space: Any) -> bool:
    """Whether a space of texts holds more than one. If not, there is nothing to read in it."""
    try:
        space = deepcopy(space)
        space.seed(0)
        first, *others = (space.sample() for _ in range(SAMPLES))
        return any(text != first for text in others) or space.contains(f"{first} more")
    except NotImplementedError:
        return True


@lru_cache(maxsize=4096)
def bits_of(text: str) -> np.ndarray:
    """Each word sets two bits, chosen by its hash, and each pair of neighbouring words sets one.

    Two words hardly ever share both their bits, and the pairs tell "red on blue" from "blue on
    red". The result is shared between calls, and so cannot be written to.
    """
    bits, words = np.zeros(TEXT_BITS, bool), _WORD.findall(text)
    for word in words:
        bits[_places(word, 2)] = True
    for pair in pairwise(words):
        bits[_places(" ".join(pair), 1)] = True
    bits.flags.writeable = False
    return bits


def _places(text: str, count: int) -> list[int]:
    """Each byte of a hash is the place of one of the 256 bits."""
    return list(blake2b(text.encode(errors="replace"), digest_size=count).digest())
