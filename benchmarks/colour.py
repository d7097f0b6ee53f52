"""What codes learned without labels keep of the class, and of the colour that their views discard.

python -m benchmarks.colour RUNS --data DATA
"""

import statistics
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
import tyro
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import icp
from icp.analysis.data_loading import open_data
from icp.analysis.passes import encode_rows, spread
from icp.config.schema import TrainConfig
from icp.metrics.separability import linear_probe
from icp.publishing.tables import table
from icp.training.initial import build_model


def colours(images: torch.Tensor) -> np.ndarray:
    """N×2: each picture's mean red less green, and yellow less blue."""
    red, green, blue = images.float().mean((2, 3)).T
    return torch.stack([red - green, (red + green) / 2 - blue], 1).numpy()


def main(runs: Path, /, data: Path | None = None) -> None:
    """Both probes are linear, fitted on 10,000 training images, and scored on the test split."""
    models = [icp.load(path.parent) for path in sorted(runs.rglob("metrics.json"))]
    images = open_data(models[0], data, labelled=True)
    assert images.labels is not None
    known, test = spread(images.splits["train"], 10_000), images.splits["test"]
    torch.manual_seed(0)
    untrained = build_model(TrainConfig.from_json(models[0].info["training"]), images)
    found: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    for model in (untrained, *models):
        fitted, scored = (encode_rows(model, images, rows)[0].numpy() for rows in (known, test))
        spans = {"": slice(None)} | {f", {p.name}": model.span(p.name) for p in model.parts if len(model.parts) > 1}
        for part, span in spans.items():
            ridge = make_pipeline(StandardScaler(), RidgeCV()).fit(fitted[:, span], colours(images.batch(known)))
            colour = ridge.score(scored[:, span], colours(images.batch(test)))
            label = linear_probe(fitted[:, span], images.labels[known], scored[:, span], images.labels[test])
            name = "untrained" if model is untrained else f"{model.info['training']['pretext']}, {model.full_name}"
            found[name + part].append((label, colour))
    rows = [[name, len(seeds), *map(_summary, zip(*seeds, strict=True))] for name, seeds in found.items()]
    print(table(["code", "seeds", "class, accuracy", "colour, R²"], rows))


def _summary(values: tuple[float, ...]) -> str:
    return f"{statistics.fmean(values):.1%}" + (f" ± {100 * statistics.stdev(values):.1f}" if len(values) > 1 else "")


if __name__ == "__main__":
    tyro.cli(main)
