"""What `help` says of the names that are promised to users."""

import dataclasses
import importlib
import inspect
import re

import pytest
from helpers import ROOT

MANUAL = "".join((ROOT / "docs" / page).read_text() for page in ("python.md", "theory.md"))
PACKAGES = "envs models models.networks agents analysis analysis.theory programs"
PUBLIC = {
    name: getattr(module, name)
    for module in (importlib.import_module(f"tapm.{x}") for x in PACKAGES.split())
    for name in module.__all__
}
CLASSES = {name: x for name, x in PUBLIC.items() if inspect.isclass(x)}


def explained(thing, *sections):
    """The names that have an entry in these sections of its docstring."""
    text = inspect.getdoc(thing) or ""
    bodies = re.findall(rf"^(?:{'|'.join(sections)}):\n((?: .*\n?)+)", text, re.MULTILINE)
    return set(re.findall(r"^    (\w+): \S", "".join(bodies), re.MULTILINE))


def arguments(function):
    return set(inspect.signature(function).parameters) - {"self"}


def callables():
    """The functions, and those methods of the classes that the manual shows a call of."""
    yield from ((name, x) for name, x in PUBLIC.items() if inspect.isfunction(x))
    for name, kind in CLASSES.items():
        for method, x in inspect.getmembers(kind, inspect.isroutine):
            is_ours = (getattr(x, "__module__", None) or "").startswith("tapm.")
            if is_ours and method[0] != "_" and re.search(rf"[`.]{method}\(", MANUAL):
                yield f"{name}.{method}", x


def test_each_argument_is_explained_and_no_other():
    found = dict(callables())
    assert {"from_simulator", "Policy.act", "Losses.planning_loss"} <= found.keys()
    wrong = [
        name
        for name, x in found.items()
        if not inspect.getdoc(x) or explained(x, "Args") != arguments(x)
    ]
    assert not wrong


@pytest.mark.parametrize("name", sorted(CLASSES.keys() - {"Config", "Training"}))
def test_a_class_explains_what_it_is_made_of(name):
    """Where the manual has a row for it, only the fields there are promised."""
    kind, fields = CLASSES[name], set()
    if dataclasses.is_dataclass(kind) or issubclass(kind, tuple):
        fields = arguments(kind)
    if f"`{name}(" in MANUAL:
        fields = arguments(kind)
    elif row := re.search(rf"^\| `{name}` \|.*", MANUAL, re.MULTILINE):
        fields &= set(re.findall(r"`(\w+)", row[0]))
    assert kind.__doc__ and fields <= explained(kind, "Args", "Attributes")
