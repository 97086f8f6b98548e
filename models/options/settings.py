"""The settings of learned options."""

from dataclasses import dataclass


@dataclass(frozen=True)
class OptionLearning:
    """Learned options"""
