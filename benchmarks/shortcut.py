"""Does ICP-debiased help the worst group where a cue gives the class away, and what does it cost where none does?

    python -m benchmarks.shortcut CELEBA identity_CelebA.txt

Every contender reads the same frozen features. Each has three trials of one setting, on a seed of their own and every
second task, and keeps for all tasks the value with the best worst group on average. So none is told a task's groups, or
whether it has a shortcut, except "true groups", which trains on them. That and JTT (Liu et al., 2021) are the same
ridge regression as ICP-debiased's y. JTT gives the mistakes of a first regression as much weight as its right answers.
"""

import copy
import statistics
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
import tyro
from torch import Tensor

import icp
from icp.analysis.classifiers.shortcuts import evenly, ridge
from icp.analysis.passes import inputs_of
from icp.config.schema import TrainConfig
from icp.data import Dataset
from icp.publishing.report.evidence import is_higher
from icp.publishing.tables import table
from icp.training.batches import visible_labels
from icp.training.debiasing import debias
from icp.training.machine import Machine
from icp.training.planning import plan_unsaved
from icp.training.run import Run

from .shortcut_data import STAMP, Faces, Task

TASKS = {
    "blond hair, by sex (natural)": Task("blond hair", "male"),
    "earrings, by sex (natural)": Task("wearing earrings", "male"),
    "smiling, by sex 95%": Task("smiling", "male", 0.95),
    "smiling, by sex 98%": Task("smiling", "male", 0.98),
    "young, by sex 95%": Task("young", "male", 0.95),
    "smiling, by a watermark 95%": Task("smiling", STAMP, 0.95),
    "smiling, no shortcut": Task("smiling", "male", 0.5),
    "young, no shortcut": Task("young", "male", 0.5),
    "sex, no shortcut": Task("male", "smiling", 0.5),
}
TRIALS = {
    "Baseline": (0.25, 0.5, 1.0),  # --noise
    "ICP": (0.25, 0.5, 1.0),
    "JTT": (3.0, 30.0, 300.0),  # the first regression's decay
    "ICP-debiased": (0.5, 2.0, 8.0),  # the decay, as for the true groups
    "true groups": (0.5, 2.0, 8.0),
}
JTT_DECAY = 2.0  # of its second regression, which is the best for the true groups
TUNING_SEED, SEEDS = 100, range(5)

Found = dict[tuple[str, float], np.ndarray]  # by contender and value, the test accuracy of each group


def trained(method: str, data: Dataset, seed: int, noise: float, machine: Machine, folder: Path) -> icp.Model:
    """With the preset of `icp train folder --classify --freeze`. It is neither calibrated nor scored."""
    flags = {"method": method, "classify": True, "freeze": True, "seed": seed, "noise": noise, "data": Path()}
    (plan,) = plan_unsaved("folder", flags)
    run = Run(replace(plan, folder=folder), data, machine)
    run.fit()
    run.logs.close()
    return run.deliverable()


def contest(data: Dataset, groups: np.ndarray, seed: int, trials: Mapping[str, tuple[float, ...]]) -> Found:
    assert data.labels is not None
    train, test, machine = data.splits["train"], data.splits["test"], Machine.start()

    @cache
    def network(method: str, noise: float) -> icp.Model:
        with TemporaryDirectory() as folder:
            return trained(method, data, seed, noise, machine, Path(folder))

    first_stage = network("icp", trials["ICP"][0])

    def answers(model: icp.Model) -> Tensor:
        return model.solve(model.read([inputs_of(model, data, test)])[0])

    def debiased(decay: float) -> Tensor:
        """`--method icp-debiased` is ICP's run and then this stage, so the run is shared."""
        model = copy.deepcopy(first_stage)
        debias(model, data, visible_labels(data, TrainConfig.from_json(model.info["training"])), decay)
        return answers(model)

    features, unseen = (inputs_of(first_stage, data, rows) for rows in (train, test))
    labels = torch.from_numpy(data.labels[train])

    def regression(known: Tensor, decay: float) -> Tensor:
        return ridge(features, labels, evenly(known, labels), 2, decay)[0](unseen)

    def twice(decay: float) -> Tensor:
        first = ridge(features, labels, evenly(labels), 2, decay)[0]
        return regression(2 * labels + first(features).argmax(1), JTT_DECAY)

    contenders = {
        "Baseline": lambda noise: answers(network("baseline", noise)),
        "ICP": lambda noise: answers(network("icp", noise)),
        "JTT": twice,
        "ICP-debiased": debiased,
        "true groups": lambda decay: regression(torch.from_numpy(groups[train]), decay),
    }
    found = {}
    for name, values in trials.items():
        for value in values:
            right = contenders[name](value).argmax(1).numpy() == data.labels[test]
            found[name, value] = 100 * np.bincount(groups[test], right) / np.bincount(groups[test])
    return found


def tuned(faces: Faces) -> dict[str, tuple[float, ...]]:
    tasks = list(TASKS.values())[::2]
    results = [contest(faces.data, faces.pose(task, TUNING_SEED), TUNING_SEED, TRIALS) for task in tasks]
    chosen: dict[str, tuple[float, ...]] = {}
    for name, values in TRIALS.items():
        worst = {value: statistics.fmean(each[name, value].min() for each in results) for value in values}
        print(
            f"{name}, by value: " + ", ".join(f"{value:g}: {score:.1f}" for value, score in worst.items()), flush=True
        )
        chosen[name] = (max(worst, key=worst.__getitem__),)
    return chosen


def main(celeba: Path, identities: Path, /) -> None:
    """`celeba` is a folder in CelebA's layout, and `identities` is its identity_CelebA.txt."""
    faces = Faces(celeba, identities, TASKS.values())
    chosen, worst_rows, mean_rows = tuned(faces), [], []
    for title, task in TASKS.items():
        seeds = [contest(faces.data, faces.pose(task, seed), seed, chosen) for seed in SEEDS]
        scores = {name: np.array([each[name, value] for each in seeds]) for name, (value,) in chosen.items()}
        ours, theirs = (scores[name].min(1).tolist() for name in ("ICP-debiased", "JTT"))
        verdict = "ahead" if is_higher(ours, theirs) else "behind" if is_higher(theirs, ours) else "a tie"
        worst_rows.append([title, *(_cell(each.min(1)) for each in scores.values()), verdict])
        mean_rows.append([title, *(_cell(each.mean(1)) for each in scores.values())])
        print(*worst_rows[-1], sep=" | ", flush=True)
    print(table(["worst group, %", *chosen, "against JTT"], worst_rows), end="\n\n")
    print(table(["mean of the groups, %", *chosen], mean_rows))


def _cell(seeds: np.ndarray) -> str:
    return f"{seeds.mean():.1f} ± {seeds.std(ddof=1):.1f}"


if __name__ == "__main__":
    tyro.cli(main)
