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
from icp.model.latents import Dimension, Direction, Latents

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
OPENING = slice(2, 3)  # the example that `tiny_models` makes the most typical
MARKUP = "<img src=x onerror=window.ran=1> ${window.ran=1} {{x}} `</select> [a](b)"
PORTRAITS = {"Eileen Collins": ((226, 98), 179), "Grace Hopper": ((262, 183), 376)}  # centre and width of the frame

PATIENCE = 120_000  # milliseconds, for a machine under load

expect.set_options(timeout=PATIENCE)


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
    latents = config["latents"]
    dimensions = [Dimension(**each) for each in latents["dimensions"]]
    directions = [Direction(**each) for each in latents["directions"]]
    loaded.latents = Latents(dimensions, directions, latents["examples"])
    write_model(loaded, model)
    (model / "config.json").write_text(json.dumps(config | {"latents": loaded.latents.stored()[0]}))


def tiny_models(base):
    """a: ICP and β-VAE, marked as face models. b: classifiers. c: three parts, unfinished, with markup for names."""
    root, data = base / "app-models", draw_photos(base / "app-photos")
    options = {"data": data, "steps": 3, "image_size": 16, "batch_size": 8}
    plain = {"preset": "quick", "prior_steps": 0}
    icp.train("folder", out=root / "a", z_width=4, y_width=2, **plain, **options)
    icp.train("folder", out=root / "b", classify=True, **options)
    parts = [icp.Part("u", 30, "bottleneck"), icp.Part("v", 2, "infomax"), icp.Part("w", 2)]
    icp.train("folder", out=root / "c", parts=parts, **plain, **options)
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
        page.set_default_timeout(PATIENCE)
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
    tab.evaluate("() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))")  # for it to notice
    expect(tab).to_have_attribute("aria-busy", "false")
    return tab


def upload(place, path, tab=None):
    place.locator("input[type=file]").first.set_input_files(path)
    expect(tab or place).to_have_attribute("aria-busy", "false")


def menu(tab, name="model"):
    return tab.locator(f"select[name={name}]")


def named(tab):
    """What both menus show."""
    return tuple(menu(tab, name).evaluate("menu => menu.selectedOptions[0].text") for name in ("data", "model"))


def entries(tab, name="model"):
    return menu(tab, name).locator("option").all_text_contents()


def choose(tab, data=None, model=None, wait=True):
    """In each menu, the entry that is this text, or else the first that contains it."""
    for name, text in (("data", data), ("model", model)):
        if text:
            expect(menu(tab, name)).to_contain_text(text)
            found = [each for each in entries(tab, name) if text in each]
            if (label := text if text in found else found[0]) not in named(tab):
                menu(tab, name).select_option(label=label)
            if wait:
                expect(tab).to_have_attribute("aria-busy", "false")


def undo_all(tab):
    """Back to how the page opened, which is quicker than opening it again."""
    tab.evaluate("""async (tab) => {
      do {
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "z", ctrlKey: true, bubbles: true }));
        await new Promise((resolve) => setTimeout(resolve));
      } while (tab.querySelector("[data-action=undo]").ariaDisabled === "false");
    }""")


def mixed(tab):
    """The pictures of the mix, once they are those of the choices: A, both crossings, and B."""
    expect(tab).to_have_attribute("aria-busy", "false")
    expect(tab.locator("[data-slot=crossings]")).to_have_js_property("inert", False)
    return [each.get_attribute("src") for each in tab.locator(".crossings img").all()]


def slider(page, name):
    return page.get_by_role("slider", name=name, exact=True)


def show(tab, view):
    tab.get_by_text(view, exact=True).click()


def saved(tab, entry):
    """The picture that an entry of the Save menu downloads."""
    tab.get_by_text("Save", exact=True).click()
    with tab.page.expect_download(timeout=PATIENCE) as download:
        tab.get_by_text(entry, exact=True).click()
    return Image.open(download.value.path())


@contextmanager
def holding(page, name, refuse=False):
    """The page's calls of one function, which wait in this list until the block ends, or else fail."""
    held, pattern = [], f"**/tabs/*/{name}"
    page.route(pattern, lambda route: route.abort() if refuse else held.append(route))
    try:
        yield held
    finally:
        page.unroute(pattern)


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
