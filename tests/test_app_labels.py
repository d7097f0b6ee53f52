"""In a real browser, what is shown is what is named: with the server away, and while a run trains."""

import re

import pytest
from app_fixtures import (
    OPENING,
    choose,
    menu,
    open_tab,
    same,
    settled,
    visiting,
)
from playwright.sync_api import expect
from toys import make_run

import icp
from icp.training.loop.machine import Machine


@pytest.fixture(scope="module")
def model(app_models):
    return icp.load(app_models / "a/icp/seed-0")


def test_with_the_server_away_the_menu_names_what_is_shown_and_the_tab_recovers(page, model):
    held = []
    for name in ("Compare", "Inspect", "Explore"):
        tab = open_tab(page, name)
        before = menu(tab).input_value(), tab.locator(".about").inner_text()
        page.route("**/gradio_api/**", lambda route: held.append(route))
        choose(tab, "onerror", wait=False)
        expect(tab.locator("img").first).to_be_hidden()  # while the menu names the model that is awaited
        page.route("**/gradio_api/**", lambda route: route.abort())
        while held:
            held.pop().abort()
        expect(tab.get_by_role("alert")).to_contain_text("did not answer")
        expect(menu(tab)).to_have_value(before[0])
        assert tab.locator(".about").inner_text() == before[1]
        if name == "Explore":
            page.get_by_role("slider", name="z3").press("End")
            expect(tab.locator(".picture.behind")).to_be_visible()
        page.unroute("**/gradio_api/**")
    code = model.examples[OPENING].clone()
    code[0, 3] = 30
    assert same(settled(page), model.decode(code)[0])
    page.get_by_role("button", name="Reset").click()
    assert same(settled(page), model.decode(model.examples[OPENING])[0])
    choose(tab, "onerror")
    expect(tab.locator("[data-part]")).to_have_count(3)


def test_a_rival_in_training_is_named_so_and_its_newer_saves_appear(browser, app_url, app_models, tmp_path):
    options = {"data": app_models.with_name("app-photos"), "image_size": 8, "batch_size": 8, "steps": 4, "y_width": 2}
    out = app_models / "z"
    icp.train("folder", out=out, method="icp", **options)
    with visiting(browser, app_url) as page:
        tab = open_tab(page, "Compare")
        choose(tab, "folder, 8 px")
        expect(tab.locator(".verdict")).to_contain_text("no rival")
        run = make_run(options.pop("data"), out, Machine.start(), method=("beta-vae",), **options)
        run.advance()
        run.save()
        expect(tab.locator(".verdict")).to_contain_text("no fair match: ICP is finished after 4 steps, and β-VAE is")
        expect(tab.locator(".about")).to_contain_text("unfinished at step 1 of 4")
        expect(menu(tab)).to_have_value(re.compile("ICP and β-VAE.* 8 px"))
        assert not {"", "–", "-", "—"} & set(tab.locator("td").all_inner_texts())

        tab = open_tab(page, "Explore")
        choose(tab, "β-VAE · 48 images from a folder, 8 px")
        tab.locator("[data-index]").first.press("End")
        edited = settled(page)
        run.advance()
        run.save()
        expect(tab.get_by_role("button", name="Open it")).to_be_visible()
        tab.locator("[data-index]").first.press("Home")
        tab.locator("[data-index]").first.press("End")
        assert settled(page) == edited  # until they ask, a visitor keeps the save that they opened
        tab.get_by_role("button", name="Open it").click()
        expect(tab.locator(".about")).to_contain_text("step 2 of 4")
