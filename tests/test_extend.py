"""Training for longer, and repeating a run from its config."""

import shutil
from dataclasses import replace

import pytest
import torch
from toys import plan

import icp
from icp.cli import main
from icp.training import folders, run

SMALL = {"preset": "quick", "image_size": 8, "batch_size": 8, "method": "icp", "z_width": 3, "y_width": 2}
TOML = """\
Optimiser = "sgd"
schedule = "steps"
drops = [2]
kl-weight = 0.1
likelihood = "bernoulli"
shift = 0.25
lr = 1e-4
steps = 9
image_size = 8

[[parts]]
name = "a"
width = 3
constraint = "bottleneck-tc"

[[parts]]
name = "b"
width = 2
"""


def weights(out, method="icp"):
    return (out / method / "seed-0/model.safetensors").read_bytes()


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture(scope="module")
def runs(discs, tmp_path_factory):
    """A run of 6 steps, and a copy that was extended to 10."""
    short, long = (tmp_path_factory.mktemp("runs") / "out" for _ in range(2))
    icp.train("folder", data=discs, out=short, steps=6, **SMALL)
    icp.train("folder", data=discs, out=shutil.copytree(short, long), steps=10, extend=True, **SMALL)
    return short, long


def test_an_extended_run_keeps_its_earlier_model_and_tells_its_whole_recipe(runs, discs, tmp_path, monkeypatch):
    short, long = runs
    assert files(long / "icp/seed-0/earlier/steps-6") == files(short / "icp/seed-0")
    info = icp.load(long / "icp/seed-0").info
    assert info["run"]["steps"] == 10 and info["run"]["history"][5]["step"] == 6 and weights(long) != weights(short)
    assert info["run"]["command"] in (long / "icp/seed-0/README.md").read_text()
    monkeypatch.chdir(tmp_path)
    for command in info["run"]["command"].split(" && "):
        main(command.replace("DATA", str(discs)).split()[1:])
    assert weights(tmp_path / "runs/folder") == weights(long)


def test_an_extension_warms_up_again_and_moves_no_phase():
    (each,) = plan("faces3d", method="icp", steps=1000)
    longer = replace(each.config, steps=3000, earlier=(1000,))
    assert [longer.rate(step) for step in range(1000)] == [each.config.rate(step) for step in range(1000)]
    rates = [longer.rate(step) / longer.lr for step in range(1000, 3000)]
    assert rates[0] < 0.01 and rates[-1] < 0.001 and max(rates) == pytest.approx(0.5, rel=0.05)
    assert (longer.weight(599), longer.weight(600), longer.is_check(1000)) == (0.25, 1, True)


class Killed(BaseException):
    pass


@pytest.mark.parametrize(
    ("place", "name", "calls"), [(folders, "write_bytes", 2), (run.Run, "advance", 0), (run, "write_model", 0)]
)
def test_a_kill_while_extending_loses_nothing(runs, discs, tmp_path, monkeypatch, place, name, calls):
    out, real, made = shutil.copytree(runs[0], tmp_path / "out"), getattr(place, name), []

    def dying(*arguments):
        if len(made) == calls:
            raise Killed
        made.append(real(*arguments))

    monkeypatch.setattr(place, name, dying)
    with pytest.raises(Killed):
        icp.train("folder", data=discs, out=out, steps=10, extend=True, save_every=1, **SMALL)
    monkeypatch.undo()
    assert weights(out) == weights(runs[0])
    icp.train("folder", data=discs, out=out, steps=10, extend=True, **SMALL)
    assert weights(out) == weights(runs[1]) and files(out / "icp/seed-0/earlier/steps-6") == files(
        runs[0] / "icp/seed-0"
    )


def test_what_cannot_be_extended_is_refused_and_left_alone(runs, discs, tmp_path):
    out = shutil.copytree(runs[0], tmp_path / "out")
    for options, cause in (
        ({"steps": 10}, "Add --extend"),
        ({"steps": 10, "extend": True, "beta": 3}, "beta was"),
        ({"steps": 3, "extend": True}, "steps was 6"),
        ({"steps": 10, "extend": True, "seed": 1}, "no run to extend"),
    ):
        with pytest.raises(icp.UserError, match=cause):
            icp.train("folder", data=discs, out=out, **SMALL | options)
    shutil.rmtree(out / "icp/seed-0/state")
    with pytest.raises(icp.UserError, match="--init-from"):
        icp.train("folder", data=discs, out=out, steps=10, extend=True, **SMALL)
    assert files(out / "icp/seed-0") == files(runs[0] / "icp/seed-0")


