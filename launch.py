#!/usr/bin/env python3
"""The `tapm` command, run from a clone: sets up the environment first if it has to."""

import os
import runpy
import sys

if __name__ == "__main__":
    here = os.path.dirname(os.path.abspath(__file__))
    bootstrap = runpy.run_path(os.path.join(here, "programs", "bootstrap.py"))
    python = str(bootstrap["ensure_environment"]())
    bootstrap["ensure_extras"](sys.argv[1:])
    os.execv(python, [python, os.path.join(os.path.dirname(python), "tapm"), *sys.argv[1:]])
