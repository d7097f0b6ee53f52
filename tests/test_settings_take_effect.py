"""A setting takes effect, or it is refused, or the user is told that this run has no use for it."""

import json
import shutil
import warnings

import numpy as np
import pytest
from toys import plan

import icp
from icp.base.storage import checksum
from icp.config.options import FLAGS, KEYS
from icp.config.schema import SETTINGS
from icp.training.machine import Machine
from icp.training.memory_check import check_memory
from icp.training.run import Run
from icp.training.run_data import open_data
from icp.training.study import study

PARTS = [{"name": "a", "width": 3, "constraint": "bottleneck"}, {"name": "b", "width": 2, "constraint": "infomax"}]
SMALL = {"preset": "quick", "image_size": 8, "steps": 4, "batch_size": 4}
VALUES = {
    "rotate": 45.0,
    "backbone": "lean-deep",
    "image_size": 16,
    "pixel_range": (0, 9),
    "drops": (1,),
    "warm_up": 1,
    "trunk_size": 16,
    "squeeze": (3.0, 2.0),
}
NAMES = [name for name, each in SETTINGS.items() if not each.derived]


def other_value(name, run):
    """One that the run does not have."""
    each, now = FLAGS.get(name) or SETTINGS[name], getattr(run, name, None)
    if each.choices:
        return next(choice for choice in reversed(each.choices) if choice != now)
    return VALUES.get(name) or {bool: not now, int: (now or 1) + 1, float: 0.625}[each.kind]


@pytest.fixture(scope="module")
def model(discs, tmp_path_factory):
    icp.train("folder", data=discs, out=(out := tmp_path_factory.mktemp("model")), method="icp", **SMALL)
    return out / "icp/seed-0"


@pytest.fixture
def planned(discs, tmp_path):
    """The runs that a command would train, and what it says of them."""

    def runs(recipe="folder", **flags):
        with warnings.catch_warnings(record=True, action="always") as said:
            plans = plan(recipe, **{"data": discs, "out": tmp_path / "new"} | flags)
        return plans, " ".join(str(each.message) for each in said)

    return runs


@pytest.mark.parametrize("beneath", ["preset", "toml", "parts", "config.json", "model"])
def test_every_setting_reaches_the_run_from_any_layer(beneath, planned, model):
    config = {"toml": {"lr": 0.5, "z_width": 9, "fit": "pad"}, "parts": {"parts": PARTS}}.get(beneath, {})
    flags = {"config.json": {"config": model}, "model": {"init_from": model}}.get(beneath, {})
    flags |= {} if beneath == "parts" else {"method": "icp"}
    (before, *_), _ = planned(**{"config": config} | flags)
    reached = 0
    for name in NAMES:
        value = other_value(name, before.config)
        ways = [{"config": config} | flags | {name: value}] if name in FLAGS and value is not False else []
        ways += [] if "config" in flags else [flags | {"config": config | {name: value}}]
        for way in ways:
            try:
                (each,), _ = planned(**way)
            except icp.UserError:
                continue
            widths = {f"{part.name}_width": part.width for part in each.config.parts}
            assert (widths | vars(each.config))[name] == value, way
            reached += 1
    assert reached > len(NAMES) / 3


