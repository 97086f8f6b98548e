"""Keeping tokens and passwords out of what people pass on, such as reports and their figures.

A secret can have any name. So an argument is shown only if it looks like ordinary words or
numbers, and its name does not suggest a secret either.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..envs.inputs import from_stored
from .runs import Run

HIDDEN = "(hidden)"
HIDDEN_ERROR = "Its error may quote a hidden argument, so it is only in the run's summary.json."

_SECRET_NAME = re.compile(
    r"passw|passphrase|passcode|secret|credential|authori[sz]ation|cookie|licen[cs]e"
    r"|(token|key|auth|pwd)(?![a-z])|(?<![a-z])(pass|pw|pin|login)(?![a-z])"
)
_SEPARATORS = re.compile(r"[-_./~, ]+")
_WORD = re.compile(r"[^\W\d]{0,20}|\w{0,7}")  # letters, or a short mixture such as 16x16
_SHORTEST_PIN = 1000


def is_secret(name: str, value: Any) -> bool:
    """Whether the argument may be a secret, or hold one at any depth."""
    if isinstance(value, Mapping):
        return any(is_secret(f"{name} {key}", x) for key, x in value.items())
    if isinstance(value, list | tuple | set):
        return any(is_secret(name, x) for x in value)
    if value is None or isinstance(value, float):
        return False
    is_named_so = bool(_SECRET_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    if isinstance(value, int):
        return is_named_so and value >= _SHORTEST_PIN
    has_flags = re.search(r"(^| )-\D", str(value))
    are_words = all(map(_WORD.fullmatch, _SEPARATORS.split(str(value))))
    return is_named_so or bool(has_flags) or not are_words


class Hider:
    """Hides the secrets of several runs. Different values get different numbers, so that their
    runs are still told apart."""

    def __init__(self) -> None:
        self._values: dict[str, list[Any]] = {}  # that were hidden, by argument

    def settings(self, settings: dict[str, Any]) -> dict[str, Any]:
        shown = dict(settings)
        if stored := settings.get("env_args"):
            secret = {key: x for key, x in from_stored(stored).items() if is_secret(key, x)}
            shown["env_args"] = stored | {key: self._label(key, x) for key, x in secret.items()}
        if options := settings.get("sbatch"):
            shown["sbatch"] = list(map(_option, options))
        return shown

    def runs(self, runs: Sequence[Run]) -> list[Run]:
        shown = []
        for run in runs:
            config, summary = self.settings(run.config), run.summary
            if summary["error"] and config != run.config:
                summary = summary | {"error": HIDDEN_ERROR}
            shown.append(replace(run, config=config, summary=summary))
        return shown

    def folder(self, path: str) -> str:
        """A sweep names its runs' folders after their arguments, as in `token=abc,seed=0`."""
        for key in self._values:
            word = rf"(?<![^,/]){re.escape(key)}=[^/]*?(?=,seed=|/|$)"
            path = re.sub(word, lambda _, key=key: f"{key}={HIDDEN}", path)
        return path

    def _label(self, key: str, value: Any) -> str:
        known = self._values.setdefault(key, [])
        if value not in known:
            known.append(value)
        return f"(hidden {number + 1})" if (number := known.index(value)) else HIDDEN


def _option(option: str) -> str:
    """One of sbatch's, such as `--qos=high` or `--export=ALL,TOKEN=abc`."""
    match = re.fullmatch(r"(--[a-z-]+)(?:[= ](.*))?", option)
    if match is None:
        return HIDDEN
    return f"{match[1]}={HIDDEN}" if is_secret(match[1], match[2]) else option
