"""Do a face model's sliders do what they say? `python -m benchmarks.edits MODEL --data CELEBA [--sheet NEW.png]`

The judge has no part in training: a logistic regression for each attribute, with balanced classes, on the features
that a frozen DINOv2 gives for real training photos. It needs timm.
"""

from pathlib import Path

import numpy as np
import timm
import torch
import tyro
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor
from torch.nn import functional as F
from torchvision.utils import save_image

import icp
from icp.data import Dataset
from icp.publishing.tables import table
from icp.training.machine import has_bf16

TRUNK = "hf-hub:timm/vit_small_patch14_dinov2.lvd142m"
SIDE = 112
ATTRIBUTES = ("Smiling", "Eyeglasses", "Blond_Hair", "Bangs", "Goatee")
EXAMPLES = 400  # of each attribute, beside five times as many photos taken at random
AMOUNT = 1.5


class Judge:
    def __init__(self, data: Dataset) -> None:
        self.trunk = timm.create_model(TRUNK, pretrained=True, img_size=SIDE).eval()
        train = np.random.default_rng(0).permutation(data.splits["train"])
        chosen = [train[has(data, name)[train]][:EXAMPLES] for name in ATTRIBUTES]
        rows = np.unique(np.concatenate([train[: 5 * EXAMPLES], *chosen]))
        features = self.features(data.batch(rows) / 255)
        self.probes = {
            name: make_pipeline(
                StandardScaler(), LogisticRegression(C=0.01, class_weight="balanced", max_iter=500)
            ).fit(features, has(data, name)[rows])
            for name in ATTRIBUTES
        }

    @torch.no_grad()
    def features(self, images: Tensor) -> np.ndarray:
        found = []
        for chunk in images.split(32):
            small = (F.interpolate(chunk, SIDE, mode="bilinear", antialias=True) - 0.45) / 0.225
            with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16(chunk.device)):
                tokens = self.trunk.forward_features(small)  # type: ignore[operator]
            found.append(torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1).float())
        return torch.cat(found).numpy()

    def share(self, images: Tensor, name: str) -> float:
        """Of `images`, those in which it sees the attribute."""
        return float(self.probes[name].predict(self.features(images)).mean())


def has(data: Dataset, name: str) -> np.ndarray:
    assert data.attributes is not None
    return data.attributes[:, data.attribute_names.index(name)]


def change(model: icp.Model, name: str) -> Tensor:
    (vector,) = (each.vector for each in model.directions if each.name == name.replace("_", " ").lower())
    return AMOUNT * torch.tensor(vector)


def corners(before: Tensor, after: Tensor) -> float:
    """The mean change in the two top corners, each an eighth of the side."""
    side, difference = before.shape[-1] // 8, (after - before).abs()
    return float(torch.cat([difference[..., :side, :side], difference[..., :side, -side:]]).mean())


def main(models: list[str], /, data: Path, split: str = "test", sheet: Path | None = None) -> None:
    """`sheet` gets the first model's edits of thirty faces. They are copies of CelebA's photos, so keep it private."""
    loaded = [icp.load(name) for name in models]
    view = loaded[0].preprocessing
    faces = icp.data.load("celeba", data, size=view.size, crop=view.crop)
    judge, rows = Judge(faces), faces.splits[split]
    photos = faces.batch(rows) / 255
    for model in loaded:
        codes, lines = model.encode(photos), []
        for name in ATTRIBUTES:
            labels = torch.from_numpy(has(faces, name)[rows])
            before, after = model.decode(codes[~labels]), model.edit(codes[~labels], change(model, name))
            shares = [f"{judge.share(images, name):.0%}" for images in (photos[labels], before, after)]
            lines.append([name, len(before), *shares, f"{corners(before, after):.3f}"])
        header = ["attribute", "faces without", "seen in photos with it", "seen unedited", "seen edited", "corners"]
        print(f"{model.title}, {faces.description}, {split} split, at {AMOUNT}\n\n{table(header, lines)}\n")
    if sheet:
        model, shown = loaded[0], photos[:: max(1, len(photos) // 30)][:30]
        columns = [shown, *(model.edit(model.encode(shown), change(model, name)) for name in ATTRIBUTES)]
        with sheet.open("xb") as file:
            save_image(torch.stack(columns, 1).flatten(0, 1), file, "png", nrow=2 * len(columns))


if __name__ == "__main__":
    tyro.cli(main)
