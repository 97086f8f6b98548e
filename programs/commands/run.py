"""Learn affordances and a partial option model, and plan with them."""

import argparse
import shlex
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ...envs.inputs import UsageError, listing
from ...store.files import read_toml
from ...store.migrations.settings import without_retired
from ...store.rundir import RunDir
from .. import api, session
from ..conclusion import exit_status
from ..progress import Progress, closing_summary, header
from ..runtimes.slurm import submission as slurm
from ..runtimes.slurm.script import job_script, request_of
from ..settings.config import PRESETS, make_config
from ..settings.defaults import FOLLOWERS, resolve
from ..settings.flags import add_settings, given_flags
from ..settings.ignored import tell_of_ignored, warn_of_slow_planning
from ..settings.resolved import stored_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [--preset NAME] [--config FILE] [--SETTING VALUE ...]"
    parser.add_argument("--preset", metavar="NAME", help=" or ".join(PRESETS))
    parser.add_argument(
        "--config", metavar="FILE", type=Path, help="TOML settings; flags override them"
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="print the settings, or the Slurm script, and stop"
    )
    add_following(parser)
    add_settings(parser)


def add_following(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--quiet", action="store_true", help="print only errors")
    parser.add_argument("--no-report", action="store_true", help="write no report.html")
    parser.add_argument("--detach", action="store_true", help="do not follow a Slurm job")


def main(args: argparse.Namespace) -> int:
    from_file = _read_config(args.config) if args.config else {}
    if args.config and not from_file:
        raise UsageError(f"{args.config} has no settings. Leave out --config to use the defaults.")
    preset = {"preset": args.preset} if args.preset else {}
    config = make_config(from_file, preset | given_flags(args))
    _tell_of_kept_settings(args, from_file)
    settings = resolve(config)
    check_following(args, settings.runtime)
    tell_of_ignored(settings)
    warn_of_slow_planning(settings)
    if not args.dry_run:
        return carry_out(api.prepare(settings, config.out), args)
    if settings.runtime == "slurm":
        text = job_script(RunDir.unused(config.out), request_of(settings), settings.actors)
    else:
        text = settings.config.to_toml()
    # As in the file that it stands for, whatever the locale.
    sys.stdout.buffer.write(f"{text}\n".encode(errors="surrogateescape"))
    return 0


def _read_config(path: Path) -> dict[str, Any]:
    """The file may be the config.toml of a run that an earlier release stored."""
    stored = read_toml(path)
    settings = without_retired(stored)
    if gone := [name for name in stored if name not in settings]:
        print(f"Note: {path} sets {listing(gone)}, which this release ignores.", file=sys.stderr)
    for name in (name for name in settings if settings[name] is not stored[name]):
        print(f"Note: {name} = {stored[name]} now reads as {settings[name]}.", file=sys.stderr)
    return settings


def _tell_of_kept_settings(args: argparse.Namespace, settings: dict[str, Any]) -> None:
    """Tells the user of settings in the `--config` file that would otherwise follow a flag.

    A run's config.toml spells out all defaults, so they stay as they are when a flag changes what
    they depend on.
    """
    flags = given_flags(args)
    for name, followers in FOLLOWERS.items():
        kept = [x for x in followers if x in settings and x not in flags]
        if kept and name in flags and flags[name] != settings.get(name, flags[name]):
            print(
                f"Note: {args.config} also sets {', '.join(kept)}. Remove those lines if they "
                f"should follow --{name}.",
                file=sys.stderr,
            )


def check_following(args: argparse.Namespace, runtime: str | None) -> None:
    if args.detach and runtime != "slurm":
        raise UsageError("--detach is for --runtime slurm. For a local run, use nohup or tmux.")


def carry_out(run: RunDir, args: argparse.Namespace) -> int:
    """Executes or submits a run, shows its progress, and returns the command's exit status."""
    settings = stored_settings(run)
    if not args.quiet:
        print(header(run, settings), flush=True)
    finish = partial(session.execute, run, report=not args.no_report)
    if settings.runtime == "slurm":
        job_id = slurm.submit(run, settings, report=not args.no_report)
        if not args.quiet:
            follow = f" Follow it with: tapm status --follow {shlex.quote(str(run.path))}"
            print(f"Submitted Slurm job {job_id}.{follow if args.detach else ''}", flush=True)
        if args.detach:
            return 0
        finish = partial(slurm.follow, run)
    if args.quiet:
        summary = finish()
    else:
        with Progress(run) as progress:
            summary = finish(progress.refresh)
    with suppress(OSError):  # after a hang-up there is no terminal to tell
        if not args.quiet:
            print(closing_summary(run), flush=True)
        if summary["error"]:
            print(f"tapm: {summary['error']}", file=sys.stderr)
    return exit_status(summary)
