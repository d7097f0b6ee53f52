"""Scoring and drawing pictures: SSIM against scikit-image's, and a traversal as a GIF."""

import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from icp_app.registry import BUNDLED
from skimage.metrics import structural_similarity

import icp

from .steps import PAIRS, seconds


def ssim(shape: tuple[int, int, int, int]) -> dict[str, float]:
    """Median seconds of each on float32 images, the median of the pairs' ratios, and the largest difference."""
    a, noise = np.random.default_rng(0).random((2, *shape), np.float32)
    b = (3 * a + noise) / 4

    def theirs() -> list[float]:
        return [structural_similarity(x, y, data_range=1, channel_axis=0) for x, y in zip(a, b, strict=True)]

    pairs = [(seconds(theirs), seconds(lambda: icp.metrics.ssim(a, b), 5)) for _ in range(PAIRS)]
    slow, fast = map(statistics.median, zip(*pairs, strict=True))
    ratio = statistics.median(first / second for first, second in pairs)
    return {"theirs": slow, "ours": fast, "ratio": ratio, "error": np.abs(icp.metrics.ssim(a, b) - theirs()).max()}


def gif(name: str) -> dict[str, float]:
    """Median seconds for a bundled model's GIF, and for decoding its frames alone."""
    model = icp.load(BUNDLED / name)
    with TemporaryDirectory() as folder:
        paths = (Path(folder, f"{number}.gif") for number in range(PAIRS))
        works = (lambda: icp.save_traversal(model, next(paths)), lambda: icp.traverse(model, frames=16))
        pairs = [[seconds(work) for work in works] for _ in range(PAIRS)]
    return dict(zip(("gif", "frames"), map(statistics.median, zip(*pairs, strict=True)), strict=True))
