"""dSprites and 3D Faces. Most tests shrink the grid of factors, which changes nothing else."""

import hashlib
import math
import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import torch
from matplotlib.path import Path as Outline
from PIL import Image
from toys import blocks

from icp import data
from icp.base.errors import UserError
from icp.data.sources import dsprites, facekit, faces3d, portraits
from icp.data.sources.raster import rasterise
from icp.data.splits import factor_grid


@pytest.fixture(autouse=True)
def small(tmp_path, monkeypatch):
    monkeypatch.setenv("ICP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(dsprites, "FACTORS", dsprites.FACTORS | {"scale": 2, "orientation": 2})
    monkeypatch.setattr(faces3d, "FACTORS", {"identity": 2, "azimuth": 3, "elevation": 3, "light": 3})


def slow_sprite(shape, scale, orientation, x, y):
    dy, dx = np.mgrid[:64, :64] + 0.5 - 16 - np.array([y, x])[:, None, None] * 32 / 31
    angle, size = 2 * math.pi * orientation / 39, 0.5 + 0.1 * scale
    u, v = (dx * np.cos(angle) + dy * np.sin(angle)) / size, (dy * np.cos(angle) - dx * np.sin(angle)) / size
    if shape < 2:
        return np.hypot(u / 12.8, v / 7.2) < 1 if shape else np.maximum(abs(u), abs(v)) < 9.6
    t = np.linspace(0, 2 * math.pi, 2000)
    height = -0.6626 * (13 * np.cos(t) - 5 * np.cos(2 * t) - 2 * np.cos(3 * t) - np.cos(4 * t)) - 1.44
    heart = Outline(np.c_[9.6 * np.sin(t) ** 3, height])
    return heart.contains_points(np.c_[u.ravel(), v.ravel()]).reshape(64, 64)


def test_sprites_match_the_plain_geometry():
    for shape, scale, orientation, x, y in np.random.RandomState(0).randint([3, 6, 40, 32, 32], size=(24, 5)).tolist():
        drawn = np.unpackbits(dsprites.draw(shape, scale, orientation)[32 * x + y], axis=1)
        assert (drawn != slow_sprite(shape, scale, orientation, x, y)).sum() <= 1


def test_hearts_are_the_same_bits_on_every_cpu():
    """Otherwise a run could not be resumed on another machine, because its data would have changed."""
    hearts = b"".join(dsprites.draw(2, scale, turn).tobytes() for scale in range(6) for turn in range(40))
    assert hashlib.sha256(hearts).hexdigest().startswith("0f31dcc5")


def test_sprites_are_in_the_order_of_their_factors():
    dataset = data.load("dsprites")
    assert dataset.nbytes == len(dataset) * 512
    assert [dataset.factor_names[k] for k in dataset.scored_factors] == dataset.factor_names[1:]
    assert dataset.factors[33].tolist() == [0, 0, 0, 1, 1]
    for index in np.random.RandomState(0).randint(len(dataset), size=10):
        assert np.array_equal(dataset[index][0], 255 * slow_sprite(*dataset.factors[index]))


@pytest.mark.parametrize("settings", [{}, {"size": 32}, {"size": 100, "channels": 3}, {"size": 32, "crop": 0.5}])
def test_sprites_at_any_size_match_the_image_reader(settings):
    native, dataset = data.load("dsprites"), data.load("dsprites", **settings)
    indices = torch.tensor([5, 4000, 12_000])
    expected = np.stack([dataset.preprocessing(Image.fromarray(native[index][0].numpy())) for index in indices])
    for source in (dataset, dataset.to("cpu")):
        batch = source.batch(indices)
        assert batch.dtype == torch.uint8 and batch.is_contiguous(memory_format=torch.channels_last)
        assert np.abs(batch.permute(0, 2, 3, 1).numpy().astype(int) - expected).max() <= 1
    assert (dataset.fingerprint == native.fingerprint) == (not settings)
    # Meta tensors have no values, so any step that needed one on the host would fail.
    assert dataset.to("meta").batch(indices.to("meta")).shape == batch.shape


def test_the_official_file_is_read_without_its_pickle(tmp_path):
    drawn, file = data.load("dsprites"), tmp_path / "dsprites_ndarray.npz"
    images = drawn.batch(np.arange(len(drawn)))[:, 0].numpy() // 255
    np.savez(file, imgs=images, metadata=np.array({"title": "dSprites"}))
    assert data.recognise("dsprites", tmp_path)
    assert data.load("dsprites", file).fingerprint == drawn.fingerprint
    os.truncate(file, 10_000)
    with pytest.raises(UserError, match="truncated"):
        data.load("dsprites", file)
    np.savez(file, imgs=images[:50])
    with pytest.raises(UserError, match="not the official"):
        data.load("dsprites", file)


def test_all_sprites_against_real_ones(real_data, monkeypatch):
    monkeypatch.setitem(dsprites.FACTORS, "scale", 6)
    monkeypatch.setitem(dsprites.FACTORS, "orientation", 40)
    exec("".join(blocks("data")), example := {})
    dataset = example["sprites"]
    assert len(dataset) == 737_280 and dataset.nbytes < 500e6
    real = np.load(real_data / "dsprites-sample.npz")["imgs"]
    wrong = 0
    for sprite in real:
        y, x = (np.argwhere(sprite).mean(0) + 0.5 - 16) * 31 / 32
        near = np.flatnonzero((abs(dataset.factors[:, 3] - x) < 3) & (abs(dataset.factors[:, 4] - y) < 3))
        wrong += np.count_nonzero(dataset.batch(near).numpy()[:, 0] != sprite * 255, axis=(1, 2)).min()
    assert wrong / real.sum() < 0.005


def test_held_out_factors_are_fixed_and_cover_every_value():
    factors, split = factor_grid((50, 21, 11, 11))
    assert np.bincount(split).tolist() == [116_810, 8192, 2048]
    assert [len(set(column)) for column in factors[split == 2].T] == [50, 21, 11, 11]
    assert np.array_equal(split, factor_grid((50, 21, 11, 11))[1])


def test_the_rasteriser_matches_a_pixel_by_pixel_z_buffer():
    points = np.random.RandomState(0).uniform(-4, 20, (3, 2, 30)).astype(np.float32)
    triangles = np.arange(30).reshape(10, 3)
    expected = np.full((2, 16, 16), -np.inf)
    for view, row, column in np.ndindex(expected.shape):
        for corners in triangles:
            matrix = np.vstack([points[:2, view, corners], np.ones(3)])
            weights = np.linalg.solve(matrix, [column + 0.5, row + 0.5, 1])
            if np.linalg.det(matrix) < 0 and weights.min() >= 0:
                expected[view, row, column] = max(expected[view, row, column], weights @ points[2, view, corners])
    covered, corners, weights = rasterise(points, triangles, 16)
    depth = np.full(expected.shape, -np.inf)
    depth.flat[covered] = (points[2].take(corners) * weights).sum(0)
    assert len(covered) > 100 and np.allclose(depth, expected, atol=1e-3)


@pytest.fixture
def kit(tmp_path):
    """A stand-in for FaceKit: a ball of radius 6 cm about the pivot, and one a little larger."""
    folder = tmp_path / "kit/FaceXModel"
    folder.mkdir(parents=True)
    up, around = np.meshgrid(np.linspace(-1.55, 1.55, 40), np.linspace(-math.pi, math.pi, 60), indexing="ij")
    ball = np.stack([np.cos(up) * np.sin(around), np.sin(up), np.cos(up) * np.cos(around)], -1).reshape(-1, 3)
    quads = [f"f {i}/1 {i + 1}/1 {i + 61}/1 {i + 60}/1" for i in range(1, 39 * 60) if i % 60]
    for name, radius in ((facekit.NEUTRAL, 6), ("identity000.obj", 6.5)):
        vertices = [f"v {x} {y} {z}" for x, y, z in ball * radius + portraits.PIVOT]
        (folder / name).write_text("\n".join([*vertices, "usemtl M_Face", *quads]))
    return folder


def test_a_ball_is_shaded_as_lambert_says(kit):
    (face,) = portraits.identities(facekit.read(kit), 1)
    image = portraits.render(face, 30, np.array([10.0]), np.array([45.0]))[0, 0]
    radius = np.linalg.norm(face.vertices[0]) * 64 / portraits.FRAME
    down, x = (np.mgrid[:64, :64] - 31.5) / radius
    z, high = np.sqrt((1 - x**2 - down**2).clip(min=0)), portraits.LIGHT_HEIGHT
    lambert = ((x + z) * math.sqrt(0.5) * math.cos(high) - down * math.sin(high)).clip(min=0)
    expected = 255 * portraits.SKIN * (portraits.AMBIENT + (1 - portraits.AMBIENT) * lambert)
    distance = np.hypot(x, down)
    assert np.abs(image - expected)[distance < 0.93].max() < 3 and not image[distance > 1.05].any()
    rim = (image / expected)[abs(distance - 1) < 0.02]
    assert ((rim > 0.2) & (rim < 0.8)).mean() > 0.3


def test_facekit_as_folder_or_archive(kit, tmp_path):
    paths = [
        kit,
        kit.parent,
        *(shutil.make_archive(str(tmp_path / "k"), kind, kit.parent) for kind in ("zip", "xztar")),
    ]
    assert all(data.recognise("faces3d", path) for path in paths)
    datasets = [data.load("faces3d", path) for path in paths]
    assert len({dataset.fingerprint for dataset in datasets}) == 1
    assert len(datasets[0]) == 54 and "not those of the Basel set" in datasets[0].terms
    os.truncate(paths[3], 2000)
    os.truncate(kit / "identity000.obj", 2000)
    for path in (paths[3], kit):
        with pytest.raises(UserError, match="damaged"):
            data.load("faces3d", path)


@pytest.mark.parametrize("fault", [None, "cut off", "altered", "missing"])
def test_the_download_is_checked(kit, tmp_path, monkeypatch, fault):
    hashes = {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in kit.iterdir()}
    if fault == "altered":
        (kit / "identity000.obj").write_bytes((kit / facekit.NEUTRAL).read_bytes())
    if fault == "missing":
        (kit / "identity000.obj").unlink()

    class Files(SimpleHTTPRequestHandler):
        def copyfile(self, source, target):
            target.write(source.read(1000 if fault == "cut off" else -1))

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=kit)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(facekit, "URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(facekit, "SHA256", hashes)
        if fault:
            with pytest.raises(UserError, match="download"):
                data.load("faces3d")
            assert all(file.suffix == ".lock" for file in (tmp_path / "cache/data").iterdir())
        else:
            data.load("faces3d")
        server.shutdown()
    if not fault:
        assert data.load("faces3d").fingerprint == data.load("faces3d", kit).fingerprint


def test_basel_renders(tmp_path):
    file, renders = tmp_path / "basel_face_renders.pth", torch.randint(256, (2, 3, 3, 3, 64, 64), dtype=torch.uint8)
    for stored in (renders, renders.float()):
        torch.save(stored, file)
        dataset = data.load("faces3d", tmp_path)
        assert torch.equal(dataset[32][0], renders[tuple(dataset.factors[32])]) and "Basel" in dataset.description
    for stored, message in ((renders[0], "something else"), (renders / 255, "run from"), (tmp_path, "plain tensors")):
        torch.save(stored, file)
        with pytest.raises(UserError, match=message):
            data.load("faces3d", file)


def test_real_meshes(real_data):
    archive = real_data / "ict-facekit.tar.xz"
    files = facekit.archives.read(archive, facekit.SHA256)
    assert {name: hashlib.sha256(content).hexdigest() for name, content in files.items()} == facekit.SHA256
    dataset = data.load("faces3d", archive)
    assert dataset.description == "open 3D Faces (ICT-FaceKit, 16 identity meshes), 64 px"
    images = dataset.batch(np.arange(54)).reshape(2, 3, 3, 3, 64, 64).float()
    assert (images[..., 24:44, 28:36] > 0).all() and 0.3 < (images > 0).float().mean() < 0.6
    for factor in range(4):
        assert images.diff(dim=factor).abs().mean() > 10
    from_left = images[:, 1, 1, 0]
    assert from_left[..., :32].mean() > 2 * from_left[..., 32:].mean()
