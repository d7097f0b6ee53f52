"""The app as `make app` starts it: on the bundled models, with no network."""

import os

import numpy as np
import pytest
from app_fixtures import captions, choose, menu, open_tab, paint, pixels, same, serving, settled, visiting
from gradio_client import Client, handle_file
from icp_app.photos import examples
from icp_app.registry import BUNDLED
from PIL import Image
from playwright.sync_api import expect

import icp

pytestmark = pytest.mark.skipif(not any(BUNDLED.rglob("model.safetensors")), reason="this copy has no bundled models")


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path_factory.mktemp("empty"))}
    with serving(env=os.environ | offline) as url:
        yield url


@pytest.fixture(scope="module")
def page(browser, url):
    with visiting(browser, url) as page:
        yield page


def each_model(tab):
    """Choose every entry of a tab's menu in turn, and give its caption."""
    for caption in captions(tab):
        choose(tab, caption)
        expect(tab.get_by_role("alert")).to_be_hidden()
        yield caption


def test_it_opens_on_a_face_that_its_sliders_change(page):
    face = pixels(settled(page))
    assert face.shape == (3, 128, 128)
    expect(page.locator("#explore .picture")).to_be_in_viewport()
    expect(page.locator("#explore .attributes")).to_contain_text("Taught with labels")
    expect(page.locator("#explore .terms")).to_contain_text("non-commercial")
    for slider in (page.locator("[data-direction]").first, page.locator("[data-part=z] input").first):
        page.get_by_role("button", name="Reset").click()
        slider.press("End")
        assert abs(pixels(settled(page)) - face).mean() > 0.005


def test_without_its_detail_the_face_is_the_sketch_that_z_draws(page):
    page.get_by_role("button", name="Reset").click()
    face = pixels(settled(page))
    page.locator("input[data-detail]").press("Home")
    sketch = pixels(settled(page))
    detail = pixels(page.get_by_alt_text("What the detail holds").get_attribute("src"))
    assert abs(detail - (0.5 + 2 * (face - sketch)).clip(0, 1)).max() < 0.02
    page.get_by_role("button", name="Reset").click()
    page.locator("label", has_text="z only").click()
    assert abs(pixels(settled(page)) - sketch).max() < 2 / 255 and abs(face - sketch).mean() > 0.02
    page.locator("label", has_text="Joint").click()


def test_data_with_factors_has_named_sliders_and_opens_on_the_joint_decoder_unless_y_repeats_z(page):
    tab = open_tab(page, "Explore")
    for caption in each_model(tab):
        assert "CelebA" in caption or tab.locator("[data-part] .slider b:visible").count()
        if "ICP" in caption:
            part = "" if "CelebA" in caption or "parted" in caption else "z"
            expect(tab.locator("input[name=decoder]:checked")).to_have_value(part)
            assert tab.locator("[data-part=y]").evaluate("group => group.inert") == bool(part)


def test_every_model_has_its_baseline_beside_it_on_real_pictures(page):
    tab = open_tab(page, "Compare")
    for caption in each_model(tab):
        expect(tab.get_by_alt_text("Reconstruction by β-VAE")).to_be_visible()
        expect(tab.locator(".verdict")).to_contain_text("test set")
        assert tab.get_by_role("rowheader", name="MIG").count() == (0 if "CelebA" in caption else 3)
        if "CelebA" not in caption:
            name = "dsprites" if "dSprites" in caption else "faces3d"
            real = np.asarray(Image.open(examples.HELD_OUT / f"{name}.png"))[None, :64] / 255
            assert same(tab.get_by_alt_text("The input").get_attribute("src"), real)


def test_the_first_releases_classifier_stands_in_and_the_page_and_api_say_why(page, url, tmp_path):
    photo = handle_file(paint(tmp_path / "photo.png", 0))
    _, details = Client(url, verbose=False, analytics_enabled=False).predict(photo, api_name="/classify")
    assert details["model"].endswith("CIFAR-10, 32 px") and "no cached copy" in details["notice"]
    expect(open_tab(page, "Teach").locator(".notice")).to_contain_text("no cached copy")
    tab = open_tab(page, "Classify")
    assert "pretrained" in captions(tab)[0]
    expect(menu(tab)).to_have_value(details["model"])
    expect(tab.locator(".notice")).to_contain_text("no cached copy")
    assert tab.locator(".bars").count() == 4
    expect(tab.locator(".known")).to_contain_text("10 classes")


def test_inspect_answers_plainly_explains_its_figures_and_maps_the_codes(page):
    tab = open_tab(page, "Inspect")
    expect(tab.locator(".plain")).to_contain_text(
        ["A sketch", "The detail that z leaves out", "They are nearly independent"]
    )
    assert [card.locator("img").count() for card in tab.locator(".answer").all()] == [4, 4, 4]
    expect(tab.locator("[data-plot=plane]")).to_contain_text("A nat is")
    assert all(figure.scale for figure in icp.FIGURES.values())
    expect(tab.locator(".figures")).to_contain_text(icp.FIGURES["kl"].scale)
    assert not {"", "–"} & set(tab.locator("td").all_inner_texts())
    point = tab.locator(".map figure").last
    small = point.bounding_box()["width"]
    point.hover()
    assert point.bounding_box()["width"] > 3 * small
    choose(tab, "ICP-TC · open 3D Faces")
    expect(tab.locator(".plain")).to_contain_text(["azimuth", "The detail that z leaves out", "independent"])
    expect(tab.locator(".figures")).to_contain_text("β-VAE score")
    choose(tab, next(name for name in captions(tab) if "ICP-TC · open" in name and "parted" not in name))
    expect(tab.locator(".plain")).to_contain_text(["azimuth", "Light", "repeat each other"])


def test_on_a_phone_every_tab_is_in_reach_and_nothing_scrolls_sideways(page):
    page.set_viewport_size({"width": 360, "height": 640})
    wide = "all => all.filter(e => e.offsetParent && e.scrollWidth > e.clientWidth + 1).map(e => e.className)"
    for name in ("Explore", "Compare", "Classify", "Teach", "Inspect"):
        assert open_tab(page, name).locator(".table, .thumbs, .card").evaluate_all(wide) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
