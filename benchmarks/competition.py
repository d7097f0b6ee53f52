"""Does competition help on frozen features? `python -m benchmarks.competition` trains eight methods on CIFAR-10.

`--model MODEL` trains nothing, and scores that model's sense of what is familiar.
"""

import copy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tyro
from sklearn.metrics import roc_auc_score

import icp
from icp.analysis.passes import answers, encode_rows, familiarity, spread
from icp.base.images import Preprocessing
from icp.data import Dataset, load_as
from icp.objective.methods import title
from icp.publishing.tables import table
from icp.training.in_memory import train_once
from icp.training.machine import Machine
from icp.training.planning import plan_unsaved

METHODS = ("baseline", "vib", "dim", "vib-x2", "dim-x2", "icp-all", "icp-com", "icp")
STEPS = {100: 100, 1_000: 300, 45_000: 700}  # by the number of labels
RATES = (5e-4, 2e-3, 8e-3)
GAMMAS = (0.0, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)
SEEDS = range(5)
STRANGERS = 2_000  # at most so many test images of each other data set


@dataclass(frozen=True)
class Study:
    data: Dataset
    others: dict[str, Dataset]
    machine: Machine

    def train(self, method: str, labels: int, seed: int, lr: float, gamma: float | None = None) -> icp.Model:
        """On `labels` images, which the seed draws evenly from the classes. The others are not seen at all."""
        flags = {"method": method, "seed": seed, "freeze": True, "steps": STEPS[labels], "lr": lr, "gamma": gamma}
        few, rows = copy.copy(self.data), np.random.default_rng(seed).permutation(self.data.splits["train"])
        assert few.labels is not None
        chosen = np.concatenate([rows[few.labels[rows] == label][: labels // 10] for label in range(10)])
        few.splits = few.splits | {"train": np.sort(chosen)}
        return train_once(plan_unsaved("cifar10", flags | {"checks": 1})[0], few, self.machine)

    def score(self, model: icp.Model) -> dict[str, float]:
        rows = self.data.splits["test"]
        codes = encode_rows(model, self.data, rows)[0]
        scores = model.solving.scores(answers(model, self.data, rows, codes))
        own = familiarity(model, self.data, rows, codes)
        found = {"accuracy": scores["accuracy"], "calibration error": scores["calibration_error"]}
        found["CIFAR-10 familiar"] = float((own >= 0).double().mean())
        for name, other in self.others.items():
            rows = spread(other.splits["test"], STRANGERS)
            theirs = familiarity(model, other, rows, encode_rows(model, other, rows)[0])
            found[f"{name} familiar"] = float((theirs >= 0).double().mean())
            if name == "CIFAR-100":
                found["AUROC"] = roc_auc_score([1] * len(own) + [0] * len(theirs), np.concatenate([own, theirs]))
        if len(model.parts) == 2:
            z, y = (codes[:, model.span(part.name)] for part in model.parts)
            found["dependence"] = (icp.metrics.dependence(z, y) + icp.metrics.dependence(y, z)) / 2
        return found

    def tuned(self, method: str, labels: int) -> tuple[float, list[icp.Model]]:
        """The rate with the lowest validation error for seed 0, and its model for each seed."""
        trials = {lr: self.train(method, labels, 0, lr) for lr in RATES}
        lr = min(trials, key=lambda each: trials[each].info["run"]["history"][-1]["error"])
        return lr, [trials[lr], *(self.train(method, labels, seed, lr) for seed in SEEDS[1:])]

    def summary(self, models: list[icp.Model]) -> dict[str, str]:
        """Per cent: the mean and standard deviation over the models."""
        scores = [self.score(model) for model in models]
        columns = {key: 100 * np.array([each[key] for each in scores]) for key in scores[0]}
        return {
            key: f"{each.mean():.2f}" + (f" ± {each.std(ddof=1):.2f}" if len(each) > 1 else "")
            for key, each in columns.items()
        }


def show(heading: str, rows: list[dict[str, str]]) -> None:
    header = list(dict.fromkeys(key for row in rows for key in row))
    print(f"{heading}\n\n{table(header, [[row.get(key, '') for key in header] for row in rows])}\n", flush=True)


def main(
    cifar10: Path | None = None,
    cifar100: Path | None = None,
    celeba: Path | None = None,
    labels: tuple[int, ...] = tuple(STEPS),
    model: str | None = None,
) -> None:
    """The paths are your copies of the data. Portraits are scored only if `celeba` is given."""
    view = Preprocessing(32)
    others = {"CIFAR-100": load_as("cifar100", cifar100, view, False, False)}
    others |= {"portraits": load_as("celeba", celeba, view, False, False)} if celeba else {}
    study = Study(load_as("cifar10", cifar10, view, True, False), others, Machine.start())
    if model:
        return show(model, [study.summary([icp.load(model)])])
    for count in labels:
        rows = []
        for method in METHODS:
            lr, models = study.tuned(method, count)
            rows.append({"method": title(method), "rate": f"{lr:g}"} | study.summary(models))
        show(f"{count:,} labels", rows)
        if count == 1_000:
            sweep = {gamma: [study.train("icp", count, seed, lr, gamma) for seed in SEEDS] for gamma in GAMMAS}
            show("ICP, by γ", [{"γ": f"{gamma:g}"} | study.summary(models) for gamma, models in sweep.items()])


if __name__ == "__main__":
    tyro.cli(main)
