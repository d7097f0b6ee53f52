"""Data as users have it: names of splits, zips, metadata.csv and arrays all give what the clean folder gives."""

import shutil
import unicodedata

import numpy as np
import pytest
from PIL import Image

import icp
from icp.analysis.passes import labels_of
from icp.data import load, recognise
from icp.data.formats.tables import read_table

PIXELS = np.random.default_rng(0).integers(0, 256, (201, 8, 8, 3), np.uint8)
SMALL = {"preset": "quick", "image_size": 8, "steps": 1}


def write(root, names, pixels=PIXELS):
    for name, picture in zip(names, pixels, strict=False):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(root / name)
    return root


def inside(*folders, count=6):
    return [f"{folder}/{number}.png" for folder in folders for number in range(count)]


def pictures(dataset, split):
    return {image.numpy().tobytes() for image in dataset.batch(dataset.splits[split])}


def test_a_pictures_split_follows_neither_the_other_files_nor_its_name_or_size(tmp_path):
    before = load("folder", write(tmp_path / "a", inside("x", count=200)), size=8)
    after = load("folder", write(tmp_path / "b", inside("y", count=150), PIXELS[::-1]), size=8)
    for split, count in (("train", 160), ("validation", 20), ("test", 20)):
        assert len(pictures(after, split) - pictures(before, split) - {PIXELS[200].transpose(2, 0, 1).tobytes()}) == 0
        assert len(before.splits[split]) == pytest.approx(count, abs=12)
    assert load("folder", tmp_path / "a", size=9).splits["test"].tolist() == before.splits["test"].tolist()


def test_evaluate_scores_no_training_image_and_the_model_holds_no_name(tmp_path):
    root = write(tmp_path / "a", [f"secret-{number}.png" for number in range(30)])
    (model,) = icp.train("folder", data=root, out=tmp_path / "runs", method="beta-vae", **SMALL)
    model.save(tmp_path / "copy")
    assert not [file for file in (tmp_path / "copy").iterdir() if b"secret" in file.read_bytes()]
    splits = load("folder", root, size=8).splits
    trained = len(splits["train"])

    def scored(*given):
        scores = icp.evaluate(*given)
        return scores["split"], scores["images"], scores.get("seen")

    assert scored(model, root) == ("test", len(splits["test"]), 0)
    more = write(tmp_path / "b", inside("renamed", count=40))
    Image.fromarray(PIXELS[int(load("folder", root).files[splits["train"][0]][7:-4])] // 2).save(more / "darker.png")
    assert scored(icp.load(tmp_path / "copy"), more) == ("all", 40 - trained, 0)
    with pytest.warns(UserWarning, match=f"learned from {trained} of these 41"):
        assert scored(model, more, "all") == ("all", 41, trained)

    model.learned_from = None
    assert scored(model, root) == ("test", len(splits["test"]), 0)
    with pytest.warns(UserWarning, match="not held-out"):
        assert scored(model, more) == ("all", 41, None)
    with pytest.raises(icp.UserError, match="cannot tell"):
        icp.evaluate(model, more, "test")


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("Training/{}", "Testing/{}"),
        ("training_set/{}", "test_set/{}"),
        ("TrainImages/{}", "testset/{}"),
        ("seg_train/seg_train/{}", "seg_test/seg_test/{}"),
        ("train2017/{}", "test2017/{}"),
        ("pets/train/{}", "pets/test/{}"),
        ("{}/train", "{}/test"),
    ],
)
def test_the_usual_names_of_splits(tmp_path, train, test):
    names = inside(*(folder.format(name) for folder in (train, test) for name in ("cat", "dog")))
    dataset = load("folder", write(tmp_path, names), classes=True)
    assert dataset.label_names == ["cat", "dog"]
    assert [dataset.files[row] for row in dataset.splits["test"]] == sorted(names[12:])
    assert all(dataset.label_names[label] in file for label, file in zip(dataset.labels, dataset.files, strict=True))


def test_classes_that_only_sound_like_splits_and_folders_of_unclear_meaning(tmp_path):
    names = ["test tube", "train station", "train_interior"]
    assert load("folder", write(tmp_path / "a", inside(*names)), classes=True).label_names == names
    years = write(tmp_path / "b", inside("A/2023", "A/2024", "B/2023", "B/2024"))
    assert load("folder", years, classes=True).label_names == ["A", "B"]
    with pytest.raises(icp.UserError, match=r"A, B hold the same subfolders \(cat, dog\)"):
        load("folder", write(tmp_path / "c", inside("A/cat", "A/dog", "B/cat", "B/dog")), classes=True)


