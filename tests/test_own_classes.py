"""What goes wrong with users' own classes: mirror images, a rare class, near copies, and classes of colour."""

import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from toys import plan

import icp
from icp.analysis.classifiers import balance, colour
from icp.cli import main
from icp.networks.histogram import histogram
from icp.objective.tasks import Classify
from icp.publishing.tables import scores_table
from icp.training.batches import Batches
from icp.training.outline import augmentations
from icp.training.run_data import open_data


def planned(**options):
    return plan("folder", data="x", classify=True, method="icp", image_size=32, **options)[0]


def dataset(pictures, labels):
    return open_data(planned().config, (np.stack([np.asarray(each) for each in pictures]), np.array(labels)))


def arrow(random, turn):
    picture = Image.fromarray(random.integers(190, 240, (32, 32, 3), dtype=np.uint8))
    (x, y), draw = random.uniform(13, 19, 2), ImageDraw.Draw(picture)
    draw.line([x - 10, y, x, y], "black", 3)
    draw.polygon([(x + 10, y), (x, y - 7), (x, y + 7)], "black")
    return picture.rotate(turn)


def cloud(random):
    return Image.fromarray(random.integers(0, 256, (6, 6, 3), dtype=np.uint8)).resize((40, 40), Image.BICUBIC)


@pytest.mark.parametrize("option", [{"no_mirror": True}, {"mirror": False}])
def test_mirroring_can_be_turned_off_and_the_command_says_so(option):
    usual, plain = planned(), planned(**option)
    assert usual.config.differences(plain.config) == ["mirror"] and plain.command.endswith(" --no-mirror")
    assert "mirror" in augmentations(usual.config) and "mirror" not in augmentations(plain.config)


def test_a_rare_class_is_drawn_as_often_unless_the_run_began_without_that():
    random, labels = np.random.default_rng(0), [0] * 200 + [1] * 10
    data, settings = dataset([cloud(random) for _ in labels], labels), planned().config
    for balanced, share in (True, 0.5), (False, 0.05):
        batches = Batches(data, replace(settings, balance=balanced))
        assert torch.cat([batches[step][1] for step in range(40)]).float().mean() == pytest.approx(share, abs=0.02)
    assert balance.in_turn(np.arange(5), np.array([0, 0, 0, 1, 1])).tolist() == [0, 3, 1, 4, 2]


def test_naming_only_the_common_class_is_shown_for_what_it_is():
    answers = [(torch.tensor([[1.0, 0.0]] * 20), torch.tensor([0] * 18 + [1] * 2))]
    scores = Classify(2).scores(answers, detailed=True)
    assert (scores["accuracy"], scores["commonest_class"], scores["balanced_accuracy"]) == (0.9, 0.9, 0.5)
    assert Classify(2, balanced=True).error(answers) == 0.5 and Classify(2).error(answers) == pytest.approx(0.1)
    recall = balance.recall(scores["confusion"], ["cat", "dog"])
    assert "| dog   | 0.0%   | 0 of 2" in scores_table(scores | {"recall": recall, "parts": {}, "images": 20})
    assert "'dog' is only a guess" in balance.caution(recall)


def test_colour_is_added_only_for_classes_that_need_it():
    labels = torch.arange(20) % 4
    noise = torch.randn(20, 16, generator=torch.Generator().manual_seed(0))
    colours = histogram(torch.tensor([[1.0, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0]])[labels].view(20, 3, 1, 1))
    assert colours.argmax(1)[:4].tolist() == [48, 12, 3, 60] and colour.weight(noise, colours, labels) > 0
    assert colour.weight(noise + 9 * torch.eye(16)[labels], colours, labels) == 0
    assert colour.weight(noise, colours[:1].expand(20, -1), labels) == 0


def test_the_csv_sorts_for_odd_and_mislabelled_pictures(classifier, discs, tmp_path):
    for name in ("red", "green"):
        (tmp_path / "in/test" / name).mkdir(parents=True)
        shutil.copy(discs / "red/0.png", tmp_path / "in/test" / name)
    Image.new("RGB", (16, 16), "grey").save(tmp_path / "in/test/red/blank.png")
    main(["classify", str(classifier), str(tmp_path / "in"), "--out", str(tmp_path / "a.csv")])
    wrong, right, blank = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert [each["folder_label"] for each in (wrong, right, blank)] == ["green", "red", "red"]
    assert float(wrong["folder_probability"]) < 0.5 < float(right["folder_probability"])
    assert float(right["strangeness"]) < 0 < float(blank["strangeness"]) and blank["familiar"] == "False"


def test_a_download_opens_as_a_zip_or_as_its_folder_under_new_names(classifier, tmp_path):
    model = icp.load(classifier)
    model.rename(["a", "b", "c"])
    shutil.copytree(classifier, tmp_path / "mine/baseline", ignore=shutil.ignore_patterns("state", "logs"))
    model.save(tmp_path / "mine/icp")
    archive = shutil.make_archive(tmp_path / "mine", "zip", tmp_path / "mine")
    for opened in map(icp.load, (archive, tmp_path / "mine")):
        assert opened.labels == list(opened.metrics["recall"]) == ["a", "b", "c"]
    (tmp_path / "cut.zip").write_bytes((tmp_path / "mine.zip").read_bytes()[:999])
    with pytest.raises(icp.UserError, match="damaged"):
        icp.load(tmp_path / "cut.zip")
    with pytest.raises(icp.UserError, match="3 different names"):
        model.rename(["a", "a", "b"])
