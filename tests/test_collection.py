"""A collection's distances, map and lists, and `icp neighbours`, against known answers."""

import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from toys import draw_discs

import icp
from icp.analysis import collection as collections
from icp.analysis import layout, similarity
from icp.cli import main

MODEL = "bundled:cifar10/icp"


@pytest.fixture(scope="module")
def model():
    return icp.load(MODEL)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Sixty discs in three classes, a copy of one of them, and a stray picture of noise."""
    folder = draw_discs(tmp_path_factory.mktemp("collection"), each=20)
    shutil.copy(folder / "red/3.png", folder / "red/copy.png")
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)).save(folder / "blue/noise.png")
    return folder


@pytest.fixture(scope="module")
def collection(model, folder):
    return icp.Collection(model, folder)


def distances_of(*parts):
    points = similarity.on_sphere([similarity.whiten(each) for each in parts])
    return torch.stack([similarity.cosine_distances(points, row) for row in range(len(points))])


def test_the_distance_is_its_formula():
    torch.manual_seed(0)
    parts = [torch.randn(50, 3) * torch.tensor([9, 1, 0.1]) + 5, torch.randn(50, 20)]
    cosines = []
    for codes in parts:
        centred = (codes - codes.mean(0)).double().numpy()
        covariance = centred.T @ centred / 50
        inverse = np.linalg.inv(covariance + 10 / 50 * covariance.trace() * np.eye(len(covariance)))
        products = centred @ inverse @ centred.T + 1
        cosines.append(products / np.sqrt(np.outer(products.diagonal(), products.diagonal())))
    assert distances_of(*parts).numpy() == pytest.approx(1 - np.mean(cosines, 0), abs=1e-4)


def test_a_wide_loud_part_does_not_drown_a_narrow_one():
    torch.manual_seed(0)
    labels = torch.arange(300) % 6
    telling = torch.eye(6)[labels] + 0.05 * torch.randn(300, 6)
    noise = 100 * torch.randn(300, 200)
    nearest = distances_of(telling, noise).fill_diagonal_(9).argmin(1)
    assert (labels[nearest] == labels).all()


@pytest.mark.parametrize("count", [3, 200])
def test_a_part_of_one_dimension_keeps_its_order_however_few_the_pictures(count):
    distances = distances_of(torch.linspace(-1, 1, count)[:, None])
    assert (distances[0].diff() > 0).all()


def test_the_nearest_are_those_of_a_full_table(monkeypatch):
    monkeypatch.setattr(similarity, "AT_ONCE", 7)
    points = torch.randn(30, 4, generator=torch.Generator().manual_seed(0))
    wanted = torch.cdist(points, points).fill_diagonal_(99).topk(5, largest=False)
    torch.testing.assert_close(similarity.nearest(points, 5), tuple(wanted), atol=1e-4, rtol=0)


@pytest.mark.parametrize("seed", range(12))
def test_every_point_gets_a_cell_of_its_own(seed):
    random = np.random.default_rng(seed)
    places = random.normal(size=(random.integers(1, 300), 2)) ** 3
    places = places.round(seed % 3) * [1, seed % 4 > 0]  # with ties, and at times on one line
    cells = layout.to_grid(places)
    assert len(np.unique(cells, axis=0)) == len(places)
    assert cells.min() == 0 and np.prod(cells.max(0) + 1) <= 3 * len(places) + 9


def test_a_cell_lies_where_its_point_did():
    places = np.random.default_rng(0).uniform(size=(500, 2))
    cells = layout.to_grid(places)
    assert np.abs(cells - places * cells.max(0)).max() < 3


def test_it_has_every_picture_with_its_name_label_and_code(model, folder, collection):
    files = [folder / name for name in collection.names]
    assert sorted(files) == sorted(folder.glob("*/*.png")) and collection.total == 62
    assert collection.labels["label"] == [file.parent.name for file in files]
    assert set(collection.labels["likeliest class"]) <= set(model.labels)
    assert collection.file(5) == files[5]
    torch.testing.assert_close(collection.images([5, 2]), model.prepare([files[5], files[2]]))
    torch.testing.assert_close(collection.codes, model.encode(files), atol=1e-4, rtol=0)


def test_it_finds_the_stray_and_the_copy(collection):
    original, copy, stray = map(collection.names.index, ["red/3.png", "red/copy.png", "blue/noise.png"])
    assert collection.oddest(1) == [stray]
    assert any({original, copy} <= set(group) for group in collection.near_copies())
    assert not any(stray in group for group in collection.near_copies())
    for part in (None, "z", "y"):
        neighbours = collection.neighbours(copy, part, count=100)
        assert len(neighbours) == 61 and next(iter(neighbours)) == original and neighbours[original] < 1e-6


def test_each_part_lays_the_map_out_by_what_it_holds(model):
    """z is made to hold one grouping, and y another."""
    by_z, by_y = torch.arange(90) % 3, torch.arange(90) // 30
    codes = 0.1 * torch.randn(90, model.width, generator=torch.Generator().manual_seed(0))
    codes[range(90), by_z] += 5
    codes[range(90), model.span("y").start + by_y] += 5
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(model, "encode", lambda images: codes)
        collection = icp.Collection(model, torch.zeros(90, 3, 32, 32))
    shares = []
    for part, held, other in (("z", by_z, by_y), ("y", by_y, by_z)):
        cells = torch.tensor(collection.layout(part, shares.append)).float()
        nearest = torch.cdist(cells, cells).fill_diagonal_(99).argmin(1)
        assert (held[nearest] == held).float().mean() > 0.95 > 0.7 > (other[nearest] == other).float().mean()
    assert 0 < shares[0] < shares[-1] == 1


@pytest.mark.parametrize("count", [1, 2, 9])
def test_a_few_pictures_that_are_all_alike_still_map(model, count):
    collection = icp.Collection(model, torch.zeros(count, 3, 32, 32))
    assert len(np.unique(collection.layout(), axis=0)) == count == len(collection.oddest(count))
    assert list(collection.neighbours(0).values()) == pytest.approx([0] * (count - 1), abs=0.5)


def test_past_the_limit_names_and_labels_stay_with_their_pictures(model, folder, collection, monkeypatch):
    monkeypatch.setattr(collections, "MOST", 10)
    some = icp.Collection(model, folder)
    rows = [collection.names.index(name) for name in some.names]
    assert (len(some), some.total) == (10, 62) and some.images(range(10)).equal(collection.images(rows))
    assert some.labels["label"] == [collection.labels["label"][row] for row in rows]


def test_held_out_pictures_are_those_that_the_model_did_not_learn_from(folder):
    model = icp.load(MODEL)
    data = icp.data.load("folder", folder, size=32)
    model.learned_from = np.delete(data.keys, data.files.index("blue/noise.png"))
    found = icp.Collection.held_out(model, folder)
    assert list(found) == ["blue/noise.png"]
    assert np.array_equal(found["blue/noise.png"], Image.open(folder / "blue/noise.png"))


def test_a_tables_columns_are_labels_too(model, folder, tmp_path):
    lines = ["file_name,size,worn"]
    for number in range(24):
        shutil.copy(folder / f"{('red', 'blue')[number // 12]}/{number % 12}.png", tmp_path / f"{number:02}.png")
        lines.append(f"{number:02}.png,{('small', 'medium', 'large')[number % 3]},{('yes', 'no')[number % 2]}")
    (tmp_path / "metadata.csv").write_text("\n".join(lines))
    labels = icp.Collection(model, tmp_path).labels
    assert labels["size"] == ["small", "medium", "large"] * 8 and labels["worn"] == ["yes", "no"] * 12


def test_mistakes_are_named(model, collection):
    for call, cause in (
        (lambda: icp.Collection(model, []), "at least one picture"),
        (lambda: icp.Collection(model, torch.zeros(2, 3, 32, 32), names=["a"]), "each of the 2 pictures"),
        (lambda: collection.layout("w"), "no part 'w'"),
        (lambda: collection.neighbours(62), "from 0 to 61"),
    ):
        with pytest.raises(icp.UserError, match=cause):
            call()


def test_the_command_leaves_the_query_out_and_agrees_with_the_map(folder, collection, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(folder / "red")  # so that the query has another spelling than in the folder
    sheet = tmp_path / "sheet.png"
    main(["neighbours", MODEL, "3.png", str(folder), "--count", "4", "--json", "--sheet", str(sheet)])
    wanted = collection.neighbours(collection.names.index("red/3.png"), count=4)
    found = json.loads(capsys.readouterr().out)
    assert list(found) == [str(folder / collection.names[row]) for row in wanted]
    assert list(found.values()) == pytest.approx(list(wanted.values()), abs=1e-3)
    for place, file in enumerate(["3.png", *found]):
        cell = Image.open(sheet).crop((10 + 170 * place, 10, 170 + 170 * place, 170))
        assert np.array_equal(np.asarray(cell)[::5, ::5], Image.open(file))


def test_the_command_overwrites_nothing_and_needs_another_picture(folder, capsys):
    query, other = folder / "red/3.png", folder / "red/4.png"
    before = other.read_bytes()
    for words, cause in (([folder, "--sheet", other], "exists"), ([query], "no picture but")):
        with pytest.raises(SystemExit):
            main(["neighbours", MODEL, str(query), *map(str, words)])
        assert cause in capsys.readouterr().err
    assert other.read_bytes() == before