@pytest.mark.parametrize("flat", ["test", "test1", "test/test", "test/unknown"])
def test_a_test_folder_without_labels_is_left_out(tmp_path, capsys, flat):
    dataset = load("folder", write(tmp_path, inside("train/cat", "train/dog", flat)), classes=True)
    assert len(dataset) == 12 and len(dataset.splits["test"]) == 2 and "Left out 6 test" in capsys.readouterr().err


def test_a_class_is_one_class_in_any_unicode_form_and_the_hubs_cra_is_a_crab(tmp_path):
    apart = unicodedata.normalize("NFD", "café")
    dataset = load("folder", write(tmp_path, inside("train/café", "train/cra", f"test/{apart}")), classes=True)
    assert dataset.label_names == ["café", "cra"] and not dataset.labels[dataset.splits["test"]].any()
    model = type("Model", (), {"labels": ["crab", apart]})
    assert labels_of(model, dataset, np.arange(18)).tolist() == (1 - dataset.labels).tolist()


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_zip_is_the_folder_that_it_holds_and_no_other_source(tmp_path, wrapped):
    root = write(tmp_path / "pets", [*inside("a", "b"), "__MACOSX/a/._1.png"])
    archive = shutil.make_archive(root, "zip", *([tmp_path, "pets"] if wrapped else [root]))
    assert load("folder", archive, classes=True).fingerprint == load("folder", root, classes=True).fingerprint
    assert not [name for name in ("celeba", "cifar10", "cifar100", "faces3d", "dsprites") if recognise(name, archive)]
    with pytest.raises(icp.UserError, match="folder recipe"):
        load("celeba", archive)


def test_a_wide_picture_keeps_its_edge_unless_it_is_to_be_cropped(tmp_path):
    wide = np.random.default_rng(0).integers(0, 30, (12, 8, 32, 3), np.uint8)
    wide[:, :, :8] += 200
    root = write(tmp_path / "wide", inside("a", "b"), wide)
    assert load("folder", root, size=8, fit="crop")[0].max() < 30
    assert load("folder", root, size=8)[0][:, :, 0].min() > 190
    (model,) = icp.train("folder", data=root, out=tmp_path, classify=True, method="baseline", fit="pad", **SMALL)
    seen = model.prepare(root / "a/0.png")[0, 0]
    assert seen[3:5, 0].min() > 0.75 and not seen[:3].any() and not seen[5:].any()
    assert "--fit pad" in model.info["run"]["command"]


def test_any_way_of_saving_a_table_gives_the_same_table():
    random = np.random.default_rng(0)
    for _ in range(100):
        separator, ending = random.choice([",", ";", "\t"]), random.choice(["\n", "\r\n", "\r"])
        rows = [["file_name", "Hair colour", "note"], ["a b.JPG", "1", '"x, y; z"'], ["c.png", "", "é"]]
        order, indexed = random.permutation(3), random.random() < 0.5
        rows = [[["", "0", "1"][n]] * indexed + [row[k] for k in order] for n, row in enumerate(rows)]
        rows.insert(random.integers(4), [""] * random.integers(4))
        content = ending.join(map(separator.join, rows)).encode(random.choice(["utf-8", "utf-8-sig"]))
        table = read_table("metadata.csv", content)
        assert (table.files, table.columns) == (
            ["a b.JPG", "c.png"],
            {"Hair_colour": ["1", ""], "note": ["x, y; z", "é"]},
        )


