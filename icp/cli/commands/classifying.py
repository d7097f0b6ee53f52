"""The commands that use and improve classifiers."""

import sys
from pathlib import Path

from .arguments import Files, ModelName, Where, load_on


def classify(
    model: ModelName,
    files: Files,
    /,
    out: Path | None = None,
    json: bool = False,
    familiar: bool = False,
    saliency: Path | None = None,
    part: str | None = None,
    device: Where = "auto",
) -> None:
    """Name what is in each image, or say that it is none of the model's classes.

    Args:
        out: Write a new .csv, with a row for each image. Sort it by strangeness to find odd pictures.
        json: Print one JSON object, with each file's probability for every class. The likeliest is the answer,
            and is "none of these" for a picture of something else.
        familiar: With --json, give each file an object with its `answer`, the classes' `probabilities`, and
            `familiar`, which is null if the model cannot tell.
        saliency: A folder for a PNG of each image that lights up the evidence for its likeliest class.
        part: Answer from one part alone, such as z.
    """
    from ..classifying import classify

    classify(load_on(device, model), files, out, json, familiar, saliency, part)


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
    from ...publishing.tables import scores_table
    from ...training import outlier_exposure

    result = outlier_exposure.add_outliers(
        model, out, outliers, data, photo_detail=photo_detail, count=count, device=device
    )
    print(f"{scores_table(result.metrics)}\n\nWrote {out}", file=sys.stderr)