@pytest.mark.parametrize("flags", [{"method": "icp"}, {"method": "baseline", "classify": True}], ids=str)
def test_a_setting_changes_the_weights_exactly_if_nothing_is_said(flags, planned):
    machine, random = Machine.start(device="cpu"), np.random.default_rng(0)
    data = (random.integers(0, 200, (12, 8, 12, 3)).astype(np.float32), (np.arange(12) % 4 == 0).astype(int))

    def trained(**config):
        (each,), said = planned(data=data, config=SMALL | {"z_width": 3} | config, **flags)
        run = Run(each, open_data(each.config, data), machine)
        for _ in range(3):
            run.advance()
        run.logs.close()
        return each.config, checksum(run.model.state_dict()), said

    settings, usual, said = trained()
    assert not said
    wrong = []
    # These need a download or unlabelled images, act after training, or give way to the flag --classify.
    apart = {
        "perceptual",
        "freeze",
        "labelled_share",
        "checks",
        "half_weights",
        "prior_steps",
        "task",
        "warm_up",
        "background",
        "pages",
    }
    for name in sorted(set(NAMES) - apart):
        try:
            _, weights, said = trained(**{name: other_value(name, settings)})
        except icp.UserError:
            continue
        wrong += [name] if (weights == usual) != ("has no effect" in said) else []
    assert not wrong


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"config": "MODEL", "preset": "base"}, "--preset base has nothing left to choose"),
        (
            {"init_from": "MODEL", "preset": "base"},
            "the gated networks, and the model in .* the lean",
        ),
        ({"init_from": "MODEL", "freeze": True}, "Leave out --freeze"),
        ({"init_from": "MODEL", "classify": True, "backbone": "resnet20"}, "keeps the encoder"),
        ({"config": {"parts": PARTS}, "z_width": (8, 16)}, "--z-width cannot change your own parts"),
        ({"config": {"parts": PARTS, "y_width": 8}}, "--y-width cannot change your own parts"),
        ({"config": {"recipe": "celeba"}}, "for another recipe, and the command names folder"),
        ({"method": "beta-vae", "gamma": (1, 2)}, "would train the same beta-vae each time"),
        ({"config": {"seed": [True]}}, "cannot be true or false"),
    ],
)
def test_what_would_make_a_record_untrue_is_refused(flags, message, planned, model):
    with pytest.raises(icp.UserError, match=message):
        planned(**{name: model if value == "MODEL" else value for name, value in flags.items()})


def test_a_model_hands_down_how_it_sees_pictures(model, tmp_path, planned):
    origin = rewritten(model, tmp_path / "origin", fit="pad", pixel_range=[0, 9])
    for flags, view in [({}, "pad"), ({"classify": True}, "pad"), ({"fit": "crop"}, "crop")]:
        (each,), _ = planned(init_from=origin, **flags)
        assert (each.config.fit, each.config.pixel_range) == (view, (0, 9))
    assert planned(init_from="bundled:celeba")[0][0].config.crop == 1


def test_a_model_that_does_not_fit_is_refused_over_what_differs(discs, tmp_path):
    with pytest.raises(icp.UserError, match=r"z 112 \+ y 1088, and the run has gated networks for .* parts z 112\."):
        icp.train("folder", data=discs, out=tmp_path, init_from="bundled:celeba", method="vib", perceptual=0)


def test_a_code_too_wide_for_a_pretrained_backbone_is_refused(planned, monkeypatch):
    monkeypatch.setattr("icp.networks.pretrained.published", lambda name: {"architecture": "resnet18"})
    (each,), _ = planned(classify=True, method="icp", backbone="timm/resnet18.a1_in1k", z_width=5 * 10**7)
    with pytest.raises(icp.UserError, match=r"Training 51,\S+ weights"):
        check_memory(each.config, 2, Machine.start(device="cpu"))


def rewritten(model, folder, **settings):
    config = json.loads((shutil.copytree(model, folder) / "config.json").read_text())
    config["training"] |= settings
    (folder / "config.json").write_text(json.dumps(config))
    return folder


@pytest.mark.parametrize("value", ["5", '"x"', "[[1]]", "{ a = 1 }", "[{ name = [1], width = {} }]", "1979-05-27"])
def test_a_value_of_the_wrong_type_in_toml_never_gives_a_traceback(value, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for key in [*KEYS, "parts", "recipe"]:
        (tmp_path / "c.toml").write_text(f"{key} = {value}\n" + 'data = "absent"' * (key != "data"))
        with pytest.raises(icp.UserError):
            icp.train("folder", config="c.toml", preset="quick")


@pytest.mark.parametrize("value", [None, "x", 1.5, [[1]], {"a": 1}, [{"name": 1, "width": [2]}]], ids=str)
def test_a_value_of_the_wrong_type_in_a_config_json_is_refused_or_taken(value, model, tmp_path, planned):
    config, refused = json.loads((model / "config.json").read_text()), 0
    for key in config["training"]:
        (tmp_path / "c.json").write_text(json.dumps(config | {"training": config["training"] | {key: value}}))
        try:
            planned(config=tmp_path / "c.json")
        except icp.UserError:
            refused += 1
    assert refused > len(config["training"]) / 2


def test_a_study_refuses_own_parts(discs):
    with pytest.raises(icp.UserError, match="built-in methods"):
        study("folder", {"data": discs, "config": {"method": "mine", "parts": PARTS}}, 1)
