"""Episodes as an animated GIF."""

import io
import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from ...envs.layout import Layout
from ...store.files import write_atomically
from ..episode import Moment
from ..wording import printable

SIGNATURE = b"\x21\xfe\x09tapm play\x00"  # the comment block of our files
MAX_FRAMES = 500  # more steps than this are shown every so many
LAST_FRAME_MS = 1200
WIDTH, MARGIN, CAPTION_HEIGHT = 400, 14, 78
SMOOTHING = 2  # frames are drawn this much larger, since Pillow's shapes have hard edges
INK, FAINT, FLOOR, AGENT, TRAIL = "#1f2933", "#616e7c", "#f1f3f5", "#f9c80e", "#fdeeb3"
MARK_COLOURS = ("#0072b2", "#009e73", "#d55e00", "#cc79a7")


def is_our_gif(path: Path) -> bool:
    with path.open("rb") as file:
        return SIGNATURE in file.read(1024)


def write_gif(path: Path, layout: Layout, moments: Sequence[Moment], fps: float) -> None:
    """Shows the agent, its trail in this episode, and the option that it is following."""
    painter, stride = _Painter(layout), math.ceil(len(moments) / MAX_FRAMES)
    frames, trail = [], set()
    for moment in moments:
        trail = trail | {layout.cell[moment.state]} if moment.steps else {layout.cell[moment.state]}
        if moment.steps % stride == 0 or moment.outcome:
            frames.append((moment, painter.frame(moment, trail)))
    save_gif(path, frames, stride / fps)


def save_gif(path: Path, frames: Sequence[tuple[Moment, Image.Image]], seconds: float) -> None:
    """Each frame stays for `seconds`, and an episode's last one longer."""
    durations = [LAST_FRAME_MS if at.outcome else max(1000 * seconds, 20) for at, _ in frames]
    first, *others = (image for _, image in frames)
    content, rest = io.BytesIO(), {"save_all": True, "append_images": others, "duration": durations}
    first.save(content, "GIF", loop=0, optimize=False, comment="tapm play", **rest)
    write_atomically(path, content.getvalue())


@cache
def font_of(size: int, name: str = "DejaVuSans") -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf"), size)


def _font(size: int, bold: bool = False) -> ImageFont.FreeTypeFont:
    return font_of(size, "DejaVuSans-Bold" if bold else "DejaVuSans")


class _Painter:
    def __init__(self, layout: Layout) -> None:
        self._layout, self._margin = layout, MARGIN * SMOOTHING
        self._palette: Image.Image | None = None  # of the first frame, as choosing one is slow
        side = max(layout.rows, layout.columns)
        self._cell = SMOOTHING * max(min(max(WIDTH, 12 * side), 600) // side, 2)
        self._bottom = self._margin + layout.rows * self._cell
        width = max(layout.columns * self._cell, WIDTH * SMOOTHING) + 2 * self._margin
        self._left = (width - layout.columns * self._cell) // 2
        self._floor = Image.new("RGB", (width, self._bottom + CAPTION_HEIGHT * SMOOTHING), "white")
        draw, solid = ImageDraw.Draw(self._floor), set(layout.solid)
        for cell in set(layout.cell) | solid:
            draw.rectangle(self._box(cell, 0.97), FAINT if cell in solid else FLOOR)

    def frame(self, moment: Moment, trail: set[int]) -> Image.Image:
        image = self._floor.copy()
        draw = ImageDraw.Draw(image)
        for cell in trail:
            draw.rectangle(self._box(cell, 0.97), TRAIL)
        self._scenery(draw)
        self._actors(draw, moment.state)
        self._captions(draw, moment)
        image = image.reduce(SMOOTHING)
        self._palette = self._palette or image.quantize(128, Image.Quantize.MAXCOVERAGE)
        return image.quantize(palette=self._palette, dither=Image.Dither.NONE)

    def _box(self, cell: int, share: float, least: int = 0) -> tuple[float, float, float, float]:
        """A square in the middle of a cell: `share` of it, but `least` pixels at least."""
        row, column = divmod(cell, self._layout.columns)
        x, y = self._left + (column + 0.5) * self._cell, self._margin + (row + 0.5) * self._cell
        half = max(share * self._cell, least * SMOOTHING) / 2
        return x - half, y - half, x + half, y + half

    def _scenery(self, draw: ImageDraw.ImageDraw) -> None:
        thickness = max(self._cell // 20, 2 * SMOOTHING)
        for cell in self._layout.walls:
            _, top, right, bottom = self._box(cell, 1)
            draw.line((right, top, right, bottom), INK, thickness)
        right = self._left + self._layout.columns * self._cell
        draw.rectangle((self._left, self._margin, right, self._bottom), None, INK, thickness)
        font = _font(max(self._cell // 5, 9 * SMOOTHING), bold=True)
        for label, cell in self._layout.landmarks:
            if cell is not None:
                draw.text(self._box(cell, 0.84)[:2], printable(label), FAINT, font, "lt")

    def _actors(self, draw: ImageDraw.ImageDraw, state: int) -> None:
        here = self._layout.cell[state]
        body = self._box(here, 0.54, least=16)
        draw.rounded_rectangle(body, (body[2] - body[0]) / 4, AGENT, INK, SMOOTHING)
        marks = self._layout.situation_marks[self._layout.situation[state]]
        for index, (label, cell) in reversed(list(enumerate(marks))):
            box = left, top, right, bottom = self._box(here if cell is None else cell, 0.38, 12)
            draw.ellipse(box, MARK_COLOURS[index % len(MARK_COLOURS)])
            centre = (left + right) / 2, (top + bottom) / 2
            font = _font(int(right - left) * 2 // 3)
            draw.text(centre, printable(label)[:1].upper(), "white", font, "mm")

    def _captions(self, draw: ImageDraw.ImageDraw, moment: Moment) -> None:
        lines = (
            (f"option: {moment.option}, action: {moment.action}", 16, INK),
            (moment.place(self._layout), 13, FAINT),
            (moment.caption(), 13, FAINT),
        )
        y = self._bottom + 9 * SMOOTHING
        for text, size, colour in lines:
            font = _font(size * SMOOTHING, bold=colour == INK)
            draw.text((self._margin, y), printable(text), colour, font)
            y += (size + 6) * SMOOTHING
