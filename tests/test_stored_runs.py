"""Runs that each release stopped go on from all that they saved, also where their data is now split in another way."""

import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file
from stored import unpack, write_discs
from toys import interrupted

import icp
from icp.base.storage import read_tensors, write_tensors
from icp.cli import main
from icp.training.checkpoint import PRIOR_STATE, STATE, Checkpoint
from icp.training.trainer import Trainer

BASE = "--preset base --method icp --image-size 16 --network-width 8 --network-depth 1 --z-width 4 --y-width 64"
BASE += " --perceptual 0 --batch-size 16 --steps 40"
PARTED = {"backbone": "perceptron", "parting": 0.25, "squeeze": [6, 3, 1], "information": 1.0, "kl_weight": 0.25}
TC = "--method icp-tc --image-size 8 --channels 1 --z-width 2 --steps 40"
# Each fixture's data, the flags that it was begun with, and the step at which it stopped.
STOPPED = {
    "1/stopped-tc": ("waves", TC, 20),
    "2/stopped-reconstruct": ("waves", TC, 20),
    "2/stopped-parted": ("waves", "--method icp --image-size 8 --channels 1 --z-width 2 --y-width 2 --steps 40", 20),
    "2/stopped-embed": ("waves", "--method icp --task embed --pretext byol --image-size 8 --lr 1e-4 --steps 8", 4),
    "2/stopped-sharp": ("faces", "--preset sharp --method icp --image-size 64 --z-width 4 --batch-size 2 --steps 8", 4),
    "3/stopped": ("discs", BASE, 20),
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Discs, grey waves in two classes, and coloured waves that are laid out as CelebA."""
    folder = tmp_path_factory.mktemp("stored")
    write_discs(folder / "discs")
    y, x = np.mgrid[:8, :8]
    for n in range(40):
        (folder / "waves" / "ab"[n % 2]).mkdir(parents=True, exist_ok=True)
        pixels = ((x * (n % 5 + 1) + y * (n // 5 + 1)) * 6 % 256).astype(np.uint8)
        Image.fromarray(pixels).save(folder / "waves" / "ab"[n % 2] / f"{n:02}.bmp")
    (folder / "faces").mkdir()
    y, x = np.mgrid[:64, :64]
    rows, splits = ["image_id,Eyeglasses,Blond_Hair,Bangs,Goatee"], ["image_id,partition"]
    for n in range(56):
        name = f"{n + 1:06}.png"
        channels = [128 + 100 * np.sin((x * (n % 8 + 1) + y * (n // 8 + shift)) / 40) for shift in range(3)]
        Image.fromarray(np.dstack(channels).astype(np.uint8)).save(folder / "faces" / name)
        rows.append(",".join([name, *("1" if n >> bit & 1 else "-1" for bit in range(4))]))
        splits.append(f"{name},{max(0, n // 4 - 11)}")
    (folder / "faces/list_attr_celeba.csv").write_text("\n".join(rows))
    (folder / "faces/list_eval_partition.csv").write_text("\n".join(splits))
    (folder / "parted.toml").write_text("\n".join(f"{key} = {json.dumps(value)}" for key, value in PARTED.items()))
    return folder


@pytest.fixture
def restored(monkeypatch):
    """What each trainer would save again, straight after it was restored."""
    found, restore = [], Trainer.restore

    def noting(trainer, checkpoint):
        restore(trainer, checkpoint)
        again = Checkpoint.of(trainer.learner, trainer.optimiser, trainer.kept, trainer.progress, {})
        found.append([tensor.clone() for tensor in again.tensors.values()])

    monkeypatch.setattr(Trainer, "restore", noting)
    return found


def train(images, out, flags):
    recipe = "celeba" if images.name == "faces" else "folder"
    main(["train", recipe, "--data", str(images), "--out", str(out), "--fp32", *flags.split()])


def contents(tensors):
    """Without their names, which migrations change."""
    return sorted(tensor.contiguous().numpy().tobytes() for tensor in tensors if tensor.numel())


def edit_state(folder, **changes):
    """As the release would have saved it, with these fields of its data's record."""
    tensors, record = read_tensors(folder / STATE, "")
    record = {key: value for key, value in record.items() if key != "checksum"}
    write_tensors(folder / STATE, tensors, record | {"data": record["data"] | changes})


@pytest.mark.parametrize("name", STOPPED)
def test_a_stopped_run_resumes_whole_under_its_own_command(name, data, tmp_path, capsys, restored):
    images, flags, step = STOPPED[name]
    folder = unpack(name, tmp_path / "out")
    saved, before = load_file(folder / STATE), (folder / STATE).read_bytes()
    train(data / images, tmp_path / "out", flags + f" --config {data / 'parted.toml'}" * ("parted" in name))
    said = capsys.readouterr().err
    assert f"from step {step}." in said and icp.load(folder).info["run"]["steps"] == 2 * step
    assert contents(restored[0]) == contents(each for key, each in saved.items() if "taught" not in key)
    assert ("without the drawn edits" in said) == ("sharp" in name)
    if "sharp" in name:
        assert (folder / "earlier/steps-4" / STATE).read_bytes() == before


def test_a_run_stopped_in_its_priors_stage_goes_on_with_that_prior(data, tmp_path, capsys, restored):
    folder = unpack("3/stopped-prior", tmp_path / "out")
    saved, weights = load_file(folder / PRIOR_STATE), icp.load(folder).state_dict()
    train(data / "discs", tmp_path / "out", "--method icp")
    model = icp.load(folder)
    assert "from step 30." in capsys.readouterr().err and model.prior.training.steps == 60
    assert contents(restored[1]) == contents(saved.values())
    torch.testing.assert_close(model.state_dict(), weights, rtol=0, atol=0)


def test_under_a_new_split_its_training_pictures_leave_validation_and_test(data, tmp_path, capsys):
    folder = unpack("3/stopped", tmp_path / "out")
    learned = icp.load(folder).learned_from
    for number, path in enumerate(sorted((data / "discs").glob("*/*"))):
        moved = tmp_path / "split" / ("train" if number % 4 else "test") / path.parent.name / path.name
        moved.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, moved)
    with interrupted(30):
        train(tmp_path / "split", tmp_path / "out", "--method icp --prior-steps 0")
    train(tmp_path / "split", tmp_path / "out", "--method icp")

    model, now = icp.load(folder), icp.data.load("folder", tmp_path / "split", size=16)
    seen = {name: np.isin(now.keys[now.splits[name]], learned).sum() for name in ("validation", "test")}
    assert capsys.readouterr().err.count(f"{sum(seen.values())} pictures that it had learned from were taken out") == 2
    assert model.metrics["split"] == "test" and model.metrics["images"] <= 100 - seen["test"] < 50
    assert set(model.learned_from) == {*learned, *now.keys[now.splits["train"]]}


