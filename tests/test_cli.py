import csv
import json
import shutil
import statistics
import subprocess
import sys

import numpy as np
import pytest
import torch
from hub_server import HubServer
from PIL import Image
from toys import plan, run_icp

import icp
from icp.cli import main
from icp.config.options import FLAGS
from icp.training.planning import plan_runs


def call(capsys, *words):
    main([str(word) for word in words])
    return capsys.readouterr().out


def test_help_does_not_import_the_heavy_libraries():
    result = subprocess.run([sys.executable, "-X", "importtime", "-m", "icp", "--help"], capture_output=True, text=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "traverse" in result.stdout and "tyro" in imported and not {"torch", "numpy", "gradio"} & imported


def test_the_help_of_train_has_groups_every_flag_and_no_empty_default(capsys):
    with pytest.raises(SystemExit):
        main(["train", "--help"])
    text = capsys.readouterr().out
    assert "loss-weights options" in text and "None" not in text and "(default" not in text
    assert all(f"--{name.replace('_', '-')} " in text for name in FLAGS)


def test_evaluate(autoencoder, discs, capsys):
    found = json.loads(call(capsys, "evaluate", autoencoder, "--data", discs, "--json"))
    assert {"mse", "ssim", "kl", "dependence"} < found.keys() and "effective_rank" in found["parts"]["y"]
    assert f"{found['mse']:.5f}" in call(capsys, "evaluate", autoencoder, "--data", discs)


def test_classify(classifier, discs, capsys):
    files = [discs / "red/0.png", discs / "blue/0.png"]
    found = json.loads(call(capsys, "classify", classifier, *files, "--json"))
    assert [next(iter(found[str(file)])) for file in files] == ["red", "blue"]
    assert f"{files[1]}: blue" in call(capsys, "classify", classifier, *files)


def test_encode(autoencoder, discs, tmp_path, capsys):
    call(capsys, "encode", autoencoder, "--data", discs, "--out", tmp_path / "codes.npz")
    found = np.load(tmp_path / "codes.npz")
    expected = icp.load(autoencoder).encode([discs / name for name in found["files"]])
    assert len(expected) == 120 and found["parts"].tolist() == [*"zzzzzzyyy"]
    np.testing.assert_allclose(found["codes"], expected, atol=1e-3)


def test_traverse(autoencoder, discs, tmp_path, capsys):
    call(capsys, "traverse", autoencoder, "--out", tmp_path / "a.GIF", "--image", discs / "red/0.png")
    call(capsys, "traverse", autoencoder, "--out", tmp_path / "a.png", "--part", "y")
    assert Image.open(tmp_path / "a.GIF").n_frames == 30 and Image.open(tmp_path / "a.png").width == 9 * 98 - 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train folder", "--data"),
        ("train folder --data {tmp}/none --out {tmp}/o", "does not exist"),
        ("train folder --data {discs} --out {tmp}/o --method vae", "no method 'vae'"),
        ("train folder --data {discs} --out {tmp}/o --steps 0", "--steps must be"),
        ("train folder --data {discs} --out {tmp}/o --lr 1e40", "--lr must be"),
        ("train folder --data {discs} --out {tmp}/o --seed 1234567890123456789012", "--seed must be"),
        ("train folder --data {discs} --out {tmp}/o --z-width 90000000 --image-size 16", "GB of memory"),
        ("train folder --data {discs} --out {tmp}/o --pixel-range 9 1", "--pixel-range must be"),
        ("train dsprites --out {tmp}/o --fit pad", "for the folder recipe"),
        ("train folder --data {discs} --out {tmp}/o --lr nan", "--lr must be"),
        ("train folder --data {discs} --out {tmp}/o --backbone vgg16", "no network 'vgg16'"),
        ("train folder --data {discs} --out {tmp}/o --labelled-fraction 0.5", "for --task classify"),
        ("train folder --data {discs} --out {tmp}/o --image-size 4000", "512"),
        ("train folder --data {discs} --out {tmp}/taken.png", "taken.png"),
        ("evaluate {tmp}/none", "no such folder"),
        ("evaluate {model}/..", "seed-0"),
        ("traverse {model} --out {tmp}/taken.png", "already exists"),
        ("traverse {model} --out {tmp}/a.mp4", ".gif"),
        ("traverse {model} --out {tmp}/a.png --image {tmp}/taken.png", "taken.png"),
        ("classify {model} {discs}/red/0.png", "knows no classes"),
        ("report {tmp}", "no finished run"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(autoencoder, discs, tmp_path, capsys, words, message):
    (tmp_path / "taken.png").write_text("mine")
    with pytest.raises(SystemExit) as stop:
        main(words.format(tmp=tmp_path, discs=discs, model=autoencoder).split())
    assert stop.value.code == 2 and message in capsys.readouterr().err
    assert (tmp_path / "taken.png").read_text() == "mine"


def test_a_cards_command_gives_the_same_settings(monkeypatch):
    plans = plan("faces3d", method=("icp-tc", "vib"), seed=3, beta=(1.5, 2), steps=7, z_width=5, half_weights=True)
    again = []
    monkeypatch.setattr("icp.training.launch.launch", lambda request: again.extend(plan_runs(request)))
    for each in plans:
        main(each.command.split()[1:])
    main(["train", "--lr", "0.5", "faces3d", "--method", "icp"])  # the recipe may follow a flag's value
    assert again.pop().config.lr == 0.5
    assert [each.config for each in again] == [each.config for each in plans]
    assert str(plans[0].folder) == "runs/faces3d/beta-1.5/icp-tc/seed-3"


def test_report(discs, tmp_path, capsys):
    runs = tmp_path / "runs"
    models = icp.train(
        "folder", data=discs, out=runs, method="icp", seed=[0, 1], beta=[1, 4], steps=3, image_size=8, y_width=2
    )
    shutil.copytree(runs / "beta-1/icp/seed-0", runs / "copy")
    text = call(capsys, "report", runs)
    errors = [model.metrics["mse"] for model in models[:2]]
    assert f"{statistics.mean(errors):.5f} ± {statistics.stdev(errors):.5f}" in text
    rows = list(csv.DictReader((runs / "report/runs.csv").open()))
    assert [(row["beta"], row["seed"]) for row in rows] == [("1", "0"), ("1", "1"), ("4", "0"), ("4", "1")]
    assert Image.open(runs / "report/1-trade-off.png").width > 500
    assert call(capsys, "report", runs) == text
    (runs / "report/report.md").write_text("my notes")
    with pytest.raises(SystemExit):
        main(["report", str(runs)])
    assert (runs / "report/report.md").read_text() == "my notes"


def test_report_tells_apart_runs_that_differ_only_in_a_constraint(discs, tmp_path, capsys):
    for constraint in ("none", "infomax"):
        parts = [icp.Part("a", 3, "bottleneck"), icp.Part("b", 2, constraint)]
        icp.train("folder", data=discs, out=tmp_path / constraint, parts=parts, steps=1, image_size=8)
    text = call(capsys, "report", tmp_path)
    labels = ["a 3 bottleneck + b 2 infomax", "a 3 bottleneck + b 2 none"]
    assert all(text.count(label) == 3 for label in labels) and "| width |" in text.partition("Each part alone")[2]
    assert [row["parts"] for row in csv.DictReader((tmp_path / "report/runs.csv").open())] == labels


def test_the_report_of_one_run_says_only_what_it_has(discs, tmp_path, capsys):
    icp.train("folder", data=discs, out=tmp_path, method="icp", preset="quick", steps=1, image_size=8)
    text = call(capsys, "report", tmp_path)
    assert not any(word in text for word in ("last column", "trade-off", "±", "MIG"))


def test_the_hub_round_trip(discs, tmp_path):
    train = ["train", "folder", "--data", discs, "--out", tmp_path / "runs", "--steps", 2, "--preset", "quick"]
    train += ["--image-size", 8, "--push-to-hub", "alice/discs"]
    with HubServer(tmp_path) as hub:
        refused = run_icp(*train, env=hub.env(HF_TOKEN="wrong"))
        assert refused.returncode == 2 and "token" in refused.stderr and not (tmp_path / "runs").exists()
        hub.fail_commits = True
        failed = run_icp(*train, env=hub.env())
        assert failed.returncode == 2 and "icp push" in failed.stderr
        hub.fail_commits = False
        assert run_icp("push", tmp_path / "runs/icp/seed-0", "alice/discs-icp", env=hub.env()).returncode == 0
        files = hub.repos["alice/discs-icp"].files
        assert {"README.md", "traversal.png", "metrics.json"} < files.keys() and not any("/" in name for name in files)
        encode = ["encode", "alice/discs-icp", "--data", discs, "--out"]
        assert run_icp(*encode, tmp_path / "online.npz", env=hub.env()).returncode == 0
        offline = hub.env(HF_HUB_OFFLINE="1")
    assert run_icp(*encode, tmp_path / "offline.npz", env=offline).returncode == 0
    found = np.load(tmp_path / "offline.npz")
    local = icp.load(tmp_path / "runs/icp/seed-0").encode([discs / name for name in found["files"]])
    torch.testing.assert_close(torch.from_numpy(found["codes"]), local)
