"""Do a face model's edits do what they say? `python -m benchmarks.edits MODEL --data CELEBA [--sheets NEW_FOLDER]`"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import tyro
from torch import Tensor
from torch.nn import functional as F
from torchvision.utils import save_image

import icp
from icp.analysis.naming import turn_and_light
from icp.base.framing import Oval
from icp.publishing.tables import table

from .judge import Judge, Trunk, squared_mmd

NOSE = Oval(0.5, 0.6, 0.04, 0.05)
REAL = 100  # training faces with an attribute, whose reconstructions an edit should come to resemble
SHOWN, SAMPLES = 40, 200


@dataclass(frozen=True)
class Edited:
    """For some rows of the split: whether the judge saw the wanted state before and after, and the nose's change."""

    rows: np.ndarray
    before: np.ndarray
    after: np.ndarray
    nose: np.ndarray
    features: np.ndarray


def nose_colour(images: Tensor) -> Tensor:
    mask = NOSE.mask(images.shape[-1])
    return (images * mask).sum((2, 3)) / mask.sum()


def groups(photos: Tensor) -> dict[str, np.ndarray]:
    """Skin is judged by the nose's brightness, which light affects too."""
    skin, turn = nose_colour(photos).mean(1), turn_and_light(F.adaptive_avg_pool2d(photos, 32))[:, 0].abs()
    darker, lighter, turned = skin < skin.quantile(0.25), skin > skin.quantile(0.75), turn > turn.quantile(0.75)
    return {
        "darkest quarter": darker.numpy(),
        "lightest quarter": lighter.numpy(),
        "most turned quarter": turned.numpy(),
    }


class Trials:
    def __init__(self, model: icp.Model, photos: Tensor, judge: Judge, sheets: Path | None) -> None:
        self.model, self.judge, self.sheets, self.codes = model, judge, sheets, model.encode(photos)
        self.drawn = model.decode(self.codes)
        self.features = judge.features(self.drawn)

    def edit(self, name: str, sign: int, rows: np.ndarray) -> Edited:
        before, after = self.drawn[rows], self.model.edit(self.codes[rows], {name: sign})
        if self.sheets:
            with (self.sheets / f"{name} {sign:+}.png").open("xb") as file:
                save_image(torch.stack([before, after], 1)[:SHOWN].flatten(0, 1), file, "png", nrow=10)
        features = self.judge.features(after)
        seen = (self.judge.sees(each, name) == (sign > 0) for each in (self.features[rows], features))
        return Edited(rows, *seen, (nose_colour(after) - nose_colour(before)).numpy(), features)  # type: ignore[call-arg]


def main(
    name: str,
    /,
    data: Path,
    split: str = "test",
    trunk: Trunk = "dinov2",
    faces: int = 60,
    attributes: tuple[str, ...] = (),
    sheets: Path | None = None,
) -> None:
    """Each of the `attributes`, by default all, is added to and taken from up to `faces` faces, drawn at random.

    `sheets` gets forty of each, before and after. They are copies of CelebA's photos, so keep them private.
    """
    model = icp.load(name)
    names, view = attributes or model.attributes, model.preprocessing
    celeba = icp.data.load("celeba", data, size=view.size, crop=view.crop)
    order, train = (np.random.default_rng(0).permutation(celeba.splits[each]) for each in (split, "train"))
    judge, photos = Judge(celeba, trunk, names), celeba.batch(order) / 255
    if sheets:
        sheets.mkdir(parents=True)
    trials, lines, edits = Trials(model, photos, judge, sheets), [], []
    for attribute in names:
        has = judge.has[attribute]
        added, removed = (trials.edit(attribute, s, np.flatnonzero(has[order] == (s < 0))[:faces]) for s in (1, -1))
        real = judge.features(model.decode(model.encode(celeba.batch(train[has[train]][:REAL]))))
        distance = squared_mmd(added.features, real) / squared_mmd(trials.features[added.rows], real)
        shares = (f"{e.before.mean():.0%} → {e.after.mean():.0%} of {len(e.rows)}" for e in (added, removed))
        lines.append([attribute, *shares, f"{distance:.2f}", f"{abs(added.nose).mean():.3f}"])
        print(*lines[-1], sep=" | ", file=sys.stderr)
        edits.append((added, removed))
    print(f"{model.title}, {celeba.description}, {split} split, by {trunk}\n")
    print(table(["attribute", "seen, once added", "not seen, once taken away", "distance", "nose"], lines), "\n")

    lines = []
    for group, members in groups(photos).items():
        added, removed = ([(e, members[e.rows]) for e in way] for way in zip(*edits, strict=True))  # type: ignore[assignment]
        lines.append([group, *_pooled(added, removed)])  # type: ignore[arg-type]
    print(table(["faces", "added", "taken away", "nose", "nose lightened by"], lines), "\n")

    samples = judge.features(model.decode(model.sample(SAMPLES, seed=0)))
    learned = judge.features(model.decode(model.encode(celeba.batch(train[: len(order)]))))
    print(f"The median distance to the nearest of {len(order):,} reconstructed faces:")
    print(f"from a held-out face to training ones, {_nearest(trials.features, learned):.2f}")
    print(f"from a sample to training ones, {_nearest(samples, learned):.2f}")
    print(f"from a sample to held-out ones, {_nearest(samples, trials.features):.2f}")


def _nearest(features: np.ndarray, others: np.ndarray) -> float:
    return float(torch.cdist(torch.from_numpy(features), torch.from_numpy(others)).amin(1).median())


def _pooled(added: list[tuple[Edited, np.ndarray]], removed: list[tuple[Edited, np.ndarray]]) -> list[str]:
    """The figures of all the attributes together, on the marked rows of each."""
    seen = (np.concatenate([edit.after[marks] for edit, marks in way]) for way in (added, removed))
    nose = np.concatenate([edit.nose[marks] for edit, marks in added])
    return [*(f"{each.mean():.0%} of {len(each)}" for each in seen), f"{abs(nose).mean():.3f}", f"{nose.mean():+.3f}"]


if __name__ == "__main__":
    tyro.cli(main)
