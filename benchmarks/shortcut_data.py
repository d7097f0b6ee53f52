"""The tasks of `benchmarks.shortcut`: CelebA faces in two classes, with a cue that may give the class away."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import icp
from icp.base.images import Preprocessing
from icp.data.dataset import Contents, Dataset

POOL, STAMPED_POOL = 6_000, 2_000  # faces that the tasks draw from, which keeps the trunk's work small
PEOPLE = {"train": 0.6, "validation": 0.1, "test": 0.3}
MOST_TRAINED, MOST_TESTED = 2_000, 300  # faces in all where a cue is planted, and faces of each group
MOST_RARE = 300
STAMP = "stamp"


@dataclass(frozen=True)
class Task:
    """The class is the attribute `label`. `cue` is another attribute, or a stamp that is drawn on the picture.

    In training and validation, the cue agrees with the class for a share `agreement` of each class. Without an
    `agreement`, the faces come as they are.
    """

    label: str
    cue: str
    agreement: float | None = None


class Faces:
    """A pool of faces from a folder in CelebA's layout, followed by stamped copies of some.

    `identities` is CelebA's file that says who each face is. All `tasks` share one data set, and so its features.
    """

    def __init__(self, folder: Path, identities: Path, tasks: Iterable[Task]) -> None:
        whole = icp.data.load("celeba", folder, size=128)
        assert whole.attributes is not None
        names = [name.lower().replace("_", " ") for name in whole.attribute_names]
        has = dict(zip(names, (whole.attributes > 0).T.astype(np.int64), strict=True))
        rows = np.random.default_rng(0).permutation(len(whole))[:POOL]
        self.pool = len(rows)
        for task in tasks:
            if task.agreement is None:  # a rare group needs every face that there is, to be tested on
                groups = 2 * has[task.label] + has[task.cue]
                rare = np.flatnonzero(groups == np.bincount(groups).argmin())[:MOST_RARE]
                rows = np.concatenate([rows, np.setdiff1d(rare, rows)])
        who = dict(line.split() for line in identities.read_text().splitlines())
        self.people = np.unique([who[Path(whole.files[row]).name] for row in rows], return_inverse=True)[1]
        self.has = {name: each[rows] for name, each in has.items()}
        plain = whole.batch(rows).permute(0, 2, 3, 1).numpy()
        pixels = np.concatenate([plain, [stamped(each) for each in plain[:STAMPED_POOL]]])
        contents = Contents("CelebA", whole.terms, np.zeros(len(pixels)), label_names=["without", "with"])
        self.data = Dataset("folder", Preprocessing(128), pixels, contents, hashlib.sha256(pixels.data).hexdigest())

    def pose(self, task: Task, seed: int) -> np.ndarray:
        """Give `data` the task's labels and splits, and return each row's group, which is 2 × class + cue.

        No person is in two splits. The seed draws the people of each, and then their faces.
        """
        random, count = np.random.default_rng(seed), len(self.people)
        homes = random.choice(list(PEOPLE), self.people.max() + 1, p=list(PEOPLE.values()))[self.people]
        labels = self.has[task.label]
        if task.cue == STAMP:
            agrees = random.random(count) < np.where(homes == "test", 0.5, task.agreement or 0.5)
            cues = np.where(agrees, labels, 1 - labels)
        else:
            cues = self.has[task.cue]
        groups = 2 * labels + cues
        for split, share in PEOPLE.items():
            pool = STAMPED_POOL if task.cue == STAMP else count if split == "test" else self.pool
            rows = random.permutation(np.flatnonzero(homes[:pool] == split))
            if split == "test":
                rows = _take(rows, groups, np.full(4, MOST_TESTED))
            elif task.agreement is not None and task.cue != STAMP:
                rows = _planted(rows, groups, task.agreement, MOST_TRAINED * share / PEOPLE["train"])
            self.data.splits[split] = np.sort(rows + count * cues[rows] * (task.cue == STAMP))
        self.data.learnable = self.data.splits["train"]
        self.data.labels = np.concatenate([labels, labels[:STAMPED_POOL]])
        return np.concatenate([groups, groups[:STAMPED_POOL]])


def stamped(pixels: np.ndarray) -> np.ndarray:
    """With a photo agency's banner along the bottom."""
    picture = Image.fromarray(pixels)
    draw = ImageDraw.Draw(picture)
    draw.rectangle([0, 108, 76, 124], "dimgrey")
    draw.text((3, 109), "stock photo", "white", ImageFont.load_default(13))
    return np.asarray(picture)


def _planted(rows: np.ndarray, groups: np.ndarray, agreement: float, most: float) -> np.ndarray:
    """As many rows as there can be with classes of one size, in which the cue agrees for that share of each."""
    shares = np.array([agreement, 1 - agreement, 1 - agreement, agreement]) / 2
    total = min(most, (np.bincount(groups[rows], minlength=4) / shares).min())
    return _take(rows, groups, np.round(total * shares).astype(int))


def _take(rows: np.ndarray, groups: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.concatenate([rows[groups[rows] == group][:count] for group, count in enumerate(counts)])
