"""The direction of imports, and the names that are promised to users."""

import ast
import graphlib
import importlib
import importlib.util
import re

import pytest
import tomli
from helpers import ROOT

ORDER = ["envs", "store", "models", "agents", "analysis", "programs"]
FILES = {
    ".".join(["tapm", *path.relative_to(ROOT).with_suffix("").parts]): path
    for folder in ORDER
    for path in (ROOT / folder).rglob("*.py")
}


def imported(module):
    """Also inside functions. A name that a package only passes on stands for its `__init__`."""
    for node in ast.walk(ast.parse(FILES[module].read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            relative = "." * node.level + (node.module or "")
            source = importlib.util.resolve_name(relative, module.rpartition(".")[0])
            for name in (f"{source}.{alias.name}" for alias in node.names):
                yield next((x for x in (name, f"{source}.__init__") if x in FILES), source)


GRAPH = {module: set(imported(module)) for module in FILES}


def reached(*prefixes):
    """All that the modules with these names import, through any others."""
    found = {module for module in FILES if module.startswith(prefixes)}
    assert found
    while more := {name for module in found for name in GRAPH.get(module, ())} - found:
        found |= more
    return found


def test_there_is_no_circle():
    graphlib.TopologicalSorter(GRAPH).prepare()


@pytest.mark.parametrize("folder", ORDER[:-1])
def test_a_folder_imports_only_those_below_it_and_no_launcher(folder):
    above = [f"tapm.{name}" for name in ORDER[ORDER.index(folder) + 1 :]]
    banned = (*above, "launchpad", "reverb", "tensorflow")
    assert not [name for name in reached(f"tapm.{folder}") if name.startswith(banned)]


def test_the_learner_never_sees_the_truth():
    models = [f"tapm.models.{name}" for name in ("counts", "networks", "planning", "sets")]
    learning = reached("tapm.agents.learner", "tapm.agents.cores", *models)
    assert not [name for name in learning if name.startswith("tapm.models.truth")]
    for module in learning & FILES.keys() - reached("tapm.envs"):
        assert not re.search(r"import .*\b(Domain|Simulator)\b", FILES[module].read_text()), module
        assert not [name for name in GRAPH[module] if name.startswith("tapm.envs.tables")]


def test_only_envs_knows_the_built_in_domains():
    others = [module for module in FILES if not module.startswith("tapm.envs")]
    assert not [name for module in others for name in GRAPH[module] if "envs.domains" in name]


def test_only_the_store_names_the_files_of_a_run():
    names = re.compile(r"""["'/](\.live|\.lock|summary\.json|policy\.npz|learner\.csv)["']""")
    others = [module for module in FILES if not module.startswith("tapm.store")]
    assert not [module for module in others if names.search(FILES[module].read_text())]


def test_the_tests_mirror_the_folders():
    folders = {path.parent.relative_to(ROOT / "tests") for path in ROOT.glob("tests/**/test_*.py")}
    assert not [x for x in folders if not (ROOT / x).is_dir()]


@pytest.mark.parametrize("folder", sorted(set(ORDER) - {"store"}))
def test_the_public_names_are_the_documented_ones(folder):
    module = importlib.import_module(f"tapm.{folder}")
    manual = (ROOT / "docs" / "python.md").read_text()
    section = manual.partition(f"## `tapm.{folder}`")[2].partition("\n## ")[0]
    assert set(re.findall(r"^\| `(\w+)", section, re.MULTILINE)) == set(module.__all__)
    assert all(getattr(module, name).__doc__ for name in module.__all__)


def test_the_package_lists_the_folders_that_hold_source():
    """With one missing a wheel is broken, and with one too many a fresh clone cannot be set up."""
    listed = tomli.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == {"tapm"} | {module.rpartition(".")[0] for module in FILES}
