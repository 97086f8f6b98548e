"""A table's policy, which stands alone: it needs neither the domain nor JAX."""

import numpy as np

from ...store.arrays import Arrays
from .interface import Policy


class TablePolicy(Policy):
    """Acts by the arrays of `policy_arrays`."""

    def __init__(self, arrays: Arrays, seed: int | None = None) -> None:
        self._arrays, self._rng = arrays, np.random.default_rng(seed)
        self.reset()

    @property
    def option(self) -> str | None:
        return None if self._active is None else str(self._arrays["option_names"][self._active])

    def reset(self) -> None:
        self._active: int | None = None
        self._last, self._age = (0, 0, 0), 0

    def act(self, observation: int, info: dict | None = None) -> int:
        arrays, state = self._arrays, int(observation)
        if not 0 <= state < len(arrays["choice"]):
            raise ValueError(f"States are 0 to {len(arrays['choice']) - 1}, not {observation}.")
        if self._active is None or self._option_ends(state):
            self._active, self._age = self._choose(state), 0
        slot = int(np.searchsorted(arrays["options"], self._active))
        chances = arrays["probability"][slot, state].astype(float)
        action = int(self._rng.choice(arrays["action"][slot, state], p=chances / chances.sum()))
        self._last, self._age = (slot, state, action), self._age + 1
        return action

    def _choose(self, state: int) -> int:
        arrays = self._arrays
        if "tied" in arrays and (tied := arrays["tied"][state]).any():
            return int(self._rng.choice(arrays["tied_options"][tied]))
        return int(arrays["choice"][state])

    def _option_ends(self, arrival: int) -> bool:
        """Draws β for the step just taken. One that the domain rules out ends the option too."""
        slot, state, action = self._last
        taken, reached, chance, stops = (
            self._arrays[name][slot, state]
            for name in ("action", "next_state", "probability", "stops")
        )
        chance = chance * ((taken == action) & (reached == arrival))
        goes_on = self._rng.random() * chance.sum() < chance @ ~stops
        return not goes_on or self._age >= int(self._arrays["max_steps"])
