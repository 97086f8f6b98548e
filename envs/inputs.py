"""Taking input from users: names, text files and Python files, with errors that name the cause."""

import difflib
import importlib.util
import re
import sys
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import Any

MAX_TEXT_BYTES = 1_000_000


class UsageError(ValueError):
    """Bad input. The message names the cause and, where it can, the remedy."""


def unknown(kind: str, name: object, known: Iterable[str]) -> UsageError:
    """The error for a name that is not among `known`, with the closest one as a suggestion."""
    known = list(known)
    close = difflib.get_close_matches(str(name).lower(), known, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(known)}."
    return UsageError(f"Unknown {kind} {name!r}. {hint}")


def read_count(text: str) -> int | None:
    """A whole number as in 5000, 5,000, 5k or 5e3, or None if it is none."""
    text = text.strip().replace("_", "")
    if re.fullmatch(r"\d{1,3}(,\d{3})+", text):
        text = text.replace(",", "")
    if match := re.fullmatch(r"(\d*\.?\d+(?:e\+?\d{1,2})?) ?([kmb]?)", text, re.IGNORECASE):
        number = Decimal(match[1]) * 1000 ** " kmb".index(match[2].lower() or " ")
        return int(number) if number == int(number) else None
    return None


def read_text(path: Path) -> str:
    """A UTF-8 file of at most `MAX_TEXT_BYTES`, with or without a byte-order mark."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    if len(text) > MAX_TEXT_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_TEXT_BYTES:,} characters.")
    return text


def is_reference(name: str) -> bool:
    """Whether `name` has the form `path/to/file.py:attribute`."""
    return ".py:" in name or name.endswith(".py")


def absolute_reference(name: str) -> str:
    """`name` with the file in it, if any, made absolute, so that it holds in every process."""
    if is_reference(name) or name.lower().endswith((".txt", ".npz")):
        return str(Path(name).expanduser().absolute())
    return name


def load_reference(reference: str) -> Any:
    """Imports `path/to/file.py:attribute`. The file may import the modules beside it."""
    file, _, attribute = reference.rpartition(":")
    if not file.endswith(".py"):
        raise UsageError(f"{reference} names nothing in the file. Write {reference}:NAME.")
    path = Path(file).absolute()
    spec = importlib.util.spec_from_file_location(f"_tapm_user_{path.stem}", path)
    if spec is None or spec.loader is None or not path.is_file():
        raise UsageError(f"Cannot read {path}: no such file.")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise user_code_error(path, error) from error
    if not hasattr(module, attribute):
        names = [name for name, value in vars(module).items() if callable(value)]
        raise unknown(f"name in {path.name}:", attribute, names)
    return getattr(module, attribute)


def user_code_error(path: Path, error: Exception) -> UsageError:
    """Points at the last line of the user's file that `error` passed through."""
    where, frame = str(path), error.__traceback__
    while frame is not None:
        if frame.tb_frame.f_code.co_filename == str(path):
            where = f"{path}, line {frame.tb_lineno}"
        frame = frame.tb_next
    kind = "" if isinstance(error, UsageError) else f"{type(error).__name__}: "
    return UsageError(f"{where}: {kind}{error}")
