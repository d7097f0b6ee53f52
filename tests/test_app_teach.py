"""The tabs that need a pretrained trunk, in a browser: its download, "none of these", and a visitor's own classes."""

import multiprocessing
import os
import threading
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib import resources

import pytest
from app_fixtures import MARKUP, holding, open_tab, pixels, serving, upload, visiting
from gradio_client import Client, handle_file
from hub_server import HubServer, Repo
from icp_app import teach_worker
from icp_app.registry import BUNDLED
from playwright.sync_api import expect
from toys import draw_discs

import icp
from icp.networks import pretrained


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """An app with an empty cache, and a loopback Hub that holds the trunk back until `gate` is set."""
    trunk, scratch = icp.load(BUNDLED / "everyday/icp").trunk.repository, tmp_path_factory.mktemp("scratch")
    files = {name: pretrained.download(trunk, name).read_bytes() for name in pretrained.FILES}
    with HubServer(tmp_path_factory.mktemp("hub")) as hub:
        hub.repos[trunk], hub.gate = Repo(commits=[files]), threading.Event()
        with serving(env=hub.env(TMPDIR=str(scratch))) as url:
            yield url, hub.gate, scratch
            hub.gate.set()  # or a failed test would leave a download waiting for ever


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    path = tmp_path_factory.mktemp("stranger") / "stranger.png"
    path.write_bytes((resources.files("skimage") / "data/page.png").read_bytes())
    return path


@pytest.fixture(scope="module")
def page(browser, served):
    with visiting(browser, served[0]) as page:
        yield page


@contextmanager
def on_a_phone(page):
    wide = page.viewport_size
    page.set_viewport_size({"width": 360, "height": 640})
    yield
    page.set_viewport_size(wide)


def test_the_download_is_shown_and_then_a_cup_is_a_cup_and_a_page_of_text_is_none_of_these(page, served, stranger):
    tab = open_tab(page, "Classify")
    expect(tab.locator("progress")).to_be_visible()
    expect(tab.locator(".known")).to_contain_text("cannot tell")  # a model with no trunk stands in
    with on_a_phone(page):
        label = tab.locator(".bars li:first-child > span").first
        label.evaluate("label => label.textContent = 'automobile'")
        lines = "label => { const r = new Range(); r.selectNodeContents(label); return r.getClientRects().length; }"
        assert label.evaluate(lines) == 1
    served[1].set()
    expect(tab.locator(".notice")).to_be_hidden()
    expect(tab.locator(".known")).to_contain_text("110 classes")
    expect(tab.locator(".bars li").first).to_contain_text("cup")
    expect(tab.locator(".none")).to_have_count(0)
    maps = [each.get_attribute("src") for each in tab.locator(".evidence").all()]
    assert len(set(maps)) == 4 and pixels(maps[0]).shape[1:] == (320, 480)  # the whole photo, for each model and part
    upload(tab, stranger)
    expect(tab.locator(".none")).to_have_count(4)
    expect(tab.locator(".stranger > .bars").first.locator("li")).to_have_count(5)


def test_the_api_gives_the_pages_answer(served, stranger):
    served[1].set()
    client, picture = Client(served[0], verbose=False, analytics_enabled=False), handle_file(stranger)
    label, details = client.predict(picture, api_name="/classify")
    assert label["label"] == details["answer"] == "none of these"
    assert details["familiar"] is False and details["notice"] is None
    label, details = client.predict(picture, "bundled:cifar10", api_name="/classify")
    assert details["familiar"] is None and label["label"] == details["answer"] != "none of these"


