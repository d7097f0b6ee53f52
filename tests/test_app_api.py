"""The app's HTTP API, and its server."""

import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit
from urllib.request import urlopen

import numpy as np
import psutil
import pytest
from app_fixtures import BIN, PATIENCE, paint, pixels, same
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image
from portraits import P3, difference, portrait
from toys import blocks

import icp


@pytest.fixture(scope="module")
def model(app_models):
    return icp.load(app_models / "a/icp/seed-0")


@pytest.fixture
def photo(tmp_path):
    return paint(tmp_path / "photo.png", 0)


@pytest.fixture(scope="module")
def client(app_url):
    return Client(app_url, verbose=False, analytics_enabled=False, httpx_kwargs={"timeout": PATIENCE / 1000})


def test_classify_and_compare_take_an_image_alone(client, app_models, model, photo):
    found = client.view_api(return_format="dict")
    assert set(found["named_endpoints"]) == {"/classify", "/compare", "/edit", "/sample"}
    assert not found["unnamed_endpoints"]
    classifier = icp.load(app_models / "b/icp/seed-0")
    label, _ = client.predict(handle_file(photo), api_name="/classify")
    expected = dict(zip(classifier.labels, classifier.classify(photo)[0].tolist(), strict=True))
    assert {each["label"]: each["confidence"] for each in label["confidences"]} == pytest.approx(expected)

    first, second = client.predict(handle_file(photo), api_name="/compare")["models"]
    decoded = model.decode(model.encode(photo))
    assert (first["title"], second["title"]) == ("ICP", "β-VAE") and same(first["reconstruction"], decoded[0])
    assert first["mse"] == pytest.approx(icp.metrics.mse(model.prepare(photo), decoded)[0])
    mean, std = (each[0, model.span("z")] for each in model.posterior(photo))
    kl = ((mean**2 + std**2 - 1) / 2 - std.log()).sum().item()
    assert first["kl"] == first["parts"]["z"]["kl"] == pytest.approx(kl, abs=1e-5) and "kl" not in first["parts"]["y"]
    assert client.predict(handle_file(photo), find_face=False, api_name="/compare")["face_found"] is None


def test_twenty_callers_at_once_each_get_their_own_answer(client, model, tmp_path):
    paths = [paint(tmp_path / f"{seed}.png", seed) for seed in range(10)] * 2
    with ThreadPoolExecutor(20) as pool:
        replies = list(pool.map(lambda path: client.predict(handle_file(path), api_name="/compare"), paths))
    assert all(same(reply["input"], model.prepare(path)[0]) for reply, path in zip(replies, paths, strict=True))


def test_awkward_files_give_the_clean_files_result(client, model, photo, tmp_path):
    def seen(image, name, **options):
        image.save(tmp_path / name, **options)
        return pixels(client.predict(handle_file(tmp_path / name), find_face=False, api_name="/compare")["input"])

    clean = Image.open(photo)
    grey, palette, red = clean.convert("L"), clean.quantize(), Image.new("RGB", (64, 48), "red")
    exif = Image.Exif()
    exif[0x0112] = 6
    panorama = Image.new("RGB", (20_064, 48))
    panorama.paste(clean, (10_000, 0))
    cases = [
        (clean, clean.rotate(90, expand=True), "turned.jpg", {"exif": exif, "quality": 98}),
        (Image.new("RGB", (9, 9), "white"), Image.new("RGBA", (9, 9), (255, 0, 0, 0)), "clear.png", {}),
        (grey.convert("RGB"), grey, "grey.png", {}),
        (grey, Image.fromarray(np.asarray(grey).astype(np.uint16) * 257), "deep.png", {}),
        (clean, clean.convert("CMYK"), "print.tif", {}),
        (palette.convert("RGB"), palette, "moving.gif", {"save_all": True, "append_images": [red]}),
        (clean, clean, "web.webp", {"lossless": True}),
        (clean, clean, "phone.heic", {"quality": 95}),
        (red, red.resize((1, 1)), "dot.png", {}),
        (clean, panorama, "wide.png", {}),
    ]
    for plain, awkward, name, options in cases:
        assert np.abs(model.prepare(plain)[0].numpy() - seen(awkward, name, **options)).mean() < 0.015, name


