"""In a real browser, nothing is lost and what is shown is what is named: with a slow server, and while a run trains."""

import shutil

import pytest
from app_fixtures import (
    OPENING,
    choose,
    holding,
    menu,
    named,
    open_tab,
    paint,
    same,
    settled,
    slider,
    undo_all,
    visiting,
)
from playwright.sync_api import expect
from toys import make_run

import icp
from icp.training.machine import Machine


@pytest.fixture(scope="module")
def model(app_models):
    return icp.load(app_models / "a/icp/seed-0")


@pytest.fixture(scope="module")
def page(browser, app_url):
    browser.clock.install()
    with visiting(browser, app_url) as page:
        yield page


def test_a_hung_request_is_shown_and_given_up_and_the_tab_recovers(page, model):
    for name, call in (("Compare", "show"), ("Explore", "open_model")):
        tab = open_tab(page, name)
        before = named(tab), tab.locator(".about").inner_text()
        with holding(page, call):
            choose(tab, "onerror", wait=False)
            expect(tab.locator(".busy")).to_be_visible()
            expect(tab.locator("img").first).to_be_hidden()  # while the menu names the model that is awaited
            page.clock.fast_forward("01:01")
            expect(tab.get_by_role("alert")).to_contain_text("did not answer")
        expect(tab.locator(".busy")).to_be_hidden()
        assert (named(tab), tab.locator(".about").inner_text()) == before

    page.route("**/draw", lambda route: route.abort())
    slider(page, "z3").press("End")
    expect(tab.get_by_role("alert")).to_contain_text("did not answer")
    page.unroute("**/draw")
    code = model.examples[OPENING].clone()
    code[0, 3] = 30
    assert same(settled(page), model.decode(code)[0])
    expect(tab.get_by_role("alert")).to_be_hidden()


@pytest.mark.parametrize(("name", "call"), [("Explore", "encode"), ("Compare", "show")])
def test_a_slow_upload_is_shown_and_survives_whatever_is_chosen_meanwhile(page, model, tmp_path, name, call):
    tab, paths = open_tab(page, name), [paint(tmp_path / f"slow-{seed}.png", seed) for seed in (1, 2)]
    choose(tab, "a · ")
    with holding(page, call):
        for path in paths:
            tab.locator("input[type=file]").first.set_input_files(path)
            expect(tab.locator(".busy")).to_contain_text(path.name)
        tab.get_by_label("Find the face").uncheck()
        choose(tab, "onerror", wait=False)
    expect(tab).to_have_attribute("aria-busy", "false")
    assert "onerror" in named(tab)[0]
    first, last = (tab.locator(".starts").get_by_role("button", name=path.name) for path in paths)
    expect(last).to_have_attribute("aria-pressed", "true")
    expect(first.locator("img")).to_be_visible()
    expect(tab.get_by_role("alert")).to_be_hidden()


def test_a_run_in_training_is_named_so_and_a_visitor_keeps_their_save(page, app_models):
    options = {"data": app_models.with_name("app-photos"), "image_size": 8, "batch_size": 8, "steps": 4, "y_width": 2}
    out = app_models / "z"
    icp.train("folder", out=out, method="icp", prior_steps=0, **options)
    tab = open_tab(page, "Compare")
    choose(tab, "z · ")
    expect(tab.locator(".verdict")).to_contain_text("no rival")
    run = make_run(options.pop("data"), out, Machine.start(), method=("beta-vae",), **options)
    run.advance()
    run.save()
    expect(tab.locator(".verdict")).to_contain_text("no fair match: ICP is finished after 4 steps, and β-VAE is")
    expect(tab.locator(".about")).to_contain_text("unfinished at step 1 of 4")
    assert named(tab)[1] == "icp and beta-vae · seed 0 · unfinished"
    assert not {"", "–", "-", "—"} & set(tab.locator("td").all_inner_texts())

    undo_all(tab := open_tab(page, "Explore"))
    choose(tab, "z · ", "beta-vae")
    first = tab.locator("[data-index]").first
    first.press("End")
    edited = settled(page)
    run.advance()
    run.save()
    expect(tab.get_by_role("button", name="Open it")).to_be_visible()
    first.press("Home")
    settled(page)
    first.press("End")
    assert settled(page) == edited  # until they ask, a visitor keeps the save that they opened
    tab.get_by_role("button", name="Open it").click()
    expect(tab.locator(".about")).to_contain_text("step 2 of 4")
    expect(tab.get_by_role("button", name="Reset")).to_be_enabled()  # the edit came along
    expect(tab.get_by_role("button", name="Open it")).to_be_hidden()

    shutil.rmtree(out)
    expect(menu(tab).locator("option")).to_have_text(["beta-vae · seed 0 · unfinished (removed)"])
    edited = settled(page)
    first.press("Home")
    assert settled(page) != edited
    tab = open_tab(page, "Compare")
    tab.get_by_role("button", name="A cat").click()
    expect(tab.get_by_role("alert")).to_contain_text("removed or renamed")
    expect(menu(tab, "data")).not_to_contain_text("z · ")
