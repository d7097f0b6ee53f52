"""Inspect in a real browser: the map of a user's pictures, who may see them, and the plain answers."""

import json
import os
import shutil
import threading
from contextlib import suppress
from types import SimpleNamespace

import httpx
import numpy as np
import pytest
from app_fixtures import PATIENCE, choose, open_tab, pixels, serving
from icp_app import cli, jobs
from icp_app.registry import BUNDLED
from icp_app.ui import findings
from PIL import Image
from playwright.sync_api import expect
from proxy import NGINX, proxying
from toys import COLOURS, draw_discs

import icp

MARKUP = "<img src=x onerror=window.ran=1>"
CAUTION = "These are too few images to trust dependence of z."
PIXEL = "(canvas, [x, y]) => [...canvas.getContext('2d').getImageData(x, y, 1, 1).data]"


def copy_with_scores(bundled, folder, change):
    shutil.copytree(BUNDLED / bundled, folder)
    scores = json.loads((folder / "metrics.json").read_text())
    change(scores)
    (folder / "metrics.json").write_text(json.dumps(scores))
    return folder


def always_the_first_class(scores):
    """2,100 pictures of one class and 200 of another. Each part predicts about 70% of the other."""
    confusion = np.zeros((10, 10), int)
    confusion[:2, 0] = 2100, 200
    found = {"accuracy": 21 / 23, "balanced_accuracy": 0.5, "commonest_class": 21 / 23}
    scores |= found | {"confusion": confusion.tolist(), "cautions": []}
    scores["parts"]["z"] |= found | {"dependence": 0.68}
    scores["parts"]["y"] |= found | {"dependence": 0.72}


def doubtful(scores):
    del scores["mean_picture_mse"]
    scores["cautions"] = [CAUTION]
    for own in scores["parts"].values():
        own["dependence"] = 0.01


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    root = tmp_path_factory.mktemp("inspect")
    folder = draw_discs(root / "holiday", each=12)
    (folder / MARKUP).mkdir()
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8))
    for name in (MARKUP, "copy"):
        noise.save(folder / MARKUP / f"{name}.png")
    with suppress(OSError):  # where a name need not be text
        os.rename(folder / "red/0.png", os.fsencode(folder) + b"/red/\xff.png")
    sorter = copy_with_scores("cifar10/icp", root / "sorter", always_the_first_class)
    sprites = copy_with_scores("dsprites-2/icp-tc", root / "doubtful", doubtful)
    faces = shutil.copytree(next(BUNDLED.glob("celeba*/icp")), root / "sharp")
    with serving("--models", sorter, sprites, faces, "--data", folder) as url:
        yield SimpleNamespace(url=url, folder=folder, collection=icp.Collection(icp.load(sorter), folder))


@pytest.fixture(scope="module")
def visit(browser, app):
    """One page for all of these tests, which throws no error, asks no other host and runs no name."""
    requests = []
    errors = []
    with browser.new_page() as page:
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.set_default_timeout(PATIENCE)
        page.emulate_media(reduced_motion="reduce")
        page.goto(app.url)
        expect(page.locator("#inspect .atlas")).to_be_visible()
        yield page
        assert page.evaluate("window.ran") is None
    assert [each for each in requests if not each.startswith((app.url, "data:", "blob:"))] == []
    assert errors == []


def inspecting(page, data):
    page.set_viewport_size({"width": 1280, "height": 900})
    tab = open_tab(page, "Inspect")
    choose(tab, data)
    return mapped(tab)


