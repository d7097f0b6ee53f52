import json
import shutil

import numpy as np
import pytest
import torch
from hub_server import HubServer, Repo
from PIL import Image
from safetensors.torch import load_file, save_file
from skimage.metrics import structural_similarity
from toys import draw_discs, run_icp

import icp
from icp.analysis.traversal import traversal_codes

SMALL = {"preset": "quick", "image_size": 16, "batch_size": 16, "method": "icp", "steps": 4}


def test_the_public_names_exist():
    assert all(getattr(icp, name) is not None for name in icp.__all__)


def test_paths_pictures_and_arrays_give_the_same_codes(autoencoder, discs):
    model, paths = icp.load(autoencoder), sorted((discs / "red").iterdir())[:3]
    codes, seen = model.encode(paths), model.prepare(paths)
    full_size = np.stack([np.asarray(Image.open(path)).transpose(2, 0, 1) for path in paths])
    for images in ([Image.open(p) for p in paths], map(str, paths), seen, seen.numpy(), list(seen), full_size):
        torch.testing.assert_close(model.encode(images), codes)
    torch.testing.assert_close(model.encode(paths[0]), codes[:1], atol=1e-4, rtol=1e-4)
    assert model.encode([]).shape == (0, model.width)


def test_a_part_decodes_from_itself_alone(autoencoder):
    model = icp.load(autoencoder)
    codes = model.examples
    other_y = codes.clone()
    other_y[:, model.span("y")] += 2
    assert torch.equal(model.decode(codes, "z"), model.decode(other_y, "z"))
    assert torch.equal(model.decode(codes, "z"), model.decode(codes[:, model.span("z")], "z"))
    assert not torch.equal(model.decode(codes), model.decode(other_y))
    assert 0 <= model.decode(codes * 50).min() <= model.decode(codes * 50).max() <= 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.encode(torch.rand(2, 16, 16, 3)), "N×C×H×W"),
        (lambda model: model.encode(torch.rand(2, 3, 16, 16) * 255), r"\[0, 1\]"),
        (lambda model: model.decode(torch.zeros(2, 5)), "Codes must be"),
        (lambda model: model.decode(model.examples, "w"), "no part 'w'"),
        (lambda model: model.classify(torch.rand(1, 3, 16, 16)), "knows no classes"),
        (lambda model: icp.evaluate(model), "--data"),
    ],
)
def test_mistakes_are_named(autoencoder, call, message):
    with pytest.raises(icp.UserError, match=message):
        call(icp.load(autoencoder))


def test_a_traversal_frame_differs_from_its_base_in_one_coordinate(autoencoder):
    model = icp.load(autoencoder)
    base, chosen = model.examples[1], [model.width - 1, 2]
    codes = traversal_codes(model, base, chosen, 5)
    for row, index in zip(codes, chosen, strict=True):
        assert (row != base).any(0).nonzero().flatten().tolist() == [index]
        assert row[[0, -1], index].tolist() == pytest.approx(
            [model.dimensions[index].low, model.dimensions[index].high]
        )
    torch.testing.assert_close(icp.traverse(model, base, chosen, frames=5)[1], model.decode(codes[1]))


def test_evaluate_agrees_with_a_direct_calculation(autoencoder, discs):
    model, paths = icp.load(autoencoder), sorted(discs.rglob("*.png"))
    found, images, (mean, std) = icp.evaluate(model, discs, "all"), model.prepare(paths), model.posterior(paths)
    assert found["images"] == len(paths)
    for scores, part in ((found, None), (found["parts"]["y"], "y")):
        decoded = model.decode(mean, part)
        pairs = zip(images.numpy(), decoded.numpy(), strict=True)
        ssim = np.mean([structural_similarity(a, b, data_range=1, channel_axis=0) for a, b in pairs])
        assert (scores["mse"], scores["ssim"]) == pytest.approx(
            ((images - decoded).square().mean().item(), ssim), rel=1e-3
        )
    z, normal = model.span("z"), torch.distributions.Normal
    kl = torch.distributions.kl_divergence(normal(mean[:, z], std[:, z]), normal(0, 1)).sum(1).mean()
    assert found["kl"] == pytest.approx(kl.item(), rel=1e-3) and "kl" not in found["parts"]["y"]
    assert found["mse"] < 0.5 * images.var(0).mean()  # it has learned more than the mean image
    probes = "linear_probe", "knn", "probed"  # training read the folder without its classes
    assert icp.evaluate(model, autoencoder.parents[1] / "data", "test").keys() == {*model.metrics, *probes}


