"""The two promises: a release's programs keep working, and its models and runs open whole. See recording.py."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
import recording
import torch
import tyro
from app_fixtures import paint, serving
from gradio_client import Client, handle_file
from toys import ROOT

import icp
from icp.cli import main
from icp.config.options import Options
from icp.training.runs.planning import plan

RELEASES = sorted((ROOT / "tests/released").iterdir())
on_a_cpu = pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU draws other noise")


def read(release, name):
    return json.loads((release / f"{name}.json").read_text())


def recorded(name):
    cases = [(release, key, value) for release in RELEASES for key, value in read(release, name).items()]
    return pytest.mark.parametrize(("release", "key", "was"), cases, ids=[f"{r.name}:{key}" for r, key, _ in cases])


def assert_close(found, expected, tolerance):
    """Sketches of tensors, each within a share of the tensor's length."""
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        assert found[name] == pytest.approx(values, abs=tolerance * values[0]), name


def holds(new, old):
    """Whether `new` has all of `old`. It may have more keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old


@pytest.fixture(scope="module")
def waves(tmp_path_factory):
    return recording.write_waves(tmp_path_factory.mktemp("waves"))


@recorded("signatures")
def test_a_call_that_worked_still_binds(release, key, was):
    now = recording.signature(key)
    assert [each for each in was if each not in now] == []
    positional = [each for each in was if each[1].startswith("POSITIONAL")]
    assert now[: len(positional)] == positional
    assert [name for name, kind, default in now if default is None and [name, kind, default] not in was] == []


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_public_names_stay_public(release):
    assert set(read(release, "signatures")) <= {*recording.public_names(), *recording.CALLABLES}


@recorded("flags")
def test_a_command_keeps_its_flags(release, key, was):
    assert was and set(was) <= set(recording.flags(key))


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_preset_keeps_its_settings(release):
    for command, was in read(release, "settings").items():
        _, _, recipe, *flags = shlex.split(command)
        (each,) = plan(recipe, tyro.cli(Options, args=[*flags, "--preset", was["preset"]]))
        if was["beta"] < was["kl_weight"] and "-tc" in was["parts"][0]["constraint"]:
            del was["kl_weight"]  # a corrected fault: it rewarded total correlation
        assert {name: value for name, value in each.settings.to_json().items() if name in was} == was, command


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_the_http_api_keeps_its_routes_fields_and_captions(release, tmp_path):
    photo = handle_file(paint(tmp_path / "photo.png", 0))
    with serving() as url:
        now, client = recording.routes(url), Client(url, verbose=False, analytics_enabled=False)
        for route, was in read(release, "routes").items():
            assert now[route]["parameters"][: len(was["parameters"])] == was["parameters"]
            assert now[route]["returns"] == was["returns"]
            for caption in was["models"]:
                reply = client.predict(photo, model=caption, api_name=route)
                details = reply[1] if route == "/classify" else reply
                assert caption.startswith(" and ".join(each["title"] for each in details["models"]))
                fields = {"probabilities"} if route == "/classify" else {"reconstruction", "mse", "ssim", "kl"}
                assert "input" in details and {"parts", *fields} <= details["models"][0].keys()


@recorded("outputs")
def test_a_bundled_model_answers_as_it_did(release, key, was):
    assert_close(recording.outputs(ROOT / "app/checkpoints" / key), was, 1e-4)


@recorded("outputs")
def test_a_bundled_model_is_saved_again_whole(release, key, was, tmp_path):
    folder = ROOT / "app/checkpoints" / key
    model = icp.load(folder)
    model.save(tmp_path / "copy")
    before, after = (json.loads(Path(each, "config.json").read_text()) for each in (folder, tmp_path / "copy"))
    assert model.info == {name: before[name] for name in ("data", "training", "run")}
    assert model.metrics == json.loads((folder / "metrics.json").read_text())
    assert holds(after, before | {"format_version": after["format_version"]})


@on_a_cpu
@recorded("steps")
def test_a_step_has_the_same_terms_and_gradients(release, key, was, waves, tmp_path, monkeypatch):
    monkeypatch.setattr("icp.training.launch.READING", 1)  # the release's split, and so its first batch
    task, method = key.split("/")
    now = recording.first_step(waves, tmp_path, method, task == "classify", config={"correlation": "mixture"})
    assert now["terms"] == pytest.approx(was["terms"], rel=1e-4, abs=1e-5)
    assert_close(now["gradients"], was["gradients"], 1e-3)


@on_a_cpu
@recorded("finished")
def test_a_stopped_run_resumes_with_its_own_command(release, key, was, waves, tmp_path, capsys):
    out = shutil.copytree(release / "stopped" / key, tmp_path / "out")
    main(recording.stopped_command(key, waves, out))
    assert "from step 20" in capsys.readouterr().err
    assert_close(recording.outputs(next(out.glob("*/seed-0"))), was, 0.03)
