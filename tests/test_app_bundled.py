"""The app as `make app` starts it: on the bundled models, with no network."""

import os
import re

import numpy as np
import pytest
from app_fixtures import (
    choose,
    entries,
    holding,
    named,
    open_tab,
    paint,
    pixels,
    same,
    saved,
    serving,
    settled,
    show,
    slider,
    undo_all,
    upload,
    visiting,
)
from gradio_client import Client, handle_file
from icp_app.photos import examples
from icp_app.registry import BUNDLED
from PIL import Image
from playwright.sync_api import expect

import icp

pytestmark = pytest.mark.skipif(not any(BUNDLED.rglob("model.safetensors")), reason="this copy has no bundled models")
CUT_OFF = """menus => menus.map(menu => {
  const pen = Object.assign(document.createElement("canvas").getContext("2d"), { font: getComputedStyle(menu).font });
  return pen.measureText(menu.title).width + 30 > menu.clientWidth && menu.title;
}).filter(Boolean)"""
BROKEN = """labels => labels.filter(label => {
  label.textContent = "automobile";
  const word = document.createRange();
  word.selectNodeContents(label);
  return word.getClientRects().length > 1;
}).map(label => label.parentElement.textContent)"""


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path_factory.mktemp("empty"))}
    with serving(env=os.environ | offline) as url:
        yield url


@pytest.fixture(scope="module")
def page(browser, url):
    with visiting(browser, url) as page:
        page.set_viewport_size({"width": 1280, "height": 800})
        yield page


@pytest.fixture
def tab(page):
    undo_all(tab := open_tab(page, "Explore"))
    settled(page)
    with holding(page, "strip", refuse=True):  # each pause would cost the server seconds
        yield tab


def each_model(tab):
    """Choose every model of a tab's menus in turn, and give the names of its data and of it."""
    for data in entries(tab, "data"):
        choose(tab, data)
        for model in entries(tab):
            choose(tab, model=model)
            expect(tab.get_by_role("alert")).to_be_hidden()
            yield data, model


def differs(one, other):
    return abs(pixels(one) - pixels(other)).mean() > 0.001


def test_it_opens_on_a_face_without_a_smile_and_with_the_sliders_in_view(page, tab):
    face = settled(page)
    assert float(slider(page, "smiling").input_value()) < 0 and named(tab) == ("Faces (CelebA)", "ICP (residual)")
    assert entries(tab, "data") == ["Faces (CelebA)", "dSprites", "3D Faces"]
    assert entries(tab) == ["ICP (residual)", "β-VAE (residual)"]
    expect(tab.locator(".terms")).to_contain_text("non-commercial")
    for each in (tab.locator(".picture"), tab.get_by_text("Upload a picture")):
        expect(each).to_be_in_viewport(ratio=1)
    for each in (slider(page, "smiling"), tab.locator("[data-part=z] input").first):
        expect(each).to_be_in_viewport(ratio=1)
        each.press("End")
        assert differs(settled(page), face)
        tab.get_by_role("button", name="Reset").click()


def test_the_first_drag_of_an_attribute_waits_for_no_server(page):
    undo_all(tab := open_tab(page, "Explore"))
    face, blend = settled(page), tab.locator("canvas")
    with holding(page, "draw"):
        for _ in range(60):  # the keyboard asks for no strip, so only one that was fetched ahead can show
            undo_all(tab)
            page.wait_for_timeout(1000)
            slider(page, "eyeglasses").press("End")
            if blend.is_visible():
                break
        assert blend.is_visible()
        dragged = pixels(blend.evaluate("canvas => canvas.toDataURL()"))[:3]
    true = pixels(settled(page))
    assert abs(dragged - true).mean() < abs(pixels(face) - true).mean()


def test_a_named_dimension_reads_higher_to_the_right(page, tab):
    named_ones = [each for each in icp.load("bundled:celeba").dimensions if each.name and each.sign < 0]
    reversed_one = tab.locator(f"[data-index='{max(named_ones, key=lambda each: each.effect).index}']")
    readings = []
    for key in ("Home", "End"):
        reversed_one.press(key)
        settled(page)
        readings.append(float(reversed_one.get_attribute("aria-valuetext")))
    assert readings[0] < 0 < readings[1]


