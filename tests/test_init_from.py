"""Starting from another model, with networks of one's own, and on data in memory."""

import shutil

import numpy as np
import pytest
import torch
from icp_app.registry import BUNDLED
from torch import nn
from torchvision import transforms
from torchvision.datasets import ImageFolder
from toys import draw_discs, plan

import icp
from icp.model.bundled import locate
from icp.training import run
from icp.training.machine import Machine
from icp.training.run_data import open_data


def begun(origin, data, tmp_path, **options):
    """The run before its first step."""
    (each,) = plan("folder", data=data, out=tmp_path, init_from=origin, **options)
    prepared = open_data(each.config, data)
    return run.Run(each, prepared, Machine.start(device="cpu"))


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    return draw_discs(tmp_path_factory.mktemp("few"), each=4, seed=5)


@pytest.mark.parametrize("origin", ["celeba/icp", "celeba/beta-vae", "faces3d"])
def test_all_weights_come_along_with_the_networks_and_sizes(origin, few, tmp_path):
    old, new = icp.load(locate(f"bundled:{origin}")), begun(locate(f"bundled:{origin}"), few, tmp_path, perceptual=0)
    codes = old.encode(images := old.prepare(list(few.glob("red/*"))))
    torch.testing.assert_close(new.model.eval().encode(images), codes)
    torch.testing.assert_close(new.model.decode(codes), old.decode(codes))
    assert "all of its weights" in new.origin_note and new.config.method == old.info["training"]["method"]


@pytest.mark.parametrize(
    ("origin", "classify", "why"),
    [
        ("celeba/icp", True, "task differs"),
        ("celeba/beta-vae", True, "task differs"),
        ("cifar10/icp", False, "task differs"),
        ("cifar10/icp", True, "classes differ"),
    ],
)
def test_the_encoder_alone_comes_to_another_task_or_other_classes(origin, classify, why, few, tmp_path):
    old = icp.load(locate(f"bundled:{origin}"))
    (new,) = icp.train(
        "folder", data=few, out=tmp_path, init_from=locate(f"bundled:{origin}"), classify=classify, steps=1, lr=1e-9
    )
    images = old.prepare(list(few.glob("red/*")))
    assert new.classifies == classify and f"its encoder alone, since the {why}" in new.info["run"]["origin"]
    if old.draws:  # a classifier's batch norm moves with its first batch
        torch.testing.assert_close(new.encode(images), old.encode(images), atol=1e-3, rtol=0)
    for name, weight in old.encoder.named_parameters():
        torch.testing.assert_close(new.encoder.get_parameter(name), weight)
    card = next(tmp_path.rglob("README.md")).read_text()
    assert old.info["data"]["terms"] in new.info["data"]["terms"] and "--init-from MODEL" in card
    assert str(BUNDLED) not in card + next(tmp_path.rglob("config.json")).read_text()


def test_flags_win_and_what_fits_is_counted(autoencoder, few, tmp_path):
    new = begun(autoencoder, few, tmp_path, z_width=9)
    assert [part.width for part in new.model.parts] == [9, 3] and "weights that fit" in new.origin_note
    assert torch.equal(new.model.encoder[1].weight, icp.load(autoencoder).encoder[1].weight)
    icp.train("folder", data=few, out=tmp_path, init_from=autoencoder, image_size=12, steps=1)
    (again,) = plan("folder", data=few, init_from=autoencoder, config=tmp_path / "icp/seed-0")
    assert again.config.to_json() == icp.load(tmp_path / "icp/seed-0").info["training"]


def test_tuning_beats_starting_afresh_and_knows_what_its_origin_learned_from(autoencoder, discs, tmp_path):
    other = draw_discs(tmp_path / "other", each=20, seed=9)
    same = {"data": other, "steps": 10, "batch_size": 8}
    (tuned,) = icp.train("folder", out=tmp_path / "a", init_from=autoencoder, **same)
    (fresh,) = icp.train("folder", out=tmp_path / "b", method="icp", image_size=16, z_width=6, y_width=3, **same)
    assert tuned.metrics["mse"] < fresh.metrics["mse"] / 2
    assert set(icp.load(autoencoder).learned_from) < set(tuned.learned_from)
    with pytest.raises(icp.UserError, match="--init-from"):
        icp.train("folder", data=other, out=tmp_path / "c", config=tmp_path / "a/icp/seed-0")


class Encoder(nn.Module):
    def __init__(self, features=20):
        super().__init__()
        self.look, self.drop, self.head = nn.Conv2d(3, 4, 3, 2, 1), nn.Dropout(0.3), nn.Linear(64, features)

    def forward(self, images):
        return self.head(self.drop(self.look(images).view(len(images), -1)))