def test_the_plane_labels_its_bounds(autoencoder, classifier):
    for model in map(icp.load, (autoencoder, classifier)):
        last = model.metrics["plane"][-1]
        assert [at["input_bound"] for at in last["parts"].values()] == ["upper", "lower"]
        assert 0.5 < last["parts"]["y"]["target"] <= last["ceiling"] + 1e-3
        assert last["parts"]["z"]["target"] <= last["parts"]["z"]["input"]
        assert {"plane", "spectrum"} < model.plots().keys()


def test_a_classifier_learns_and_matches_classes_by_name(classifier, tmp_path):
    model, fresh = icp.load(classifier), draw_discs(tmp_path, each=5, seed=9)
    assert model.labels[model.classify(fresh / "red/0.png").argmax()] == "red"
    shutil.rmtree(fresh / "blue")
    (fresh / "red").rename(fresh / "RED")
    found = icp.evaluate(model, fresh)
    assert found["confusion"] == [[0, 0, 0], [0, 5, 0], [0, 0, 5]]
    assert found["accuracy"] == found["parts"]["z"]["accuracy"] == found["parts"]["y"]["accuracy"] == 1
    (fresh / "RED").rename(fresh / "pink")
    with pytest.raises(icp.UserError, match="pink"):
        icp.evaluate(model, fresh)


def test_three_parts_train_save_and_load(discs, tmp_path):
    parts = [icp.Part("shape", 3, "bottleneck"), icp.Part("type", 2, "infomax"), icp.Part("rest", 1)]
    (model,) = icp.train("folder", data=discs, out=tmp_path, parts=parts, **SMALL | {"method": "trio"})
    model.save(tmp_path / "copy")
    copy = icp.load(tmp_path / "copy")
    assert (
        list(copy.parts) == parts and copy.title == "trio" and list(copy.metrics["parts"]) == ["shape", "type", "rest"]
    )
    assert torch.equal(copy.decode(copy.examples, "rest"), model.decode(model.examples, "rest"))
    with pytest.raises(icp.UserError, match="not empty"):
        model.save(tmp_path / "copy")


@pytest.mark.parametrize(
    "options",
    [
        {"method": "icp-all", "channels": 1, "image_size": 21},
        {"method": "beta-tcvae", "batch_size": 5000},
        {"infomax": "infonce", "noise": 0.1},
        {"infomax": "vicreg", "classify": True, "labelled_fraction": 0.1, "method": "icp-com"},
    ],
)
def test_options_train_to_the_end(discs, tmp_path, options):
    (model,) = icp.train("folder", data=discs, out=tmp_path, **SMALL | options)
    assert model.info["run"]["steps"] == 4 and model.metrics["effective_rank"] > 0


def test_six_images_train_and_three_get_a_message(tmp_path):
    with pytest.raises(icp.UserError, match="more images"):
        icp.train("folder", data=draw_discs(tmp_path / "three", each=1), out=tmp_path / "out", **SMALL)
    (model,) = icp.train("folder", data=draw_discs(tmp_path / "six", each=2), out=tmp_path / "out", **SMALL)
    assert 0 < model.metrics["mse"] < 1


