"""Reading runs: data frames, statistics over seeds, figures, reports and the paper's bounds."""

from .runs import Run, load_run, load_sweep

__all__ = ["Run", "load_run", "load_sweep"]
