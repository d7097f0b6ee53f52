"""A prepared data set: stored pixels, what is known about each image, and whole batches in one gather."""

import copy
import hashlib
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..base.bit_depth import Levels
from ..base.images import Preprocessing
from .splits import NO_LABEL, SPLITS

OWN_TERMS = "The images are the user's own choice, and whatever terms they carry apply."


@dataclass
class Contents:
    """All that a source says of its N images, apart from the pixels."""

    subject: str  # the description, less the image size
    terms: str
    split: np.ndarray  # N indices into SPLITS, or NO_LABEL
    labels: np.ndarray | None = None
    label_names: list[str] = field(default_factory=list)
    factors: np.ndarray | None = None
    factor_names: list[str] = field(default_factory=list)
    scored_factors: list[int] = field(default_factory=list)
    attributes: np.ndarray | None = None
    attribute_names: list[str] = field(default_factory=list)
    categories: np.ndarray | None = None  # N×K, with the next, as in `attributes.Category`. No fingerprint has them
    category_names: list[list[str]] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)  # repeated on every load
    packed: bool = False  # one bit a pixel, along the width
    native: bool = False  # 64 px by definition, so that one stored copy serves every preprocessing
    keys: np.ndarray | None = None  # N uint64 that follow each picture's pixels; the drawn sets need none
    levels: list[Levels] = field(default_factory=list)  # of high-depth pictures
    own_test: bool = False  # whether the user's folder or file sets a test split apart
    groups: np.ndarray | None = None  # N numbers, which near copies share. Only a user's own data has them


class Dataset:
    """Images as uint8 tensors, with `labels` (N), `factors` (N×K) or `attributes` (N×A) where the source has them.

    `splits` maps "train", "validation" and "test" to indices. `scored_factors` are the columns of `factors` that the
    paper's MIG scores. `fingerprint` follows the prepared content, not its place on disk. Made by `icp.data.load`.
    `unlabelled` are the images of a folder of that name, which have the label −1, and are `learnable` but in no split.
    """

    def __init__(
        self, name: str, preprocessing: Preprocessing, pixels: np.ndarray, contents: Contents, digest: str
    ) -> None:
        self.name = name
        self.preprocessing = replace(preprocessing, levels=tuple(contents.levels or preprocessing.levels))
        self.description = f"{contents.subject}, {preprocessing.size} px"
        self.terms = contents.terms
        view = (preprocessing.size, preprocessing.channels, float(preprocessing.crop or 0))
        self.fingerprint = hashlib.sha256(f"{digest}{view}".encode()).hexdigest()[:16]
        self.splits = {split: np.flatnonzero(contents.split == index) for index, split in enumerate(SPLITS)}
        self.unlabelled = np.flatnonzero(contents.split == NO_LABEL)
        self.learnable = np.union1d(self.splits["train"], self.unlabelled)
        self.labels, self.label_names = contents.labels, contents.label_names
        self.factors, self.factor_names = contents.factors, contents.factor_names
        self.scored_factors = contents.scored_factors
        self.attributes, self.attribute_names = contents.attributes, contents.attribute_names
        self.categories, self.category_names = contents.categories, contents.category_names
        self.not_editable: frozenset[str] = frozenset()  # of the names in `attributes.attribute_table`
        self.files, self.keys = contents.files, contents.keys
        self.groups = contents.groups
        self.own_test = contents.own_test
        self.nbytes = pixels.nbytes
        self.cached = True  # whether what is computed from it may be kept on the disk
        self._pixels: np.ndarray | Tensor = pixels  # N×H×W×C
        self._packed = contents.packed
        self._native = contents.native

    @property
    def scored_split(self) -> str:
        """The split that a run on it is scored on."""
        return next(name for name in reversed(SPLITS) if len(self.splits[name]))

    def __len__(self) -> int:
        return len(self._pixels)

    def __repr__(self) -> str:
        return f"Dataset({self.description})"

    def __getitem__(self, index: int) -> Tensor:
        """C×H×W uint8."""
        return self.batch(np.array([range(len(self))[index]]))[0]

    def batch(self, indices: Tensor | np.ndarray) -> Tensor:
        """N×C×H×W uint8, channels-last. After `to(device)`, indices on that device keep the host out of it."""
        if isinstance(self._pixels, Tensor):
            device = self._pixels.device
            images = self._pixels[torch.as_tensor(indices, dtype=torch.int64, device=device)]
            if self._packed:
                shifts = 7 - torch.arange(8, dtype=torch.uint8, device=device)
                images = ((images >> shifts) & 1).mul_(255).flatten(2).unsqueeze(3)
        else:
            chosen = indices.cpu().numpy() if isinstance(indices, Tensor) else indices
            rows = self._pixels.take(chosen, axis=0)
            images = torch.from_numpy(np.unpackbits(rows[..., 0], axis=2)[..., None] * 255 if self._packed else rows)
        return (self._preprocess(images) if self._native else images).permute(0, 3, 1, 2)

    def to(self, device: torch.device | str) -> "Dataset":
        """A copy that holds its stored pixels (`nbytes` of them) on `device`."""
        moved = copy.copy(self)
        if isinstance(self._pixels, Tensor):
            moved._pixels = self._pixels.to(device)
            return moved
        moved._pixels = torch.empty(self._pixels.shape, dtype=torch.uint8, device=device)
        step = max(1, 2**26 // self._pixels[0].nbytes)  # in pieces, so that the host never holds a second copy
        for start in range(0, len(self), step):
            moved._pixels[start : start + step] = torch.tensor(self._pixels[start : start + step])
        return moved

    def _preprocess(self, images: Tensor) -> Tensor:
        """What `preprocessing` does to one image, done to N×H×W×C at once."""
        size, channels = self.preprocessing.size, self.preprocessing.channels
        left, top, right, bottom = self.preprocessing.box(images.shape[2], images.shape[1])
        images = images[:, top:bottom, left:right]
        if images.shape[3] > channels:
            red, green, blue = images.int().unbind(3)
            images = ((299 * red + 587 * green + 114 * blue + 500) // 1000).to(torch.uint8)[..., None]
        if images.shape[1:3] != (size, size):
            planes = functional.interpolate(images.movedim(3, 1).float(), size, mode="bilinear", antialias=True)
            images = planes.round_().to(torch.uint8).movedim(1, 3)
        return images.expand(-1, -1, -1, channels).contiguous()
