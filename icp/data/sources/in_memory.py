"""Images that a program hands over: arrays, or a torch Dataset. They are prepared in memory, and nothing is cached."""

import hashlib
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from ...base.bit_depth import HighDepthImage, is_stated
from ...base.errors import UserError
from ...base.images import ImageSource, Preprocessing, from_array
from ...base.memory import check_fits
from ..dataset import Dataset
from ..formats import arrays
from ..formats.records import add_records
from ..preparing import assemble, read_pictures, select
from ..progress import notify
from ..table import ARRAY, Source, Table

NAME = Path("data")
FORMS = "a path, a torch Dataset, an array of images, a pair of images and labels, or a dict of such arrays"
IMAGE_KEYS = ("image", "img", "pixel_values")


def load(data: Any, view: Preprocessing, classes: bool) -> Dataset:
    if isinstance(data, Dataset):
        if (data.preprocessing.size, data.preprocessing.channels) != (view.size, view.channels):
            raise UserError(f"The run needs {view}, but the data has {data.preprocessing}. Set image_size.")
        if classes and data.labels is None:
            raise UserError("This data has no classes. Load it with classes=True.")
        return data
    pixels: list[np.ndarray] = []
    with repeatably():
        table = table_of(data, is_stated(view.levels))
        _check_memory(len(table), view)
        # The pictures come first here, since a torch Dataset gives its labels only with them.
        pictures = read_pictures(table, np.arange(len(table)), view, pixels.append)
    if len(pictures.rows) < len(table):
        raise UserError(pictures.notices[-1].replace("Skipped", "Cannot read", 1))
    selection = select(table, classes)
    contents = assemble(table, selection, pictures.of_rows(selection.rows))

    stack = np.concatenate([pixels[row] for row in selection.rows])
    digest = hashlib.sha256(repr(contents.label_names).encode())
    for array in (stack, contents.split, contents.labels, contents.factors):
        digest.update(b"" if array is None else np.ascontiguousarray(array).data)
    for notice in contents.notices:
        notify(notice)
    prepared = Dataset("folder", view, stack, contents, digest.hexdigest())
    prepared.cached = False
    return prepared


def table_of(data: Any, has_range: bool) -> Table:
    if isinstance(data, tuple) and len(data) == 2:
        data = {"images": data[0], "labels": data[1]}
    if isinstance(data, np.ndarray | torch.Tensor):
        data = {"images": data}
    if isinstance(data, Mapping):
        return arrays.array_table({str(key): _array(each) for key, each in data.items()}, NAME, has_range)
    if isinstance(data, Sized) and hasattr(data, "__getitem__") and len(data) and not isinstance(data, bytes):
        return _items_table(data)
    raise UserError(f"The data must be {FORMS}, with a length above 0, not {type(data).__name__}.")


def _items_table(data: Any) -> Table:
    """Of a Dataset whose items are images, pairs of image and label, or dicts. Reading them all fills its columns."""

    def pictures(rows: Sequence[int]) -> Iterator[Source]:
        labels = []
        records = []
        for row in rows:
            picture, label, record = _item(data, int(row))
            labels.append(label)
            records.append(record)
            if len(labels) == len(table):
                _fill_columns(table, data, labels, records)
            yield picture

    table = Table(arrays.row_names(NAME, len(data)), pictures, ARRAY)
    table.eight_bit = not isinstance(_item(data, 0)[0], HighDepthImage)
    return table


def _item(data: Any, row: int) -> tuple[Source, Any, dict[str, Any]]:
    """The picture, the label unless it is a mask or the like, and a dict's other plain values."""
    item = data[row]
    record = {}
    if isinstance(item, Mapping):
        others = {key: value for key, value in item.items() if key not in (*IMAGE_KEYS, "label")}
        record = {key: value for key, value in others.items() if isinstance(value, str | int | float)}
        item = next((item[key] for key in IMAGE_KEYS if key in item), None), item.get("label")
    image, label, *_ = (*item, None, None) if isinstance(item, tuple | list) else (item, None)
    if isinstance(image, np.ndarray | torch.Tensor):
        image = from_array(arrays.channels_last(_array(image)[None], NAME, masks=False)[0])
    if not isinstance(image, ImageSource | HighDepthImage):
        raise UserError(f"Item {row} of the data holds no image. Give tensors, arrays, PIL images or paths.")
    if isinstance(label, Mapping | Image.Image) or getattr(label, "ndim", 0) > 1:
        label = None
    return image, label, record


def _fill_columns(table: Table, data: Any, labels: list[Any], records: list[dict[str, Any]]) -> None:
    table.unused = []
    add_records(table, records)
    values = [arrays.as_text(_array(np.nan if label is None else label)) for label in labels]
    if any(label is not None for label in labels) and len({value.shape for value in values}) == 1:
        names = getattr(data, "classes", None)  # as torchvision has them
        names = arrays.as_text(np.fromiter(names, object)) if isinstance(names, Iterable) else None
        arrays.add_labels(table, _array(values), names, NAME)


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
def repeatably() -> Iterator[None]:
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
