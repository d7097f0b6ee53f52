"""Does competition make one part learn a second cue? `python -m benchmarks.shortcut` asks it of coloured digits.

The digits are the 1,797 of 8×8 pixels that come with scikit-learn (Alpaydin and Kaynak, 1998). In training, a digit has
its class's colour with a chance of `--agreement`. In validation and at test its colour is random, so only its shape
tells its class, and a model that reads colour alone scores 10%.

The measure is `best part`. Each part gets a fresh linear classifier that is fitted on training pictures, shortcut and
all. The part whose classifier does best on validation pictures is scored on the test pictures. Competition helps if ICP
is higher than every other contender, by an exact Mann–Whitney test of five seeds. Two more columns explain the result:
`whole` is the model's own answer, and `refitted` is a linear classifier of the whole code that is fitted without the
shortcut, which shows whether the shape is in the code at all.

Every contender has two networks' worth of weights or one as large, and six trials, which the measure chooses among on
validation pictures with a seed of their own. That is generous to all alike, since it shows them the shifted colours.
"""

import colorsys
import statistics
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
import tyro
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from torch import Tensor, nn

import icp
from icp.objective.methods import METHODS
from icp.publishing.report.evidence import is_higher
from icp.publishing.tables import table

COLOURS = torch.tensor([colorsys.hsv_to_rgb(label / 10, 1, 1) for label in range(10)])
SIZES = {"train": 1_097, "validation": 300, "test": 400}
HIDDEN, WIDTH, BATCH = 128, 16, 64  # the first two are for each of two parts
WEIGHTS = {
    "alpha": 0.01,
    "beta": 0.001,
    "gamma": 0.01,
    "weight_decay": 0.0,
}  # α, β and γ are the paper's for classifying
RATES = (2e-3, 1e-2)
TUNING_SEED, SEEDS = 100, range(5)


@dataclass(frozen=True)
class Contender:
    """`networks` of `method` are trained apart, and their answers averaged. Its trials give `tuned` these `values`."""

    method: str
    tuned: str = "weight_decay"
    values: tuple[float, ...] = (0.0, 0.1, 1.0)
    networks: int = 1


CONTENDERS = {
    "Baseline": Contender("baseline"),
    "VIB": Contender("vib", "beta", (0.001, 0.01, 0.1)),
    "ICP-ALL": Contender("icp-all"),
    "Two networks": Contender("baseline", networks=2),
    "ICP": Contender("icp", "gamma", (0.01, 1.0, 10.0)),
}


class Pictures(NamedTuple):
    """N×3×8×8 in [0, 1], and N classes."""

    images: Tensor
    labels: Tensor


class Reading(NamedTuple):
    """By split: the code of each part, and the model's N×10 probabilities."""

    parts: list[dict[str, Tensor]]
    answers: dict[str, Tensor]


def coloured_digits(agreement: float, seed: int) -> dict[str, Pictures]:
    """The splits are the same for every seed, and the colours are not. A held-out digit comes in all ten colours."""
    digits, generator = load_digits(), torch.Generator().manual_seed(seed)
    shapes, labels = torch.tensor(digits.images / 16, dtype=torch.float32), torch.tensor(digits.target)
    order, found = torch.tensor(np.random.default_rng(0).permutation(len(labels))), {}
    for split, rows in zip(SIZES, order.split(list(SIZES.values())), strict=True):
        if split == "train":
            other = (labels[rows] + torch.randint(1, 10, rows.shape, generator=generator)) % 10
            colours = labels[rows].where(torch.rand(rows.shape, generator=generator) < agreement, other)
        else:
            rows, colours = rows.repeat_interleave(10), torch.arange(10).repeat(len(rows))
        found[split] = Pictures(shapes[rows, None] * COLOURS[colours, :, None, None], labels[rows])
    return found