def test_an_attribute_starts_at_what_the_sharp_photo_has_and_moves_both_ways(page, tab):
    tab.get_by_role("button", name="Grace Hopper").first.click()
    assert pixels(settled(page)).shape[1] > 256
    assert float(slider(page, "smiling").input_value()) < 0 < float(slider(page, "eyeglasses").input_value())
    show(tab, "Model's drawing")
    model = icp.load("bundled:celeba")
    code = model.encode(icp.Photo(examples.photo("Grace Hopper").picture, model).view(0).image)
    expect(tab.get_by_role("button", name="Another")).to_be_disabled()
    slider(page, "eyeglasses").press("Home")
    slider(page, "smiling").press("End")
    for variation in (0, 1):
        wanted = model.edit(code, {"eyeglasses": -1, "smiling": 1}, variation=variation)[0].numpy()
        edit = settled(page)
        assert abs(pixels(edit) - wanted).max() < 0.02
        if not variation:
            tab.get_by_role("button", name="Another").click()


def test_hair_under_a_hat_is_left_alone_and_the_page_says_why(page, tab):
    tab.get_by_role("button", name="Grace Hopper").first.click()
    original = pixels(settled(page))
    slider(page, "blond hair").press("End")
    assert abs(pixels(settled(page)) - original).mean() < 0.01
    reason = tab.locator(".declined:visible")
    expect(reason).to_contain_text(re.compile(r"“blond hair” was left as it is. \w+"))
    saved(tab, "Whole photo")
    expect(tab.get_by_role("alert")).to_have_text(reason.inner_text())
    tab.get_by_role("button", name="Reset").click()
    expect(reason).to_have_count(0)


def test_the_detail_is_drawn_anew_for_a_moved_dimension_and_can_still_be_taken_away(page, tab):
    model, first = icp.load("bundled:celeba"), tab.locator("[data-index]").first
    assert model.examples[:, model.detail].any(1).all()  # or a crossing could come without any
    code = examples.unsmiling(model)
    first.press("End")
    moved, dimension = code.clone(), model.dimensions[int(first.get_attribute("data-index"))]
    moved[0, dimension.index] = dimension.sign * float(first.input_value())
    anew, stale = (each[0].numpy() for each in (model.edit(code, {}, shift=moved - code), model.decode(moved)))
    assert abs(pixels(settled(page)) - anew).max() < 0.02 < abs(anew - stale).max()
    slider(page, "detail kept").press("Home")
    moved[:, model.detail] = 0
    assert abs(pixels(settled(page)) - model.decode(moved)[0].numpy()).max() < 0.02


def test_random_asks_for_the_chosen_attributes(page, tab):
    tab.get_by_label("Attributes for Random").click()
    tab.locator("[data-wish=bangs]").select_option("yes")
    page.evaluate("() => { Math.random = () => 7 / 2 ** 32 }")
    tab.get_by_role("button", name="Random", exact=True).click()
    model = icp.load("bundled:celeba")
    code = model.sample(1, 7, {"bangs": 1})
    assert abs(pixels(settled(page)) - model.decode(code)[0].numpy()).max() < 0.02
    assert float(slider(page, "bangs").input_value()) == pytest.approx(float(model.states(code)["bangs"]), abs=0.02)
    assert float(slider(page, "bangs").input_value()) > 0


def test_without_its_detail_the_face_is_the_sketch_that_z_draws(page, tab):
    face = pixels(settled(page))
    slider(page, "detail kept").press("Home")
    sketch = pixels(settled(page))
    detail = pixels(page.get_by_alt_text("What the detail holds").get_attribute("src"))
    assert abs(detail - (0.5 + 2 * (face - sketch)).clip(0, 1)).max() < 0.02
    show(tab, "z only")
    assert abs(pixels(settled(page)) - sketch).mean() < 0.01 < abs(face - sketch).mean()


