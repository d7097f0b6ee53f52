"""Images that a program hands over: arrays, or a torch Dataset. They are prepared in memory, and nothing is cached."""

import hashlib
import random
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from ...base.bit_depth import HighDepthImage
from ...base.errors import UserError
from ...base.images import ImageSource, Preprocessing
from ...base.memory import check_fits
from ..dataset import Dataset
from ..formats import arrays
from ..formats.array_labels import Arrays
from ..progress import notify
from ..splits import TRAIN

NAME = Path("data")
FORMS = "a path, a torch Dataset, an array of images, a pair of images and labels, or a dict of such arrays"


def load(data: Any, preprocessing: Preprocessing, classes: bool, reading: int) -> Dataset:
    pixels: list[np.ndarray] = []
    if isinstance(data, Dataset):
        if (data.preprocessing.size, data.preprocessing.channels) != (preprocessing.size, preprocessing.channels):
            raise UserError(f"The run needs {preprocessing}, but the data has {data.preprocessing}. Set image_size.")
        if classes and data.labels is None:
            raise UserError("This data has no classes. Load it with classes=True.")
        return data
    if isinstance(data, tuple) and len(data) == 2:
        data = {"images": data[0], "labels": data[1]}
    if isinstance(data, Mapping | np.ndarray | torch.Tensor):
        found = data if isinstance(data, Mapping) else {"images": data}
        stored = arrays.gather({str(key): _array(each) for key, each in found.items()}, NAME, preprocessing, reading)
        _check_memory(len(stored.split), preprocessing)
        contents = arrays.build(stored, NAME, preprocessing, classes, reading, pixels.append)
    elif isinstance(data, Sized) and hasattr(data, "__getitem__") and len(data) and not isinstance(data, bytes):
        _check_memory(len(data), preprocessing)
        with _repeatably():
            items = Items(data, classes)
            stored = arrays.Gathered(items, items.high_depth, items.arrays, np.full(len(data), TRAIN))
            contents = arrays.build(stored, NAME, preprocessing, classes, reading, pixels.append)
    else:
        raise UserError(f"The data must be {FORMS}, with a length above 0, not {type(data).__name__}.")
    stack, digest = np.concatenate(pixels), hashlib.sha256(repr(contents.label_names).encode())
    for array in (stack, contents.split, contents.labels, contents.factors):
        digest.update(b"" if array is None else np.ascontiguousarray(array).data)
    for notice in contents.notices:
        notify(notice)
    prepared = Dataset("folder", preprocessing, stack, contents, digest.hexdigest())
    prepared.cached = False
    return prepared


class Items:
    """The pictures of a Dataset whose items are images, pairs of image and label, or dicts with those keys.

    Going through them fills `arrays` with their labels. Unless they are `labelled`, only plain classes count.
    """

    def __init__(self, data: Any, labelled: bool) -> None:
        self.data, self.labelled = data, labelled
        self.arrays: Arrays = {}
        if isinstance(getattr(data, "classes", None), Iterable):
            self.arrays["label_names"] = arrays.as_text(np.fromiter(data.classes, object))
        self.high_depth = isinstance(self._item(0)[0], HighDepthImage)

    def __iter__(self) -> Iterator[ImageSource | HighDepthImage]:
        labels = []
        for row in range(len(self.data)):
            picture, label = self._item(row)
            single = isinstance(label, int | str) or getattr(label, "shape", None) == ()
            labels.append(label if self.labelled or single else None)
            yield picture
        absent = [label is None for label in labels]
        if not all(absent) and not any(isinstance(label, Mapping | Image.Image) for label in labels):
            found = [_array(np.nan if label is None else label) for label in labels]
            self.arrays["labels"] = _array([arrays.as_text(label) for label in found])

    def _item(self, row: int) -> tuple[ImageSource | HighDepthImage, Any]:
        item = self.data[row]
        if isinstance(item, Mapping):
            item = next((item[key] for key in ("image", "img", "pixel_values") if key in item), None), item.get("label")
        image, label, *_ = (*item, None, None) if isinstance(item, tuple | list) else (item, None)
        if isinstance(image, np.ndarray | torch.Tensor):
            image = arrays.picture(arrays.channels_last(_array(image)[None], NAME, masks=False)[0])
        if not isinstance(image, ImageSource | HighDepthImage):
            raise UserError(f"Item {row} of the data holds no image. Give tensors, arrays, PIL images or paths.")
        return image, label


def _array(values: Any) -> np.ndarray:
    if isinstance(values, torch.Tensor):
        values = values.detach().cpu()
        return (values.float() if values.is_floating_point() else values).numpy()
    if isinstance(values, np.ma.MaskedArray) and values.ndim < 3 and values.dtype.kind in "iuf":
        return np.ma.filled(values.astype(float), np.nan)  # labels or factors, some of them missing
    try:
        return np.asarray(values)
    except (ValueError, RuntimeError) as error:
        raise UserError(f"The data must be {FORMS}: {error}") from error


def _check_memory(count: int, view: Preprocessing) -> None:
    remedy = "Save them in a folder, which is read piece by piece, or lower image_size."
    check_fits(2 * count * view.channels * view.size**2, f"{count:,} images", remedy)


@contextmanager
def _repeatably() -> Iterator[None]:
    """A random transform must give the same pictures every time, or a run could not resume."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            random.seed(0)
            np.random.seed(0)
            torch.default_generator.manual_seed(0)
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
