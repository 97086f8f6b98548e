"""Show the state, progress, nodes and latest evaluations of a run or a sweep."""

import argparse
import itertools
import json
import time
from collections.abc import Iterator

from rich.console import Console
from rich.live import Live

from ...analysis.screens import headline, status_screen
from ...analysis.status import Status, status_of
from ...store.summary import LIVE

POLL_SECONDS = 1.0
QUEUE_POLL_SECONDS = 5.0  # all of a cluster's users share its controller
START_POLLS = 3  # a run that is just being made looks dead until it takes its lock
PIPE_COLUMNS = 1000  # where no terminal sets a width, nothing is folded


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", metavar="DIR", help="a run, a sweep, or a folder of them")
    parser.add_argument("-f", "--follow", action="store_true", help="keep looking until it ends")
    parser.add_argument("--json", action="store_true", help="print JSON, a line for each look")


def main(args: argparse.Namespace) -> int:
    console = Console(highlight=False)
    looks = _follow(args.directory) if args.follow else iter([status_of(args.directory)])
    if args.json:
        for status, _ in itertools.groupby(looks):
            print(json.dumps(status, default=str), flush=True)
    elif console.is_terminal:
        with Live(console=console, auto_refresh=False) as live:
            for status in looks:
                height = console.height if args.follow and status["state"] in LIVE else None
                live.update(status_screen(status, console.width, height), refresh=args.follow)
    else:
        _print_plainly(looks)
    return 0


def _print_plainly(looks: Iterator[Status]) -> None:
    """Prints a line for each change of status, and then the last status in full."""
    status, printed = next(looks), ""
    for later in looks:
        if (line := headline(status)) != printed:
            print(printed := line, flush=True)
        status = later
    Console(highlight=False, width=PIPE_COLUMNS).print(status_screen(status, PIPE_COLUMNS))


def _follow(directory: str) -> Iterator[Status]:
    for poll in itertools.count():
        yield (status := status_of(directory))
        if status["state"] not in LIVE and (status["state"] != "dead" or poll >= START_POLLS):
            return
        time.sleep(QUEUE_POLL_SECONDS if status["state"] == "queued" else POLL_SECONDS)
