"""Turning z's axes, on planted factors and on real networks."""

import pytest
import torch
from toys import make_run

from icp.analysis import alignment
from icp.analysis.passes import image_batches
from icp.training.machine import Machine


def test_mixed_factors_come_apart_and_what_a_mirror_flips_gets_its_own_dimension(monkeypatch):
    monkeypatch.setattr(alignment, "BANDS", ())
    torch.manual_seed(0)
    patterns = torch.zeros(4, 2, 16, 16)
    patterns[0, :, :4], patterns[1, :, 6:10, 4:12], patterns[2, :, 12:] = 1, 1, 1
    patterns[3, :, :, :8], patterns[3, :, :, 8:] = -0.3, 0.3
    factors = torch.randn(1000, 4)
    factors = torch.stack([factors, factors * torch.tensor([1, 1, 1, -1])], 1).flatten(0, 1)
    pictures = torch.einsum("nk,kchw->nchw", factors, patterns) + 0.3 * torch.randn(2000, 2, 16, 16)
    codes = factors @ torch.randn(4, 4)
    found = codes @ alignment.basis(codes, pictures, mirror=True)
    matches = torch.corrcoef(torch.cat([factors, found], 1).T)[:4, 4:].abs()
    assert matches.amax(1).min() > 0.99 and sorted(matches.argmax(1).tolist()) == [0, 1, 2, 3]
    assert torch.allclose(found.T.cov(), torch.eye(4), atol=1e-3)


@pytest.mark.parametrize("method", ["icp", "beta-vae"])
def test_it_changes_the_code_and_no_picture(discs, tmp_path, method):
    options = {"preset": "base", "method": (method,), "z_width": 4, "network_width": 16}
    run = make_run(discs, tmp_path, Machine.start(), {"sketch_beta": 0.01}, **options)
    for _ in range(5):
        run.advance()
    model, rows = run.model.eval(), run.data.splits["train"]
    (images,) = image_batches(model, run.data, rows)
    with torch.no_grad():  # so short a run leaves most dimensions unused, and those would not be turned
        weights = [*model.encoder.first.children()][-1].weight[:4].normal_(generator=torch.Generator().manual_seed(0))
        weights /= model.encode(images)[:, :4].std(0)[:, None]
    before = model.encode(images)
    drawn = model.decode(before)
    alignment.align(model.encoder, [images], mirror=False)
    after = model.encode(images)
    white = [torch.allclose(codes[:, :4].T.cov(), torch.eye(4), atol=0.02) for codes in (before, after)]
    assert white == [False, True]
    assert torch.allclose(model.decode(after), drawn, atol=1e-3)
