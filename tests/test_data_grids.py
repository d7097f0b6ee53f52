"""Shapes3D and MPI3D, on small files laid out as the official ones are."""

import tracemalloc

import h5py
import numpy as np
import pytest
from PIL import Image

import icp
from icp.data.sources import grids

SIZES = (2, 2, 1, 2, 1, 3, 4)
FACTORS = np.indices(SIZES).reshape(7, -1).T
IMAGES = np.random.default_rng(0).integers(0, 256, (len(FACTORS), 64, 64, 3), np.uint8)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(grids, "PIECE", 5)
    monkeypatch.setattr(grids, "MPI_GRIDS", [SIZES])
    with h5py.File(tmp_path / "3dshapes.h5", "w") as file:
        file.create_dataset("images", data=IMAGES, chunks=(7, 8, 8, 3), compression="gzip")
        file["labels"] = FACTORS[:, [0, 1, 2, 3, 5, 6]] * 0.1 - 30
    np.savez_compressed(tmp_path / "mpi3d_real.npz", images=IMAGES)
    return tmp_path


@pytest.mark.parametrize("name", ["shapes3d", "mpi3d"])
def test_the_images_and_factors_are_the_files_and_it_is_never_whole_in_memory(files, name):
    icp.data.load(name, files, size=8)  # so that what it imports is not counted
    tracemalloc.start()
    data = icp.data.load(name, files)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < IMAGES.nbytes / 2
    assert np.array_equal(data.batch(np.arange(len(data))).permute(0, 2, 3, 1), IMAGES)
    assert np.array_equal(data.factors, FACTORS[:, [0, 1, 3, 5, 6]]) and len(data.factor_names) == 5


def test_the_fourth_mpi3d_set_is_found_and_named(files):
    assert "MPI3D (real)" in icp.data.load("mpi3d", files).description
    (files / "mpi3d_real.npz").rename(files / "real3d_complicated_shapes_ordered.npz")
    assert "MPI3D (complex)" in icp.data.load("mpi3d", files).description


def test_another_size_and_grey_are_what_a_model_makes_of_the_same_picture(files):
    data = icp.data.load("mpi3d", files, size=32, channels=1)
    assert abs(data[3].numpy()[0] - data.preprocessing(Image.fromarray(IMAGES[3]))[..., 0].astype(int)).max() <= 2


def test_a_part_of_mpi3d_names_its_grid_by_its_axes_and_trains(tmp_path):
    np.save(tmp_path / "mpi3d.npy", IMAGES.reshape(*SIZES, 64, 64, 3))
    (model,) = icp.train(
        "mpi3d", data=tmp_path / "mpi3d.npy", out=tmp_path / "out", preset="parted", method="icp", steps=2, image_size=8
    )
    assert {"sap", "modularity", "factor_vae_score", "beta_vae_score"} <= model.metrics.keys()
    assert model.metrics["information"]["factors"][-1] == "vertical axis" and model.slider_part is None


def test_a_missing_damaged_or_strange_file_is_explained(files):
    np.savez(files / "short.npz", images=IMAGES[:50])
    np.savez(files / "pickled.npz", images=np.array([{}], object))
    (files / "cut.h5").write_bytes((files / "3dshapes.h5").read_bytes()[:5000])
    (files / "cut.npz").write_bytes((files / "mpi3d_real.npz").read_bytes()[:5000])
    (files / "mpi3d_toy.npz").touch()
    cases = [("shapes3d", None, "3dshapes.h5"), ("shapes3d", "cut.h5", "damaged"), ("mpi3d", "cut.npz", "damaged")]
    cases += [
        ("mpi3d", "short.npz", "factors are not known"),
        ("mpi3d", "pickled.npz", "uint8"),
        ("mpi3d", ".", "Name one"),
    ]
    for name, file, message in cases:
        with pytest.raises(icp.UserError, match=message):
            icp.data.load(name, file and files / file)
