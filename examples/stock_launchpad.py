"""Starts tapm's program with Launchpad's own launcher: python stock_launchpad.py DIR"""

import sys

from tapm.programs import make_config, make_program

if __name__ == "__main__":
    program = make_program(make_config({"preset": "fast", "steps": "30k", "out": sys.argv[1]}))

    import launchpad as lp  # after make_program, which finds libpython for it

    lp.launch(program, lp.LaunchType.LOCAL_MULTI_PROCESSING, terminal="current_terminal")
