"""The `tapm` command. Only the chosen subcommand is imported, so the light ones start quickly."""

import argparse
import atexit
import gc
import importlib
import os
import sys
from collections.abc import Sequence
from importlib import metadata

from .bootstrap import WINDOWS
from .machine import tune

COMMANDS = {
    "run": "learn and plan (the default)",
    "status": "show the state of a run or a sweep",
    "stop": "checkpoint a run or a sweep, and end it",
    "resume": "continue a run, or extend it",
    "report": "write an HTML report of runs",
    "evaluate": "measure a run's policy on fresh episodes",
    "play": "watch a run's policy",
    "export": "write a run's rules as PDDL, PPDDL or JSON",
    "sweep": "run a grid of settings",
    "reproduce": "run the study of the paper's Section 5",
    "theory": "hold the paper's bounds against measured losses",
    "node": "run one node of a run, as in a container",
    "job": "what a Slurm job of ours runs",
}


def main(argv: Sequence[str] | None = None) -> int:
    if sys.platform == "win32":
        print(WINDOWS, file=sys.stderr)
        return 2
    tune()  # before NumPy starts its threads
    if argv is None:  # the process is ours
        _collect_less_garbage()
    from ..envs.inputs import UsageError, unknown
    from ..store.files import explain

    words = list(sys.argv[1:] if argv is None else argv)
    named = bool(words) and not words[0].startswith("-")
    name = words.pop(0) if named else "run"
    try:
        if name not in COMMANDS:
            raise unknown("command", name, COMMANDS)
        command = importlib.import_module(f"tapm.programs.commands.{name}")
        parser = argparse.ArgumentParser(
            prog=f"tapm {name}" if named else "tapm",
            description=command.__doc__ if named else _overview(),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        if not named:
            parser.add_argument("--version", action="version", version=metadata.version("tapm"))
        command.add_arguments(parser)
        args, extra = parser.parse_known_args(words)
        if extra and "set" in args:
            from .settings.flags import refuse_inner_flag

            refuse_inner_flag(extra[0], words)
        if extra:
            flags = [flag for flag in parser._option_string_actions if flag not in ("-h", "--help")]
            raise unknown("argument", extra[0].partition("=")[0], flags or ["--help"])
        return command.main(args)
    except UsageError as error:
        print(f"tapm: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(f"tapm: {error.filename or 'Cannot go on'}: {explain(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _collect_less_garbage() -> None:
    """Keeps Python from searching all imported objects for cycles, again and again and at exit."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)


def _overview() -> str:
    rows = "\n".join(f"  {name:<10} {text}" for name, text in COMMANDS.items())
    return f"Temporally abstract partial models.\n\ncommands (see `tapm COMMAND --help`):\n{rows}"


if __name__ == "__main__":
    sys.exit(main())
