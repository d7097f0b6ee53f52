"""What each `icp` command does. The docstrings are its help, and imports wait until a command runs."""

import sys
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import tyro

from ..base.devices import Device, choose
from ..base.errors import UserError
from ..base.files import atomic, refuse_existing
from .flags import Flags, Recipe, options_of

if TYPE_CHECKING:
    from ..publishing.saved import Model

ModelName = Annotated[
    str, tyro.conf.arg(metavar="MODEL", help="A model's folder, a Hub id such as USER/NAME, or bundled:NAME.")
]
Where = Annotated[Device, tyro.conf.arg(help="Where to compute. auto takes a GPU if there is one.")]
Files = Annotated[list[Path], tyro.conf.arg(metavar="FILE", help="Images, or folders or zips of them.")]
Amounts = Annotated[tuple[str, ...], tyro.conf.arg(metavar="NAME=AMOUNT")]
Split = Literal["train", "validation", "test", "all"]


def train(recipe: Recipe, /, flags: Flags) -> None:
    """Train a recipe's models, or go on training them."""
    from ..training.api import start

    start(recipe, options_of(flags))


def study(recipe: Recipe, /, flags: Flags, trials: int = 3, widen: int = 0) -> None:
    """Compare methods at disentangling, with equal tuning, or go on doing so. The default is nine, and five seeds.

    Args:
        trials: How many values of β each method tries, around its own default.
        widen: How many more values a method may try, while its best is at an end of its range.
    """
    from ..training.study import study

    print(study(recipe, options_of(flags), trials, widen))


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
    from ..analysis import evaluation
    from ..publishing.tables import plane_table, scored, scores_table

    scores = evaluation.evaluate(opened := _on(device, model), data, split)
    if json:
        print(dumps(scores))
        return
    print(f"{scored(opened.full_name, scores)}\n\n{scores_table(scores)}")
    if scores["plane"] and scores["plane"][-1]["parts"]:
        print(f"\nOn validation data at the end of training:\n\n{plane_table(scores['plane'])}")


def traverse(model: ModelName, /, out: Path, image: Path | None = None, part: str | None = None) -> None:
    """Draw what the strongest dimensions do.

    Args:
        out: A new .png (a grid) or .gif (a moving picture).
        image: The image to start from. The default is one of the model's examples.
        part: Use this part's own decoder, and only its dimensions, or `joint`. The default is the joint decoder, or
            z's on data with known factors.
    """
    from ..analysis.traversal import save_traversal
    from ..publishing.saved import load

    loaded = load(model)
    code = None if image is None else loaded.encode([image])
    save_traversal(loaded, out, code, part=part or loaded.slider_part)
    print(f"Wrote {out}", file=sys.stderr)


def classify(
    model: ModelName,
    files: Files,
    /,
    out: Path | None = None,
    json: bool = False,
    familiar: bool = False,
    device: Where = "auto",
) -> None:
    """Name what is in each image, or say that it is none of the model's classes.

    Args:
        out: Write a new .csv, with a row for each image. Sort it by strangeness to find odd pictures.
        json: Print one JSON object, with each file's probability for every class.
        familiar: With --json, give each file an object with `probabilities` and `familiar`, which is null if the
            model cannot tell.
    """
    from .classifying import classify

    classify(_on(device, model), files, out, json, familiar)


def reconstruct(
    model: ModelName,
    files: Files,
    /,
    out: Path,
    edit: tuple[str, ...] = (),
    part: str | None = None,
    device: Where = "auto",
) -> None:
    """Draw each image again from its code, with any edits.

    Args:
        out: The folder for the PNGs, which keep their images' names. No file is replaced.
        edit: NAME=AMOUNT, such as smiling=1 for an attribute, or z3=-2 for a dimension, in standard deviations.
        part: Draw from this part alone.
    """
    from . import batch

    batch.reconstruct(_on(device, model), files, out, part, edit)


def edit(
    model: ModelName,
    files: Files,
    /,
    out: Path,
    set: Amounts = (),
    face: Annotated[str | None, tyro.conf.arg(metavar="{N,all}")] = None,
    variation: int = 0,
    device: Where = "auto",
) -> None:
    """Edit photos by the names of attributes. Each comes back at its own size, unchanged outside the edit.

    Args:
        out: The folder for the results, which keep their names. A JPEG stays one, and any other becomes a PNG. No file
            is replaced.
        set: Such as smiling=1 to give an attribute, or eyeglasses=-1 to take it away. Leave it out to see the names.
        face: Which face of a group, counted from the largest as 0, or all. The default is the largest.
        variation: 1, 2 and so on give other glasses, or other hair.
    """
    from . import pictures

    pictures.edit(_on(device, model), files, out, set, face, variation)


