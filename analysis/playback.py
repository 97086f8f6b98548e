"""Drawing episodes for `tapm play`, in a terminal or as an animated GIF.

A table's episode is drawn on its `Layout`. A simulator draws itself, as a picture or as text.
"""

import io
import math
import textwrap
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from rich.text import Text

from ..envs.layout import Layout
from ..store.files import write_atomically
from .episodes import Moment, RenderedMoment
from .wording import printable

AGENT_STYLE, CARRYING_STYLE = "bold black on yellow", "bold black on green"
MARK_STYLES = ("bold blue", "bold magenta", "bold cyan", "bold red")
TEXT_LINES = 7  # around the map, and one to spare

SIGNATURE = b"\x21\xfe\x09tapm play\x00"  # the comment block of our files
MAX_FRAMES = 500  # more steps than this are shown every so many
LAST_FRAME_MS = 1200
WIDTH, MARGIN, CAPTION_HEIGHT = 400, 14, 78
SMOOTHING = 2  # frames are drawn this much larger, since Pillow's shapes have hard edges
INK, FAINT, FLOOR, AGENT_COLOUR, TRAIL = "#1f2933", "#616e7c", "#f1f3f5", "#f9c80e", "#fdeeb3"
MARK_COLOURS = ("#0072b2", "#009e73", "#d55e00", "#cc79a7")

LARGEST = 640  # pixels


def moment_line(moment: Moment) -> str:
    """A moment as one line of text, for a domain that has no map."""
    step = f"option {moment.option}, action {moment.action} -> " if moment.steps else ""
    return printable(f"{step}state {moment.state} ({moment.caption()})")


