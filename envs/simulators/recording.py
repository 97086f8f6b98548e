"""A world that also keeps the single steps that are taken in it."""

from collections.abc import Callable

import numpy as np

from .simulator import Simulator
from .stretches import Stretch
from .world import World


class RecordingWorld(World):
    """It judges every step by the intent of every learned option, whichever option took it."""

    def __init__(self, simulator: Simulator, on_call: Callable[[], None]) -> None:
        super().__init__(simulator, on_call)
        self._rows: list[tuple] = []
        self._code = b""

    def reset(self, seed: int) -> None:
        super().reset(seed)
        self._code = self.simulator.code(self.observation, self.features)

    def step(self, action: int, option: str) -> float:
        simulator, before, seen = self.simulator, self.features, self._code
        reward = super().step(action, option)
        self._code = simulator.code(self.observation, self.look())
        completed = simulator.achieved(before, simulator.learned, self.features)
        self._rows.append(
            (seen, action - simulator.actions[0], self._code, self.terminal, completed)
        )
        return reward

    def last_steps(self, count: int) -> Stretch:
        """All steps so far are then dropped."""
        seen, action, next_seen, terminal, completed = zip(*self._rows[-count:], strict=True)
        self._rows = []
        seen, next_seen = (
            np.frombuffer(b"".join(codes), np.uint8).reshape(count, -1)
            for codes in (seen, next_seen)
        )
        action = np.array(action, np.int32)
        return Stretch(seen, action, next_seen, np.array(terminal), np.array(completed))