def decoder(width):
    return nn.Sequential(nn.Linear(width, 192), nn.Unflatten(1, (3, 8, 8)))


OWN = {"method": "icp", "image_size": 8, "batch_size": 8, "z_width": 3, "y_width": 2, "steps": 6}


@pytest.mark.parametrize("built", [False, True], ids=["functions", "modules"])
def test_own_networks_on_a_dataset_resume_exactly_and_load_again(built, discs, tmp_path, monkeypatch):
    networks = {"encoder": Encoder(), "decoder": decoder(5)} if built else {"encoder": Encoder, "decoder": decoder}
    data = ImageFolder(discs, transforms.Compose([transforms.RandomHorizontalFlip(), transforms.ToTensor()]))
    (whole,) = icp.train("folder", data=data, out=tmp_path / "a", **networks, **OWN)
    advance = run.Run.advance
    monkeypatch.setattr(run.Run, "advance", lambda self: 1 / 0 if self.progress.steps == 3 else advance(self))
    with pytest.raises(ZeroDivisionError):
        icp.train("folder", data=data, out=tmp_path / "b", save_every=3, **networks, **OWN)
    monkeypatch.undo()
    torch.rand(3)
    (resumed,) = icp.train("folder", data=data, out=tmp_path / "b", **networks, **OWN)
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), atol=0, rtol=0)
    assert icp.evaluate(resumed, data, "test")["mse"] == whole.metrics["mse"]

    folder = tmp_path / "a/icp/seed-0"
    assert "encoder=..., decoder=..." in (folder / "README.md").read_text()
    with pytest.raises(icp.UserError, match=r"icp.load\(MODEL, encoder=..., decoder=...\)"):
        icp.load(folder)
    wrong = networks | {"encoder": lambda features: nn.Sequential(nn.Flatten(), nn.Linear(192, features))}
    with pytest.raises(icp.UserError, match="trained with"):
        icp.load(folder, **wrong)
    with pytest.raises(icp.UserError, match="encoder was own:Encoder"):
        icp.train("folder", data=data, out=tmp_path / "a", **wrong, **OWN)
    with pytest.raises(icp.UserError, match=r"own encoder\. Give it again"):
        icp.train("folder", data=data, out=tmp_path / "c", config=folder)
    with pytest.raises(icp.UserError, match="cannot take"):
        icp.train("folder", data=data, out=tmp_path / "c", **networks, **OWN | {"image_size": 16})


def test_arrays_and_datasets_read_as_the_folder_does(discs):
    folder, pictures = icp.data.load("folder", discs, size=32, classes=True), ImageFolder(discs)
    images, labels = folder.batch(np.arange(len(folder))), np.array(folder.label_names)[folder.labels]
    last = images.permute(0, 2, 3, 1).numpy()
    for data in (
        pictures,
        (images / 255, labels),
        {"images": last, "labels": labels},
        list(zip(images, labels, strict=True)),
    ):
        given = icp.data.load("folder", data, size=32, classes=True)
        assert torch.equal(given.batch(np.arange(len(given))), images) and given.label_names == folder.label_names
        assert (given.labels == folder.labels).all() and (given.splits["test"] == folder.splits["test"]).all()


def test_probes_are_fitted_on_the_training_split_and_scored_on_the_rest(autoencoder, classifier, discs, tmp_path):
    model = icp.load(autoencoder)
    found = icp.evaluate(model, discs, "all")
    assert found["images"] == 120 and 6 <= found["probed"] <= 60 and min(found["linear_probe"], found["knn"]) > 0.8
    assert all({"linear_probe", "knn"} <= part.keys() for part in found["parts"].values())
    assert "knn" not in icp.evaluate(model, discs, "train") and "knn" not in icp.evaluate(model, discs / "red")
    assert icp.load(classifier).metrics["linear_probe"] > 0.9
    shutil.copytree(discs, tmp_path / "train")
    draw_discs(tmp_path / "drawn", each=6, seed=3)
    for name, wrong in (("red", "green"), ("green", "blue"), ("blue", "red")):
        shutil.copytree(tmp_path / "drawn" / name, tmp_path / "swapped/test" / wrong)
    shutil.move(tmp_path / "train", tmp_path / "swapped")
    found = icp.evaluate(model, tmp_path / "swapped")
    assert found["split"] == "test" and max(found["linear_probe"], found["knn"]) < 0.2
