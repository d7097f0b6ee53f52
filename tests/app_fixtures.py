"""Tiny models, a running app and a browser, shared by the app's tests."""

import base64
import io
import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import numpy as np
from forked import Forked
from icp_app.photos import examples
from PIL import Image
from playwright.sync_api import expect

import icp
from icp.model.files import write_model
from icp.model.latents import Latents

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
OPENING = slice(2, 3)  # the example that `tiny_models` makes the most typical
MARKUP = "<img src=x onerror=window.ran=1> ${window.ran=1} {{x}} `</select> [a](b)"
PORTRAITS = {"Eileen Collins": ((226, 98), 179), "Grace Hopper": ((262, 183), 376)}  # centre and width of the frame

expect.set_options(timeout=30_000)


def draw_photos(folder):
    random = np.random.default_rng(0)
    for label in ("red", "blue"):
        (folder / label).mkdir(parents=True)
        for number in range(24):
            Image.fromarray(random.integers(0, 255, (4, 4, 3), np.uint8)).save(folder / label / f"{number}.png")
    return folder


def paint(path, seed):
    blocks = np.random.default_rng(seed).integers(0, 255, (3, 4, 3), np.uint8)
    Image.fromarray(blocks).resize((64, 48), Image.Resampling.BICUBIC).save(path)
    return path


@contextmanager
def editing(model):
    """A model's config, with all of its latents in it, to change in place."""
    loaded, config = icp.load(model), json.loads((model / "config.json").read_text())
    config["latents"] = asdict(loaded.latents)
    yield config
    loaded.latents = Latents.from_json(config["latents"])
    write_model(loaded, model)
    (model / "config.json").write_text(json.dumps(config | {"latents": loaded.latents.stored()[0]}))


def tiny_models(base):
    """a: ICP and β-VAE, marked as face models. b: classifiers. c: three parts, unfinished, with markup for names."""
    root, data = base / "app-models", draw_photos(base / "app-photos")
    options = {"data": data, "steps": 3, "image_size": 16, "batch_size": 8}
    icp.train("folder", out=root / "a", z_width=4, y_width=2, **options)
    icp.train("folder", out=root / "b", classify=True, **options)
    parts = [icp.Part("u", 30, "bottleneck"), icp.Part("v", 2, "infomax"), icp.Part("w", 2)]
    icp.train("folder", out=root / "c", parts=parts, **options)
    for method in ("icp", "beta-vae"):
        with editing(root / "a" / method / "seed-0") as config:
            config["preprocessing"] |= {"faces": True, "crop": 148 / 178}
            for dimension in config["latents"]["dimensions"]:
                index = dimension["index"]
                dimension |= {"low": -30, "high": 30, "effect": index / 100, "visible": index > 0}
            config["latents"]["examples"][2] = [dimension["mean"] for dimension in config["latents"]["dimensions"]]
            vector = [20] * len(config["latents"]["dimensions"])
            config["latents"]["directions"] = [{"name": "smile", "vector": vector, "strength": 0.9, "effect": 0.1}]
    with editing(root / "c/custom/seed-0") as config:
        config["data"] |= {"description": MARKUP, "terms": MARKUP}
        config["run"] |= {"command": MARKUP, "hardware": MARKUP}
        for dimension in config["latents"]["dimensions"]:
            dimension["visible"] = True
        config["latents"]["dimensions"][0]["name"] = MARKUP
    (root / "c/custom/seed-0/metrics.json").unlink()
    return root


@contextmanager
def running(command, env=None, **options):
    """The URL of the app that `command` starts."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env or os.environ, **options) as process:
        try:
            urls = [word for word in process.stdout.readline().split() if word.startswith("http")]
            assert urls, "the app did not start"
            yield urls[0]
        finally:
            process.terminate()


@contextmanager
def serving(*flags, env=None):
    """The URL of `icp-app FLAGS`."""
    app = Forked("icp_app.cli", *flags, env=env)
    try:
        while "Ctrl-C" not in app.stdout:
            assert app.process.is_alive(), app.stderr
            time.sleep(0.1)
        yield re.search(r"http\S+", app.stdout)[0]
    finally:
        app.process.terminate()
        app.wait()


@contextmanager
def visiting(browser, url):
    """A page of the app, which must throw no error and ask no other host."""
    requests, errors = [], []
    with browser.new_page() as page:
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        settled(page)
        yield page
    assert [each for each in requests if not each.startswith((url, "data:", "blob:"))] == []
    assert errors == []


def settled(page):
    """Explore's picture, once every request has been answered."""
    return page.wait_for_selector("#explore[aria-busy=false] .picture[aria-busy=false]").get_attribute("src")


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    tab = page.locator(f"#{name.lower()}")
    expect(tab).to_have_attribute("aria-busy", "false")
    return tab


def upload(place, path, tab=None):
    place.locator("input[type=file]").first.set_input_files(path)
    expect(tab or place).to_have_attribute("aria-busy", "false")


def menu(tab):
    return tab.page.locator(f"#{tab.get_attribute('id')}-menu input")


def captions(tab):
    menu(tab).click()
    found = [each.get_attribute("aria-label") for each in tab.page.get_by_role("option").all()]
    menu(tab).blur()
    return found


def choose(tab, text, wait=True):
    menu(tab).click()
    options = tab.page.get_by_role("option").filter(has_text=text)
    exact = options.and_(tab.page.get_by_role("option", name=text, exact=True))  # one caption may begin another
    options.first.wait_for()
    (exact if exact.count() else options).first.click()
    if wait:
        shows = "([root, text]) => root.menu.choices.some(([n, key]) => key == root.menu.value && n.includes(text))"
        tab.page.wait_for_function(shows, arg=[tab.element_handle(), text])
        expect(tab).to_have_attribute("aria-busy", "false")


def saved(page, button):
    """The picture that a button downloads."""
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return Image.open(download.value.path())


def group_photo(width, tilt=0):
    """1800×1200, with three rows of five faces whose frames are `width` px wide. Also each one's centre."""
    photo, centres = Image.new("RGB", (1800, 1200), "grey"), []
    for number in range(15):
        name, (x, y), side = list(PORTRAITS)[number % 2], *PORTRAITS[list(PORTRAITS)[number % 2]]
        reach, size = 0.8 * side, round(1.6 * width)
        face = examples.photo(name).picture.crop((x - reach, y - reach, x + reach, y + reach)).resize((size, size))
        centres.append(complex(180 + 360 * (number % 5), 200 + 400 * (number // 5)))
        corner = round(centres[-1].real - size / 2), round(centres[-1].imag - size / 2)
        photo.paste(face.rotate(tilt * (-1) ** (number // 2), Image.Resampling.BICUBIC, fillcolor="grey"), corner)
    return photo, centres


def pixels(uri):
    """A data URI -> C×H×W in [0, 1]."""
    image = Image.open(io.BytesIO(base64.b64decode(uri.split(",")[1])))
    return np.atleast_3d(image).transpose(2, 0, 1) / 255


def same(uri, image):
    return np.abs(pixels(uri) - np.asarray(image)).max() < 0.6 / 255
