"""Scoring and drawing pictures: SSIM against scikit-image's, a traversal as a GIF, and editing a large photo."""

import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from icp_app.photos.examples import photo
from imagecodecs import cms_profile
from PIL import Image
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
    model = icp.load(f"bundled:{name}")
    with TemporaryDirectory() as folder:
        paths = (Path(folder, f"{number}.gif") for number in range(PAIRS))
        works = (lambda: icp.save_traversal(model, next(paths)), lambda: icp.traverse(model, frames=16))
        pairs = [[seconds(work) for work in works] for _ in range(PAIRS)]
    return dict(zip(("gif", "frames"), map(statistics.median, zip(*pairs, strict=True)), strict=True))


def large_photo(change: dict[str, float]) -> dict[str, float]:
    """Median seconds, on the clock and on all cores, from a 12-megapixel JPEG to the edited one.

    It is the hard case: the head fills the photo, which is grainy and has a wide colour profile.
    """
    model = icp.load("bundled:celeba")
    portrait = photo("Eileen Collins").picture.resize((3000, 4000), Image.Resampling.BICUBIC, (113, 0, 338, 300))
    grain = np.random.default_rng(0).integers(-6, 7, (4000, 3000, 1), np.int16)
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "photo.jpg"), Path(folder, "edited.jpg")
        grainy = Image.fromarray((np.asarray(portrait) + grain).clip(0, 255).astype(np.uint8))
        grainy.save(source, quality=92, icc_profile=cms_profile("adobergb"))
        runs = []
        for _ in range(PAIRS):
            clock, cores = time.perf_counter(), time.process_time()
            model.edit_photo(source, change).save(target)
            runs.append((time.perf_counter() - clock, time.process_time() - cores))
    return dict(zip(("seconds", "cpu"), map(statistics.median, zip(*runs, strict=True)), strict=True))
