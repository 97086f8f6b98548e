"""The folder of a report's figures and tables. A report replaces only what a report put there."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ...envs.inputs import UsageError
from ...store.files import read_json, write_json
from .charts import Chart, export_charts, write_csv

MANIFEST = ".report.json"  # the files that a report has put there
NAMES = ".names.json"  # the new names that their curves were given


@dataclass(frozen=True)
class Figures:
    path: Path

    @classmethod
    def of(cls, page: Path) -> "Figures":
        """Pages in one directory do not share any figures."""
        return cls(page.parent / "figures" / ("" if page.name == "report.html" else page.stem))

    def exists(self) -> bool:
        return (self.path / MANIFEST).exists()

    def names(self) -> dict[str, str]:
        return read_json(self.path / NAMES) if (self.path / NAMES).exists() else {}

    def claim(self, charts: Sequence[Chart], names: Mapping[str, str]) -> None:
        """Removes the last report's files, so that none is stale even if `write` is cut short."""
        files = {f"{chart.name}.{kind}" for chart in charts for kind in ("png", "pdf", "csv")}
        files |= {"results.csv", "results.tex", NAMES}
        ours = read_json(self.path / MANIFEST) if self.exists() else []
        for name in sorted(files):
            if name not in ours and os.path.lexists(self.path / name):
                raise UsageError(
                    f"{self.path / name} is not from a report and would be overwritten. "
                    "Choose another --out."
                )
        self.path.mkdir(parents=True, exist_ok=True)
        for file in self.path.iterdir():
            if file.name in ours:
                file.unlink()
        write_json(self.path / MANIFEST, sorted(files))
        write_json(self.path / NAMES, dict(names))

    def write(self, charts: Sequence[Chart], results: pd.DataFrame, latex: str) -> None:
        """`latex` is the table of `results`, if there are any."""
        export_charts(charts, self.path)
        write_csv(results, self.path / "results.csv")
        if latex:
            (self.path / "results.tex").write_text(latex, encoding="utf-8")
