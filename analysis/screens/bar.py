"""A progress bar that gives way to plain lines when the output is no terminal."""

import time
from contextlib import suppress
from typing import Any

from rich import progress
from rich.console import Console


class Bar:
    def __init__(self, total: int, seconds_between_lines: float) -> None:
        self.console = Console(markup=False, highlight=False, emoji=False)
        self.console.soft_wrap = not self.console.is_terminal
        self._bar = progress.Progress(
            progress.SpinnerColumn(),
            progress.BarColumn(bar_width=None),
            progress.TextColumn("{task.description}", markup=False),
            console=self.console,
            disable=not self.console.is_terminal,
            transient=True,
            refresh_per_second=5,
        )
        self._task = self._bar.add_task("starting", total=total)
        self._pause, self._due = seconds_between_lines, 0.0

    def __enter__(self) -> Any:
        self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._bar.disable:
            with suppress(OSError):  # a closed terminal is no reason to fail
                self._bar.stop()

    def show(self, done: int, line: str, is_news: bool = True) -> None:
        self._bar.update(self._task, completed=done, description=line)
        if self._bar.disable and is_news and time.monotonic() >= self._due:
            self._due = time.monotonic() + self._pause
            print(line, flush=True)
