"""One picture of what some models learned: their reconstructions, the first one's sliders, and their samples.

It shows the user's own pictures, so it is no part of a model, and is never uploaded.
"""

from collections.abc import Mapping

from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from ..analysis import traversal
from ..base.inputs import to_picture
from ..model.core import Model

COLUMNS = 9
SLIDERS = 5
SMALLEST, LARGEST = 96, 128  # pixels, for one picture
CAPTION = 22
GAP = 2
ASCII = str.maketrans({"β": "beta", "×": "x"})  # Pillow's own font has neither

Row = tuple[str, Tensor]  # a caption, and N×C×H×W in [0, 1]


def contact_sheet(models: Mapping[str, Model], pictures: Tensor, source: str) -> Image.Image:
    """`models` are by their names, and all take these `pictures`, which are from the split that `source` names."""
    pictures = pictures[:COLUMNS]
    rows: list[Row] = [(f"Your {source} pictures", pictures)]
    rows += [(f"Reconstructed by {name}", model.decode(model.encode(pictures))) for name, model in models.items()]
    name, first = next(iter(models.items()))
    dimensions = traversal.strongest(first, SLIDERS, first.slider_part)
    code = first.encode(pictures[:1])
    frames = traversal.traverse(first, code, dimensions, frames=COLUMNS, part=first.slider_part)
    for index, row in zip(dimensions, frames, strict=True):
        rows.append((f"Slider {first.dimensions[index].title} of {name}", row))
    rows += [(f"New samples by {name}", model.decode(model.sample(COLUMNS, seed=0))) for name, model in models.items()]
    return _laid_out(rows)


def _laid_out(rows: list[Row]) -> Image.Image:
    """Small pictures are enlarged by a whole factor, so that their pixels stay sharp."""
    size = rows[0][1].shape[-1]
    side = size * -(-SMALLEST // size) if size < SMALLEST else min(size, LARGEST)
    resampling = Image.Resampling.NEAREST if side > size else Image.Resampling.LANCZOS
    sheet = Image.new("RGB", (COLUMNS * (side + GAP) - GAP, len(rows) * (side + CAPTION)), "white")
    draw = ImageDraw.Draw(sheet)
    font = ImageFont.load_default(14)
    for down, (caption, images) in enumerate(rows):
        top = down * (side + CAPTION)
        draw.text((GAP, top + 4), caption.translate(ASCII), "black", font)
        for across, image in enumerate(images):
            sheet.paste(to_picture(image).resize((side, side), resampling), (across * (side + GAP), top + CAPTION))
    return sheet
