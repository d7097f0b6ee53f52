"""The app, used through a real browser."""

import pytest
import torch
from app_fixtures import MARKUP, choose, open_tab, paint, same, settled, upload, visiting
from PIL import Image
from playwright.sync_api import expect

import icp
from benchmarks.drag import drag

OPENING = slice(2, 3)  # the example that the fixture makes the most typical


@pytest.fixture(scope="module")
def model(app_models):
    return icp.load(app_models / "a/icp/seed-0")


@pytest.fixture
def photo(tmp_path):
    return paint(tmp_path / "photo.png", 0)


@pytest.fixture
def page(browser, app_url):
    with visiting(browser, app_url) as page:
        yield page


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def test_the_picture_follows_a_drag_and_ends_on_the_final_position(page, model):
    code = model.examples[OPENING].clone()
    start = settled(page)
    assert same(start, model.decode(code)[0])
    slider = page.locator("[data-index='3']")
    slider.hover()
    box = slider.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + 20, box["y"] + 8, steps=5)
    assert settled(page) != start  # with the button still down
    page.mouse.move(box["x"] + box["width"] + 20, box["y"] + 8, steps=30)
    page.mouse.up()
    code[0, 3] = 30
    assert same(settled(page), model.decode(code)[0])
    page.get_by_role("button", name="Reset").click()
    assert settled(page) == start


def test_the_drag_benchmark_sees_a_slow_server(page):
    page.evaluate("""() => {
      const send = window.fetch;
      window.fetch = (...call) => new Promise((go) => setTimeout(go, 200)).then(() => send(...call));
    }""")
    figures = drag(page, 2)
    assert 0 < figures["frames_per_second"] <= 5 and figures["median_latency_ms"] >= 200


def test_sliders_are_ranked_grouped_folded_and_keyboard_driven(page, model):
    assert page.locator("[data-part=z] .slider code:visible").all_inner_texts() == ["z3", "z2", "z1"]
    assert page.locator("[data-part=y] .slider code:visible").all_inner_texts() == ["y1", "y0"]
    page.get_by_text("1 with no visible effect").click()
    page.get_by_role("slider", name="z0").press("Home")
    page.get_by_role("slider", name="smile").press("End")
    code = model.examples[OPENING].clone()
    code[0, 0] = -30
    assert same(settled(page), model.decode(code + 40)[0])

    open_tab(page, "Inspect")
    open_tab(page, "Explore")
    assert same(settled(page), model.decode(code + 40)[0])


def test_mixing_decoders_samples_and_downloads(page, model, photo):
    tab = page.locator("#explore")
    page.get_by_role("slider", name="z3").press("End")
    page.get_by_text("Just y").click()
    upload(tab, photo)
    code = torch.cat([model.examples[OPENING, :4], model.encode(photo)[:, 4:]], 1)
    code[0, 3] = 30
    assert same(settled(page), model.decode(code)[0])
    assert float(page.locator("[data-index='4']").input_value()) == pytest.approx(code[0, 4].item(), abs=1e-5)
    assert same(page.locator("[data-origin=y]").get_attribute("src"), model.prepare(photo)[0])
    page.get_by_text("z only").click()
    assert same(settled(page), model.decode(code, "z")[0])

    for button, kind in (("GIF", "GIF"), ("Grid", "PNG")):
        with page.expect_download() as download:
            page.get_by_role("button", name=button).click()
        assert Image.open(download.value.path()).format == kind

    page.get_by_text("Everything").click()
    page.get_by_role("button", name="Random").click()
    assert not same(settled(page), model.decode(code, "z")[0])
    page.get_by_role("button", name="Example 2").click()
    assert same(settled(page), model.decode(model.examples[1], "z")[0])