def moment_screen(layout: Layout, moment: Moment, width: int, height: int) -> Text:
    """Draws the map for a terminal, with what the policy is doing.

    If the map does not fit, the part around the agent is drawn.
    """
    here, situation = layout.cell[moment.state], layout.situation[moment.state]
    rows = _window(here // layout.columns, layout.rows, height - TEXT_LINES)
    columns = _window(here % layout.columns, layout.columns, (width - 1) // 4)
    cells, walls = _cells(layout, here, situation), set(layout.walls)
    screen = Text(no_wrap=True)
    screen.append(_border(len(columns), rows[0] == 0))
    for row in rows:
        screen.append("|" if columns[0] == 0 else " ")
        for column in columns:
            cell = row * layout.columns + column
            screen.append(*cells.get(cell, (" · ", "dim")))
            screen.append("|" if cell in walls or column == layout.columns - 1 else " ")
        screen.append("\n")
    screen.append(_border(len(columns), rows[-1] == layout.rows - 1))
    screen.append(f"{printable(moment.place(layout))}\n", "dim")
    screen.append("option ").append(printable(moment.option), "bold")
    return screen.append(f", action {printable(moment.action)}\n{moment.caption()}\n")


def _window(centre: int, length: int, room: int) -> range:
    size = min(length, max(room, 1))
    first = min(max(centre - size // 2, 0), length - size)
    return range(first, first + size)


def _border(columns: int, solid: bool) -> str:
    return f"+{('-' if solid else ' ') * (4 * columns - 1)}+\n"


def _cells(layout: Layout, here: int, situation: int) -> dict[int, tuple[str, str]]:
    """Three characters and a style for each cell with something in it: landmark, agent, mark."""
    letters = {cell: printable(label)[:1] or " " for label, cell in layout.landmarks}
    cells: dict[int, tuple[str, str]] = dict.fromkeys(layout.solid, ("###", "dim"))
    cells |= {cell: (f"{letter}  ", "") for cell, letter in letters.items() if cell is not None}
    marks = layout.situation_marks[situation]
    for index, (label, cell) in enumerate(marks):
        cell = here if cell is None else cell
        text = f"{letters.get(cell, ' ')} {printable(label)[:1]:1}"
        cells[cell] = text, MARK_STYLES[index % len(MARK_STYLES)]
    left, _, right = cells.get(here, ("   ", ""))[0]
    carrying = any(cell is None for _, cell in marks)
    return cells | {here: (f"{left}@{right}", CARRYING_STYLE if carrying else AGENT_STYLE)}


def is_our_gif(path: Path) -> bool:
    with path.open("rb") as file:
        return SIGNATURE in file.read(1024)


def write_gif(path: Path, layout: Layout, moments: Sequence[Moment], fps: float) -> None:
    """Writes a table's episodes as a GIF of the agent, its trail, and its current option."""
    painter, stride = _Painter(layout), math.ceil(len(moments) / MAX_FRAMES)
    frames, trail = [], set()
    for moment in moments:
        trail = trail | {layout.cell[moment.state]} if moment.steps else {layout.cell[moment.state]}
        if moment.steps % stride == 0 or moment.outcome:
            frames.append((moment, painter.frame(moment, trail)))
    save_gif(path, frames, stride / fps)


def save_gif(path: Path, frames: Sequence[tuple[Moment, Image.Image]], seconds: float) -> None:
    """Writes frames as a GIF. Each stays for `seconds`, and an episode's last one longer."""
    durations = [LAST_FRAME_MS if at.outcome else max(1000 * seconds, 20) for at, _ in frames]
    first, *others = (image for _, image in frames)
    content, rest = io.BytesIO(), {"save_all": True, "append_images": others, "duration": durations}
    first.save(content, "GIF", loop=0, optimize=False, comment="tapm play", **rest)
    write_atomically(path, content.getvalue())


@cache
def font_of(size: int, name: str = "DejaVuSans") -> ImageFont.FreeTypeFont:
    import matplotlib  # it is slow to import, and a terminal needs no font

    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf"), size)


def _font(size: int, bold: bool = False) -> ImageFont.FreeTypeFont:
    return font_of(size, "DejaVuSans-Bold" if bold else "DejaVuSans")


class _Painter:
    """Draws the moments of a table's episode on its map, as frames of a GIF."""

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
        """A square in the middle of a cell: `share` of its side, but `least` pixels or more."""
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
        draw.rounded_rectangle(body, (body[2] - body[0]) / 4, AGENT_COLOUR, INK, SMOOTHING)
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


def scene_screen(scene: RenderedMoment, width: int, height: int) -> Text:
    """Draws a simulator's text or picture for a terminal, with two pixels to a character."""
    picture, screen = scene.render(), Text()
    if isinstance(picture, str):
        screen = safe_text(picture) + "\n"
    elif picture is not None:
        image = Image.fromarray(np.asarray(picture, np.uint8)).convert("RGB")
        image.thumbnail((min(width, 100), 2 * max(height - 6, 4)), Image.Resampling.BOX)
        pixels = np.asarray(image).tolist()
        for upper, lower in zip(pixels[::2], pixels[1::2], strict=False):
            for pair in zip(upper, lower, strict=True):
                screen.append("▀", "rgb({},{},{}) on rgb({},{},{})".format(*pair[0], *pair[1]))
            screen.append("\n")
    return screen + Text("\n".join(_captions(scene)) + "\n")


def write_scenes(path: Path, scenes: Iterable[RenderedMoment], fps: float) -> None:
    """Writes a simulator's episodes as a GIF. Long ones are thinned to `MAX_FRAMES` frames."""
    frames: list[tuple[Moment, Image.Image]] = []
    stride = 1
    for scene in scenes:
        if scene.moment.steps % stride == 0 or scene.moment.outcome:
            frames.append((scene.moment, _frame(scene)))
        if len(frames) > MAX_FRAMES:
            stride *= 2
            frames = [(at, x) for at, x in frames if at.steps % stride == 0 or at.outcome]
    size = max(x.width for _, x in frames), max(x.height for _, x in frames)
    pages = [(moment, _on_page(image, size)) for moment, image in frames]
    save_gif(path, pages, stride / fps)


def _captions(scene: RenderedMoment) -> list[str]:
    moment = scene.moment
    lines = f"option: {moment.option}, action: {moment.action}", moment.caption(), scene.features
    return [printable(textwrap.shorten(line, 400, placeholder=" …")) for line in lines]


def safe_text(rendered: str) -> Text:
    """An environment's text with its colours, but no other code that a terminal would obey."""
    text = Text.from_ansi(rendered.rstrip("\n"))
    text.plain = "".join(x if x.isprintable() or x == "\n" else " " for x in text.plain)
    return text


def _frame(scene: RenderedMoment) -> Image.Image:
    picture = _picture(scene.render())
    width = max(picture.width, WIDTH) + 2 * MARGIN
    first, *rest = _captions(scene)
    lines = [x for line in rest for x in textwrap.wrap(line, (width - 2 * MARGIN) // 7)][:4]
    image = Image.new("RGB", (width, picture.height + 2 * MARGIN + 104), "white")
    image.paste(picture, ((width - picture.width) // 2, MARGIN))
    draw, top = ImageDraw.Draw(image), picture.height + MARGIN + 9
    draw.text((MARGIN, top), first, INK, font_of(16, "DejaVuSans-Bold"))
    draw.multiline_text((MARGIN, top + 24), "\n".join(lines), FAINT, font_of(13), spacing=6)
    return image


def _picture(rendered: np.ndarray | str | None) -> Image.Image:
    if rendered is None or isinstance(rendered, str):
        text, font = safe_text(rendered or "").plain, font_of(15, "DejaVuSansMono")
        lines = text.splitlines()
        size = int(max(map(font.getlength, lines), default=0)) + 1, 20 * len(lines) + 1
        image = Image.new("RGB", size, "white")
        ImageDraw.Draw(image).multiline_text((0, 0), text, INK, font)
        return image
    image = Image.fromarray(np.asarray(rendered, np.uint8)).convert("RGB")
    zoom = max(WIDTH // max(image.size), 1)
    image = image.resize((image.width * zoom, image.height * zoom), Image.Resampling.NEAREST)
    image.thumbnail((LARGEST, LARGEST))
    return image


def _on_page(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    page = Image.new("RGB", size, "white")
    page.paste(image)
    return page.quantize(255, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
