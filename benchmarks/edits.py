"""Do a face model's edits of photos do what they say? `python -m benchmarks.edits MODEL --data CELEBA`"""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
import tyro
from torch import Tensor
from torchvision.transforms.functional import to_pil_image, to_tensor
from torchvision.utils import save_image

import icp
from icp.base.framing import Oval
from icp.prior.records import Trial
from icp.publishing.tables import table

from .judge import NAME, Judge, squared_mmd

NOSE = Oval(0.5, 0.6, 0.04, 0.05)
# Of 128×128 faces: where a hat is, and what lies beside a man's neck, unless his hair is long.
# No mask of the model's is used.
HAT = (slice(6, 30), slice(44, 84))
BACKGROUND = (slice(96, 128), np.r_[0:16, 112:128])


@dataclass(frozen=True)
class Edited:
    """For some rows of the split: whether the judge saw the wanted state before and after, and if it was declined."""

    rows: np.ndarray
    before: np.ndarray
    after: np.ndarray
    declined: np.ndarray
    features: np.ndarray
    disturbed: float  # the share of the other attributes that the judge saw turn over

    def __str__(self) -> str:
        return f"{self.before.mean():.0%} → {self.after.mean():.0%}"

    def trial(self) -> Trial:
        seen, declined = (round(float(each.mean()), 3) for each in (self.after, self.declined))
        return Trial(0.0, len(self.rows), seen, round(self.disturbed, 3), declined)


def edited(model: icp.Model, photos: Tensor, name: str, sign: int) -> tuple[Tensor, np.ndarray]:
    """The results, and which were declined. Each photo is already framed, so no face is looked for."""
    opened = (icp.Photo(to_pil_image(each), model) for each in photos)
    results = [photo.edit([icp.PhotoEdit(photo.whole(), {name: sign})]) for photo in opened]
    return torch.stack(list(map(to_tensor, results))), np.array([bool(each.declined) for each in results])


class Trials:
    def __init__(self, model: icp.Model, photos: Tensor, judge: Judge, sheets: Path | None) -> None:
        self.model, self.photos, self.judge, self.sheets = model, photos, judge, sheets
        self._features: dict[int, np.ndarray] = {}

    def features(self, rows: np.ndarray) -> np.ndarray:
        if new := [row for row in rows.tolist() if row not in self._features]:
            self._features |= zip(new, self.judge.features(self.photos[new]), strict=True)
        return np.stack([self._features[row] for row in rows.tolist()])

    def edit(self, name: str, sign: int, rows: np.ndarray) -> Edited:
        results, declined = edited(self.model, self.photos[rows], name, sign)
        if self.sheets:
            with (self.sheets / f"{name} {sign:+}.png").open("xb") as file:
                save_image(torch.stack([self.photos[rows], results], 1).flatten(0, 1), file, "png", nrow=12)
        both = self.features(rows), self.judge.features(results)
        before, after = (self.judge.sees(each, name) == (sign > 0) for each in both)
        others = [each for each in self.judge.probes if each != name and not ("hair" in each and "hair" in name)]
        turned = [self.judge.sees(both[0], each) != self.judge.sees(both[1], each) for each in others]
        return Edited(rows, before, after, declined, both[1], float(np.mean(turned or 0)))


def main(
    name: str,
    /,
    data: Path,
    split: str = "test",
    faces: int = 40,
    attributes: tuple[str, ...] = (),
    sheets: Path | None = None,
    record: Path | None = None,
) -> None:
    """Each of the `attributes`, by default all, is added to and taken from up to `faces` faces, drawn at random.

    A declined edit leaves the photo, which is then judged as it is. `sheets` gets each before and after. They are
    copies of CelebA's photos, so keep them private. `record` gets a copy of the model that quotes these rates.
    """
    model = icp.load(name)
    names = attributes or model.attributes
    celeba = icp.data.load("celeba", data, size=128, crop=model.preprocessing.crop)
    order = np.random.default_rng(0).permutation(celeba.splits[split])
    judge, photos = Judge(celeba, names), celeba.batch(order) / 255
    if sheets:
        sheets.mkdir(parents=True)
    trials, lines, edits = Trials(model, photos, judge, sheets), [], {}
    for attribute in names:
        has, real = judge.has[attribute][order], judge.real[attribute]
        added, removed = (trials.edit(attribute, s, np.flatnonzero(has == (s < 0))[:faces]) for s in (1, -1))
        distance = squared_mmd(added.features, real) / squared_mmd(trials.features(added.rows), real)
        declined, counts = np.r_[added.declined, removed.declined].mean(), f"{len(added.rows)}; {len(removed.rows)}"
        lines.append([attribute, added, removed, f"{declined:.0%}", f"{distance:.2f}", counts])
        print(*lines[-1], sep=" | ", file=sys.stderr)
        edits[attribute] = added, removed
    print(f"{model.title}, {celeba.description}, {split} split, by {NAME}\n")
    print(table(["attribute", "seen, once added", "gone, once taken away", "declined", "distance", "faces"], lines))
    print("", _by_skin(photos, list(edits.values())), "", sep="\n")

    bare = judge.has["male"] & ~judge.has["wearing hat"]
    for place, marks, (rows, columns) in (("hats", judge.has["wearing hat"], HAT), ("background", bare, BACKGROUND)):
        own = photos[marks[order]][:faces]
        for colour in (each for each in names if each.endswith(" hair")):
            change = 255 * (edited(model, own, colour, 1)[0] - own)[:, :, rows, columns].abs().mean((1, 2, 3))
            levels = f"{change.mean():.2f} levels of 255, and by over 2 in {(change > 2).sum()}"
            print(f"{colour}: the {place} of {len(own)} photos changed by {levels}")
    if record and model.prior:
        model.prior.judge = NAME
        for number, each in enumerate(model.prior.attributes):
            if each.name in edits:
                added, removed = edits[each.name]
                model.prior.attributes[number] = replace(each, adding=added.trial(), removing=removed.trial())
        model.save(record)


def _by_skin(photos: Tensor, edits: list[tuple[Edited, Edited]]) -> str:
    """All the attributes together. Skin is judged by the nose's brightness, which light affects too."""
    skin = (photos.mean(1) * NOSE.mask(128)).sum((1, 2)).numpy()
    groups = {"darkest quarter": skin < np.quantile(skin, 0.25), "lightest quarter": skin > np.quantile(skin, 0.75)}
    lines = []
    for group, members in groups.items():
        seen = (np.concatenate([each.after[members[each.rows]] for each in way]) for way in zip(*edits, strict=True))
        lines.append([group, *(f"{each.mean():.0%} of {len(each)}" for each in seen)])
    return table(["skin", "added", "taken away"], lines)


if __name__ == "__main__":
    tyro.cli(main)
