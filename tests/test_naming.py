"""Names, effects and directions, on a model whose codes and images are known exactly."""

import numpy as np
import pytest
import torch
from torch import nn

import icp
from icp.analysis import latents, naming
from icp.base.images import Preprocessing
from icp.data.dataset import Contents, Dataset
from icp.model.tasks import new_model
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
    model = new_model(Architecture("reconstruct", "lean", (icp.Part("z", 3),), False, VIEW))
    model.encoder, model.solvers[0], model.unused = FirstPixels(), Bands(), nn.Linear(1, 1)
    model.info = {"data": {"fingerprint": ""}, "training": {"batch_size": 64}, "run": {"history": [], "steps": 4000}}
    return model, data


def test_dimensions_are_named_after_their_factors_and_ranked_by_effect():
    factors = np.random.default_rng(0).integers(0, 5, (COUNT, 2))
    known = {"factors": factors, "factor_names": ["size", "turn"], "scored_factors": [0, 1]}
    model, data = planted(107 + 10 * factors[:, 1], 107 + 10 * factors[:, 0], **known)
    found = latents.measure(model, data).dimensions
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
    other, direction = latents.measure(model, data).directions
    assert other.name == "male" and other.vector == pytest.approx([0, 50 / 255, 0], abs=0.01)
    assert direction.name == "goatee" and direction.strength > 0.99
    assert direction.vector == pytest.approx([40 / 255, 0, 0], abs=0.01)


def test_a_name_is_used_once_needs_strong_evidence_and_grows_to_the_right():
    random = np.random.default_rng(0)
    size = random.integers(0, 5, COUNT)
    known = {"factors": size[:, None], "factor_names": ["size"], "scored_factors": [0]}
    model, data = planted(100 + 10 * size + random.integers(0, 20, COUNT), 147 - 10 * size, **known)
    model.latents = latents.measure(model, data)
    assert [(d.name, d.sign) for d in model.dimensions] == [(None, 1), ("size", -1), (None, 1)]
    assert model.dimensions[0].strength > naming.STRONG
    row = icp.traverse(model, dimensions=[1], frames=2)[0, :, 0, 4, 0]
    assert row.tolist() == pytest.approx([147 / 255, 107 / 255], abs=0.01)
    model, data = planted(100 + 3 * size + random.integers(0, 30, COUNT), random.integers(0, 99, COUNT), **known)
    assert not any(d.name for d in latents.measure(model, data).dimensions)


def test_turn_and_light_flip_in_a_mirror_and_are_told_apart():
    faces = torch.tensor([0.1, 0.2, 0.5]).view(1, 3, 1, 1).repeat(2, 1, 32, 32)
    skin = torch.tensor([0.7, 0.5, 0.4]).view(3, 1, 1)
    faces[0, :, 6:28, 3:23] = skin  # most of the head lies to the left of the eyes
    faces[1, :, 6:28, 9:23] = skin * torch.linspace(0.5, 1.3, 14)
    found = naming.turn_and_light(faces)
    assert torch.allclose(naming.turn_and_light(faces.flip(3)), -found, atol=1e-5)
    assert found[0, 0] > found[1, 0] and found[0, 0] > 0.05 and found[1, 1] > 10 * found[0, 1].abs()
