"""Do a face model's sliders do what they say? `python -m benchmarks.edits MODEL --data CELEBA [--sheet NEW.png]`

The judge has no part in training: a logistic regression for each attribute, with balanced classes, on the features
that a frozen, pretrained network gives for real training photos. It needs timm.
"""

from pathlib import Path
from typing import Literal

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
from icp.training.loop.machine import has_bf16

Trunk = Literal["dinov2", "resnet50"]
SIDE = 112  # of the pictures that DINOv2 sees; the ResNet sees them as they are
ATTRIBUTES = ("Smiling", "Eyeglasses", "Blond_Hair", "Bangs", "Goatee")
EXAMPLES = 400  # of each attribute, beside five times as many photos taken at random
AMOUNT = 1.5


class Judge:
    def __init__(self, data: Dataset, trunk: Trunk) -> None:
        self.tokens = trunk == "dinov2"
        if self.tokens:
            self.trunk = timm.create_model("hf-hub:timm/vit_small_patch14_dinov2.lvd142m", True, img_size=SIDE).eval()
        else:
            self.trunk = timm.create_model("hf-hub:timm/resnet50.a1_in1k", True).eval()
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
            seen = F.interpolate(chunk, SIDE, mode="bilinear", antialias=True) if self.tokens else chunk
            with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16(chunk.device)):
                found.append(self._pooled((seen - 0.45) / 0.225).float())
        return torch.cat(found).numpy()

    def _pooled(self, images: Tensor) -> Tensor:
        if self.tokens:
            tokens = self.trunk.forward_features(images)  # type: ignore[operator]
            return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)
        # The third stage, in a 2×2 grid: the last one knows ImageNet's classes more than faces.
        (maps,) = self.trunk.forward_intermediates(images, indices=[3], stop_early=True, intermediates_only=True)  # type: ignore[operator]
        return F.adaptive_avg_pool2d(maps, 2).flatten(1)

    def share(self, features: np.ndarray, name: str) -> float:
        """Of the images with these features, those in which it sees the attribute."""
        return float(self.probes[name].predict(features).mean())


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


def main(
    models: list[str], /, data: Path, split: str = "test", trunk: Trunk = "dinov2", sheet: Path | None = None
) -> None:
    """`sheet` gets the first model's edits of thirty faces. They are copies of CelebA's photos, so keep it private."""
    loaded = [icp.load(name) for name in models]
    view = loaded[0].preprocessing
    faces = icp.data.load("celeba", data, size=view.size, crop=view.crop)
    judge, rows = Judge(faces, trunk), faces.splits[split]
    photos = faces.batch(rows) / 255
    real = judge.features(photos)
    for model in loaded:
        codes, lines = model.encode(photos), []
        before = model.decode(codes)
        unedited = judge.features(before)
        for name in ATTRIBUTES:
            labels = torch.from_numpy(has(faces, name)[rows])
            after = model.edit(codes[~labels], change(model, name))
            shares = [
                f"{judge.share(each, name):.0%}" for each in (real[labels], unedited[~labels], judge.features(after))
            ]
            lines.append([name, len(after), *shares, f"{corners(before[~labels], after):.3f}"])
        header = ["attribute", "faces without", "seen in photos with it", "seen unedited", "seen edited", "corners"]
        print(f"{model.title}, {faces.description}, {split} split, by {trunk}\n\n{table(header, lines)}\n")
    if sheet:
        model, shown = loaded[0], photos[:: max(1, len(photos) // 30)][:30]
        columns = [shown, *(model.edit(model.encode(shown), change(model, name)) for name in ATTRIBUTES)]
        with sheet.open("xb") as file:
            save_image(torch.stack(columns, 1).flatten(0, 1), file, "png", nrow=2 * len(columns))


if __name__ == "__main__":
    tyro.cli(main)
