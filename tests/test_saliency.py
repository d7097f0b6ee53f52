"""Maps of the evidence for a classifier's answer."""

import numpy as np
import pytest
import torch
from icp_app.photos.examples import photo
from PIL import Image
from torch.nn import functional as F

import icp
from icp.cli import main


@pytest.fixture(scope="module")
def pair():
    return [icp.load(f"bundled:cifar10-pretrained-v2/{method}") for method in ("icp", "baseline")]


def cat_in_a_corner(corner):
    picture = photo("A rocket").picture.crop((0, 0, 256, 256))  # mostly sky
    picture.paste(photo("A cat").picture.crop((100, 0, 400, 300)).resize((128, 128)), corner)
    return picture


def test_the_map_finds_the_cat_for_the_whole_and_for_each_part(pair):
    pictures = [cat_in_a_corner((128, 0)), cat_in_a_corner((0, 128))]
    questions = [(pair[0], None), (pair[0], "z"), (pair[0], "y"), (pair[1], None)]
    maps = icp.saliency_maps(questions, pictures)
    for each in maps:
        assert each.shape == (2, 128, 128) and each.min() == 0 and each.max() == 1
        quarters = F.avg_pool2d(each[:, None], 64).flatten(1)
        assert quarters.argmax(1).tolist() == [1, 2]
    assert not torch.allclose(maps[1], maps[2], atol=1e-3)
    with torch.inference_mode():
        torch.testing.assert_close(pair[0].saliency(pictures[1], "y"), maps[2][1:], atol=1e-3, rtol=0)


def test_hiding_what_a_network_trained_from_scratch_marks_costs_more_than_hiding_as_much_elsewhere(classifier):
    model = icp.load(classifier)
    images = model.prepare(sorted((classifier.parents[1] / "data").glob("*/1?.png")))
    logits = model.classify(images).log()

    def drop(maps):
        hidden = maps > maps.flatten(1).quantile(0.8, 1)[:, None, None]
        after = model.classify(images.masked_fill(hidden[:, None], 0.5))
        return (logits.exp() - after).gather(1, logits.argmax(1, keepdim=True)).mean()

    chance = F.interpolate(
        torch.rand(len(images), 1, 4, 4, generator=torch.Generator().manual_seed(0)), 16, mode="bilinear"
    )
    assert drop(model.saliency(images)) > 2 * drop(chance[:, 0]).abs()
    assert all(each.grad is None for each in model.parameters())
    assert model.saliency([]).shape == (0, 16, 16)
    with pytest.raises(icp.UserError, match="no part 'w'"):
        model.saliency(images, "w")


def test_an_overlay_lights_the_part_of_the_photo_that_the_map_is_of():
    evidence = torch.zeros(8, 8)
    evidence[:4, 4:] = 1
    white = Image.new("RGB", (120, 40), "white")
    lit = np.asarray(icp.overlay(white, evidence, [40, 80, 80 + 40j, 40 + 40j]))[..., 0] > 230
    assert lit[:17, 63:80].all() and not lit[23:].any() and not lit[:, :57].any() and not lit[:, 81:].any()
    assert np.asarray(icp.overlay(white, evidence))[5, [10, 110], 0].tolist() == [76, 255]


def test_the_command_saves_a_map_of_each_picture_and_replaces_none(classifier, tmp_path, capsys):
    Image.open(classifier.parents[1] / "data/red/0.png").resize((90, 60)).save(tmp_path / "wide.jpg")
    command = ["classify", str(classifier), str(tmp_path / "wide.jpg"), "--saliency", str(tmp_path / "maps")]
    main([*command, "--part", "z"])
    assert Image.open(tmp_path / "maps/wide.png").size == (640, 427) and "wide.jpg: red" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="2"):
        main(command)
    assert "already exists" in capsys.readouterr().err
