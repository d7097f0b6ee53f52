"""The tabs that need a pretrained trunk, in a browser: its download, "none of these", and a visitor's own classes."""

import threading
import zipfile

import pytest
from app_fixtures import MARKUP, open_tab, serving, upload, visiting
from gradio_client import Client, handle_file
from hub_server import HubServer, Repo
from icp_app import teach_worker
from icp_app.photos.examples import photo
from icp_app.registry import BUNDLED
from playwright.sync_api import expect
from toys import draw_discs

import icp
from icp.networks import pretrained


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """An app with an empty cache, and a loopback Hub that holds the trunk back until `gate` is set."""
    trunk, scratch = icp.load(BUNDLED / "cifar10-pretrained/icp").trunk.repository, tmp_path_factory.mktemp("scratch")
    files = {name: pretrained.download(trunk, name).read_bytes() for name in pretrained.FILES}
    with HubServer(tmp_path_factory.mktemp("hub")) as hub:
        hub.repos[trunk], hub.gate = Repo(commits=[files]), threading.Event()
        with serving(env=hub.env(TMPDIR=str(scratch))) as url:
            yield url, hub.gate, scratch


@pytest.fixture(scope="module")
def page(browser, served):
    with visiting(browser, served[0]) as page:
        yield page


def test_the_download_is_shown_and_then_a_cat_is_a_cat_and_coffee_is_none_of_these(page, served):
    tab = open_tab(page, "Classify")
    expect(tab.locator("progress")).to_be_visible()
    expect(tab.locator(".known")).to_contain_text("cannot tell")  # the first release's model stands in
    served[1].set()
    expect(tab.locator(".notice")).to_be_hidden()
    expect(tab.locator(".bars li").first).to_contain_text("cat")
    expect(tab.locator(".none")).to_have_count(0)
    tab.get_by_title("A cup of coffee").click()
    expect(tab.locator(".none")).to_have_count(2)
    expect(tab.locator(".stranger .bars").first.locator("li")).to_have_count(5)


def test_the_api_adds_whether_the_picture_is_familiar(served, tmp_path):
    served[1].set()
    photo("A cup of coffee").picture.save(tmp_path / "coffee.png")
    client, coffee = Client(served[0], verbose=False, analytics_enabled=False), handle_file(tmp_path / "coffee.png")
    label, details = client.predict(coffee, api_name="/classify")
    assert details["familiar"] is False and details["notice"] is None and label["confidences"]
    assert client.predict(coffee, "ICP and Baseline · CIFAR-10, 32 px", api_name="/classify")[1]["familiar"] is None


def test_a_visitor_teaches_tries_and_downloads_their_classes(page, served, tmp_path):
    served[1].set()
    first, second, *_ = (
        sorted(folder.iterdir()) for folder in sorted(draw_discs(tmp_path / "discs", each=6).iterdir())
    )
    (tmp_path / "notes.png").write_text("no picture")
    tab, names = open_tab(page, "Teach"), ["café", MARKUP[:40].strip()]
    cards = tab.locator(".class-card")
    for number, files in enumerate([first[:5], [tmp_path / "notes.png", *second[:5]]]):
        cards.nth(number).locator(".name").fill("same")
        upload(cards.nth(number), files, tab)
    expect(tab.get_by_role("alert")).to_contain_text("notes.png")
    expect(tab.locator(".thumb")).to_have_count(10)
    tab.get_by_role("button", name="Learn").click()
    expect(tab.get_by_role("alert")).to_contain_text("Two classes are named")
    for number, name in enumerate(names):
        cards.nth(number).locator(".name").fill(name)
    tab.get_by_role("button", name="Learn").press("Enter")
    expect(tab.get_by_role("status")).to_have_text("Learned 2 classes.", timeout=300_000)
    expect(tab.get_by_role("button", name="Learn")).to_be_focused()
    upload(tab.locator(".trial"), second[5], tab)
    expect(tab.locator(".bars li:first-child span:first-child")).to_have_text([names[1]] * 4)
    assert page.evaluate("window.ran") is None

    with page.expect_download() as download:
        tab.get_by_role("button", name="Download").click()
    zipfile.ZipFile(download.value.path()).extractall(tmp_path / "mine")
    model = icp.load(tmp_path / "mine/icp")
    assert model.labels == names and model.classify(first[5]).argmax() == 0
    left = {path.name for path in served[2].rglob("*") if path.suffix in (".png", ".safetensors", ".zip", ".json")}
    assert left <= {"coffee.png"}  # which the API was sent, and which is swept a little later

    tab.locator(".thumb").first.click()
    expect(tab.locator(".trial")).to_be_hidden()  # the models no longer match the classes
    tab.get_by_role("button", name="Undo").click()
    expect(tab.locator(".thumb")).to_have_count(10)
    expect(tab.locator(".bars")).to_have_count(4)


def test_the_server_opens_only_models_that_it_made():
    with pytest.raises(icp.UserError, match="Learn again"):
        teach_worker.unpack(b"PK", "0" * 64)
