"""Classifiers with few labels: what the unlabelled images teach, and that hidden labels teach nothing."""

import copy
import math
import shutil

import numpy as np
import pytest
import torch
from torch import nn
from toys import make_run

import icp
from icp.objective.codes import Batch, Codes
from icp.objective.terms.semi import SEMI, SURE
from icp.objective.terms.term import Scheduled
from icp.training.batches import Batches
from icp.training.machine import Machine
from icp.training.run import Run

FEW = {"classify": True, "labelled_fraction": 0.1, "image_size": 8, "batch_size": 16}


@pytest.mark.parametrize("name", SEMI)
def test_a_loss_matches_its_formula_image_by_image(name):
    torch.manual_seed(0)
    (weak, strong), labels = 3 * torch.randn(2, 30, 4), torch.tensor([1, -1, -1] * 10)
    term = SEMI[name](Scheduled(1.0), [icp.Part("z", 4)], (nn.Identity(), nn.Identity()))
    found, _ = term(Codes({}, {}, {"joint": strong}, {}), Batch(weak, labels))["semi"]
    expected = []
    for guess, shares in zip((weak if name == "fixmatch" else strong).softmax(1), strong.softmax(1), strict=True):
        if name == "entropy":
            expected.append(-sum(p * math.log(p) for p in shares.tolist()))
        else:
            expected.append(-math.log(shares[guess.argmax()]) if guess.max() >= SURE else 0)
    assert found.item() == pytest.approx(np.mean(expected, where=labels.numpy() < 0), rel=1e-4) and found > 0


@pytest.mark.parametrize("name", SEMI)
def test_hidden_labels_never_reach_training_and_visible_ones_do(discs, tmp_path, name):
    first = make_run(discs, tmp_path, Machine.start(), semi=name, **FEW)
    order = np.random.default_rng(0).permutation(first.data.splits["train"])
    visible = np.flatnonzero(np.isin(order, first.batches.known))

    def weights(relabelled):
        data = copy.copy(first.data)
        data.labels = data.labels.copy()
        data.labels[relabelled] = np.roll(data.labels[relabelled], 1)
        run = Run(first.plan, data, first.machine)
        for _ in range(4):
            run.advance()
        return torch.cat([each.flatten() for each in run.model.parameters()])

    hidden = order[visible[-1] + 1 :]  # the draw of the visible ones never gets to these
    assert len(hidden) > len(order) / 2 and weights(hidden).equal(weights([]))
    assert not weights(order).equal(weights([]))


def test_every_process_has_enough_labels_in_every_batch_and_sees_all_images(discs, tmp_path):
    run = make_run(discs, tmp_path, Machine.start(), **FEW | {"labelled_fraction": 0.01})
    shares = [Batches(run.data, run.config, rank, 2) for rank in range(2)]
    assert all((share[step][1] >= 0).sum() >= 2 for share in shares for step in range(30))
    assert {row for share in shares for step in range(30) for row in share.indices(step).tolist()} == {
        *run.data.learnable
    }


def test_fixmatch_changes_only_the_unlabelled_images_strongly(discs, tmp_path):
    run, seen = make_run(discs, tmp_path, Machine.start(), {"erase": 0.0}, semi="fixmatch", **FEW), []
    run.model.encoder.register_forward_pre_hook(lambda _, given: seen.append(given[0]))
    run.advance()
    assert (seen[0] != seen[1]).flatten(1).any(1).equal(run.batches[0][1] < 0)


@pytest.mark.parametrize("name", ["unlabelled", "Unlabeled_images"])
def test_an_unlabelled_folder_is_learned_from_and_is_no_class(discs, tmp_path, capsys, name):
    data = shutil.copytree(discs, tmp_path / "data")
    (data / "blue").rename(data / name)
    options = {"classify": True, "semi": "pseudo-label", "method": "baseline", "image_size": 8, "steps": 2}
    (model,) = icp.train("folder", data=data, out=tmp_path / "out", **options)
    loaded = icp.data.load("folder", data, size=8, classes=True)
    train, validation = (len(loaded.splits[split]) for split in ("train", "validation"))
    said = f"Training sees {train} labels, and 40 images without. Validation uses {validation} more labels"
    assert said in capsys.readouterr().err and said in (tmp_path / "out/baseline/seed-0/README.md").read_text()
    assert model.labels == ["green", "red"] and len(model.learned_from) == train + 40
    assert icp.evaluate(model, data, "all")["images"] == 80


def test_semi_with_every_image_labelled_is_refused(discs, tmp_path):
    with pytest.raises(icp.UserError, match="all of these have one"):
        make_run(discs, tmp_path, Machine.start(), classify=True, semi="entropy")
