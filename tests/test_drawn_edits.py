"""The taught sliders, on drawn faces whose attributes are known."""

import numpy as np
import pytest
import torch

from icp.base.framing import FACE
from icp.base.images import Preprocessing
from icp.compat.drawn_edits.faces import GIVEN, FacePool, teachable
from icp.compat.drawn_edits.retouchings import RETOUCHINGS
from icp.config.options import Options
from icp.data.dataset import Contents, Dataset
from icp.training.loop.initial import build_model
from icp.training.loop.machine import Machine
from icp.training.loop.run import Run
from icp.training.runs.planning import plan

SIDE, COUNT = 64, 60
ASKED = {"teaching": 1.0}  # no preset has the drawn edits any more


@pytest.fixture(scope="module")
def faces():
    """A light oval under dark hair, on blue. An attribute darkens its region, or lightens it if it is blond hair."""
    random = np.random.default_rng(0)
    attributes = np.stack([random.permutation(COUNT) % 2 == 0 for _ in RETOUCHINGS], 1)
    hair, skin = FACE._replace(down=0.45, half_width=0.34, half_height=0.42).mask(SIDE, 8), FACE.mask(SIDE, 8)
    pictures = torch.tensor([0.2, 0.4, 0.8]).expand(COUNT, SIDE, SIDE, 3)
    pictures = pictures.lerp(torch.tensor([0.2, 0.12, 0.08]), hair[..., None])
    pictures = pictures.lerp(torch.tensor([0.85, 0.65, 0.55]), skin[..., None])
    for has, (name, retouching) in zip(attributes.T, RETOUCHINGS.items(), strict=True):
        region = hair * (1 - skin) if name == "Blond_Hair" else retouching.region.mask(SIDE, 4) * skin
        pictures[has] = pictures[has].lerp(torch.tensor(0.9 if name == "Blond_Hair" else 0.1), 0.8 * region[..., None])
    contents = Contents("faces", "", np.arange(COUNT) // 56, attributes=attributes, attribute_names=list(RETOUCHINGS))
    return Dataset("celeba", Preprocessing(SIDE, faces=True), (pictures * 255).byte().numpy(), contents, "")


def test_only_attributes_with_enough_faces_are_taught(faces, monkeypatch):
    assert teachable(faces) == tuple(RETOUCHINGS)
    monkeypatch.setattr(faces, "attributes", faces.attributes & np.array([False, True, True, True]))
    assert teachable(faces) == tuple(RETOUCHINGS)[1:]


@pytest.mark.parametrize("name", RETOUCHINGS)
def test_a_retouching_changes_its_own_region_and_not_the_background(faces, name):
    pool, generator = FacePool(faces, name), torch.Generator().manual_seed(0)
    changes = []
    for _ in range(8):
        picked = pool.pick(generator)
        changes.append((pool.retouch(picked.photos, picked, generator) - picked.photos)[:GIVEN].mean(1))
    change, region = torch.cat(changes).mean(0), pool.retouching.region.mask(SIDE, 8)
    inside = (change * region).sum() / region.sum()
    assert inside > 0.03 if name == "Blond_Hair" else inside < -0.03
    assert change[:6, :6].abs().mean() < 0.01


def test_teaching_begins_part_way_and_moves_each_direction(faces, tmp_path):
    options = Options(out=tmp_path, method=("icp",), image_size=SIDE, batch_size=2, steps=5, config=ASKED)
    machine = Machine.start()
    run = Run(plan("celeba", options)[0], faces, machine.place(faces), machine)
    run.advance()
    run.advance()
    assert not run.model.solvers[0].directions.any()
    run.advance()
    assert run.model.solvers[0].directions.any(1).all() and run.flush()["teaching"] > 0
    assert not [name for name in run.stepper.learner.state_dict() if "pools" in name]


def test_a_method_without_competition_is_taught_only_in_a_long_run(faces):
    def taught(steps):
        plans = plan("celeba", Options(steps=steps, image_size=SIDE, config=ASKED))
        return [bool(build_model(each.settings, faces).architecture.edits) for each in plans]

    assert taught(600) == [True, False] and taught(None) == [True, True]
