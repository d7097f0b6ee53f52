"""How often a picture's neighbours share its class: `python -m benchmarks.neighbours MODEL FOLDER`.

The queries are two fixed halves of the folder, and each is looked for among all the other pictures. The default
distance was chosen on the first half of the icons, so the second is the test.
"""

import numpy as np
import torch
import tyro
from torch import Tensor

import icp
from icp.analysis.similarity import nearest

COUNT = 8


def main(model: str, folder: str, /) -> None:
    collection = icp.Collection(icp.load(model), folder)
    rows = range(len(collection))
    found: dict[str, Tensor] = {
        "pixels": nearest(collection.images(rows).flatten(1), COUNT)[1],
        "codes, euclidean": nearest(collection.codes, COUNT)[1],
        "codes, cosine": torch.tensor([list(collection.neighbours(row, count=COUNT)) for row in rows]),
    }
    labels = np.array([label or collection.names[row] for row, label in enumerate(collection.labels["label"])])
    validation, test = np.array_split(np.random.default_rng(0).permutation(len(collection)), 2)
    print(f"| distance | queries | the nearest | the nearest {COUNT} |\n| --- | --- | --- | --- |")
    for name, neighbours in found.items():
        same = labels[neighbours.numpy()] == labels[:, None]
        for half, queries in {"validation": validation, "test": test, "all": np.array(rows)}.items():
            print(f"| {name} | {half} | {same[queries, 0].mean():.1%} | {same[queries].mean():.1%} |")


if __name__ == "__main__":
    tyro.cli(main)
