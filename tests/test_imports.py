"""The direction of imports, and the names that are promised to users."""

import ast
import importlib
import importlib.util
import re

import pytest
from helpers import ROOT

ORDER = ["envs", "models", "agents", "analysis", "programs"]


def imported(path):
    package = ".".join(["tapm", *path.relative_to(ROOT).parent.parts])
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", ORDER[:-1])
def test_a_folder_imports_only_those_below_it_and_no_launcher(folder):
    above = [f"tapm.{name}" for name in ORDER[ORDER.index(folder) + 1 :]]
    names = {name for path in (ROOT / folder).rglob("*.py") for name in imported(path)}
    banned = (*above, "launchpad", "reverb", "tensorflow")
    assert names and not [name for name in names if name.startswith(banned)]


def test_only_envs_knows_about_taxi():
    paths = [path for folder in ORDER[1:] for path in (ROOT / folder).rglob("*.py")]
    assert not [name for path in paths for name in imported(path) if "envs.taxi" in name]


@pytest.mark.parametrize("folder", ORDER)
def test_the_public_names_are_the_documented_ones(folder):
    module = importlib.import_module(f"tapm.{folder}")
    manual = (ROOT / "docs" / "python.md").read_text()
    section = manual.partition(f"## `tapm.{folder}`")[2].partition("\n## ")[0]
    assert set(re.findall(r"^\| `(\w+)", section, re.MULTILINE)) == set(module.__all__)
    assert all(getattr(module, name).__doc__ for name in module.__all__)