def test_half_weights_are_stored_and_scored_as_such(discs, tmp_path):
    (model,) = icp.train("folder", data=discs, out=tmp_path, half_weights=True, **SMALL)
    stored = load_file(tmp_path / "icp/seed-0/model.safetensors")
    assert {stored[name].dtype for name in model.state_dict()} == {torch.half}
    assert icp.evaluate(model, discs, "test")["mse"] == pytest.approx(model.metrics["mse"], rel=1e-5)


def test_a_pretrained_backbone_starts_from_the_hubs_weights_and_loads_without_it(discs, tmp_path):
    import timm

    source = timm.create_model("test_resnet")
    (tmp_path / "source").mkdir()
    save_file(source.state_dict(), tmp_path / "source/model.safetensors")
    config = {"architecture": "test_resnet", "pretrained_cfg": {"mean": [0.1, 0.2, 0.3], "std": [1, 1, 1]}}
    (tmp_path / "source/config.json").write_text(json.dumps(config))
    with HubServer(tmp_path / "hub") as hub:
        hub.repos["alice/trunk"] = Repo(commits=[{each.name: each.read_bytes() for each in tmp_path.glob("source/*")}])
        flags = ["--classify", "--backbone", "alice/trunk", "--steps", 2, "--image-size", 32, "--method", "icp"]
        result = run_icp("train", "folder", "--data", discs, "--out", tmp_path, *flags, env=hub.env())
    assert result.returncode == 0, result.stderr
    encoder = icp.load(tmp_path / "icp/seed-0").encoder
    torch.testing.assert_close(encoder.trunk.conv1[0].weight, source.conv1[0].weight, atol=2e-3, rtol=0)
    assert encoder.normalise.mean.flatten().tolist() == pytest.approx([0.1, 0.2, 0.3])


def edit_config(**changes):
    def edit(folder):
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | changes))

    return edit


def edit_weights(change):
    return lambda folder: (path := folder / "model.safetensors").write_bytes(change(path.read_bytes()))


def drop_a_tensor(folder, prefix="solvers"):
    weights = {name: tensor.clone() for name, tensor in load_file(folder / "model.safetensors").items()}
    del weights[next(name for name in weights if name.startswith(prefix))]
    save_file(weights, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (edit_config(format_version=99), "newer.*Upgrade"),
        (edit_config(parts=[{"name": "z"}]), "damaged"),
        (edit_config(network="paper64"), "do not fit"),
        (lambda folder: (folder / "config.json").write_text('{"model_type": "bert"}'), "not written by ICP"),
        (lambda folder: (folder / "config.json").write_text("{"), "damaged"),
        (lambda folder: (folder / "config.json").unlink(), "has no config"),
        (lambda folder: torch.save({"a": print}, folder / "model.safetensors"), "damaged"),
        (edit_weights(lambda content: content[:-100]), "damaged"),
        (edit_weights(lambda content: content[:-4] + b"\0\0\0\1"), "checksum"),
        (drop_a_tensor, "Missing key"),
        (lambda folder: drop_a_tensor(folder, "latents"), "has no tensor latents"),
    ],
)
def test_a_damaged_foreign_or_newer_model_is_refused(autoencoder, tmp_path, damage, message):
    folder = shutil.copytree(autoencoder, tmp_path / "model", ignore=shutil.ignore_patterns("state"))
    damage(folder)
    with pytest.raises(icp.UserError, match=message):
        icp.load(folder)


def test_the_card_has_the_figures_and_no_path_or_markup_of_the_users(classifier, discs, tmp_path):
    model = icp.load(classifier)
    model.labels[0] = r"<img src=x> [a](b) $\oops$"
    model.save(tmp_path / "copy")
    card = (tmp_path / "copy/README.md").read_text()
    assert r"\<img src=x\> \[a\](b)" in card and f"{model.metrics['accuracy']:.2%}" in card
    assert "icp train folder --data DATA" in card
    assert str(discs.parent) not in card + (classifier / "config.json").read_text()
