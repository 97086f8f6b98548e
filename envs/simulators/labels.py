"""What one step does to an intent that the user has given."""

from contextlib import suppress

import numpy as np

from .experience import Features
from .faults import SimulatorFault
from .simulator import Simulator

COMPLETED, UNDONE = 1, -1


def step_labels(simulator: Simulator, before: Features, after: Features) -> np.ndarray:
    """[intents]: `COMPLETED`, `UNDONE` or 0, for each option that pursues an intent.

    An option is judged from its start to its end. Stepping south and back completes "one cell
    north" on the last step, but not as a whole. So a step undoes an intent if taking it back would
    complete the intent, and staying put would not. The option's head counts that as a failure.
    """

    def achieved(start: Features, end: Features) -> np.ndarray:
        return np.array(simulator.achieved(start, simulator.intent_options, end), bool)

    completed, undone = achieved(before, after), False
    if before != after:
        with suppress(SimulatorFault):  # an intent need not be ready for what never happens
            undone = achieved(after, before) & ~achieved(before, before)
    return np.where(completed, COMPLETED, UNDONE * undone)