def test_metadata_gives_labels_factors_and_attributes(tmp_path, capsys):
    rows = [
        f"images\\{n}.PNG,{['cat', 'dog', 'cat', 'dog', 'Cat'][n % 5]},{n % 3 / 2},{n < 4},text {n}" for n in range(12)
    ]
    write(tmp_path, [*inside("images", count=12)])
    (tmp_path / "metadata.csv").write_text("\n".join(["file_name,Label,size,hat,caption", *rows, "gone.png,cat,0,no,"]))
    dataset = load("folder", tmp_path, classes=True)
    numbers = np.array([int(file[7:-4]) for file in dataset.files])
    assert dataset.label_names == ["cat", "dog"] and dataset.labels.tolist() == (numbers % 5 % 2).tolist()
    assert dataset.factor_names == ["size"] and dataset.factors[:, 0].tolist() == (numbers % 3).tolist()
    assert dataset.attribute_names == ["hat"] and dataset.attributes[:, 0].tolist() == (numbers < 4).tolist()
    assert dataset[0].shape == (3, 64, 64)
    said = capsys.readouterr().err
    assert "'caption' of metadata.csv is not used" in said and "gone.png" in said
    (tmp_path / "metadata.csv").write_text("file_name,label\nimages/0.png,a\nimages/0.png,b")
    with pytest.raises(icp.UserError, match=r"several labels, such as images/0\.png \(a, b\)"):
        load("folder", tmp_path, classes=True)


@pytest.mark.parametrize("preset", ["quick", "base"])
def test_factors_name_the_sliders_and_attributes_give_directions(tmp_path, preset):
    random = np.random.default_rng(0)
    light, barred = random.integers(0, 4, 200), random.random(200) < 0.5
    pixels = PIXELS[:200] // 32 + 50 * light[:, None, None, None].astype(np.uint8)
    pixels[barred, :2] = 255
    root = write(tmp_path / "data", inside("x", count=200), pixels)
    rows = [f"x/{n}.png;{light[n]};{'yes' if barred[n] else 'no'}" for n in range(200)]
    (root / "metadata.csv").write_text("\n".join(["file_name;light;top bar", *rows]))
    options = {"preset": preset, "steps": 60, "z_width": 3, "beta": 0.01}
    (model,) = icp.train("folder", data=root, out=tmp_path, method="icp", **SMALL | options)
    assert {each.name for each in model.dimensions} & {"light", "top bar"} and 0 <= model.metrics["mig"] <= 1
    assert [each.name for each in model.directions] == [*(f"light: {level}" for level in range(4)), "top bar"]
    assert "information" in model.plots()


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x,
        lambda x: x.transpose(0, 3, 1, 2),
        lambda x: x / 255,
        lambda x: (x / 127.5 - 1).astype(np.float32).transpose(0, 3, 1, 2),
        lambda x: x.astype(np.int64),
    ],
)
def test_arrays_give_what_the_folder_gives(tmp_path, change):
    clean = load("folder", write(tmp_path / "clean", inside("a", "b")), size=8, classes=True)
    np.savez(tmp_path / "a.npz", images=change(PIXELS[:12]), labels=np.repeat(["a", "b"], 6))
    np.save(tmp_path / "a.npy", change(PIXELS[:12]))
    assert load("folder", tmp_path / "a.npz", size=8, classes=True).fingerprint == clean.fingerprint
    assert np.array_equal(load("folder", tmp_path / "a.npy", size=8).batch(np.arange(12)), clean.batch(np.arange(12)))


def test_grey_arrays_with_splits_and_factors(tmp_path):
    grey, labels = PIXELS[:20, ..., 0], np.arange(20) % 2
    np.savez(tmp_path / "a.npz", x_train=grey[:16], y_train=labels[:16], x_test=grey[16:], y_test=labels[16:])
    dataset = load("folder", tmp_path / "a.npz", size=8, channels=1, classes=True)
    assert np.array_equal(dataset.batch(dataset.splits["test"])[:, 0], grey[16:]) and dataset.label_names == ["0", "1"]
    np.savez(tmp_path / "b.npz", images=grey > 99, factors=np.c_[labels * 0.5, labels * 0])
    dataset = load("folder", tmp_path / "b.npz", size=8)
    assert dataset.factors.tolist() == labels[:, None].tolist() and dataset[0].max() == 255
    assert not recognise("dsprites", tmp_path / "b.npz")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"images": np.array([print], object)}, "pickled"),
        ({"photos": PIXELS}, "no array called images"),
        ({"images": PIXELS, "labels": np.zeros(3)}, "one row for each image"),
        ({"images": PIXELS[0]}, "one picture"),
        ({"images": np.zeros((4, 8, 8, 8))}, "which axis"),
        ({"images": np.zeros((4, 64))}, "N×H×W"),
    ],
)
def test_arrays_that_cannot_be_read_are_explained(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(icp.UserError, match=message):
        load("folder", tmp_path / "a.npz")
