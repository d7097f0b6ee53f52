"""Make `cifar10-pretrained-v2` from the pair before it, and score both on pictures of other things.

CIFAR-100's odd classes are the outliers. Its even classes and scikit-image's photos are only scored.
"""

from importlib.resources import files
from pathlib import Path

import numpy as np
import torch
import tyro
from torch import Tensor

import icp
from icp.analysis.classifiers.balance import in_turn
from icp.analysis.features import features
from icp.publishing.tables import table
from icp.training.outlier_exposure import SURE

# All that it installs, less drawings and the two of CIFAR-10's classes, which are `OWN`.
PHOTOS = (
    "astronaut.png brick.png camera.png cell.png clock_motion.png coffee.png coins.png grass.png gravel.png "
    "hubble_deep_field.jpg ihc.png microaneurysms.png moon.png motorcycle_left.png motorcycle_right.png page.png "
    "retina.jpg rocket.jpg text.png"
)
OWN = ("chelsea.png", "horse.png")


def shares(model: icp.Model, seen: Tensor) -> list[str]:
    """Familiar; that and sure; and that and sure if it is taken as given that it is one of the classes."""
    familiar, given = model.familiar(seen), model.solve(model.encode(seen)).softmax(1)
    sure = [familiar & (each.amax(1) >= SURE) for each in (model.classify(seen), given)]
    return [f"{each.float().mean():.1%}" for each in (familiar, *sure)]


def main(
    out: Path, cifar10: Path | None = None, cifar100: Path | None = None, count: int = 10_000, even: int = 10_000
) -> None:
    """`count` is the most CIFAR-10 pictures to fit and to score, and `even` the most of the even classes to score."""
    own, others = icp.data.load("cifar10", cifar10), icp.data.load("cifar100", cifar100)
    assert own.labels is not None and others.labels is not None

    def some(labels: np.ndarray, rows: np.ndarray, most: int) -> np.ndarray:
        rows = np.random.default_rng(0).permutation(rows)
        return np.sort(in_turn(rows, labels[rows])[:most])

    odd, test = np.flatnonzero(others.labels % 2), some(own.labels, own.splits["test"], count)
    others.splits = {"train": odd, "validation": odd[:0]}
    others.splits["test"] = some(others.labels, np.flatnonzero(others.labels % 2 == 0), even)
    others.description = "CIFAR-100's odd-numbered classes; the figures are of its even ones"
    photos = {name: (files("skimage") / "data" / name).read_bytes() for name in (*PHOTOS.split(), *OWN)}
    rows, looks = [], {}
    for method in ("icp", "baseline"):
        old = icp.load(f"bundled:cifar10-pretrained/{method}")
        new = icp.add_outliers(old, out / method, others, own, photo_detail=True, count=count)
        for name, model in {method: old, f"{method}, v2": new}.items():
            assert model.trunk
            if model.trunk not in looks:
                looks[model.trunk] = model.trunk.features(model.prepare(photos.values()))
            pairs = (own, test), (others, others.splits["test"])
            tiny = [features(model.trunk, data, chosen, torch.device("cpu")) for data, chosen in pairs]
            accuracy = (model.classify(tiny[0]).argmax(1).numpy() == own.labels[test]).mean()
            print(f"{name}: {accuracy:.2%} right on {len(test):,} of CIFAR-10")
            seen = looks[model.trunk]
            sets = {"CIFAR-10": tiny[0], "even classes": tiny[1], "photos": seen[: -len(OWN)]}
            rows += [[name, f"{what} ({len(each):,})", *shares(model, each)] for what, each in sets.items()]
            for photo, known, answer in zip(photos, model.familiar(seen), model.classify(seen), strict=True):
                if known or photo in OWN:
                    print(
                        f"  {photo}: {model.labels[answer.argmax()]} {answer.max():.1%}"
                        + ", none of these" * (not known)
                    )
    print(table(["model", "pictures", "familiar", "and 90% sure", "and 90% sure, given a class"], rows))


if __name__ == "__main__":
    tyro.cli(main)