def sample(
    model: ModelName, /, out: Path, count: int = 16, set: Amounts = (), seed: int = 0, device: Where = "auto"
) -> None:
    """Draw new pictures.

    Args:
        out: The folder for the PNGs. No file is replaced.
        count: How many.
        set: Such as bangs=1 for an attribute that all should have, or smiling=-1 for one that none should.
        seed: Another seed gives other pictures.
    """
    from . import pictures

    pictures.sample(_on(device, model), out, count, set, seed)


def neighbours(
    model: ModelName,
    image: Annotated[Path, tyro.conf.arg(metavar="IMAGE", help="The picture to look for.")],
    files: Files,
    /,
    part: str | None = None,
    count: int = 8,
    json: bool = False,
    device: Where = "auto",
) -> None:
    """List the images whose codes are nearest to one image's, with their distances.

    Args:
        part: Compare this part alone.
        count: How many to list.
        json: Print one JSON object, with each file's distance, the nearest first.
    """
    from .neighbours import neighbours

    neighbours(_on(device, model), image, files, part, count, json)


def models() -> None:
    """List the bundled models, whose names work wherever a model is taken."""
    from ..model import bundled

    names = bundled.folders()
    for name, folder in names.items():
        print(f"{name:{max(map(len, names))}}  {bundled.summary(name, folder)}")
    if not names:
        raise UserError("This copy has no bundled models. Install the whole package, with its app.")


def add_prior(
    model: ModelName,
    /,
    out: Path,
    data: Path | None = None,
    steps: int | None = None,
    without: tuple[str, ...] = (),
    device: Where = "auto",
) -> None:
    """Learn edits and samples for a finished model from labelled pictures, or go on doing so.

    Args:
        out: A new folder, for the model with its prior. The model itself is left as it is.
        data: A data set, or a folder with classes or a metadata.csv. The default is the data of the model's recipe.
        steps: The default is as many as the model was trained for, up to 20,000.
        without: Attributes not to offer, such as those whose edits pass but look wrong.
    """
    from ..training.prior import adding

    adding.add_prior(model, out, data, steps=steps, device=device, without=without)
    print(f"Wrote {out}", file=sys.stderr)


def add_outliers(
    model: ModelName,
    /,
    outliers: Path,
    out: Path,
    data: Path | None = None,
    photo_detail: bool = False,
    count: int = 10_000,
    device: Where = "auto",
) -> None:
    """Teach a finished classifier the chance of "none of these", from pictures of other things.

    Args:
        outliers: A folder or zip of pictures that are none of its classes. Any in test/ are only scored.
        out: A new folder for the result. The model itself is left as it is.
        data: The data that it learned from. The default is the data of the model's recipe.
        photo_detail: For a frozen trunk that learned from pictures under 128 px: use the detail of larger ones too.
        count: The most pictures of its own classes to learn from, and the most to score.
    """
    from ..publishing.tables import scores_table
    from ..training import outlier_exposure

    result = outlier_exposure.add_outliers(
        model, out, outliers, data, photo_detail=photo_detail, count=count, device=device
    )
    print(f"{scores_table(result.metrics)}\n\nWrote {out}", file=sys.stderr)


def export(model: ModelName, /, out: Path) -> None:
    """Write a model as ONNX files.

    Args:
        out: The folder for encoder.onnx, and any decoder.onnx or classifier.onnx. No file is replaced.
    """
    from ..publishing import onnx_files, preparation

    loaded = _on("cpu", model)
    print(f"Wrote {' and '.join(map(str, onnx_files.export(loaded, out)))}", file=sys.stderr)
    print(preparation.in_words(loaded.view), file=sys.stderr)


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

    from ..analysis.data_loading import open_data
    from ..analysis.passes import encode_rows, split_rows

    if out.suffix.lower() != ".npz":
        raise UserError(f"{out} must end in .npz.")
    refuse_existing(out)
    loaded = _on(device, model)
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


def report(folder: Annotated[Path, tyro.conf.arg(metavar="DIR")], /, out: Path | None = None) -> None:
    """Tabulate and plot all the runs under a folder.

    Args:
        folder: Searched at any depth.
        out: Where the Markdown, CSV and plots go. The default is DIR/report.
    """
    from ..publishing.report.writing import write_report

    print(write_report(folder, out or folder / "report"))


def push(model: ModelName, repo: Annotated[str, tyro.conf.arg(metavar="USER/NAME")], /, private: bool = False) -> None:
    """Upload a model and its card to the Hugging Face Hub.

    Args:
        repo: The repository, which is created if need be.
        private: Create it as a private one.
    """
    from tempfile import TemporaryDirectory

    from ..model import hub
    from ..publishing.saved import load

    folder = hub.locate(model)
    loaded = load(folder)
    hub.check_access(repo)
    with TemporaryDirectory() as scratch:
        if not (folder / "README.md").exists():  # an unfinished run has no card yet
            loaded.save(folder := Path(scratch))
        print(hub.push(folder, repo, private=private))


def _on(device: Device, name: str) -> "Model":
    from ..publishing.saved import load

    chosen = choose(device)
    return load(name).to(chosen)
