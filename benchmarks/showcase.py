"""The README's two pictures: `python -m benchmarks.showcase NEW_FOLDER`"""

from importlib.resources import files
from pathlib import Path

import numpy as np
import tyro
from PIL import Image, ImageDraw, ImageFont
from torchvision.transforms.functional import to_pil_image

import icp
from icp.analysis.traversal import grid

# The faces and their edits were chosen by eye. Both portraits are in the public domain. A number is a sample's seed.
COLLINS, HOPPER = ("skimage", "data/astronaut.png"), ("matplotlib", "mpl-data/sample_data/grace_hopper.jpg")
ROWS = (
    ((COLLINS, "black hair", 1), (COLLINS, "eyeglasses", 1), (HOPPER, "eyeglasses", -1), (HOPPER, "smiling", 1)),
    ((COLLINS, "blond hair", 1), (COLLINS, "bangs", -1), (21, "bangs", 1), (15, "beard", 1)),
)
UNSMILING = {"smiling": -1}
DIMENSIONS = ("head turn", "light direction")
SIDE, CAPTION, FRAMES = 208, 22, 6


def slide(model: icp.Model, source: int | tuple[str, str], name: str, amount: float) -> np.ndarray:
    """A face as the edit goes from none to all, under a caption that shows the slider."""
    if isinstance(source, int):
        drawn = model.decode(model.sample(1, source, UNSMILING | {name: -amount}))[0]
        photo = icp.Photo(to_pil_image(drawn).resize((256, 256), Image.Resampling.LANCZOS), model)
        view, around, title = photo.whole(), 1.0, f"a sample: {name}"
    else:
        photo = icp.Photo((files(source[0]) / source[1]).read_bytes(), model)
        view, around, title = photo.view(0), 1.25, name
    cells = []
    for value in np.linspace(0, amount, FRAMES).tolist():
        cell = Image.new("RGB", (SIDE + 2, SIDE + CAPTION), "white")
        cell.paste(view.frame.grown(around).cut(photo.edit([icp.PhotoEdit(view, {name: value})]), SIDE), (0, CAPTION))
        ImageDraw.Draw(cell).text((2, 3), f"{title} {value:+.1f}", "black", ImageFont.load_default(13))
        cells.append(np.asarray(cell))
    return np.stack(cells)


def main(out: Path, /, name: str = "bundled:celeba", seed: int = 21) -> None:
    """`seed` chooses the sample whose dimensions are moved."""
    model = icp.load(name)
    out.mkdir(parents=True)
    frames = np.concatenate([np.concatenate([slide(model, *edit) for edit in row], 2) for row in ROWS], 1)
    # With one palette, what does not change is stored once.
    palette = Image.fromarray(np.concatenate(frames[[0, FRAMES // 2, -1]])).quantize(255, kmeans=2)
    first, *later = (Image.fromarray(each).quantize(palette=palette, dither=Image.Dither.NONE) for each in frames)
    durations = [1100, *[90] * (FRAMES - 2)] * 2
    first.save(out / "sliders.gif", save_all=True, append_images=later + later[-2::-1], duration=durations, loop=0)

    named = [each for each in model.dimensions if each.name in DIMENSIONS]
    pictures = icp.traverse(model, model.sample(1, seed, UNSMILING), [each.index for each in named], frames=7)
    grid(pictures, [each.title for each in named]).save(out / "dimensions.jpg", quality=90)


if __name__ == "__main__":
    tyro.cli(main)
