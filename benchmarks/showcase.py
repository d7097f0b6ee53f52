"""The README's two pictures: `python -m benchmarks.showcase NEW_FOLDER`"""

from importlib.resources import files
from pathlib import Path

import numpy as np
import torch
import tyro
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor
from torchvision.transforms.functional import to_pil_image

import icp
from icp.analysis.traversal import grid

# The faces and their edits were chosen by eye. Both portraits are in the public domain.
SAMPLES = ((21, "smiling", 1), (29, "eyeglasses", 1), (21, "blond hair", 1), (6, "bangs", 1), (15, "beard", 1))
COLLINS, HOPPER = ("skimage", "data/astronaut.png"), ("matplotlib", "mpl-data/sample_data/grace_hopper.jpg")
PORTRAITS = (
    (COLLINS, "mouth slightly open", -1), (COLLINS, "young", 1), (COLLINS, "blond hair", 1),
    (HOPPER, "eyeglasses", -1), (HOPPER, "smiling", 1),
)  # fmt: skip
UNSMILING = {"smiling": -1}
DIMENSIONS = ("head turn", "light direction", "smiling", "bangs", "gray hair")
SIDE, CAPTION, FRAMES = 160, 22, 7


def of_sample(model: icp.Model, seed: int, name: str, amounts: Tensor) -> list[Image.Image]:
    drawings = model.edit(model.sample(1, seed, UNSMILING), {name: amounts})
    return [to_pil_image(each).resize((SIDE, SIDE), Image.Resampling.LANCZOS) for each in drawings]


def of_portrait(model: icp.Model, file: tuple[str, str], name: str, amounts: Tensor) -> list[Image.Image]:
    photo = icp.Photo((files(file[0]) / file[1]).read_bytes(), model)
    view = photo.view(0)
    drawings = model.edit(model.encode(view.image), {name: amounts})
    return [view.frame.cut(photo.put_back([(view, drawings[0], each)]), SIDE) for each in drawings]


def slide(model: icp.Model, source: int | tuple[str, str], name: str, amount: float) -> np.ndarray:
    """A face as the edit goes from none to all, under a caption that shows the slider."""
    amounts, cells = torch.linspace(0, amount, FRAMES), []
    faces = (
        of_sample(model, source, name, amounts)
        if isinstance(source, int)
        else of_portrait(model, source, name, amounts)
    )
    for face, value in zip(faces, amounts.tolist(), strict=True):
        cell = Image.new("RGB", (SIDE + 2, SIDE + CAPTION), "white")
        cell.paste(face, (0, CAPTION))
        ImageDraw.Draw(cell).text((2, 3), f"{name} {value:+.1f}", "black", ImageFont.load_default(13))
        cells.append(np.asarray(cell))
    return np.stack(cells)


def main(out: Path, /, name: str = "bundled:celeba", seed: int = 21) -> None:
    """`seed` chooses the sample whose dimensions are moved."""
    model = icp.load(name)
    out.mkdir(parents=True)
    rows = [np.concatenate([slide(model, *edit) for edit in row], 2) for row in (SAMPLES, PORTRAITS)]
    frames = [Image.fromarray(each).quantize() for each in np.concatenate(rows, 1)]
    durations = [900, *[90] * (FRAMES - 2)] * 2
    later = frames[1:] + frames[-2:0:-1]
    frames[0].save(out / "sliders.gif", save_all=True, append_images=later, duration=durations, loop=0)

    named = [each for each in model.dimensions if each.name in DIMENSIONS]
    pictures = icp.traverse(model, model.sample(1, seed, UNSMILING), [each.index for each in named], frames=7)
    grid(pictures, [each.title for each in named]).save(out / "dimensions.jpg", quality=90)


if __name__ == "__main__":
    tyro.cli(main)
