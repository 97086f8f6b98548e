"""Write one HTML page on runs or sweeps, and its figures as PNG, PDF and CSV."""

import argparse

from ...analysis.report.contents import Figures, write_report
from ...analysis.wording import printable
from ...envs.inputs import UsageError
from ...store.sweeps import runs_in
from ..conclusion import renew_survey


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "directories", nargs="+", metavar="DIR", help="a run, a sweep, or a folder of them"
    )
    parser.add_argument(
        "--out",
        metavar="PATH",
        help="a directory or an .html file (default: DIR if there is one, else this directory)",
    )
    parser.add_argument(
        "--figures",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="export each figure under figures/",
    )
    parser.add_argument(
        "--rename",
        nargs=2,
        action="append",
        default=[],
        metavar=("OLD", "NEW"),
        help="rename a curve, a part of its name between commas, or a discovery; repeatable",
    )
    parser.add_argument(
        "--survey",
        action="store_true",
        help="first play episodes, for pictures of discovered intents; executes the runs' domains",
    )


def main(args: argparse.Namespace) -> int:
    try:
        for directory in args.directories if args.survey else ():
            for run in runs_in(directory):
                renew_survey(run)
        page = write_report(
            args.directories, args.out, figures=args.figures, names=dict(args.rename)
        )
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise UsageError(f"Cannot use {error.filename}: {error.strerror}.") from error
    print(f"Report:  {printable(page)}")
    if args.figures:
        print(f"Figures: {printable(Figures.of(page).path)}")
    return 0
