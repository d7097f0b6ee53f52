"""The app as `make app` starts it: on the bundled models, with no network."""

import os

import pytest
from app_fixtures import BIN, open_tab, paint, pixels, running, settled, visiting
from gradio_client import Client, handle_file
from icp_app.shelf import BUNDLED
from playwright.sync_api import expect

pytestmark = pytest.mark.skipif(not any(BUNDLED.rglob("model.safetensors")), reason="this copy has no bundled models")


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path_factory.mktemp("empty"))}
    with running([BIN / "icp-app"], os.environ | offline) as url:
        yield url


@pytest.fixture(scope="module")
def page(browser, url):
    with visiting(browser, url) as page:
        yield page


def each_model(tab):
    """Choose every entry of a tab's menu in turn, and give its caption."""
    for number, caption in enumerate(tab.locator("option").all_inner_texts()):
        tab.locator("select").select_option(index=number)
        expect(tab).to_have_attribute("aria-busy", "false")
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
    page.get_by_role("button", name="Reset").click()
    page.locator("label", has_text="z only").click()
    assert abs(pixels(settled(page)) - sketch).max() < 2 / 255 and abs(face - sketch).mean() > 0.02


def test_the_data_sets_with_factors_have_named_sliders(page):
    tab = open_tab(page, "Explore")
    named = {caption: tab.locator("[data-part] .slider b:visible").count() for caption in each_model(tab)}
    for data in ("3D Faces", "dSprites"):
        counts = [count for caption, count in named.items() if data in caption]
        assert len(counts) == 2 and all(counts), named


def test_icp_opens_on_the_decoder_of_z_only_where_there_are_factors(page):
    tab = open_tab(page, "Explore")
    for caption in each_model(tab):
        if "ICP" in caption:
            part = "" if "CelebA" in caption else "z"
            expect(tab.locator("input[name=decoder]:checked")).to_have_value(part)
            assert tab.locator("[data-part=y]").evaluate("group => group.inert") == bool(part)


def test_every_model_has_its_baseline_beside_it(page):
    tab = open_tab(page, "Compare")
    shown = [tab.get_by_alt_text("Reconstruction by β-VAE").count() for _ in each_model(tab)]
    assert shown == [1, 1, 1, 1]


def test_the_first_releases_classifier_stands_in_and_the_page_and_api_say_why(page, url, tmp_path):
    photo = handle_file(paint(tmp_path / "photo.png", 0))
    _, details = Client(url, verbose=False, analytics_enabled=False).predict(photo, api_name="/classify")
    assert details["model"].endswith("CIFAR-10, 32 px") and "no cached copy" in details["notice"]
    expect(open_tab(page, "Teach").locator(".notice")).to_contain_text("no cached copy")
    tab = open_tab(page, "Classify")
    expect(tab.locator("option").first).to_contain_text("pretrained")
    expect(tab.locator("select")).to_have_value("1")
    expect(tab.locator(".notice")).to_contain_text("no cached copy")
    assert tab.locator(".bars").count() == 4
    expect(tab.locator(".known")).to_contain_text("10 classes")


def test_a_model_with_parts_shows_its_diagnostics(page):
    tab = open_tab(page, "Inspect")
    expect(tab).to_contain_text("Dependence")
    expect(tab.locator("[data-plot=plane] img")).to_be_visible()
