"""The files that a visitor can take away, each as a name and a data URI."""

import io
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from .pictures import bytes_uri

SHOWN = 448  # pixels: no saved picture is smaller than the screen shows it
FILM = 256  # the least side of a GIF, whose file grows with every frame
WAY_MS, REST_MS = 840, 700
CELL, CAPTION = 128, 18  # pixels, in a sheet
SAMPLED = 64  # pixels along each side of a frame, from which its colours are chosen. All of them would take seconds


def still(name: str, picture: Image.Image, lossy: bool = False) -> dict[str, str]:
    """An edited photo's own `save` keeps its colour profile and its quality."""
    kind, suffix = ("jpeg", "jpg") if lossy else ("png", "png")
    buffer = io.BytesIO()
    picture.save(buffer, kind)
    return {"name": f"{name}.{suffix}", "content": bytes_uri(buffer.getvalue(), kind)}


def side_by_side(pictures: Sequence[Image.Image], least: int = SHOWN) -> Image.Image:
    side = max(least, *(picture.height for picture in pictures))
    sheet = Image.new("RGB", (side * len(pictures), side))
    for number, picture in enumerate(pictures):
        sheet.paste(picture.resize((side, side), Image.Resampling.BICUBIC), (number * side, 0))
    return sheet


def sheet(rows: Sequence[Sequence[tuple[Image.Image, str]]]) -> Image.Image:
    """Rows of pictures, each below its caption."""
    found = Image.new("RGB", (len(rows[0]) * (CELL + 2) - 2, len(rows) * (CELL + CAPTION)), "white")
    pen, font = ImageDraw.Draw(found), ImageFont.load_default(12)
    for down, row in enumerate(rows):
        for across, (picture, caption) in enumerate(row):
            left, top = across * (CELL + 2), down * (CELL + CAPTION)
            pen.text((left + 2, top + 2), caption, "black", font)
            found.paste(picture.resize((CELL, CELL), Image.Resampling.BICUBIC), (left, top + CAPTION))
    return found


def there_and_back(name: str, pictures: Sequence[Image.Image]) -> dict[str, str]:
    """A GIF that rests at both ends."""
    frames = [picture.quantize(palette=_palette(picture), dither=Image.Dither.NONE) for picture in pictures]
    first, *rest = frames + frames[-2:0:-1]
    times = [REST_MS, *[WAY_MS // len(frames)] * (len(frames) - 2)] * 2
    buffer = io.BytesIO()
    first.save(buffer, "gif", save_all=True, append_images=rest, duration=times, loop=0, optimize=False)
    return {"name": f"{name}.gif", "content": bytes_uri(buffer.getvalue(), "gif")}


def _palette(picture: Image.Image) -> Image.Image:
    return picture.resize((SAMPLED, SAMPLED), Image.Resampling.NEAREST).quantize()
