"""Reading and writing the kinds of file that a run holds. A write is all or nothing."""

import errno
import json
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import BadZipFile, ZipFile

import numpy as np
import tomli

from ..envs.inputs import UsageError, read_text
from .arrays import Arrays

MAX_TOML_DEPTH = 20


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        table = tomli.loads(text)
    except RecursionError:
        table = None
    except tomli.TOMLDecodeError as error:
        line = error.doc.split("\n")[error.lineno - 1][:100]
        raise UsageError(
            f"{path} is not valid TOML: {error}. That line is {line!r}. Write one `key = value` a "
            'line, with plain spaces, text in "straight quotes" and / in paths.'
        ) from error
    except ValueError as error:  # a number of thousands of digits
        raise UsageError(f"{path} is not valid TOML: {error}.") from error
    if table is None or _is_deeper(table, MAX_TOML_DEPTH):
        raise UsageError(f"{path} is nested deeper than the limit of {MAX_TOML_DEPTH} levels.")
    return table


def _is_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    parts = value.values() if isinstance(value, dict) else value
    return not levels or any(_is_deeper(part, levels - 1) for part in parts)


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def explain(error: OSError) -> str:
    """The cause of an `OSError` in words, to follow a colon in a message."""
    if is_disk_full(error):
        return "the disk is full, or your quota is. Make room, then give the same command again."
    if error.errno in (errno.ENOLCK, errno.ENOSYS):
        return "its file system has no locks (Lustre needs the mount option flock). Use another."
    return f"{error.strerror or error}."


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"Cannot read {path}: {error}") from error


@contextmanager
def _replacing(path: Path, durable: bool = False) -> Iterator[BinaryIO]:
    """Opens a file that replaces `path` once it is whole, so that no reader sees a part.

    If `durable`, the content also outlasts a power cut.
    """
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from error


def write_atomically(path: Path, content: str | bytes) -> None:
    if isinstance(content, str):  # in an ASCII locale, the accents of arguments are surrogates
        content = content.encode(errors="surrogateescape")
    with _replacing(path) as file:
        file.write(content)


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    write_atomically(path, json.dumps(value, indent=indent, ensure_ascii=False) + "\n")


def read_arrays(path: Path, only: Callable[[str], object] | None = None) -> Arrays:
    """All of a file's arrays, or those whose names `only` accepts."""
    try:
        with path.open("rb") as stream, np.load(stream) as file:  # checks every array's CRC
            return {name: file[name] for name in file if only is None or only(name)}
    except (OSError, ValueError, EOFError, RuntimeError, BadZipFile, zlib.error) as error:
        raise UsageError(f"{path} is damaged: {error}") from error


def write_arrays(path: Path, arrays: Arrays, durable: bool = False) -> None:
    """Writes an `.npz` file. `np.savez` is not used, as it leaks the archive on a full disk."""
    with _replacing(path, durable) as file, ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, np.asanyarray(array))