def test_every_model_opens_with_named_sliders_in_view_and_a_photo_stays_off_drawn_data(page, tab, tmp_path):
    upload(tab, paint(tmp_path / "mine.png", 0))
    mine = tab.locator(".starts").get_by_role("button", name="mine.png")
    for data, model in each_model(tab):
        expect(tab.locator("[data-index]").first).to_be_in_viewport()
        expect(mine).to_have_attribute("aria-pressed", str("CelebA" in data).lower())
        if "CelebA" not in data:
            assert ("turn (azimuth)" in tab.locator(".slider b").all_text_contents()) == (data == "3D Faces")
            view = "part:z" if model == "ICP, paper" else "drawing"  # its y copies z, and would blunt z's sliders
            expect(tab.locator("input[name=view]:checked")).to_have_value(view)
    mine.click()
    expect(tab.get_by_role("status")).to_contain_text("has seen nothing but 3D Faces")


def test_every_model_has_its_baseline_beside_it_on_real_pictures(page):
    tab = open_tab(page, "Compare")
    for data, _ in each_model(tab):
        expect(tab.get_by_alt_text("Reconstruction by β-VAE")).to_be_visible()
        expect(tab.locator(".verdict")).to_contain_text("test set")
        assert len(re.findall(r"\d+", tab.locator(".verdict .plain").inner_text())) <= 1
        assert ("MIG" in tab.locator(".verdict").inner_text()) == ("CelebA" not in data)
        if "CelebA" not in data:
            name = "dsprites" if "dSprites" in data else "faces3d"
            real = np.asarray(Image.open(examples.HELD_OUT / f"{name}.png"))[None, :64] / 255
            assert same(tab.get_by_alt_text("The input").get_attribute("src"), real)


def test_the_first_releases_classifier_stands_in_and_the_page_and_api_say_why(page, url, tmp_path):
    photo = handle_file(paint(tmp_path / "photo.png", 0))
    _, details = Client(url, verbose=False, analytics_enabled=False).predict(photo, api_name="/classify")
    assert details["model"].endswith("CIFAR-10, 32 px") and "no cached copy" in details["notice"]
    expect(open_tab(page, "Teach").locator(".notice:visible")).to_contain_text("no cached copy")
    tab = open_tab(page, "Classify")
    assert named(tab) == ("CIFAR-10", "ICP and Baseline")
    expect(tab.locator(".notice")).to_contain_text("no cached copy")
    assert tab.locator(".bars").count() == 4
    expect(tab.locator(".known")).to_contain_text("10 classes")


def test_inspect_answers_plainly_explains_its_figures_and_maps_the_codes(page):
    tab = open_tab(page, "Inspect")
    choose(tab, "CelebA")
    expect(tab.locator(".plain")).to_contain_text(["The main shapes", "The detail that z leaves out", ""])
    expect(tab.locator(".answer").first).to_contain_text("the mean picture gives")
    assert [card.locator("img").count() for card in tab.locator(".answer").all()] == [4, 4, 4]
    expect(tab.locator("[data-plot=plane]")).to_contain_text("A nat is")
    assert all(figure.scale for figure in icp.FIGURES.values())
    expect(tab.locator(".figures")).to_contain_text(icp.FIGURES["kl"].scale)
    assert not {"", "–", "≥ 0.00"} & set(tab.locator("td").all_inner_texts())
    expect(tab).to_contain_text("a low one does not mean that a part keeps little")
    expect(tab.locator("[data-plot=spectrum]")).to_contain_text("a limit there is no collapse")
    expect(tab.locator(".atlas")).to_contain_text("samples that the model drew")
    choose(tab, "3D Faces")
    expect(tab.locator(".plain")).to_contain_text(["azimuth", "identity", "independent"])
    expect(tab.locator(".figures")).to_contain_text("β-VAE score")


def test_on_a_phone_every_tab_is_in_reach_and_nothing_scrolls_sideways(page):
    page.set_viewport_size({"width": 360, "height": 640})
    wide = "all => all.filter(e => e.offsetParent && e.scrollWidth > e.clientWidth + 1).map(e => e.className)"
    for name in ("Explore", "Compare", "Classify", "Teach", "Inspect"):
        assert open_tab(page, name).locator(".table, .card").evaluate_all(wide) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.locator("select[name=model]:visible").evaluate_all(CUT_OFF) == []
        assert page.locator(".bars li > :first-child:visible").evaluate_all(BROKEN) == []
