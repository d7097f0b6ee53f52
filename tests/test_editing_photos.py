"""Editing photos and drawing samples by name, from Python and the command line."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from icp_app.photos.examples import photo
from PIL import Image
from portraits import P3, difference, portrait

import icp
from icp.base.errors import Caution
from icp.base.inputs import to_picture
from icp.cli import main
from icp.photos import attempts
from icp.prior.editing import Editor

GLASSES = {"eyeglasses": 1}
EYES = (slice(85, 115), slice(80, 150))  # of `portrait`


@pytest.fixture(scope="module")
def model():
    return icp.load("bundled:celeba")


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "album/inner").mkdir(parents=True)
    portrait().save("album/me.JPG", icc_profile=P3)
    portrait().save("album/inner/me.bmp")
    photo("A cat").picture.save("album/cat.png")
    (tmp_path / "album/broken.jpg").write_text("no picture")
    return tmp_path


def refusal(capsys, *words):
    with pytest.raises(SystemExit, match="2"):
        main(words)
    return capsys.readouterr().err


def test_an_off_centre_face_is_edited_where_it_is(model):
    changed = difference(model.edit_photo(portrait(), GLASSES), portrait())
    assert changed[EYES].mean() > 5 and not changed[:, 250:].any() and not changed[240:].any()
    assert model.edit_photo(portrait(), {}).tobytes() == portrait().tobytes()


@pytest.mark.parametrize(("colour", "darkest", "lightest"), [("black hair", 0, 40), ("blond hair", 140, 255)])
def test_a_hair_colour_keeps_the_strands_and_leaves_the_face_and_the_background(model, colour, darkest, lightest):
    picture = photo("Eileen Collins").picture
    result = model.edit_photo(picture, {colour: 1})
    old, new = (np.asarray(each.convert("L"), float)[30:70, 195:255] for each in (picture, result))
    assert darkest < new.mean() < lightest and np.corrcoef(old.ravel(), new.ravel())[0, 1] > 0.75
    changed = difference(result, picture)
    assert changed[100:160, 200:250].mean() < 1 and changed[:, :140].max() == changed[:, 320:].max() == 0


def test_a_black_and_white_print_that_was_scanned_in_colour_gets_none(model):
    grey = np.asarray(photo("Eileen Collins").picture.convert("L"), float)[..., None]
    scan = 0.9 * grey + np.array([14, 8, 0]) + np.random.default_rng(0).normal(0, 3, (512, 512, 3))
    scan = Image.fromarray(scan.clip(0, 255).astype(np.uint8))
    change = np.asarray(model.edit_photo(scan, {"black hair": 1}), int) - np.asarray(scan)
    assert change[30:70, 195:255].mean() < -40 and np.ptp(change[30:70, 195:255].mean((0, 1))) < 3


def test_hair_under_a_hat_is_left_alone_with_a_reason(model):
    picture = photo("Grace Hopper").picture
    with pytest.warns(Caution, match="blond hair was left out.*in view"):
        result = model.edit_photo(picture, {"blond hair": 1})
    assert result.tobytes() == picture.tobytes() and list(result.declined) == ["blond hair"]


@pytest.mark.parametrize(
    ("name", "attribute", "sign"),
    [
        *(("Eileen Collins", *each) for each in (("eyeglasses", 1), ("bangs", -1), ("smiling", -1))),
        ("Grace Hopper", "eyeglasses", -1),
        ("Grace Hopper", "smiling", 1),
    ],
)
def test_an_edit_of_a_portrait_turns_its_own_state_over(model, name, attribute, sign):
    opened = icp.Photo(photo(name).picture, model)
    view = opened.view(0)
    result = icp.Photo(opened.edit([icp.PhotoEdit(view, {attribute: sign})]), model)
    before, after = (sign * each.states(view)[attribute] for each in (opened, result))
    assert before < -0.5 and after > before + 0.5


@pytest.mark.parametrize(("amount", "variation", "teeth"), [(1, 0, True), (3, 0, True), (0.5, 0, False), (1, 1, False)])
def test_only_a_whole_smile_shows_teeth_and_another_style_has_none(model, amount, variation, teeth):
    opened = icp.Photo(photo("Grace Hopper").picture, model)
    result = opened.edit([icp.PhotoEdit(opened.view(0), {"smiling": amount}, variation=variation)])
    faces = torch.cat([opened.view(0).image, icp.Photo(result, model).view(0).image])
    names = [each.name for each in model.prior.attributes]
    before, after = model.prior.retoucher.logits(faces)
    assert not result.declined and after[names.index("smiling")] > before[names.index("smiling")] + 1
    assert (after[names.index("mouth slightly open")] > 0) == teeth


def test_an_edit_that_is_not_seen_or_erases_the_eyes_is_declined(model, monkeypatch):
    def nothing(scene):
        return scene.retouch(scene.square, np.ones(scene.square.shape[:2], np.float32))

    def erased(scene):
        square, side = scene.square.copy(), len(scene.square)
        square[side * 7 // 16 : side * 10 // 16, side // 4 : -side // 4] = square[side * 21 // 32, side * 3 // 8]
        return scene.retouch(square, np.ones((side, side), np.float32))

    for variation, (make, reason) in enumerate(((nothing, attempts.ABSENT), (erased, attempts.LOST)), 7):
        monkeypatch.setattr(attempts, "_attempts", lambda _, scene, *rest, make=make: [make(scene)])
        opened = icp.Photo(photo("Grace Hopper").picture, model)
        result = opened.edit([icp.PhotoEdit(opened.view(0), {"eyeglasses": -1}, variation=variation)])
        assert result.declined == {"eyeglasses": reason} and result.tobytes() == opened.picture.tobytes()


def test_among_several_faces_one_is_chosen_or_all(model):
    pair = portrait().resize((640, 320))
    pair.paste(portrait(), (400, 0))

    def edited(**choice):
        changed = difference(model.edit_photo(pair, GLASSES, **choice), pair)
        return [bool(changed[:, :300].any()), bool(changed[:, 300:].any())]

    with pytest.warns(Caution, match=r"2 faces.*0 is at x=51\d"):
        assert edited() == [False, True]
    assert edited(face=1) == [True, False] and edited(face="all") == [True, True]
    for face, cause in ((2, "no face 2"), (-1, "whole number"), (0.5, "whole number"), ("both", "'all'")):
        with pytest.raises(icp.UserError, match=cause):
            edited(face=face)


def test_a_photo_with_no_face_is_refused_and_a_wrong_name_gets_the_nearest(model, desk):
    with pytest.raises(icp.UserError, match=r"No face was found in album/cat\.png"):
        model.edit_photo("album/cat.png", GLASSES)
    with pytest.raises(icp.UserError, match="Did you mean 'eyeglasses'"):
        model.edit_photo(portrait(), {"glasses": 1})
    with pytest.raises(icp.UserError, match="must be a number"):
        model.edit_photo(portrait(), {"smiling": [1, 1]})
    with pytest.raises(icp.UserError, match="another model"):
        model.edit_photo(icp.Photo(portrait(), icp.load("bundled:dsprites")), GLASSES)


def test_a_model_of_other_things_edits_the_whole_picture():
    sprites = icp.load("bundled:dsprites")
    code = sprites.examples[:1]
    change = (sprites.examples[1:2] - code)[0]
    wide = to_picture(sprites.decode(code)[0]).resize((384, 128))
    wanted = to_picture(sprites.edit(sprites.encode(wide.resize((64, 64))), change)[0]).resize(wide.size)
    result = sprites.edit_photo(wide, change)
    assert result.mode == "L" and difference(result, wanted).mean() < difference(wide, wanted).mean() / 4


def test_a_folder_is_edited_past_what_cannot_be(model, desk, capsys):
    words = ["edit", "bundled:celeba", "album", "--set", "eyeglasses=1", "--set", "black_hair=1", "--out", "out"]
    main([*words, "--variation", "2"])
    said = capsys.readouterr().err
    assert "No face was found in album/cat.png" in said and "album/broken.jpg" in said and "2 of 4" in said
    assert {str(path) for path in desk.glob("out/**/*.*")} == {f"{desk}/out/me.JPG", f"{desk}/out/inner/me.png"}
    wanted = model.edit_photo(portrait(), {"eyeglasses": 1, "black hair": 1}, variation=2)
    assert Image.open("out/inner/me.png").tobytes() == wanted.tobytes()
    assert (Image.open("out/me.JPG").format, Image.open("out/me.JPG").info["icc_profile"]) == ("JPEG", P3)
    assert "already exists" in refusal(capsys, *words)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("album/cat.png --set smiling=1", "No face was found in album/cat.png"),
        ("album --set smile=1", "Did you mean 'smiling'"),
        ("album --set smiling", "NAME=AMOUNT"),
        ("album --set smiling=nan", "NAME=AMOUNT"),
        ("album --set smiling=1 smiling=-1", "two amounts"),
        ("album --set smiling=1 --face left", "'all'"),
        ("album", "eyeglasses"),
    ],
)
def test_a_mistake_writes_nothing(desk, capsys, words, cause):
    assert cause in refusal(capsys, "edit", "bundled:celeba", *words.split(), "--out", "out")
    assert not (desk / "out").exists()


def test_reconstruct_edits_the_face_and_says_when_there_is_none(model, desk, capsys):
    main(["reconstruct", "bundled:celeba", "album", "--edit", "z0=0", "--out", "out"])
    assert "No face was found in album/cat.png" in capsys.readouterr().err
    face = model.decode(model.encode(icp.Photo(portrait(), model).view(0).image))[0]
    assert difference(Image.open("out/inner/me.png"), to_picture(face)).max() <= 2


def test_samples_are_those_of_python(model, desk, capsys):
    words, attributes = ["sample", "bundled:celeba", "--count", "3", "--seed", "5", "--out", "new"], {"bangs": 1}
    main(words + ["--set", "bangs=1"] * bool(model.prior))
    wanted = model.decode(model.sample(3, seed=5, attributes=attributes if model.prior else None))
    written = [torch.tensor(bytearray(Image.open(path).tobytes())) for path in sorted(desk.glob("new/*"))]
    torch.testing.assert_close(torch.stack(written) / 255, wanted.permute(0, 2, 3, 1).flatten(1), atol=0.003, rtol=0)
    assert "another --seed" in refusal(capsys, *words)
    assert "by attribute" in refusal(capsys, "sample", "bundled:dsprites", "--set", "bangs=1", "--out", "other")
    assert "classifier" in refusal(capsys, "sample", "bundled:cifar10", "--out", "other")


def test_an_edit_that_two_threads_ask_for_at_once_is_computed_once(model, monkeypatch):
    code, made, change = model.sample(1, seed=123), [], Editor.change
    monkeypatch.setattr(Editor, "change", lambda *arguments: made.append(1) or change(*arguments))
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: model.edit(code, GLASSES), range(2))
    assert len(made) == 1 and torch.equal(first, second)
