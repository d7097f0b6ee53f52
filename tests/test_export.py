"""A model inside other programs: as a module, through torch.export, as ONNX, and on folders from the command line."""

import csv
import io
import json
import shutil

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image
from toys import ROOT

import icp
from icp.cli import main


def pictures(model, count):
    view = model.view
    blocks = torch.rand(count, view.channels, 4, 4, generator=torch.Generator().manual_seed(count))
    return torch.nn.functional.interpolate(blocks, view.size, mode="bilinear")


@pytest.mark.parametrize("name", ["celeba/beta-vae", "dsprites/icp-tc", "cifar10-pretrained/icp"])
def test_a_model_is_a_module_with_gradients_that_exports_for_any_batch(name):
    model = icp.load(f"bundled:{name}")
    exported = torch.export.export(
        model, (pictures(model, 2),), dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}]
    ).module()
    images = pictures(model, 3).requires_grad_()
    codes = torch.nn.Sequential(model, torch.nn.Identity())(images)
    torch.testing.assert_close(codes.detach(), model.encode(images), atol=2e-3, rtol=1e-3)
    for count in (1, 3):
        torch.testing.assert_close(exported(images[:count]), codes[:count], atol=1e-4, rtol=1e-4)
    codes.square().sum().backward()
    assert images.grad.any() and all(each.grad.any() for each in model.encoder.parameters())
    with pytest.raises(icp.UserError, match="prepare"):
        model(images[..., :9])


@pytest.mark.parametrize("kind", ["decoder", "classifier"])
def test_onnx_runtime_gives_torchs_answers(kind, classifier, tmp_path):
    folder = "bundled:celeba" if kind == "decoder" else classifier
    main(["export", str(folder), "--out", str(tmp_path)])
    model = icp.load(folder)
    encoder, solver = (onnxruntime.InferenceSession(tmp_path / f"{name}.onnx") for name in ("encoder", kind))
    for images in (pictures(model, 1), pictures(model, 5)):
        (codes,) = encoder.run(["codes"], {"images": images.numpy()})
        np.testing.assert_allclose(codes, model.encode(images), atol=1e-3)
        wanted = model.decode(codes) if model.draws else model.classify(images)
        np.testing.assert_allclose(solver.run(None, {"codes": codes})[0], wanted, atol=1e-4)
    assert json.loads(solver.get_modelmeta().custom_metadata_map["labels"]) == model.labels
    notes = encoder.get_modelmeta().custom_metadata_map
    exec(notes["preparation_code"], found := {})
    Image.effect_noise((300, 200), 60).save(noise := io.BytesIO(), "png")
    np.testing.assert_allclose(found["prepare"](noise), model.prepare(noise.getvalue()), atol=1e-6)
    assert "BILINEAR" in notes["preparation"] and ("CelebA" in notes["preparation"]) == model.preprocessing.faces
    if model.classifies:
        images = torch.cat([model.prepare(classifier.parents[1] / "data/red/0.png"), torch.full((2, 3, 16, 16), 0.5)])
        answer, shares = onnxruntime.InferenceSession(tmp_path / "answer.onnx").run(None, {"images": images.numpy()})
        assert answer.tolist() == [model.labels.index("red"), -1, -1]
        np.testing.assert_allclose(shares, model.classify(images, none=True), atol=1e-4)
    assert len(list(tmp_path.iterdir())) == 2 + model.classifies
    assert str(ROOT).encode() not in (tmp_path / "encoder.onnx").read_bytes()
    with pytest.raises(icp.UserError, match="already exists"):
        icp.export(model, tmp_path)


@pytest.fixture
def mixed(discs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "=sum" / "inner").mkdir(parents=True)
    shutil.copy(discs / "red/0.png", folder / 'a, "b".png')
    Image.open(discs / "blue/0.png").save(folder / 'a, "b".BMP')
    shutil.copy(discs / "green/0.png", folder.parent / "café.png")
    (folder.parent / "broken.jpg").write_text("no picture")
    return folder.parent


def test_a_folder_is_classified_into_a_csv_past_an_unreadable_file(classifier, mixed, capsys):
    main(["classify", str(classifier), "=sum", "--out", "answers.csv"])
    assert "Skipped =sum/broken.jpg" in capsys.readouterr().err
    with open("answers.csv", newline="", encoding="utf-8") as file:
        rows = {row["file"]: row for row in csv.DictReader(file)}
    labels = {"broken.jpg": "", "café.png": "green", 'inner/a, "b".BMP': "blue", 'inner/a, "b".png': "red"}
    assert {name: row["label"] for name, row in rows.items()} == {f"'=sum/{k}": v for k, v in labels.items()}
    assert "not an image" in rows["'=sum/broken.jpg"]["error"]
    share = icp.load(classifier).classify(mixed / "café.png").max().item()
    assert float(rows["'=sum/café.png"]["p(green)"]) == pytest.approx(share, abs=1e-4)
    for words in (["=sum", "--out", "answers.csv"], ["=sum/broken.jpg", "=sum/café.png"]):
        with pytest.raises(SystemExit, match="2"):
            main(["classify", str(classifier), *words])
    assert "café.png: green" in capsys.readouterr().out


def test_a_folder_is_reconstructed_and_edited(autoencoder, mixed, tmp_path, capsys):
    model = icp.load(autoencoder)
    codes, change = model.encode(mixed / "café.png"), torch.zeros(model.width)
    change[1] = -2 * model.dimensions[1].std
    for out, flags, wanted in (
        ("plain", [], model.decode(codes)),
        ("edited", ["--edit", "Z1=-2"], model.edit(codes, change)),
        ("alone", ["--part", "y"], model.decode(codes, "y")),
    ):
        main(["reconstruct", str(autoencoder), "=sum", "--out", out, *flags])
        torch.testing.assert_close(model.prepare(tmp_path / out / "café.png"), wanted, atol=0.003, rtol=0)
    assert sorted(path.name for path in (tmp_path / "plain/inner").iterdir()) == ['a, "b".BMP.png', 'a, "b".png.png']
    for flags, cause in ((["--out", "=sum"], "already exists"), (["--out", "new", "--edit", "smile=1"], "such as z0")):
        with pytest.raises(SystemExit, match="2"):
            main(["reconstruct", str(autoencoder), "=sum", *flags])
        assert cause in capsys.readouterr().err
