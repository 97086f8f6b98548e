"""What users do with a policy."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from ...envs.inputs import UsageError
from ...store.arrays import Arrays
from ...store.saved import Origin, save_policy


class Policy(ABC):
    """Call-and-return execution, one primitive action at a time."""

    stored: tuple[Arrays, Origin] | None = (
        None  # what `save` writes; `load_policy` and `plan` set it
    )

    def save(self, directory: str | Path) -> Path:
        """Writes the policy for `load_policy`, which then needs nothing of the run.

        Args:
            directory: Where to. One that holds a run or another policy is refused.
        """
        if not self.stored:
            raise UsageError("Only a policy of a whole run can be saved.")
        return save_policy(directory, *self.stored)

    @property
    @abstractmethod
    def option(self) -> str | None:
        """The name of the option that chose the last action."""

    @abstractmethod
    def reset(self) -> None:
        """Call at the start of each episode."""

    @abstractmethod
    def act(self, observation: Any, info: dict | None = None) -> Any:
        """The action to take.

        Args:
            observation: From the environment's `reset` or its last `step`.
            info: From the same call, if features, skills or masks need it.
        """
