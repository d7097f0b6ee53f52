"""The models that releases saved open whole. `formats/README.md` says how each was made."""

import json

import pytest
from stored import FORMATS, answers, unpack

import icp

NAMES = sorted(path.parent.relative_to(FORMATS).as_posix() for path in FORMATS.glob("*/*/answers.json"))


def assert_answers_as_recorded(model, name):
    recorded = json.loads((FORMATS / name / "answers.json").read_text())
    found = answers(model)
    assert found["names"] == recorded["names"]
    assert found["sketches"].keys() == recorded["sketches"].keys()
    for key, expected in recorded["sketches"].items():
        length = expected[0]
        assert found["sketches"][key] == pytest.approx(expected, abs=1e-3 * length), key


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_model_answers_as_it_did(name, tmp_path):
    assert_answers_as_recorded(icp.load(unpack(name, tmp_path / "stored")), name)


@pytest.mark.parametrize("name", ["1/broadcast", "3/prior"])
def test_a_stored_model_loses_nothing_when_it_is_saved_again(name, tmp_path):
    icp.load(unpack(name, tmp_path / "stored")).save(tmp_path / "saved")
    assert_answers_as_recorded(icp.load(tmp_path / "saved"), name)


def test_a_stored_prior_still_turns_a_blue_disc_red(tmp_path):
    model = icp.load(unpack("3/prior", tmp_path / "stored"))
    blue = model.sample(8, seed=0, attributes={"blue": 1, "red": -1})

    def redness(pictures):
        return (pictures[:, 0] - pictures[:, 2]).mean()

    assert redness(model.decode(blue)) < 0 < redness(model.edit(blue, {"red": 1}))


@pytest.mark.parametrize("name", ["2/sharp", "2/sharp-one-part"])
def test_a_drawn_edit_is_still_offered_and_changes_the_picture(name, tmp_path):
    model = icp.load(unpack(name, tmp_path / "stored"))
    code = model.examples[:1]
    assert (model.edit(code, {"eyeglasses": 1}) - model.edit(code, {"eyeglasses": 0})).abs().max() > 0.01
