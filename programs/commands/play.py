"""Watch a run's latest policy in its domain or another, in the terminal or as a GIF."""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.live import Live
from rich.text import Text

from ...agents import Policy
from ...agents.policies.stored import judged_by, policy_of, policy_to_play
from ...analysis.calls import call_lines
from ...analysis.episodes import Moment, drawing, play, scenes
from ...analysis.playback import moment_line, moment_screen
from ...analysis.wording import printable
from ...envs import Domain, Simulator, UsageError
from ...envs.layout import numbered_layout
from ...store.domain import open_in
from ..settings.parts import parse_env_args
from .evaluate import add_domain_arguments

Frame = TypeVar("Frame")

MAX_EPISODES = 100
PAUSE_SECONDS = 1.0  # between episodes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("directory", metavar="DIR")
    add("--gif", type=Path, metavar="FILE", help="write an animation instead")
    add("--episodes", type=int, default=1, metavar="N", help="how many (default: 1)")
    add("--start", type=int, metavar="STATE", help="where each starts (default: as in evaluation)")
    add("--seed", type=int, metavar="N", help="for the same episodes each time")
    add("--best", action="store_true", help="the policy of the best evaluation, not the final one")
    add_domain_arguments(parser)
    add("--fps", type=float, metavar="X", help="steps a second (default: 10, or by the map's size)")


def main(args: argparse.Namespace) -> int:
    _check(args)
    run, domain = open_in(args.directory, {"env": args.env}, parse_env_args(args.env_args))
    domain = judged_by(arrays := policy_to_play(run, domain, args.best), domain)
    policy = policy_of(arrays, lambda: domain, args.seed)
    if isinstance(domain, Simulator):
        _play_simulator(domain, policy, args)
    else:
        _play_table(domain, policy, args)
    return 0


def _play_table(domain: Domain, policy: Policy, args: argparse.Namespace) -> None:
    if not 0 <= (args.start or 0) < domain.num_states:
        raise UsageError(f"--start must be from 0 to {domain.num_states - 1}, not {args.start}.")
    moments, layout = play(domain, policy, args.episodes, args.seed, args.start), domain.layout
    fps = args.fps or (max(3, (layout.rows + layout.columns) / 3) if layout else 3)
    if args.gif:
        from ...analysis.playback import write_gif

        drawn = layout or numbered_layout(domain.num_states)
        _save(args.gif, lambda path: write_gif(path, drawn, list(moments), fps))
    elif layout is None:
        for moment in _paced(((moment, moment) for moment in moments), fps):
            print(moment_line(moment), flush=True)
    else:
        _show(((moment, partial(moment_screen, layout, moment)) for moment in moments), fps)


def _play_simulator(simulator: Simulator, policy: Policy, args: argparse.Namespace) -> None:
    from ...analysis.playback import scene_screen, write_scenes

    if args.start is not None:
        raise UsageError("A simulator starts where its reset() does. Use --seed, not --start.")
    modes = ("ansi", "rgb_array") if Console().is_terminal else ("ansi",)
    modes = ("rgb_array", "ansi") if args.gif else modes
    played, fps = scenes(simulator, policy, args.episodes, args.seed, modes), args.fps or 10
    if args.gif:
        _save(args.gif, lambda path: write_scenes(path, played, fps))
    elif simulator.sight and not any(drawing(simulator, modes)):
        console = Console(highlight=False, soft_wrap=True)
        for line in _paced(call_lines(played), args.fps or 4):
            console.print(line)
    else:
        _show(((scene.moment, partial(scene_screen, scene)) for scene in played), fps)


def _check(args: argparse.Namespace) -> None:
    if not 1 <= args.episodes <= MAX_EPISODES:
        raise UsageError(f"--episodes must be from 1 to {MAX_EPISODES}, not {args.episodes}.")
    if args.fps is not None and not 0.1 <= args.fps <= 1000:
        raise UsageError(f"--fps must be from 0.1 to 1000, not {args.fps:g}.")
    if (args.seed or 0) < 0:
        raise UsageError(f"--seed must be a whole number from 0 up, not {args.seed}.")


def _save(path: Path, write: Callable[[Path], None]) -> None:
    from ...analysis.playback import is_our_gif

    path = path.expanduser()
    try:
        if path.exists() and not is_our_gif(path):
            raise UsageError(f"{path} would be overwritten. Choose another --gif.")
        path.parent.mkdir(parents=True, exist_ok=True)
        write(path)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from error
    print(f"Wrote {printable(path)}")


def _show(screens: Iterator[tuple[Moment, Callable[[int, int], Text]]], fps: float) -> None:
    """Shows the screens: as an animation in a terminal, and all at once in a pipe."""
    console = Console(highlight=False)
    if console.is_terminal:
        with Live(console=console, auto_refresh=False) as live:
            for draw in _paced(screens, fps):
                live.update(draw(*console.size), refresh=True)
    else:
        for _, draw in screens:
            print(draw(*console.size).plain)


def _paced(frames: Iterator[tuple[Moment, Frame]], fps: float) -> Iterator[Frame]:
    pause, watched = 0.0, Console().is_terminal
    for moment, frame in frames:
        time.sleep(pause * watched)
        yield frame
        pause = PAUSE_SECONDS if moment.outcome else 1 / fps
