"""Reading and writing the kinds of file that a run holds. A write is all or nothing."""

import io
import json
import os
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import tomli

from ..envs.inputs import UsageError, read_text
from ..models.interface import Arrays


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomli.loads(read_text(path))
    except tomli.TOMLDecodeError as error:
        hint = 'Write one `key = value` a line, with text in "straight quotes" and / in paths.'
        raise UsageError(f"{path} is not valid TOML: {error}. {hint}") from error


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {path}: {error}") from error


def write_atomically(path: Path, content: str | bytes, durable: bool = False) -> None:
    """Readers see the old file or the new, never a part. `durable` also outlasts a power cut."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from error


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    write_atomically(path, json.dumps(value, indent=indent, ensure_ascii=False) + "\n")


def read_arrays(path: Path) -> Arrays:
    try:
        with path.open("rb") as stream, np.load(stream) as file:  # checks every array's CRC
            return dict(file)
    except (OSError, ValueError, EOFError, RuntimeError, BadZipFile, zlib.error) as error:
        raise UsageError(f"{path} is damaged: {error}") from error


def write_arrays(path: Path, arrays: Arrays, durable: bool = False) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)  # pyright: ignore[reportArgumentType]
    write_atomically(path, buffer.getvalue(), durable)
