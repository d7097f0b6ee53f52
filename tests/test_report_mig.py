"""MIG at a run's checks, and in the report."""

import numpy as np
import pytest
import torch
from PIL import Image

import icp
from icp.analysis.disentangling import validation_mig
from icp.cli import main


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Each picture's left half has the first factor as its grey, and its right half the second."""
    root = tmp_path_factory.mktemp("mig")
    factors = np.indices((40, 40)).reshape(2, -1).T
    images = np.repeat(np.repeat(factors[:, None, :] * 6, 8, 1), 4, 2).astype(np.uint8)
    np.savez(root / "bars.npz", images=images, factors=factors // 10)
    return root


@pytest.fixture(scope="module")
def models(root):
    small = {"preset": "quick", "image_size": 8, "channels": 1, "z_width": 2, "y_width": 2, "steps": 4}
    methods = ["icp", "icp-all"]
    return icp.train("folder", data=root / "bars.npz", out=root / "runs", method=methods, config={"checks": 2}, **small)


def test_each_check_has_the_mig_of_its_weights(root, models):
    for model in models:
        first, last = model.info["run"]["history"]
        data = icp.data.load("folder", root / "bars.npz", size=8, channels=1)
        assert last["mig"] == pytest.approx(validation_mig(model, data), abs=1e-4)
        assert first["mig"] != last["mig"]


class Reader(torch.nn.Module):
    """An encoder whose z is the two factors, and whose y is a copy of z, which must not count."""

    def __init__(self, stochastic):
        super().__init__()
        self.stochastic = stochastic

    def forward(self, images):
        factors = (images[:, 0, 0, [0, 7]] * 255 / 60 + 0.01).floor()
        log_variances = [torch.full_like(factors, -6)] if self.stochastic else []
        return torch.cat([factors, *log_variances, factors], 1)


@pytest.mark.parametrize("method", ["icp", "icp-all"])
def test_a_z_that_is_the_factors_has_a_mig_near_1(root, models, method):
    model = icp.load(root / "runs" / method / "seed-0")
    model.encoder = Reader(model.parts[0].stochastic)
    assert validation_mig(model, icp.data.load("folder", root / "bars.npz", size=8, channels=1)) > 0.9


def test_the_report_plots_mig_and_gives_icp_all_a_binned_one(root, models, capsys):
    main(["report", str(root / "runs")])
    lines = [line for line in capsys.readouterr().out.replace("\\", "").splitlines() if line.startswith("|")]
    header, _, *rows = ([cell.strip() for cell in line.split("|")] for line in lines[:4])
    migs = {row[header.index("method")]: row[header.index("MIG")] for row in rows}
    competing, free = (model.metrics for model in models)
    assert migs == {"ICP": f"{competing['mig']:.3f}", "ICP-ALL": f"{free['parts']['z']['mig_binned']:.3f} (binned)"}
    assert Image.open(root / "runs/report/1-mig.png").width > 500
