"""The options that go with a plan."""

from ...envs.simulators.discovered import Discovered, simulator_of
from ...envs.simulators.option_set import OptionSet
from ...envs.simulators.simulator import Simulator
from ...store.arrays import Arrays
from .discovered import DiscoveredOptions
from .learned import LearnedOptions


def options_of(plan: Arrays, simulator: Simulator) -> OptionSet:
    """As they are played and judged, with no random actions. Their `simulator` is the plan's."""
    if not (simulator := simulator_of(plan, simulator)).learned:
        return OptionSet(simulator)
    options = learned_options(simulator, explores=False)
    options.use(plan)
    return options


def learned_options(simulator: Simulator, explores: bool) -> LearnedOptions:
    """Still without weights."""
    if isinstance(simulator, Discovered):
        return DiscoveredOptions(simulator, explores)
    return LearnedOptions(simulator, explores)
