"""A simulator's own picture or text, for a terminal and for an animation."""

import textwrap
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from rich.text import Text

from ..episode import Moment
from ..scenes import Scene
from ..wording import printable
from .gif import FAINT, INK, MARGIN, MAX_FRAMES, WIDTH, font_of, save_gif

LARGEST = 640  # pixels


def scene_screen(scene: Scene, width: int, height: int) -> Text:
    """A picture is drawn with two pixels to a character."""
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


def write_scenes(path: Path, scenes: Iterable[Scene], fps: float) -> None:
    """Of many steps, only every so many are drawn."""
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


def _captions(scene: Scene) -> list[str]:
    moment = scene.moment
    lines = f"option: {moment.option}, action: {moment.action}", moment.caption(), scene.features
    return [printable(textwrap.shorten(line, 400, placeholder=" …")) for line in lines]


def safe_text(rendered: str) -> Text:
    """Keeps the colours, and nothing else that a terminal would obey."""
    text = Text.from_ansi(rendered.rstrip("\n"))
    text.plain = "".join(x if x.isprintable() or x == "\n" else " " for x in text.plain)
    return text


def _frame(scene: Scene) -> Image.Image:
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
