"""Watch a run's latest policy in its domain, in the terminal or as a GIF."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console
from rich.live import Live

from ...analysis.episode import Moment, domain_and_policy, play
from ...analysis.grid import numbered_layout
from ...analysis.screens.episode import moment_line, moment_screen
from ...analysis.wording import printable
from ...envs import UsageError
from ...envs.layout import Layout
from ...store.rundir import RunDir

MAX_EPISODES = 100
PAUSE_SECONDS = 1.0  # between episodes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("directory", metavar="DIR")
    add("--gif", type=Path, metavar="FILE", help="write an animation instead")
    add("--episodes", type=int, default=1, metavar="N", help="how many (default: 1)")
    add("--start", type=int, metavar="STATE", help="where each starts (default: as in evaluation)")
    add("--seed", type=int, metavar="N", help="for the same episodes each time")
    add("--fps", type=float, metavar="X", help="steps a second (default: follows the map's size)")


def main(args: argparse.Namespace) -> int:
    _check(args)
    domain, policy = domain_and_policy(RunDir.open(args.directory), args.seed)
    if not 0 <= (args.start or 0) < domain.num_states:
        raise UsageError(f"--start must be from 0 to {domain.num_states - 1}, not {args.start}.")
    moments, layout = play(domain, policy, args.episodes, args.seed, args.start), domain.layout
    fps = args.fps or (max(3, (layout.rows + layout.columns) / 3) if layout else 3)
    if args.gif:
        _save(args.gif.expanduser(), layout or numbered_layout(domain.num_states), moments, fps)
    else:
        _show(layout, moments, fps)
    return 0


def _check(args: argparse.Namespace) -> None:
    if not 1 <= args.episodes <= MAX_EPISODES:
        raise UsageError(f"--episodes must be from 1 to {MAX_EPISODES}, not {args.episodes}.")
    if args.fps is not None and not 0.1 <= args.fps <= 1000:
        raise UsageError(f"--fps must be from 0.1 to 1000, not {args.fps:g}.")
    if (args.seed or 0) < 0:
        raise UsageError(f"--seed must be a whole number from 0 up, not {args.seed}.")


def _save(path: Path, layout: Layout, moments: Iterator[Moment], fps: float) -> None:
    from ...analysis.screens.gif import is_our_gif, write_gif  # Matplotlib is slow to import

    try:
        if path.exists() and not is_our_gif(path):
            raise UsageError(f"{path} would be overwritten. Choose another --gif.")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_gif(path, layout, list(moments), fps)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from error
    print(f"Wrote {printable(path)}")


def _show(layout: Layout | None, moments: Iterator[Moment], fps: float) -> None:
    """A terminal gets an animation; a pipe gets all frames at once."""
    console = Console(highlight=False)
    if console.is_terminal:
        moments = _paced(moments, fps)
    if layout is None:
        for moment in moments:
            print(moment_line(moment), flush=True)
    elif console.is_terminal:
        with Live(console=console, auto_refresh=False) as live:
            for moment in moments:
                live.update(moment_screen(layout, moment, *console.size), refresh=True)
    else:
        for moment in moments:
            print(moment_screen(layout, moment, *console.size).plain)


def _paced(moments: Iterator[Moment], fps: float) -> Iterator[Moment]:
    pause = 0.0
    for moment in moments:
        time.sleep(pause)
        yield moment
        pause = PAUSE_SECONDS if moment.outcome else 1 / fps
