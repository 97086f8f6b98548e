"""Hold the bounds of the paper's Section 4 against the losses measured in a domain."""

import argparse
import json
import time
from pathlib import Path

from ...analysis.theory.report import write_report
from ...analysis.theory.study import BoundsStudy
from ...envs import Domain, UsageError, make_domain
from ...envs.references import absolute_reference
from ..settings.config import FIELDS
from ..settings.flags import add_flags
from ..settings.parts import parse_env_args

SETTINGS = "study.json"
MAX_SEEDS = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    envs = FIELDS["env"].metadata["help"]
    add("--out", metavar="DIR", type=Path, required=True, help="a new or empty directory")
    add("--env", metavar="NAME", default="four-rooms", help=f"{envs} (default: %(default)s)")
    add_flags(parser, ["env_args"])
    add("--zeta", metavar="X", type=float, default=0.5, help="the set's threshold (default: 0.5)")
    add("--delta", metavar="X", type=float, default=0.05, help="δ of Theorem 2 (default: 0.05)")
    add("--seeds", metavar="N", type=int, help="repetitions (default: 2 to 20, by domain size)")
    add("--quiet", action="store_true", help="print only errors")


def main(args: argparse.Namespace) -> int:
    started = time.monotonic()

    def say(text: str) -> None:
        if not args.quiet:
            print(text, flush=True)

    _check_numbers(args)
    env = absolute_reference(args.env.strip())
    env_args = parse_env_args(getattr(args, "env_args", ()))
    numbers = {"zeta": args.zeta, "delta": args.delta, "seeds": args.seeds}
    settings = json.dumps({"env": env, "env_args": env_args, **numbers}, indent=2, default=str)
    out = args.out.expanduser().absolute()
    _check_free(out, settings)
    if not isinstance(domain := make_domain(env, **env_args), Domain):
        raise UsageError(f"The bounds need the true table, and {env} is a simulator without one.")
    study = BoundsStudy(domain, **numbers)
    _claim(out, settings)

    say(f"{domain.name}: {domain.num_states:,} states, {domain.num_options:,} options")
    summary = write_report(study, out, lambda step: say(f"  {step} ..."))
    say(f"\n{summary}\n")
    say(f"Done in {time.monotonic() - started:.0f} s. Report: {out / 'report.html'}")
    return 0


def _check_numbers(args: argparse.Namespace) -> None:
    if not 0 <= args.zeta <= 1:
        raise UsageError(f"--zeta must be in [0, 1], such as 0.5, not {args.zeta:g}.")
    if not 0 < args.delta < 1:
        raise UsageError(f"--delta must be between 0 and 1, such as 0.05, not {args.delta:g}.")
    if args.seeds is not None and not 1 <= args.seeds <= MAX_SEEDS:
        raise UsageError(f"--seeds must be from 1 to {MAX_SEEDS:,}, not {args.seeds}.")


def _check_free(out: Path, settings: str) -> None:
    """Refuses a directory that holds anything but an earlier result of the same study."""
    if (out / SETTINGS).is_file() and (out / SETTINGS).read_bytes() == settings.encode():
        return
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out} already holds something else. Choose a new or empty --out.")


def _claim(out: Path, settings: str) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        (out / SETTINGS).write_text(settings)
    except OSError as error:
        cause = f"Cannot write to {out}: {error.strerror}."
        raise UsageError(f"{cause} Choose another --out.") from error