def test_without_hashes_it_finishes_without_held_out_figures_and_its_card_says_why(data, tmp_path):
    folder = unpack("2/stopped-reconstruct", tmp_path / "out")
    edit_state(folder, fingerprint="of another split")
    train(data / "waves", tmp_path / "out", TC)
    model = icp.load(folder)
    assert model.metrics["split"] == "train" and model.learned_from is None
    assert "none counts as held out" in (folder / "README.md").read_text()


def test_other_pictures_are_still_refused(data, tmp_path, capsys):
    unpack("3/stopped", tmp_path / "out")
    with pytest.raises(SystemExit):
        train(data / "waves", tmp_path / "out", "--method icp")
    assert "the data has changed" in capsys.readouterr().err


def test_other_classes_are_refused_untouched_with_the_way_to_carry_the_weights_on(discs, tmp_path):
    options = {"classify": True, "method": "icp", "image_size": 8, "batch_size": 4, "steps": 4, "out": tmp_path}
    with interrupted(2):
        icp.train("folder", data=discs, **options)
    edit_state(folder := tmp_path / "icp/seed-0", comparable=False)
    before = (folder / STATE).read_bytes()
    shutil.copytree(discs, tmp_path / "fewer", ignore=shutil.ignore_patterns("red"))
    with pytest.raises(icp.UserError, match=f"--classify --data DATA --init-from {folder}"):
        icp.train("folder", data=tmp_path / "fewer", **options)
    assert (folder / STATE).read_bytes() == before
