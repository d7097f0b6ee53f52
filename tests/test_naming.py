"""Names, effects and directions, on a model whose codes and images are known exactly."""

import numpy as np
import pytest
import torch
from torch import nn

import icp
from icp.analysis import naming
from icp.base.images import Preprocessing
from icp.data.dataset import Contents, Dataset
from icp.objective.architecture import Architecture

COUNT = 3000
VIEW = Preprocessing(8, 1, faces=True)


class FirstPixels(nn.Module):
    def forward(self, images):
        return images[:, 0, 0, :3]


class Bands(nn.Module):
    """Dimension 0 sets half of the image, dimension 1 a quarter, and dimension 2 nothing."""

    def forward(self, codes):
        rows = torch.cat([codes[:, :1].expand(-1, 4), codes[:, 1:2].expand(-1, 2), codes[:, :2] * 0], 1)
        return rows[:, None, :, None].expand(-1, 1, 8, 8)


def planted(first, second, **known):
    pixels = np.zeros((COUNT, 8, 8, 1), np.uint8)
    pixels[:, 0, :3, 0] = np.stack([first, second, np.random.default_rng(1).integers(100, 150, COUNT)], 1)
    data = Dataset("folder", VIEW, pixels, Contents("planted", "", np.arange(COUNT) // 1000, **known), "")
    model = icp.Model(Architecture("reconstruct", "lean", (icp.Part("z", 3),), False, VIEW))
    model.encoder, model.solvers[0], model.unused = FirstPixels(), Bands(), nn.Linear(1, 1)
    model.info = {"data": {"fingerprint": ""}, "training": {"batch_size": 64}, "run": {"history": [], "steps": 4000}}
    return model, data


def test_dimensions_are_named_after_their_factors_and_ranked_by_effect():
    factors = np.random.default_rng(0).integers(0, 5, (COUNT, 2))
    known = {"factors": factors, "factor_names": ["size", "turn"], "scored_factors": [0, 1]}
    model, data = planted(107 + 10 * factors[:, 1], 107 + 10 * factors[:, 0], **known)
    found = naming.measure(model, data).dimensions
    assert [(d.name, d.visible) for d in found] == [("turn", True), ("size", True), (None, False)]
    std = 10 * 2**0.5 / 255
    assert [d.effect for d in found] == pytest.approx([6 * std / 2, 6 * std / 4, 0], rel=0.05)
    assert (found[0].low, found[0].high) == pytest.approx((107 / 255, 147 / 255), rel=1e-3)
    scores = icp.evaluate(model, data)
    assert scores["mig_binned"] > 0.95 and scores["dci"] > 0.95 and "mig" not in scores


def test_a_direction_is_the_attributes_own_step_and_not_its_confounds():
    random = np.random.default_rng(0)
    male, eyeglasses = random.random((2, COUNT)) < 0.5
    goatee = male & (random.random(COUNT) < 0.5)
    known = {"attributes": np.stack([male, goatee, eyeglasses], 1), "attribute_names": ["Male", "Goatee", "Eyeglasses"]}
    model, data = planted(100 + 40 * goatee + random.integers(0, 9, COUNT), 100 + 50 * male, **known)
    (direction,) = naming.measure(model, data).directions
    assert direction.name == "goatee" and direction.strength > 0.99
    assert direction.vector == pytest.approx([40 / 255, 0, 0], abs=0.01)
