"""The commands that score and search with models."""

import sys
from json import dumps
from pathlib import Path
from typing import Annotated, Literal

import tyro

from ...base.errors import UserError
from ...base.files import atomic, refuse_existing
from .arguments import Files, ModelName, Split, Where, load_on


def evaluate(
    model: ModelName,
    /,
    data: Path | None = None,
    split: Split | None = None,
    json: bool = False,
    device: Where = "auto",
) -> None:
    """Score a model, and each of its parts alone.

    Args:
        data: A data set, or a folder, zip or array of images. The default is the data of the model's recipe.
        split: The default is a data set's test split, or all of a plain folder.
        json: Print one JSON object.
    """
    from ...analysis import evaluation
    from ...publishing.tables import plane_table, scored, scores_table

    scores = evaluation.evaluate(opened := load_on(device, model), data, split)
    if json:
        print(dumps(scores))
        return
    print(f"{scored(opened.full_name, scores)}\n\n{scores_table(scores)}")
    if scores["plane"] and scores["plane"][-1]["parts"]:
        print(f"\nOn validation data at the end of training:\n\n{plane_table(scores['plane'])}")


def encode(
    model: ModelName, /, out: Path, data: Path | None = None, split: Split = "all", device: Where = "auto"
) -> None:
    """Write the codes of many images.

    Args:
        out: A new .npz, with `codes`, `std`, `parts`, and any `files`, `labels`, `factors` or `attributes`.
        data: A data set, or a folder, zip or array of images. The default is the data of the model's recipe.
        split: Which of its images.
    """
    import numpy as np

    from ...analysis.data_loading import open_data
    from ...analysis.passes import encode_rows, split_rows

    if out.suffix.lower() != ".npz":
        raise UserError(f"{out} must end in .npz.")
    refuse_existing(out)
    loaded = load_on(device, model)
    images = open_data(loaded, data, labelled=False)
    rows = split_rows(images, split)
    codes, std = encode_rows(loaded, images, rows)
    arrays = {"codes": codes.numpy(), "std": std.numpy(), "parts": np.array([d.part for d in loaded.dimensions])}
    for name in ("files", "labels", "factors", "attributes"):
        if (values := getattr(images, name)) is not None and len(values):
            arrays[name] = np.asarray(values)[rows]
    with atomic(out, new=True) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
    print(f"Wrote {len(rows):,} codes to {out}", file=sys.stderr)


def neighbours(
    model: ModelName,
    image: Annotated[Path, tyro.conf.arg(metavar="IMAGE", help="The picture to look for.")],
    files: Files,
    /,
    part: str | None = None,
    count: int = 8,
    distance: Literal["cosine", "euclidean"] = "cosine",
    sheet: Path | None = None,
    json: bool = False,
    device: Where = "auto",
) -> None:
    """List the other images whose codes are nearest to one image's, with their distances.

    Args:
        part: Compare this part alone.
        count: How many to list.
        distance: cosine whitens each part over these images, and counts the parts equally. euclidean takes the codes
            as they are.
        sheet: A new .png or .jpg, for a contact sheet of the image and its neighbours.
        json: Print one JSON object, with each file's distance, the nearest first.
    """
    from ..neighbours import neighbours

    neighbours(load_on(device, model), image, files, part, count, distance, sheet, json)


def report(folder: Annotated[Path, tyro.conf.arg(metavar="DIR")], /, out: Path | None = None) -> None:
    """Tabulate and plot all the runs under a folder.

    Args:
        folder: Searched at any depth.
        out: Where the Markdown, CSV and plots go. The default is DIR/report.
    """
    from ...publishing.report.writing import write_report

    print(write_report(folder, out or folder / "report"))
