"""What users do with a policy."""

from abc import ABC, abstractmethod
from typing import Any


class Policy(ABC):
    """Call-and-return execution, one primitive action at a time."""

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
