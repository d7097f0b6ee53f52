"""Face models side by side: `python -m benchmarks.faces MODEL [MODEL ...] --data CELEBA`

The perceptual distance is LPIPS's without its learned weights, on a ResNet-50, which training never uses.
"""

from pathlib import Path

import numpy as np
import torch
import tyro
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch.nn import functional as F

import icp
from icp.model.editing import decoder_of
from icp.publishing.tables import table

from .judge import resnet50

TELLS, MOVES = 0.75, 0.05
PERCEIVED, PROBED = 200, 5_000  # pictures


@torch.no_grad()
def perceptual_distance(network: nn.Module, images: Tensor, others: Tensor) -> float:
    """The squared difference of unit-length features, averaged over places and over the first four stages."""
    found = []
    for pair in zip(images.split(20), others.split(20), strict=True):
        stages = network.forward_intermediates(  # type: ignore[operator]
            (torch.cat(pair) - 0.45) / 0.225, indices=[0, 1, 2, 3], stop_early=True, intermediates_only=True
        )
        found += [torch.sub(*F.normalize(maps).chunk(2)).square().sum(1).mean() for maps in stages]
    return float(torch.stack(found).mean())


def told(codes: np.ndarray, attributes: np.ndarray, names: list[str]) -> dict[str, float]:
    """The attributes that some dimension tells better than it tells any other, with the area under that ROC curve."""
    areas = np.array([[roc_auc_score(column, code) for column in attributes.T] for code in codes.T])
    found: dict[str, float] = {}
    for row in np.maximum(areas, 1 - areas):
        if row.max() >= max(TELLS, found.get(names[row.argmax()], 0)):
            found[names[row.argmax()]] = round(float(row.max()), 2)
    return found


@torch.no_grad()
def main(names: list[str], /, data: Path, split: str = "test") -> None:
    """A model with a detail map gets a second row, for its first stage alone."""
    lines, network = [], resnet50()
    for name in names:
        model = icp.load(name)
        faces = icp.data.load("celeba", data, size=model.preprocessing.size, crop=model.preprocessing.crop)
        assert faces.attributes is not None
        rows, first = faces.splits[split], model.detail.start
        photos = faces.batch(rows) / 255
        codes, stds = model.posterior(photos)
        drawn = {model.width: model.decode(codes)}
        drawn[first] = torch.cat([decoder_of(model).sketch(chunk) for chunk in codes.split(64)])
        for numbers, pictures in drawn.items():
            mse, ssim = (measure(pictures, photos).mean() for measure in (icp.metrics.mse, icp.metrics.ssim))
            distance = perceptual_distance(network, pictures[:PERCEIVED], photos[:PERCEIVED])
            lines.append([name, numbers, f"{mse:.5f}", f"{ssim:.3f}", f"{distance:.3f}"])
        tells = told(codes[:, :first].numpy(), faces.attributes[rows], faces.attribute_names)
        print(f"{name}: its first {first} have {icp.metrics.kl_bound(codes[:, :first], stds[:, :first]):.0f} nats.")
        print(f"{sum(each.effect >= MOVES for each in model.dimensions)} move the mean pixel by {MOVES}.")
        print(f"{len(tells)} tell a different attribute: {tells}")
        if first < model.width:
            stages = model.encode(faces.batch(faces.splits["train"][:PROBED])).tensor_split([first], 1)
            shares = icp.metrics.dependence(*stages), icp.metrics.dependence(*reversed(stages))
            print("A probe predicts {:.3f} of the detail from them, and {:.3f} of them from it.\n".format(*shares))
    print(table(["model", "numbers", "MSE", "SSIM", "perceptual distance"], lines))


if __name__ == "__main__":
    tyro.cli(main)
