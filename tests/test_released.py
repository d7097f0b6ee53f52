"""The two promises: a release's programs keep working, and its models and runs open whole. See recording.py."""

import json
import re
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import recording
import torch
from app_fixtures import paint, serving
from gradio_client import Client, handle_file
from toys import ROOT

import icp
from icp.model.files import write_model

RELEASES = sorted((ROOT / "tests/released").iterdir())
on_a_cpu = pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU draws other noise")


def read(release, name):
    return json.loads((release / f"{name}.json").read_text())


def recorded(name, by_value=True):
    """What every release recorded under `name`. A case that a later release repeats is run once."""
    cases = {}
    for release in (each for each in RELEASES if (each / f"{name}.json").exists()):
        for key, value in read(release, name).items():
            cases[key, by_value and json.dumps(value)] = release, key, value
    ids = [f"{release.name}:{key}" for release, key, _ in cases.values()]
    return pytest.mark.parametrize(("release", "key", "was"), cases.values(), ids=ids)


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
def data(tmp_path_factory):
    return recording.write_data(tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="module")
def app():
    with serving() as url:
        yield url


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


def test_a_preset_of_release_1_keeps_its_settings():
    """Its commands are given their preset, since the default has changed."""
    commands = {}
    for command, was in read(RELEASES[0], "settings").items():
        commands.setdefault(re.sub(r" --method \S+", f" --preset {was['preset']}", command), []).append(was)
    for command, runs in commands.items():
        for now, was in zip(
            recording.planned(f"{command} --method {' '.join(was['method'] for was in runs)}"), runs, strict=True
        ):
            if was["beta"] < was["kl_weight"] and "-tc" in was["parts"][0]["constraint"]:
                del was["kl_weight"]  # a corrected fault: it rewarded total correlation
            assert holds(now, was), command


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda path: path.name)
def test_a_command_keeps_its_settings(release):
    for command, runs in read(release, "settings").items():
        named = " --preset sharp" if runs[0]["preset"] == "sharp" else ""  # the one default that has changed since
        for now, was in zip(recording.planned(command + named), runs, strict=True):
            was["teaching"] = 0.0  # a new run has the drawn edits only if it asks; a stopped one keeps them, as below
            assert {name: now[name] for name in was} == was, command


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_the_http_api_keeps_its_routes_fields_and_captions(release, app, tmp_path):
    photo = handle_file(paint(tmp_path / "photo.png", 0))
    now, client = recording.routes(app), Client(app, verbose=False, analytics_enabled=False)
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


@recorded("edits")
def test_a_bundled_model_edits_as_it_did(release, key, was):
    assert_close(recording.edits(ROOT / "app/checkpoints" / key), was, 1e-4)


@recorded("outputs", by_value=False)
def test_a_bundled_model_is_saved_again_whole(release, key, was, tmp_path):
    folder = ROOT / "app/checkpoints" / key
    model = icp.load(folder)
    write_model(model, tmp_path / "copy")
    before, after = (json.loads(Path(each, "config.json").read_text()) for each in (folder, tmp_path / "copy"))
    assert model.info == {name: before[name] for name in ("data", "training", "run")}
    assert model.metrics == json.loads((folder / "metrics.json").read_text())
    again = icp.load(tmp_path / "copy")
    assert holds(after | {"latents": asdict(again.latents)}, before | {"format_version": after["format_version"]})
    assert np.array_equal(again.learned_from, model.learned_from) and again.variant is model.variant
    assert all(map(torch.equal, again.state_dict().values(), model.state_dict().values()))
    assert len((tmp_path / "copy/config.json").read_text().splitlines()) < 200


@on_a_cpu
@recorded("steps")
def test_a_step_has_the_same_terms_and_gradients(release, key, was, data, tmp_path, monkeypatch):
    forced = {}
    if release.name == "1":  # its split, and so its first batch, and its estimate of total correlation
        monkeypatch.setattr("icp.training.launch.READING", 1)
        forced = {"config": {"correlation": "mixture"}}
    now = recording.first_steps(data, tmp_path, key, **forced)
    assert now["terms"] == pytest.approx(was["terms"], rel=1e-4, abs=1e-5)
    assert_close(now["gradients"], was["gradients"], 1e-3)


@on_a_cpu
@recorded("finished")
def test_a_stopped_run_resumes_with_its_own_command(release, key, was, data, tmp_path, capsys):
    folder = recording.resume(key, release / "stopped" / key, data, tmp_path / "out")
    assert f"from step {recording.halfway(key)}." in capsys.readouterr().err
    assert_close(recording.outputs(folder), was, 0.03)
