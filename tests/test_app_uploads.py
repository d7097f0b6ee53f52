import os

import numpy as np
from icp_app.photos import examples, uploads

import icp


def test_the_sprites_to_compare_on_are_from_the_test_split():
    from icp.data.sources import dsprites
    from icp.data.splits import TEST, factor_grid

    factors, split = factor_grid(tuple(dsprites.FACTORS.values()))
    rows = np.random.RandomState(0).permutation(np.flatnonzero(split == TEST))
    for example, row in zip(examples.real(icp.load("bundled:dsprites")), rows, strict=False):
        drawn = np.unpackbits(dsprites.draw(*factors[row, :3])[row % 1024], axis=1) * 255
        assert np.array_equal(np.asarray(example.picture)[..., 0], drawn)


def test_sweeping_removes_old_uploads_with_their_folders(tmp_path):
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "photo.jpg").touch()
    (tmp_path / "abandoned").touch()
    for name in ("old", "abandoned"):
        os.utime(tmp_path / name, (0, 0))
    uploads.sweep(tmp_path)
    assert os.listdir(tmp_path) == ["new"]
