"""Files of every released format keep working. Never remake a folder in `formats/`: add one for a new version."""

import hashlib
import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from toys import ROOT

import icp
from icp.base.images import Preprocessing
from icp.model.tasks import new_model
from icp.objective.architecture import Architecture
from icp.objective.methods import METHODS

FIRST = ROOT / "tests/formats/1"
LAYERS = json.loads((ROOT / "tests/formats/layers.json").read_text())
OPTIONS = {"method": "icp", "image_size": 8, "channels": 1, "z_width": 2, "y_width": 1, "steps": 40, "fp32": True}


def waves():
    y, x = np.mgrid[:8, :8]
    return [((x * (n % 5 + 1) + y * (n // 5 + 1)) * 6 % 256).astype(np.uint8) for n in range(40)]


def write_waves(folder):
    folder.mkdir()
    for number, pixels in enumerate(waves()):
        Image.fromarray(pixels).save(folder / f"{number:02}.bmp")
    return folder


def answers(model):
    codes = model.encode([Image.fromarray(pixels) for pixels in waves()[:2]])
    return torch.cat([codes.flatten(), *(model.decode(codes, part)[:, 0, 0].flatten() for part in ("joint", "z", "y"))])


def layers(name):
    task, network = name.split("/")
    parts = METHODS["icp"].parts(*(2 * [{"resnet20": 256, "vgg16": 512, "googlenet": 1024}.get(network, 456)]))
    with torch.device("meta"):
        staged = {"detail": parts[1].width, "variant": "residual"} if network == "sharp" else {}
        model = new_model(Architecture(task, network, parts, True, Preprocessing(64, 3), ("a", "b"), **staged))
    shapes = [(key, tuple(tensor.shape)) for key, tensor in model.state_dict().items()]
    return hashlib.sha256(repr(shapes).encode()).hexdigest()[:16]


def test_a_model_answers_as_it_did():
    expected = json.loads((FIRST / "answers.json").read_text())["stopped"]
    assert answers(icp.load(FIRST / "icp/seed-0")).tolist() == pytest.approx(expected, abs=1e-4)


def test_a_stopped_run_goes_on_from_where_it_was(tmp_path, capsys):
    shutil.copytree(FIRST / "icp", tmp_path / "icp")
    (model,) = icp.train("folder", data=write_waves(tmp_path / "waves"), out=tmp_path, **OPTIONS)
    assert "from step 20" in capsys.readouterr().err and model.info["run"]["steps"] == 40
    errors = [point["error"] for point in model.info["run"]["history"]]
    assert len(errors) == 10 and errors[-1] < errors[0]


@pytest.mark.parametrize("name", LAYERS)
def test_a_networks_name_stands_for_its_layers(name):
    assert layers(name) == LAYERS[name]