def mapped(tab):
    expect(tab.locator(".atlas")).to_have_attribute("aria-busy", "false")
    tab.evaluate("() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return tab


def places(tab, cells):
    """Where the middle of each cell lies on the canvas while the whole map fits it, and a cell's side."""
    size = np.array(tab.locator("canvas").evaluate("canvas => [canvas.clientWidth, canvas.clientHeight]"))
    grid = cells.max(0) + 1
    side = min(size / (grid + 1))
    return size / 2 + (cells + 0.5 - grid / 2) * side, side


def lay_out(tab, choice):
    """Another choice comes first, since the page asks only at a change."""
    tab.locator("[data-slot=layouts]").get_by_text("y" if choice == "z" else "z", exact=True).click()
    mapped(tab)
    with tab.page.expect_response(lambda reply: reply.url.endswith("/layout") and "cells" in reply.json()) as reply:
        tab.locator("[data-slot=layouts]").get_by_text(choice, exact=True).click()
    mapped(tab)
    return np.array(reply.value.json()["cells"])


def click(tab, place):
    tab.locator("canvas").click(position={"x": place[0], "y": place[1]})
    return mapped(tab).locator("aside .name").inner_text()


def test_the_map_shows_every_picture_in_its_place_and_a_click_its_neighbours(visit, app):
    tab = inspecting(visit, "sorter")
    collection = app.collection
    expect(tab.locator(".atlas")).to_contain_text("38 pictures from holiday")
    cells = lay_out(tab, "z")
    middles, side = places(tab, cells)
    canvas = tab.locator("canvas")
    canvas.press("Escape")
    mapped(tab)
    frames = {}
    for row, label in enumerate(collection.labels["label"]):
        frames.setdefault(label, set()).add(tuple(canvas.evaluate(PIXEL, list(middles[row] - [0.47 * side, 0]))))
        seen = collection.images([row])[0, :, 13:18, 13:18].flatten(1).T * 255
        if label in COLOURS and (seen == seen[0]).all():
            assert canvas.evaluate(PIXEL, list(middles[row]))[:3] == pytest.approx(seen[0].tolist(), abs=30)
    assert [len(colours) for colours in frames.values()] == [1] * 4 and len(set.union(*frames.values())) == 4

    row = collection.names.index("green/5.png")
    assert click(tab, middles[row]) == "green/5.png"
    shown = tab.locator(".neighbours button").evaluate_all("all => all.map(each => Number(each.dataset.row))")
    assert shown == list(collection.neighbours(row, "z", 12))

    tab.locator(".legend").get_by_text("blue").click()
    assert mapped(tab).locator("canvas").evaluate(PIXEL, list(middles[row]))[3] < 100
    tab.locator(".legend").get_by_text("blue").click()
    assert not np.array_equal(lay_out(tab, "both"), cells)


def test_the_map_follows_the_wheel_a_drag_and_the_keys(visit, app):
    tab = inspecting(visit, "sorter")
    middles, _ = places(tab, lay_out(tab, "y"))
    canvas = tab.locator("canvas")
    box = canvas.bounding_box()
    corner = np.array([box["x"], box["y"]])
    middle = np.array([box["width"], box["height"]]) / 2
    anchor, other = np.argsort(np.linalg.norm(middles - middle, axis=1))[:2]
    names = [name.encode(errors="replace").decode() for name in app.collection.names]
    visit.mouse.move(*(corner + middles[anchor]))
    visit.mouse.wheel(0, -500 * np.log(2))
    doubled = 2 * middles[other] - middles[anchor]
    assert click(tab, doubled) == names[other] and click(tab, middles[anchor]) == names[anchor]
    visit.mouse.move(*(corner + doubled))
    visit.mouse.down()
    visit.mouse.move(*(corner + middle), steps=3)
    visit.mouse.up()
    expect(tab.locator("aside .name")).to_have_text(names[anchor])  # a drag chooses nothing
    canvas.press("Enter")
    expect(tab.locator("aside .name")).to_have_text(names[other])
    tab.get_by_text("Fit", exact=True).click()
    assert click(tab, middles[0]) == names[0]


def test_a_pinch_zooms_in_and_brings_sharper_thumbnails(visit):
    tab = inspecting(visit, "sharp")
    canvas = tab.locator("canvas")
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    touch = visit.context.new_cdp_session(visit)
    with visit.expect_response("**/thumbnails") as reply:
        for kind, reach in (("touchStart", 40), ("touchMove", 70), ("touchMove", 100)):
            fingers = [{"x": x - reach, "y": y}, {"x": x + reach, "y": y}]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    _, height, width = pixels(reply.value.json()["sheet"]).shape
    assert height == 128 and width < 32 * 128  # only those in sight


def test_the_lists_keep_names_as_text_and_a_picture_opens_in_other_tabs(visit, app):
    tab = inspecting(visit, "sorter")
    expect(tab.locator(".copies")).to_contain_text(f"{MARKUP}/{MARKUP}.png and {MARKUP}/copy.png")
    expect(tab.locator(".legend")).to_contain_text(MARKUP)
    tab.locator(".oddest button").first.click()
    expect(tab.locator("aside .name")).to_contain_text(MARKUP)
    assert visit.locator("img[src=x]").count() == 0
    name = tab.locator("aside .name").inner_text().rpartition("/")[2]
    for other in ("Classify", "Compare", "Explore"):
        mapped(open_tab(visit, "Inspect")).get_by_label(f"Open in {other}").click()
        chosen = visit.locator(f"#{other.lower()} .starts [aria-pressed=true]")
        expect(chosen).to_have_attribute("title", name)
        expect(chosen.locator("img")).to_be_visible()


def test_compare_offers_the_users_own_pictures_for_the_users_own_models(visit, app):
    tab = open_tab(visit, "Compare")
    choose(tab, "sharp")
    wanted = [name.encode(errors="replace").decode() for name in app.collection.names]
    offered = tab.locator(".starts .thumb").evaluate_all("all => all.map(each => each.title)")
    assert len(set(offered) & set(wanted)) == 8
    choose(tab, "Faces (CelebA)")
    expect(tab.get_by_role("button", name="Grace Hopper")).to_be_visible()


def ask(app, name, headers=None, tab="inspect", **fields):
    while True:
        reply = httpx.post(f"{app.url}tabs/{tab}/{name}", json=fields, headers=headers, timeout=PATIENCE).json()
        if "doing" not in reply:
            return reply


@pytest.mark.parametrize("header", ["X-Forwarded-For", "Origin"])
def test_a_visitor_from_elsewhere_gets_none_of_the_pictures(app, header):
    elsewhere = {header: "http://elsewhere.invalid"}
    save = ask(app, "menu")["options"][0]["save"]
    token = ask(app, "open_map", save=save, yours=True)["token"]
    assert ask(app, "picture_file", token=token, row=0)["content"]
    for name in ("open_map", "layout", "thumbnails", "choose", "picture_file"):
        reply = ask(app, name, elsewhere, save=save, yours=True, token=token, row=0, rows=[0], side=8)
        assert "only to a browser on the machine" in reply["error"]
    shown = ask(app, "show", elsewhere)
    assert not shown["map"]["hasYours"] and "holiday" not in json.dumps(shown)
    assert not any(".png" in each["name"] for each in ask(app, "show", elsewhere, tab="compare")["examples"])
    assert "holiday" not in httpx.get(f"{app.url}config").text


@pytest.mark.skipif(not NGINX, reason="needs nginx")
def test_a_proxy_on_this_machine_that_adds_no_header_gets_none_of_the_pictures(app, tmp_path):
    with proxying(tmp_path, f"location / {{ proxy_pass {app.url}; }}") as url:
        reply = httpx.post(f"{url}tabs/inspect/show", json={}, verify=False, timeout=PATIENCE).json()
    assert not reply["map"]["hasYours"]


@pytest.mark.parametrize(
    ("flags", "environment", "cause"),
    [
        (["--host", "0.0.0.0"], {}, "never leave"),
        ([], {"GRADIO_SERVER_NAME": "0.0.0.0"}, "never leave"),
        ([], {"SPACE_ID": "someone/space"}, "A Space never"),
        (["--data", "absent"], {}, "does not exist"),
    ],
)
def test_the_command_refuses_to_serve_pictures_to_others(flags, environment, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("icp_app.server.serve", lambda *_: pytest.fail("it served"))
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SystemExit):
        cli.main(["--data", str(tmp_path), *flags])
    assert cause in capsys.readouterr().err


def test_work_that_nobody_asks_after_stops_and_a_failure_is_tried_again(monkeypatch):
    monkeypatch.setattr(jobs, "PATIENCE", 0)
    monkeypatch.setattr(jobs, "UNWANTED_AFTER", -1)
    pool = jobs.Jobs(2)
    go = threading.Event()
    threads = []

    def work(report):
        threads.append(threading.current_thread())
        go.wait()
        report("Counting", 0.5)
        return 42

    with pytest.raises(jobs.Unfinished):
        pool.result("key", work)
    go.set()
    monkeypatch.setattr(jobs, "PATIENCE", None)
    with pytest.raises(jobs.Unfinished):
        pool.result("key", work)
    monkeypatch.setattr(jobs, "UNWANTED_AFTER", PATIENCE)
    assert pool.result("key", work) == pool.result("key", work) == 42 and len(threads) == 2


def test_a_classifier_is_judged_by_mean_recall_and_alike_shares_get_alike_words(visit):
    tab = inspecting(visit, "sorter")
    nothing = "Next to nothing of the class."
    expect(tab.locator(".plain")).to_have_text([nothing, nothing, "They overlap, by about 70%."])
    expect(tab.locator(".answer").first).to_contain_text("Mean recall")
    expect(tab.locator(".answer li").nth(2)).to_have_text("always the commonest class50.0%")
    assert findings.overlap({"z": 0.13, "y": 0.92}) == "92% of y follows from z, but only 13% of z from y"
    assert findings.overlap({"z": 0.33, "y": 0.37}) == "they overlap, by about 35%"
    assert findings.overlap({"z": 0.05, "y": 0.02}) == "they are nearly independent"


def test_it_claims_no_independence_against_a_caution_and_estimates_no_error(visit):
    tab = inspecting(visit, "doubtful")
    expect(tab.locator(".independence .plain")).to_have_text("These metrics cannot tell.")
    expect(tab.locator(".independence")).to_contain_text(CAUTION)
    expect(tab.locator(".answers")).not_to_contain_text("mean picture")


@pytest.mark.parametrize(
    ("data", "name", "held"), [("dSprites", "dsprites", "orientation and shape"), ("3D Faces", "faces3d", "identity")]
)
def test_bundled_models_name_what_y_holds_and_map_their_test_images(visit, data, name, held):
    tab = inspecting(visit, data)
    expect(tab.locator(".plain").nth(1)).to_have_text(f"What z leaves out, mainly {held}.")
    expect(tab.locator(".atlas")).to_contain_text("400 real test images")
    error = icp.load(f"bundled:{name}").metrics["mean_picture_mse"]
    expect(tab.locator(".answer").first).to_contain_text(f"the mean picture gives {error:.4f}")
    with np.load(BUNDLED.parent / f"photos/held_out/{name}.npz") as stored:
        assert error == pytest.approx((stored["images"] / 255).var(0).mean(), rel=0.05)


def test_on_a_phone_every_figure_has_its_heading_beside_it(visit):
    tab = inspecting(visit, "sorter")
    cells = tab.locator(".figures tbody tr").last.locator("td")
    expect(cells.first.locator(".whose")).to_be_hidden()
    visit.set_viewport_size({"width": 360, "height": 640})
    assert [text.split()[0] for text in cells.all_inner_texts()] == ["Whole", "z", "y"]
    assert visit.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_mean_pictures_error_is_that_of_the_training_mean_on_the_scored_images(app):
    model = icp.load("bundled:dsprites")
    data = icp.data.load("folder", app.folder, size=64, channels=1)
    training, scored = (data.batch(data.splits[split]) / 255 for split in ("train", data.scored_split))
    found = icp.evaluate(model, data, data.scored_split)["mean_picture_mse"]
    assert found == pytest.approx(float((scored - training.mean(0)).square().mean()))