def train(method: str, share: int, data: dict[str, Pictures], steps: int, lr: float, **weights: float) -> Reading:
    """Each part has an encoder of its own, as in the paper. The model has `share` of a contender's two halves."""
    chosen, weights = METHODS[method], WEIGHTS | weights
    halves = share // len(chosen.layout)
    parts = chosen.parts(WIDTH * halves, WIDTH * halves)
    encoders = nn.ModuleList(
        nn.Sequential(
            nn.Flatten(), nn.Linear(192, HIDDEN * halves), nn.ReLU(), nn.Linear(HIDDEN * halves, part.features)
        )
        for part in parts
    )
    objective = icp.Objective(
        parts,
        icp.Classify(10),
        competition=chosen.competition,
        alpha=weights["alpha"],
        beta=weights["beta"],
        gamma=weights["gamma"],
        builtin=chosen.terms,
    )
    parameters = [*encoders.parameters(), *objective.parameters()]
    optimiser = torch.optim.AdamW(parameters, lr, weight_decay=weights["weight_decay"], fused=True)

    def features(images: Tensor) -> Tensor:
        return torch.cat([encoder(images) for encoder in encoders], 1)

    images, labels = data["train"]
    for step, rows in enumerate(torch.randint(len(labels), (steps, BATCH))):
        optimiser.param_groups[0]["lr"] = lr * (1 - step / steps)
        optimiser.zero_grad()
        objective(features(images[rows]), images[rows], labels[rows])[0].backward()
        optimiser.step()
    with torch.no_grad():
        found = {split: features(each.images) for split, each in data.items()}
        codes = {split: objective.codes(each).chunk(len(parts), 1) for split, each in found.items()}
        by_part = [{split: each[number] for split, each in codes.items()} for number in range(len(parts))]
        return Reading(by_part, {split: objective.solve(each) for split, each in found.items()})


def measure(readings: list[Reading], data: dict[str, Pictures]) -> dict[str, float]:
    """The test accuracies of the three columns, and under `validation` that of the best part there."""

    def probe(codes: dict[str, Tensor], fitted_on: str) -> tuple[float, float]:
        mean, spread = codes[fitted_on].mean(0), codes[fitted_on].std(0) + 1e-6
        rows = {
            split: (((codes[split] - mean) / spread).double().numpy(), data[split].labels.numpy()) for split in data
        }
        classifier = RidgeClassifier().fit(*rows[fitted_on])
        return classifier.score(*rows["validation"]), classifier.score(*rows["test"])

    parts = [part for reading in readings for part in reading.parts]
    validation, test = max((probe(part, "train") for part in parts), key=lambda pair: pair[0])
    answers = torch.stack([reading.answers["test"] for reading in readings]).mean(0)
    whole = float((answers.argmax(1) == data["test"].labels).double().mean())
    joined = {split: torch.cat([part[split] for part in parts], 1) for split in data}
    return {"validation": validation, "best part": test, "whole": whole, "refitted": probe(joined, "validation")[1]}


def run(contender: Contender, agreement: float, seed: int, steps: int, lr: float, value: float) -> dict[str, float]:
    data, share = coloured_digits(agreement, seed), 2 // contender.networks
    torch.manual_seed(seed)
    tuned = {contender.tuned: value}
    return measure([train(contender.method, share, data, steps, lr, **tuned) for _ in range(contender.networks)], data)


def main(agreement: tuple[float, ...] = (1.0, 0.95), steps: int = 500) -> None:
    """For each strength of the shortcut, tune every contender, train it with five seeds, and give the verdict."""
    for chance in agreement:
        rows, best = [], {}
        for name, each in CONTENDERS.items():
            trials = {pair: run(each, chance, TUNING_SEED, steps, *pair) for pair in product(RATES, each.values)}
            lr, value = max(trials, key=lambda pair: trials[pair]["validation"])
            tried = ", ".join(f"{pair}: {found['validation']:.1%}" for pair, found in trials.items())
            print(f"{name} on validation, by rate and {each.tuned}: {tried}", flush=True)
            seeds = [run(each, chance, seed, steps, lr, value) for seed in SEEDS]
            columns = {key: [100 * found[key] for found in seeds] for key in ("best part", "whole", "refitted")}
            cells = [f"{statistics.fmean(column):.1f} ± {statistics.stdev(column):.1f}" for column in columns.values()]
            rows.append([name, f"{lr:g}", f"{each.tuned.replace('_', ' ')} {value:g}", *cells])
            best[name] = columns["best part"]
        print(f"\nColour gives the class of {chance:.0%} of the training digits. Test accuracy, per cent:\n")
        print(table(["contender", "rate", "tuned", *columns], rows))
        ours = best.pop("ICP")
        above = ", ".join(name for name, theirs in best.items() if is_higher(ours, theirs)) or "none"
        below = ", ".join(name for name, theirs in best.items() if is_higher(theirs, ours)) or "none"
        print(f"\nBy its best part, ICP is above: {above}. It is below: {below}.\n", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
