"""Words that PDDL allows, for names that may be any text."""

import itertools
import re
import unicodedata
from collections.abc import Hashable, Iterable

_KEYWORDS = (
    "and or not imply exists forall when either define domain problem object number probabilistic "
    "oneof assign increase decrease scale-up scale-down minimize maximize preference reward "
    "total-cost total-time"
)


class Names:
    """Gives each thing of one kind, such as the predicates, a word of its own.

    Attributes:
        originals: For each word that stands for a user's name, that name.
    """

    def __init__(self, names: Iterable[str] = ()) -> None:
        """Those of the user's `names` that PDDL allows stay as they are."""
        self._words: dict[Hashable, str] = {}
        self._taken, self.originals = set[str](_KEYWORDS.split()), dict[str, str]()
        for name in sorted(set(names), key=lambda x: (x != _allowed(x), x)):
            self.originals[self.word(name, name)] = name

    def __getitem__(self, name: str) -> str:
        return self._words[name]

    def word(self, key: Hashable, wish: str) -> str:
        """The word for the thing `key`, which is as close to `wish` as is allowed and free."""
        if key not in self._words:
            stem = _allowed(wish)
            words = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
            self._words[key] = word = next(x for x in words if x not in self._taken)
            self._taken.add(word)
        return self._words[key]

    @property
    def changed(self) -> dict[str, str]:
        """The `originals` that differ from their words."""
        return {word: name for word, name in self.originals.items() if word != name}


def _allowed(name: str) -> str:
    """A letter, and then letters, digits, hyphens and underscores. PDDL ignores their case."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    word = re.sub(r"[^a-z0-9_-]+", "-", plain)
    return word if word[:1].isalpha() else f"x{word}"


def form(*words: str) -> str:
    """Such as "(at cup dock)"."""
    return f"({' '.join(words)})"
