"""`python -m benchmarks.pca` scores PCA on CelebA: the linear rival that an autoencoder of equal width should beat."""

from pathlib import Path

import numpy as np
import tyro
from sklearn.decomposition import PCA

from icp import metrics
from icp.analysis.evaluation import spread
from icp.base.inputs import to_float
from icp.publishing.tables import table
from icp.training.launch import open_data
from icp.training.options import Options, plan

MOST_IMAGES = 20_000


def main(data: Path | None = None, width: tuple[int, ...] = (64, 128)) -> None:
    """Fit on the training split, as the `quick` preset crops it, and score the test split."""
    faces = open_data(plan("celeba", Options())[0].settings, data)
    train = to_float(faces.batch(spread(faces.splits["train"], MOST_IMAGES))).numpy()
    test = to_float(faces.batch(faces.splits["test"])).numpy()
    train = np.concatenate([train, train[..., ::-1]])  # the autoencoders see mirrored faces too
    rows = []
    for count in width:
        pca = PCA(count, svd_solver="randomized", random_state=0).fit(train.reshape(len(train), -1))
        decoded = pca.inverse_transform(pca.transform(test.reshape(len(test), -1))).reshape(test.shape).clip(0, 1)
        rows.append([count, f"{metrics.mse(test, decoded).mean():.5f}", f"{metrics.ssim(test, decoded).mean():.3f}"])
    print(f"{faces.description}\n\n{table(['PCA width', 'MSE', 'SSIM'], rows)}")


if __name__ == "__main__":
    tyro.cli(main)
