"""The app, used through a real browser."""

import numpy as np
import pytest
import torch
from app_fixtures import (
    MARKUP,
    OPENING,
    choose,
    group_photo,
    open_tab,
    paint,
    pixels,
    same,
    saved,
    settled,
    upload,
    visiting,
)
from PIL import Image
from playwright.sync_api import expect

import icp
from benchmarks.drag import drag
from icp.base.inputs import to_picture


@pytest.fixture(scope="module")
def model(app_models):
    return icp.load(app_models / "a/icp/seed-0")


@pytest.fixture
def photo(tmp_path):
    return paint(tmp_path / "photo.png", 0)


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


def test_a_drag_follows_frames_that_were_fetched_ahead_and_ends_on_the_true_picture(page, model):
    slider, picture, held = page.locator("[data-index='3']"), page.locator("#explore .picture"), []
    with page.expect_response(lambda response: '"strip"' in (response.request.post_data or "")) as fetched:
        slider.hover()
    fetched.value.finished()
    page.route("**/gradio_api/**", lambda route: held.append(route))
    box, code = slider.bounding_box(), model.examples[OPENING].clone()
    page.mouse.down()
    for share in (0.3, 0.2, 0.85):
        before = picture.get_attribute("src")
        page.mouse.move(box["x"] + share * box["width"], box["y"] + 8, steps=3)
        expect(picture).not_to_have_attribute("src", before)
        code[0, 3] = float(slider.input_value())
        assert np.abs(pixels(picture.get_attribute("src")) - model.decode(code)[0].numpy()).mean() < 0.04
    page.mouse.up()
    expect(picture).to_have_attribute("aria-busy", "true")
    page.unroute("**/gradio_api/**")
    assert same(settled(page), model.decode(code)[0])


def test_the_drag_benchmark_sees_a_slow_network(page):
    figures = drag(page, 1, delay=400)
    assert figures["frames_per_second"] > 0 and figures["ms_to_the_true_picture"] >= 300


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


def test_mixing_shows_both_crossings_and_one_can_be_edited(page, model, photo):
    tab = page.locator("#explore")
    upload(tab.locator(".mix"), photo, tab)
    first, second = model.examples[OPENING], model.encode(photo)
    assert same(tab.get_by_alt_text("Picture B").get_attribute("src"), model.prepare(photo)[0])
    for name, z, y in (("z of B with y of A", second, first), ("z of A with y of B", first, second)):
        code = torch.cat([z[:, :4], y[:, 4:]], 1)
        assert same(tab.get_by_alt_text(name).get_attribute("src"), model.decode(code)[0])
    expect(tab.locator(".gifts")).to_contain_text("y gave")
    tab.get_by_alt_text(name).click()
    page.get_by_role("slider", name="z3").press("End")
    code[0, 3] = 30
    assert same(settled(page), model.decode(code)[0])
    page.get_by_text("z only").click()
    assert same(settled(page), model.decode(code, "z")[0])
    morph = saved(page, "GIF of a morph")
    assert looks_like(morph, model.decode(code, "z")[0]) and looks_like(morph, model.decode(second, "z")[0], 0.5)
    assert (saved(page, "GIF of the sliders").format, saved(page, "Grid").format) == ("GIF", "PNG")
    page.get_by_role("button", name="Random").click()
    assert not same(settled(page), model.decode(code, "z")[0])


def looks_like(picture, image, share=0):
    """Whether a picture, or a GIF that share of the way through, is an enlargement of C×H×W `image`."""
    if share:
        picture.seek(int(share * picture.n_frames))
    wanted = to_picture(image).resize(picture.size, Image.Resampling.BICUBIC)
    return np.abs(np.asarray(picture.convert("RGB")) / 255 - np.asarray(wanted) / 255).mean() < 0.06


def test_an_edit_of_a_chosen_face_is_saved_alone_in_a_pair_in_its_photo_and_as_a_gif(page, model, tmp_path):
    tab, whole = page.locator("#explore"), group_photo(170)[0].crop((0, 0, 720, 400))
    expect(tab.get_by_role("button", name="Whole photo")).to_be_hidden()  # an example is no photo
    whole.save(tmp_path / "two.png")
    upload(tab, tmp_path / "two.png")
    first = tab.get_by_alt_text("The original").get_attribute("src")
    tab.get_by_role("button", name="Face 2").click()
    expect(tab.get_by_role("button", name="Face 2")).to_have_attribute("aria-pressed", "true")
    original, start = tab.get_by_alt_text("The original").get_attribute("src"), settled(page)
    assert original != first
    tab.get_by_role("button", name="GIF of my edit").click()
    expect(tab.get_by_role("alert")).to_contain_text("Move a slider first")
    page.get_by_role("slider", name="smile").press("End")
    edit = torch.tensor(pixels(settled(page)))
    assert same(settled(page), np.asarray(saved(page, "↓ Picture")).transpose(2, 0, 1) / 255)
    pair = saved(page, "Before and after")
    assert looks_like(pair.crop((0, 0, 256, 256)), torch.tensor(pixels(original)))
    assert looks_like(pair.crop((256, 0, 512, 256)), edit)
    film = saved(page, "GIF of my edit")
    assert not looks_like(film, edit)
    assert looks_like(film, torch.tensor(pixels(start))) and looks_like(film, edit, 0.5)
    changed = (np.asarray(saved(page, "Whole photo")) != np.asarray(whole)).any(2)
    assert sorted([changed[:, :360].any(), changed[:, 360:].any()]) == [False, True]

    choose(tab, "β-VAE ·")  # the photo comes along
    assert tab.get_by_alt_text("The original").get_attribute("src") == original
    tab = open_tab(page, "Compare")
    upload(tab, tmp_path / "two.png")
    tab.get_by_role("button", name="Face 2").click()
    expect(tab.get_by_alt_text("The input")).to_have_attribute("src", original)


def test_a_slider_stands_between_pictures_of_its_ends(page, model):
    page.get_by_text("1 with no visible effect").click()
    for index in (3, 0):
        ends = icp.traverse(model, model.examples[OPENING], [index], frames=2)[0]
        for image, end in zip(page.locator(f"[data-ends='{index}'] img").all(), ends, strict=True):
            expect(image).to_be_visible()
            assert looks_like(to_picture(torch.tensor(pixels(image.get_attribute("src")))), end)


def test_the_picture_stays_in_view_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 480})
    page.locator("[data-index='4']").scroll_into_view_if_needed()
    assert page.evaluate("scrollY") > 300
    page.locator("[data-index='4']").hover()
    page.mouse.down()
    page.mouse.move(300, 400, steps=3)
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
    choose(tab, "β-VAE ·")
    expect(tab.locator("[data-part]")).to_have_count(1)
    expect(tab.get_by_role("radio")).to_have_count(0)
    choose(tab, "onerror")
    expect(tab.locator("[data-part]")).to_have_count(3)
    expect(tab.locator("[data-part=u] input:visible")).to_have_count(6)
    tab.get_by_text("24 weaker ones").click()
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
