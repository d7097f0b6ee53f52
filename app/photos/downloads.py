"""The files that a visitor can take away, each as a name and a data URI."""

import io
from collections.abc import Sequence

from PIL import Image
from torch import Tensor

from .pictures import bytes_uri, to_picture

SHOWN = 256  # pixels: the least side of a picture that is meant for looking at
LOSSLESS = 4 * 10**6  # pixels; a larger PNG would be tens of megabytes
FRAME_MS, REST_MS = 60, 700


def still(name: str, picture: Image.Image) -> dict[str, str]:
    kind, suffix = ("png", "png") if picture.width * picture.height <= LOSSLESS else ("jpeg", "jpg")
    buffer = io.BytesIO()
    picture.save(buffer, kind, quality=95, subsampling=0)
    return {"name": f"{name}.{suffix}", "content": bytes_uri(buffer.getvalue(), kind)}


def side_by_side(pictures: Sequence[Image.Image]) -> Image.Image:
    side = max(SHOWN, *(picture.height for picture in pictures))
    sheet = Image.new("RGB", (side * len(pictures), side))
    for number, picture in enumerate(pictures):
        sheet.paste(picture.resize((side, side), Image.Resampling.BICUBIC), (number * side, 0))
    return sheet


def there_and_back(name: str, images: Tensor) -> dict[str, str]:
    """A GIF of N×C×H×W that rests at both ends."""
    frames = [side_by_side([to_picture(image)]).quantize() for image in images]
    first, *rest = frames + frames[-2:0:-1]
    times = [REST_MS, *[FRAME_MS] * (len(frames) - 2)] * 2
    buffer = io.BytesIO()
    first.save(buffer, "gif", save_all=True, append_images=rest, duration=times, loop=0, optimize=False)
    return {"name": f"{name}.gif", "content": bytes_uri(buffer.getvalue(), "gif")}