def test_the_picture_stays_in_view_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 480})
    page.locator("[data-index='4']").scroll_into_view_if_needed()
    assert page.evaluate("scrollY") > 300
    expect(page.locator("#explore .picture")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_compare_scores_an_upload_and_keeps_no_file(page, app_models, model, photo, app_scratch):
    before = files_in(app_scratch)
    tab = open_tab(page, "Compare")
    expect(tab).to_contain_text("Framed on the face")
    tab.get_by_label("Find the face").uncheck()
    expect(tab).to_contain_text("What the model takes")
    upload(tab, photo)
    image = model.prepare(photo)
    assert same(tab.get_by_alt_text("The input").get_attribute("src"), image[0])
    baseline = icp.load(app_models / "a/beta-vae/seed-0")
    for name, each, part in (("ICP", model, None), ("β-VAE", baseline, None), ("y alone", model, "y")):
        decoded = each.decode(each.encode(image), part)
        card = tab.locator(".card", has=page.get_by_alt_text(f"Reconstruction by {name}"))
        assert same(card.locator(".picture").get_attribute("src"), decoded[0])
        expect(card).to_contain_text(f"{icp.metrics.mse(image, decoded)[0]:.4f}")
        expect(card).to_contain_text(f"{icp.metrics.ssim(image, decoded)[0]:.3f}")
    expect(tab).to_contain_text(f"{baseline.metrics['mse']:.4f}")
    assert set(files_in(app_scratch)) <= set(before)


def test_classify_answers_an_upload_and_refuses_bad_files(page, app_models, photo, tmp_path):
    tab = open_tab(page, "Classify")
    (tmp_path / "notes.png").write_text("not a picture")
    upload(tab, tmp_path / "notes.png")
    expect(tab.get_by_role("alert")).to_contain_text("not an image")
    with open(tmp_path / "huge.jpg", "wb") as file:
        file.truncate(101 * 10**6)
    upload(tab, tmp_path / "huge.jpg")
    expect(tab.get_by_role("alert")).to_contain_text("limit of 100 MB")

    upload(tab, photo)
    expect(tab.get_by_role("alert")).to_be_hidden()
    model, baseline = (icp.load(app_models / "b" / method / "seed-0") for method in ("icp", "baseline"))
    assert same(tab.get_by_alt_text("What the model saw").get_attribute("src"), model.prepare(photo)[0])
    answers = [model.classify(photo), baseline.classify(photo), model.classify(photo, "z"), model.classify(photo, "y")]
    for bars, answer in zip(tab.locator(".bars").all(), answers, strict=True):
        expect(bars.locator("li").first).to_have_text(f"{model.labels[answer.argmax()]}{answer.max():.1%}")
    expect(tab).to_contain_text("blue, red")
    expect(tab.locator("[data-plot=weights] img")).to_be_visible()


def test_one_part_three_parts_an_unfinished_run_and_markup_in_its_files(page, model):
    tab = page.locator("#explore")
    choose(tab, "β-VAE")
    expect(tab.locator("[data-part]")).to_have_count(1)
    expect(tab.get_by_role("radio")).to_have_count(0)
    choose(tab, "onerror")
    expect(tab.locator("[data-part]")).to_have_count(3)
    expect(tab.locator("[data-part=u] input:visible")).to_have_count(18)
    tab.get_by_text("12 weaker ones").click()
    expect(tab.locator("[data-part=u] input:visible")).to_have_count(30)
    expect(tab.locator(".slider b")).to_have_text(MARKUP)
    tab = open_tab(page, "Compare")
    choose(tab, "onerror")
    expect(tab).to_contain_text("w alone")
    tab = open_tab(page, "Inspect")
    expect(tab).to_contain_text(f"{model.metrics['parts']['y']['mse']:.4f}")
    expect(tab.locator("[data-plot=spectrum] img")).to_be_visible()
    choose(tab, "onerror")
    expect(tab).to_contain_text("unfinished")
    expect(tab.locator("pre")).to_have_text(MARKUP)
    assert page.evaluate("window.ran") is None and page.locator("img[src=x]").count() == 0


def test_two_visitors_keep_their_own_sliders(page, browser, app_url):
    start = settled(page)
    page.get_by_role("slider", name="z3").press("End")
    moved = settled(page)
    with visiting(browser, app_url) as other:
        assert settled(other) == start != moved
        other.get_by_role("slider", name="z2").press("Home")
        settled(other)
    page.get_by_role("slider", name="z3").press("Home")
    page.get_by_role("slider", name="z3").press("End")
    assert settled(page) == moved
