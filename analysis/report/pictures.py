"""An example of an intent as two pictures for the page: before the step, and after it."""

import base64
import io
from typing import NamedTuple

import numpy as np
from PIL import Image
from rich.console import Console

from ..examples import Example
from ..playback import safe_text


class Picture(NamedTuple):
    """One side of an example, as an image, as coloured text or as a table of numbers."""

    image: str = ""  # a data URL
    spans: tuple[tuple[str, str], ...] = ()  # pieces of text, each with its CSS
    cells: tuple[list[tuple[str, bool]], ...] = ()  # rows of numbers, each with if it is marked


def pictures_of(example: Example) -> list[Picture]:
    """The pictures before and after the step: as the environment drew them, or else as numbers."""
    if example.rendered.dtype.kind == "U":
        return [Picture(spans=_spans(text)) for text in example.rendered.tolist()]
    if example.rendered.size:
        return [Picture(image=_url(pixels)) for pixels in example.rendered]
    return [Picture(cells=_cells(values, example.marked)) for values in example.values]


def _url(pixels: np.ndarray) -> str:
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def _spans(text: str) -> tuple[tuple[str, str], ...]:
    """Splits rendered text into pieces with their CSS.

    Colours are kept, as in Taxi they are all that shows where the taxi is.
    """
    segments = safe_text(text).render(Console())
    return tuple((x.text, x.style.get_html_style() if x.style else "") for x in segments)


def _cells(values: np.ndarray, marked: np.ndarray) -> tuple[list[tuple[str, bool]], ...]:
    form = "{:.3g}" if values.dtype.kind == "f" else "{:d}"
    return tuple(
        list(zip(map(form.format, row), marks, strict=True))
        for row, marks in zip(values.tolist(), marked.tolist(), strict=True)
    )