def test_an_extended_run_is_repeated_from_its_config(runs, discs, tmp_path):
    icp.train("folder", data=discs, out=tmp_path, config=runs[1] / "icp/seed-0/config.json")
    assert weights(tmp_path) == weights(runs[1])


def test_toml_sets_anything_flags_win_and_the_run_repeats_from_its_own_config(discs, tmp_path):
    (tmp_path / "run.toml").write_text(TOML, encoding="utf-8-sig")
    common = ["train", "folder", "--data", str(discs), "--device", "cpu", "--config"]
    main([*common, str(tmp_path / "run.toml"), "--steps", "4", "--out", str(tmp_path / "a")])
    model = icp.load(tmp_path / "a/custom/seed-0")
    wanted = {"optimiser": "sgd", "drops": [2], "kl_weight": 0.1, "shift": 0.25, "lr": 1e-4, "steps": 4}
    assert wanted.items() <= model.info["training"].items() and [part.width for part in model.parts] == [3, 2]
    main([*common, str(tmp_path / "a/custom/seed-0/config.json"), "--out", str(tmp_path / "b")])
    assert weights(tmp_path / "b", "custom") == weights(tmp_path / "a", "custom")


def test_every_bundled_config_gives_its_own_settings():
    from icp_app.registry import BUNDLED

    for path in BUNDLED.glob("*/*/config.json"):
        saved = icp.load(path.parent).info["training"]
        (each,) = plan(saved["recipe"], config=path, data="photos")
        assert each.config == replace(type(each.config).from_json(saved), unrecorded=()), path


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('optimizer = "sgd"', "nearest is 'optimiser'"),
        ('optimiser = "lion"', "Use one of adam, sgd, muon"),
        ('mirror = "no"', "true or false"),
        ("steps = true", "cannot be true"),
        ("steps = ", "not TOML"),
        ('[[parts]]\nname = "a"\nwidht = 2', "nearest is 'width'"),
    ],
)
def test_a_wrong_config_is_refused(tmp_path, text, cause):
    (tmp_path / "run.toml").write_text(text)
    with pytest.raises(icp.UserError, match=cause):
        plan("dsprites", config=tmp_path / "run.toml")


def test_a_sweep_takes_every_combination_and_names_what_varies():
    plans = plan("dsprites", method="icp", gamma=(0, 2), z_width=(3, 4), lr=(0.1, 1e-5), alpha=7)
    assert len({each.folder for each in plans}) == len({each.config for each in plans}) == 8
    last = plans[-1].config
    assert plans[-1].folder.parts[2] == "gamma-2_z-width-4_lr-1e-05"
    assert (last.gamma, last.parts[0].width, last.lr, last.alpha) == (2, 4, 1e-5, 7)


@pytest.mark.skipif(torch.backends.mps.is_available(), reason="needs a machine without MPS")
def test_a_device_that_is_not_there_is_refused(discs, tmp_path):
    with pytest.raises(icp.UserError, match="no mps device"):
        icp.train("folder", data=discs, out=tmp_path, device="mps", **SMALL)


def test_another_tracker_gets_the_settings_and_every_term(discs, tmp_path, monkeypatch):
    from accelerate import tracking

    seen = []

    class Notebook(tracking.GeneralTracker):
        name, requires_logging_directory, tracker = "notebook", False, None

        def __init__(self, run_name):
            seen.append(run_name)

        def store_init_configuration(self, values):
            seen.append(values)

        def log(self, values, step):
            seen.append((step, values))

    monkeypatch.setitem(tracking.LOGGER_TYPE_TO_CLASS, "notebook", Notebook)
    with pytest.raises(icp.UserError, match="no tracker 'wand'"):
        icp.train("folder", data=discs, out=tmp_path, steps=2, log_with="wand", **SMALL)
    icp.train("folder", data=discs, out=tmp_path, steps=2, log_with="notebook", **SMALL)
    name, settings, (step, terms), *_ = seen
    assert name.endswith("icp-seed-0") and settings["steps"] == 2 and step == 1 and "independence/y" in terms
    assert list((tmp_path / "icp/seed-0/logs").iterdir())
