"""The README's two pictures: `python -m benchmarks.showcase NEW_FOLDER`"""

from importlib.resources import files
from pathlib import Path

import numpy as np
import torch
import tyro
from PIL import Image, ImageDraw, ImageFont

import icp
from icp.analysis.traversal import grid

PORTRAITS = {  # both are in the public domain
    ("skimage", "data/astronaut.png"): {"smiling": -1, "eyeglasses": 1, "black hair": 1, "bangs": 1},
    ("matplotlib", "mpl-data/sample_data/grace_hopper.jpg"): {"smiling": 1, "eyeglasses": -1, "young": 1, "goatee": 1},
}
DIMENSIONS = ("smiling", "eyeglasses", "bangs", "light direction")
SIDE, CAPTION, FRAMES = 168, 22, 7


def slide(model: icp.Model, photo: icp.Photo, name: str, amount: float) -> np.ndarray:
    """The photo's face as the edit goes from none to all, under a caption that shows the slider."""
    view, amounts, cells = photo.view(0), torch.linspace(0, amount, FRAMES), []
    drawings = model.edit(model.encode(view.image), {name: amounts})
    for drawing, value in zip(drawings, amounts.tolist(), strict=True):
        cell = Image.new("RGB", (SIDE + 2, SIDE + CAPTION), "white")
        cell.paste(view.frame.cut(photo.put_back([(view, drawings[0], drawing)]), SIDE), (0, CAPTION))
        ImageDraw.Draw(cell).text((2, 3), f"{name} {value:+.1f}", "black", ImageFont.load_default(14))
        cells.append(np.asarray(cell))
    return np.stack(cells)


def main(out: Path, /, name: str = "bundled:celeba", seed: int = 0) -> None:
    """`seed` chooses the sample whose dimensions are moved."""
    model, rows = icp.load(name), []
    out.mkdir(parents=True)
    for (package, path), edits in PORTRAITS.items():
        photo = icp.Photo((files(package) / path).read_bytes(), model)
        rows.append(np.concatenate([slide(model, photo, *edit) for edit in edits.items()], 2))
    frames = [Image.fromarray(each).quantize() for each in np.concatenate(rows, 1)]
    durations = [900, *[90] * (FRAMES - 2)] * 2
    later = frames[1:] + frames[-2:0:-1]
    frames[0].save(out / "sliders.gif", save_all=True, append_images=later, duration=durations, loop=0)

    named = [each for each in model.dimensions if each.name in DIMENSIONS]
    pictures = icp.traverse(model, model.sample(1, seed=seed), [each.index for each in named], frames=7)
    grid(pictures, [each.title for each in named]).save(out / "dimensions.jpg", quality=90)


if __name__ == "__main__":
    tyro.cli(main)