def test_a_visitor_teaches_corrects_renames_and_downloads_their_classes(page, served, tmp_path):
    served[1].set()
    first, second, third = (
        sorted(folder.iterdir()) for folder in sorted(draw_discs(tmp_path / "discs", each=6).iterdir())
    )
    (tmp_path / "notes.png").write_text("no picture")
    tab, names, lessons = open_tab(page, "Teach"), ["café", MARKUP[:40].strip()], []
    cards, learn = tab.locator(".class-card"), tab.get_by_role("button", name="Learn")
    for number, files in enumerate([first[:5], [tmp_path / "notes.png", first[0], first[1], *second[:4]]]):
        cards.nth(number).locator(".name").fill("same")
        upload(cards.nth(number), files, tab)
    expect(tab.get_by_role("alert")).to_contain_text("notes.png")
    expect(tab.locator(".twins")).to_contain_text("0.png is in “same” and “same”")
    cards.nth(1).locator(".thumb").first.dblclick(delay=100)
    expect(tab.locator(".thumb")).to_have_count(10)
    cards.nth(1).locator(".thumb").first.press("Enter")
    expect(tab.locator(".twins")).to_be_hidden()
    learn.click()
    expect(tab.get_by_role("alert")).to_contain_text("Two classes are named")

    page.on("request", lambda request: request.url.endswith("/learn") and lessons.append(request.post_data_buffer))
    cards.nth(0).locator(".name").fill("cafe")
    with holding(page, "add") as held:
        cards.nth(1).locator("input[type=file]").set_input_files(second[4])
        learn.press("Enter")
        expect(tab.get_by_role("status")).to_have_text("Waiting for the pictures…")
        held[0].continue_()
    cards.nth(1).locator(".name").fill(names[1])
    expect(tab.get_by_role("status")).to_have_text("Learned 2 classes.", timeout=300_000)
    upload(tab.locator(".trial"), second[5], tab)
    best = tab.locator(".bars li:first-child span:first-child")
    expect(best).to_have_text([names[1]] * 4)
    cards.nth(0).locator(".name").fill(names[0])
    expect(tab.locator(".bars").first).to_contain_text(names[0])
    assert len(lessons) == 1 and page.evaluate("window.ran") is None

    upload(tab.locator(".trial"), third[0], tab)
    wrong = best.first.text_content()
    (right,) = set(names) - {wrong}
    tab.locator(".correction").get_by_role("button", name=right).click()
    expect(best).to_have_text([right] * 4, timeout=300_000)
    expect(tab.locator(".none")).to_have_count(0)
    expect(learn).to_be_focused()

    with page.expect_download() as download:
        tab.get_by_role("button", name="Download").click()
    download.value.save_as(tmp_path / "mine.zip")
    model = icp.load(tmp_path / "mine.zip")
    assert model.labels == names and model.classify(first[5]).argmax() == 0
    left = {path.name for path in served[2].rglob("*") if path.suffix in (".png", ".safetensors", ".zip", ".json")}
    assert left <= {"stranger.png"}  # which the API was sent, and which is swept a little later

    tab.locator(".thumb").first.click()
    expect(tab.locator(".trial")).to_be_hidden()  # the models no longer match the classes
    tab.get_by_role("button", name="Undo").click()
    expect(tab.locator(".thumb")).to_have_count(11)
    expect(tab.locator(".evidence")).to_have_count(4)

    with on_a_phone(page):
        upload(tab.locator(".trial"), first[5], tab)
        expect(best.first).to_have_text(names[0])
        expect(best.first).to_be_in_viewport(ratio=1)
    tried = tab.get_by_alt_text("What the model saw").get_attribute("src")
    tab.get_by_role("button", name="Undo").click()  # it undoes the correction, and not the trial
    expect(tab.locator(".thumb")).to_have_count(10)
    expect(tab).to_have_attribute("aria-busy", "false")
    expect(tab.get_by_alt_text("What the model saw")).to_have_attribute("src", tried)


def test_classes_are_numbered_in_turn_and_kept_across_a_reload_until_they_are_cleared(page, discs):
    def reloaded():
        page.wait_for_function("dispatchEvent(new Event('beforeunload', {cancelable: true}))")  # all is stored
        page.reload()
        open_tab(page, "Teach")

    tab = open_tab(page, "Teach")
    cards = tab.locator(".class-card")
    tab.get_by_role("button", name="Clear").click()
    expect(tab.locator(".thumb")).to_have_count(0)
    cards.first.locator(".name").fill("red")
    upload(cards.first, sorted((discs / "red").iterdir())[:3], tab)
    tab.get_by_role("button", name="Add a class").click()
    expect(cards.nth(2).locator(".name")).to_have_attribute("placeholder", "Class 3")
    upload(cards.nth(2), discs / "blue/0.png", tab)
    reloaded()
    expect(cards.first.locator(".name")).to_have_value("red")
    expect(cards.first.locator(".thumb")).to_have_count(3)
    expect(cards.last.locator(".thumb")).to_have_count(1)
    expect(tab.get_by_role("status")).to_contain_text("kept in this browser")
    tab.get_by_role("button", name="Clear").click()
    expect(tab.locator(".thumb")).to_have_count(0)
    reloaded()
    expect(cards).to_have_count(2)
    expect(tab.locator(".thumb")).to_have_count(0)


def test_a_worker_that_died_as_it_started_is_replaced(monkeypatch):
    starts = iter([(os._exit, (1,)), (None, ())])
    pool = cache(lambda trunk: ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), *next(starts)))
    monkeypatch.setattr(teach_worker, "_worker", pool)
    assert isinstance(teach_worker._submit("trunk", int).exception(), BrokenProcessPool)
    assert teach_worker._submit("trunk", int, "7").result() == 7
    pool("trunk").shutdown()


def test_the_server_opens_only_models_that_it_made():
    with pytest.raises(icp.UserError, match="Learn again"):
        teach_worker.unpack(b"PK", "0" * 64)
