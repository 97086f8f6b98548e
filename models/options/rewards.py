"""What the option that pursues the reward learns from: each step's reward, and what follows it."""

from collections.abc import Callable

import numpy as np

from ...envs.simulators.trajectory import Trajectory
from ...store.arrays import Stateful
from .statistics import UsualRange

HOPE = 1e-7  # the share of itself by which the centre is raised
NOISE_MARGIN = 3  # how many times a reward's deviation the values' must be, for each step
LEAST_ENDINGS = 100  # that must have been seen, before they are put down to chance
PROOF = 1e4  # the likelihood ratio at which endings are taken to be foretold, for good


class Endings(Stateful):
    """Finds out whether anything that the agent sees or does foretells the end of an episode.

    An ending costs all later rewards. Where it comes by chance, or by a hidden clock, that loss is
    noise, and far larger than what actions are worth. Values then come out the same, without the
    noise, if every step ends the episode by the average chance.

    The test is a martingale over ranks (Vovk et al., 2005). Before the network has trained on an
    ending, it ranks that among recent steps by its risk. By chance, the rank is uniform.
    """

    STATE = ("_steps", "_endings", "_evidence")

    def __init__(self) -> None:
        self._steps, self._endings, self._evidence = 0, 0, 1.0

    @property
    def are_foretold(self) -> bool:
        """Whether endings have proved to depend on what the agent sees or does."""
        return self._evidence >= PROOF

    def see(self, terminal: np.ndarray, risks: Callable[[], tuple[np.ndarray, np.ndarray]]) -> None:
        """Takes in new steps, given whether each has ended its episode.

        Args:
            risks: Gives the network's risks for the new endings, and for steps that went on.
        """
        self._steps += len(terminal)
        self._endings += int(terminal.sum())
        if terminal.any() and not self.are_foretold:
            ended, went_on = risks()
            chances = (1 + (went_on >= ended[:, None]).sum(axis=1)) / (1 + len(went_on))
            for bet in (0.5 + 0.25 / np.sqrt(chances)).tolist():  # by chance, 1 on average
                self._evidence = PROOF if self.are_foretold else max(self._evidence * bet, 1.0)

    def chances(self, terminal: np.ndarray) -> np.ndarray:
        """The chance with which each step counts as ending its episode.

        That is 1 or 0, as it happened, unless endings come by chance. It is then their average
        rate.
        """
        if self.are_foretold or self._endings < LEAST_ENDINGS:
            return terminal
        return np.full(terminal.shape, self._endings / self._steps)


class Rewards(Stateful):
    """Rewrites rewards, so that neither an offset nor an outlier changes what is learned.

    One amount is taken off every step's reward (reward centring: Naik et al., 2024). That lowers
    all values alike, the value of an ending included, so the best actions stay the same.
    """

    STATE = ("endings", "value_spread", "_centre", "_on_the_way", "_final")

    def __init__(self, discount: float) -> None:
        self.endings, self._discount, self._centre = Endings(), discount, 0.0
        self.value_spread = 0.0  # the standard deviation of states' values, in the latest round
        self._on_the_way, self._final = UsualRange(1), UsualRange(1)  # their scales often differ

    def see(self, steps: Trajectory) -> None:
        """Takes in the rewards of new steps."""
        self._on_the_way.see(steps.reward[steps.acted & ~steps.terminal, None])
        self._final.see(steps.reward[steps.terminal, None])

    def centre_on(self, reward: np.ndarray, terminal: np.ndarray) -> None:
        """Chooses the centre by the first steps, before any training.

        A new network's values are 0, which should stand for no less than these steps earn. So the
        centre lies between their median and their best reward, as near to 0 as it can, and is less
        where episodes are short. It is a little higher still, so that where all steps pay alike,
        the untried looks best.
        """
        if (fading := 1 - self._discount) > 0:
            good = float(np.clip(0, np.median(reward), reward.max()))
            share = fading / (fading + self._discount * float(terminal.mean()))
            self._centre = share * (good + HOPE * abs(good))

    def return_steps(self, reward: np.ndarray, most: int) -> int:
        """The n of n-step returns, given the rewards of some steps that went on.

        Longer returns carry values back faster, but each reward in them adds its noise. So a return
        is only as long as that noise stays small beside the differences between values.
        """
        noise = NOISE_MARGIN * float(reward.std()) if len(reward) else 0.0
        return most if self.value_spread >= most * noise else max(int(self.value_spread / noise), 1)

    def of_steps(self, reward: np.ndarray, terminal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each step's reward as it is learned, and the discount on the value that follows it."""
        final, other = (
            x.clipped(reward[..., None])[..., 0] for x in (self._final, self._on_the_way)
        )
        reward, ends = np.where(terminal, final, other), self.endings.chances(terminal)
        if self._centre:
            reward = reward - self._centre * (1 + ends * self._discount / (1 - self._discount))
        return reward, self._discount * (1 - ends)