def test_the_api_names_the_cause_of_a_refusal(client, tmp_path):
    (tmp_path / "notes.txt").write_text("not a picture")
    Image.new("1", (12_000, 11_000)).save(tmp_path / "vast.png")
    for name, cause in (("notes.txt", "not an image"), ("vast.png", "120 megapixels")):
        with pytest.raises(AppError, match=cause):
            client.predict(handle_file(tmp_path / name), api_name="/classify")


def test_a_photo_is_edited_as_in_python(client, photo, tmp_path):
    faces, pair = icp.load("bundled:celeba"), Image.new("RGB", (800, 400))
    pair.paste(portrait())
    pair.paste(portrait().resize((640, 320)), (500, 0))
    pair.save(path := tmp_path / "pair.png", icc_profile=P3)
    for face in (1, "all"):
        reply = client.predict(handle_file(path), {"eyeglasses": 1}, "bundled:celeba", face, api_name="/edit")
        result = Image.open(urlopen(reply["image"]))
        assert difference(result, faces.edit_photo(path, {"eyeglasses": 1}, face=face)).max() <= 1
        assert result.info["icc_profile"] == P3 and [x > 500 for x, _ in reply["faces"]] == [False, True]
    for file, attributes, options, cause in (
        (photo, {"smiling": 1}, {}, "No face was found"),
        (path, {"smilng": 1}, {}, "Did you mean 'smiling'"),
        (path, {"<b>": 1}, {}, "&lt;b&gt;"),
        (path, ["smiling"], {}, "must be an object"),
        (path, {}, {"face": 2}, "no face 2"),
        (path, {}, {"model": "bundled:celba"}, "Did you mean 'bundled:celeba'"),
        (path, {}, {"model": "bundled:cifar10"}, "no model for this endpoint"),
    ):
        with pytest.raises(AppError, match=cause):
            client.predict(handle_file(file), attributes, **{"model": "bundled:celeba"} | options, api_name="/edit")


def test_samples_are_those_of_python(client, model):
    assert same(client.predict(api_name="/sample")["images"][7], model.decode(model.sample(8, seed=0))[7])
    faces = icp.load("bundled:celeba")
    attributes = {"bangs": 1} if faces.prior else {}
    reply = client.predict(2, attributes, "bundled:celeba", seed=3, api_name="/sample")
    wanted = faces.decode(faces.sample(2, seed=3, attributes=attributes))
    assert all(same(*pair) for pair in zip(reply["images"], wanted, strict=True))
    assert reply["attributes"] == faces.attributes


def test_sample_quotes_its_own_limits_and_takes_whole_floats(client):
    assert len(client.predict(2.0, seed=3.0, api_name="/sample")["images"]) == 2
    for options, cause in (
        ({"count": 2.5}, "count .* from 1 to 64,"),
        ({"count": 65}, "from 1 to 64,"),
        ({"seed": -1}, "seed .* from 0 to 18,446,"),
    ):
        with pytest.raises(AppError, match=cause):
            client.predict(**options, api_name="/sample")


def test_a_bundled_name_brings_its_partner(client, photo):
    def titles(reply):
        return [each["title"] for each in reply["models"]]

    assert titles(client.predict(handle_file(photo), "bundled:dsprites", api_name="/compare")) == ["ICP-TC", "β-VAE"]
    _, details = client.predict(handle_file(photo), "bundled:cifar10/baseline", api_name="/classify")
    assert titles(details) == ["Baseline", "ICP"]


def test_it_listens_on_loopback_alone(app_url):
    sockets = psutil.net_connections("tcp")
    assert {s.laddr.ip for s in sockets if s.status == "LISTEN" and s.laddr.port == urlsplit(app_url).port} == {
        "127.0.0.1"
    }


def test_a_busy_port_exits_2(app_models):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [BIN / "icp-app", "--models", app_models / "b", "--port", str(taken.getsockname()[1])]
        done = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert done.returncode == 2 and re.search("in use.*--port", done.stderr) and "Traceback" not in done.stderr


def test_the_docs_example_runs(app_url, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    paint("cat.jpg", 0)
    portrait().save("portrait.jpg")
    (example,) = blocks("app")
    exec(example.replace('"http://127.0.0.1:7860"', f"{app_url!r}, analytics_enabled=False"), {})
    assert "β-VAE" in capsys.readouterr().out and Image.open("edited.jpg").size == portrait().size
