"""`python -m benchmarks.pca` scores PCA on CelebA: the linear rival that an autoencoder of equal width should beat."""

from pathlib import Path
from typing import Literal

import torch
import tyro

from icp import metrics
from icp.analysis.passes import spread
from icp.base.inputs import to_float
from icp.publishing.tables import table
from icp.training.planning import plan_unsaved
from icp.training.run_data import open_data

MOST_IMAGES = 20_000


def main(data: Path | None = None, preset: Literal["base", "quick"] = "base") -> None:
    """Fit on the training split, as the preset crops it, and score the test split: as wide as z, and as the code."""
    settings = plan_unsaved("celeba", {"preset": preset})[0].config
    faces, widths = open_data(settings, data), [part.width for part in settings.parts]
    train = faces.batch(spread(faces.splits["train"], MOST_IMAGES))
    train = to_float(torch.cat([train, train.flip(-1)]).flatten(1))  # the autoencoders see mirrored faces too
    test, mean = to_float(faces.batch(faces.splits["test"])), train.mean(0)
    torch.manual_seed(0)
    axes = torch.svd_lowrank(train.sub_(mean), q=sum(widths) + 64, niter=2)[2]
    rows = []
    for count in (widths[0], sum(widths)):
        decoded = ((test.flatten(1) - mean) @ axes[:, :count] @ axes[:, :count].T + mean).view(test.shape).clamp(0, 1)
        rows.append([count, f"{metrics.mse(test, decoded).mean():.5f}", f"{metrics.ssim(test, decoded).mean():.3f}"])
    print(f"{faces.description}\n\n{table(['PCA width', 'MSE', 'SSIM'], rows)}")


if __name__ == "__main__":
    tyro.cli(main)
