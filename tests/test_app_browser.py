"""The app, used through a real browser."""

import numpy as np
import pytest
import torch
from app_fixtures import (
    MARKUP,
    OPENING,
    choose,
    entries,
    group_photo,
    holding,
    mixed,
    named,
    open_tab,
    paint,
    pixels,
    same,
    saved,
    settled,
    show,
    slider,
    undo_all,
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


@pytest.fixture(scope="module")
def page(browser, app_url):
    with visiting(browser, app_url) as page:
        yield page


@pytest.fixture
def tab(page):
    page.set_viewport_size({"width": 1280, "height": 800})
    undo_all(tab := open_tab(page, "Explore"))
    settled(page)
    return tab


@pytest.fixture
def photo(tmp_path):
    return paint(tmp_path / "photo.png", 0)


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def looks_like(picture, image, share=0):
    """Whether a picture, or a GIF that share of the way through, is an enlargement of C×H×W `image`."""
    if share:
        picture.seek(int(share * picture.n_frames))
    wanted = to_picture(torch.as_tensor(image)).resize(picture.size, Image.Resampling.BICUBIC)
    return np.abs(np.asarray(picture.convert("RGB")) / 255 - np.asarray(wanted) / 255).mean() < 0.06


def test_the_keyboard_soon_reaches_a_slider_and_keeps_it_in_view(page, tab):
    page.get_by_role("tab", name="Inspect").focus()
    for _ in range(4):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.type") == "range":
            break
    expect(slider(page, "smile")).to_be_focused()
    page.set_viewport_size({"width": 1280, "height": 400})
    for _ in range(6):
        page.keyboard.press("Tab")
        expect(page.locator(":focus")).to_be_in_viewport()


def test_sliders_are_ranked_grouped_folded_and_stand_between_their_ends(page, tab, model):
    assert page.locator("[data-part=z] .slider code:visible").all_inner_texts() == ["z3", "z2", "z1"]
    assert page.locator("[data-part=y] .slider code:visible").all_inner_texts() == ["y1", "y0"]
    page.get_by_text("1 with no visible effect").click()
    slider(page, "z0").press("Home")
    slider(page, "smile").press("End")
    code = model.examples[OPENING].clone()
    code[0, 0] = -30
    assert same(settled(page), model.decode(code + 40)[0])
    for index in (3, 0):
        ends = icp.traverse(model, model.examples[OPENING], [index], frames=2)[0]
        for image, end in zip(page.locator(f"[data-ends='{index}'] img").all(), ends, strict=True):
            expect(image).to_be_visible()
            assert looks_like(to_picture(torch.tensor(pixels(image.get_attribute("src")))), end)


def test_a_drag_follows_frames_that_were_fetched_ahead_and_is_undone_in_one_step(page, tab, model):
    code, start, blend = model.examples[OPENING].clone(), settled(page), tab.locator("canvas")
    assert same(start, model.decode(code)[0])
    with page.expect_response("**/strip"):
        slider(page, "z3").hover()
    box = slider(page, "z3").bounding_box()
    with holding(page, "draw"):
        page.mouse.down()
        while not blend.is_visible():  # until the browser has decoded the strip
            page.mouse.move(box["x"] + np.random.uniform(20, 60), box["y"] + 8)
        for share in (0.3, 0.2, 0.85):
            page.mouse.move(box["x"] + share * box["width"], box["y"] + 8, steps=2)
            code[0, 3] = float(slider(page, "z3").input_value())
            frame = pixels(blend.evaluate("canvas => canvas.toDataURL()"))[:3]
            assert np.abs(frame - model.decode(code)[0].numpy()).mean() < 0.04
        page.mouse.up()
        expect(tab.locator(".picture")).to_have_attribute("aria-busy", "true")
    end = settled(page)
    assert same(end, model.decode(code)[0]) and not blend.is_visible()
    for button, expected in (("Undo", start), ("Redo", end), ("Reset", start), ("Undo", end)):
        tab.get_by_role("button", name=button).click()
        assert settled(page) == expected


def test_the_drag_benchmark_sees_a_slow_network(page, tab):
    figures = drag(page, 0.5, delay=400)
    assert figures["ms_to_the_first_picture"] > 0 and figures["ms_to_the_true_picture"] >= 300


def test_the_mix_has_the_edit_and_a_crossing_can_be_edited_and_found_again(page, tab, model, photo):
    upload(tab.locator(".mix"), photo, tab)
    first, second = model.examples[OPENING].clone(), model.encode(photo)
    slider(page, "z2").press("Home")
    first[0, 2] = -30
    before = mixed(tab)
    assert same(before[3], model.prepare(photo)[0])
    for name, z, y in (("z of B with y of A", second, first), ("z of A with y of B", first, second)):
        code = torch.cat([z[:, :4], y[:, 4:]], 1)
        tab.get_by_alt_text(name).click()
        assert same(settled(page), model.decode(code)[0])
    assert mixed(tab) == before
    expect(tab.locator(".gifts")).to_contain_text("y gave")
    slider(page, "z3").press("End")
    code[0, 3] = 30
    for name in ("Example 2", "A crossing, edited"):
        tab.locator(".starts").get_by_role("button", name=name).click()
    assert same(settled(page), model.decode(code)[0])
    expect(tab.locator(".seconds").get_by_role("button", name="A crossing")).to_have_count(1)

    show(tab, "z only")
    assert same(settled(page), model.decode(code, "z")[0])
    expect(tab.locator(".attributes .group")).to_have_js_property("inert", True)
    expect(tab.get_by_text("These need the whole code")).to_be_visible()
    morph = saved(tab, "GIF of a morph")
    assert looks_like(morph, model.decode(code, "z")[0]) and looks_like(morph, model.decode(second, "z")[0], 0.5)
    assert (saved(tab, "GIF of the sliders").format, saved(tab, "Grid of the sliders").format) == ("GIF", "PNG")
    tab.get_by_role("button", name="Random", exact=True).click()
    assert not same(settled(page), model.decode(code, "z")[0])
    tab.get_by_role("button", name="Undo").click()
    assert same(settled(page), model.decode(code, "z")[0])


def test_each_face_of_a_photo_keeps_its_edit_and_all_are_saved(page, tab, tmp_path):
    def changed_halves():
        changed = (np.asarray(saved(tab, "Whole photo")) != np.asarray(whole)).any(2)
        return sorted([changed[:, :360].any(), changed[:, 360:].any()])

    whole = group_photo(170)[0].crop((0, 0, 720, 400))
    expect(tab.locator("[data-save=photo]")).to_have_js_property("hidden", True)  # an example is no photo
    whole.save(tmp_path / "two.png")
    upload(tab, tmp_path / "two.png")
    faces, first = tab.locator(".found .thumb"), settled(page)
    faces.nth(1).press("Enter")
    expect(faces.nth(1)).to_have_attribute("aria-pressed", "true")
    expect(faces.nth(1)).to_be_focused()
    original = settled(page)
    assert original != first and pixels(original).shape[1] > 100  # the photo, and not the model's 16 px
    for entry in ("GIF of my edit", "Whole photo"):
        tab.get_by_text("Save", exact=True).click()
        tab.get_by_text(entry).click()
        expect(tab.get_by_role("alert")).to_contain_text("Move a slider first")
    slider(page, "smile").press("End")
    expect(tab.get_by_role("alert")).to_be_hidden()

    edit = settled(page)
    picture = saved(tab, "Picture")
    assert looks_like(picture, pixels(edit)) and picture.width >= tab.locator(".picture").bounding_box()["width"]
    assert looks_like(saved(tab, "GIF of a morph"), pixels(edit))  # the photo, which the model's drawing is not like
    pair = saved(tab, "Before and after")
    assert looks_like(pair.crop((0, 0, 448, 448)), pixels(original))
    assert looks_like(pair.crop((448, 0, 896, 448)), pixels(edit))
    film = saved(tab, "GIF of my edit")
    assert not looks_like(film, pixels(edit))
    assert looks_like(film, pixels(original)) and looks_like(film, pixels(edit), 0.5)
    assert changed_halves() == [False, True]
    faces.first.click()
    assert settled(page) == first
    slider(page, "smile").press("Home")
    assert changed_halves() == [True, True]
    tab.get_by_label("Find the face").uncheck()
    expect(faces).to_have_count(0)
    assert changed_halves() == [True, True]
    tab.get_by_label("Find the face").check()

    choose(tab, model="beta-vae")  # the photo comes along
    assert settled(page) == first
    choose(tab, model="icp")
    tab.get_by_role("button", name="Example 1").first.click()
    tab.get_by_role("button", name="two.png, edited").click()
    for _ in range(2):
        faces.nth(1).click()
        assert settled(page) == edit
    show(tab, "Model's drawing")
    assert pixels(settled(page)).shape[1] == 16
    expect(tab.locator(".views")).to_contain_text("What the model itself draws")

    seen = faces.nth(1).locator("img").get_attribute("src")
    compare = open_tab(page, "Compare")
    upload(compare, tmp_path / "two.png")
    compare.get_by_role("button", name="Face 2").press("Enter")
    expect(compare.get_by_alt_text("The input")).to_have_attribute("src", seen)
    expect(compare.get_by_role("button", name="Face 2")).to_be_focused()


def test_a_face_that_is_not_found_is_marked_by_its_eyes_and_edited_in_place(page, tab, model, tmp_path):
    whole = Image.open(paint(tmp_path / "missed.png", 3)).resize((800, 400))
    whole.save(tmp_path / "missed.png")
    upload(tab, tmp_path / "missed.png")
    expect(tab.get_by_role("status")).to_contain_text("No face was found")
    slider(page, "smile").press("End")
    tab.get_by_label("Find the face").uncheck()
    changed = (np.asarray(saved(tab, "Whole photo")) != np.asarray(whole)).any((0, 2))
    assert changed[400] and not changed[720]

    tab.get_by_role("button", name="Mark a face").click()
    photo = tab.get_by_alt_text("Your photo")
    expect(photo).to_be_visible()
    scale = photo.bounding_box()["width"] / 800
    for x, y in ((730, 110), (690, 100)):
        photo.click(position={"x": scale * x, "y": scale * y})
    tab.get_by_role("button", name="Use this face").click()
    settled(page)
    slider(page, "smile").press("End")
    wanted = icp.Photo(whole, model).place(690 + 100j, 730 + 110j).image[0]
    assert looks_like(to_picture(torch.tensor(pixels(tab.locator(".original").get_attribute("src")))), wanted)
    changed = (np.asarray(saved(tab, "Whole photo")) != np.asarray(whole)).any((0, 2))
    assert changed[720] and not changed[400]


def test_of_several_dropped_files_the_page_says_which_it_took(page, tab, photo):
    drop = """(tab, bytes) => {
      const dataTransfer = new DataTransfer();
      for (const name of ["one.png", "other.png"]) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
      tab.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    tab.evaluate(drop, list(photo.read_bytes()))
    expect(tab.locator(".starts [title='one.png'] img")).to_be_visible()
    expect(tab.get_by_role("alert")).to_contain_text("Only one.png was taken")


def test_on_a_phone_a_scroll_leaves_a_slider_alone_and_the_picture_stays_in_view(page, tab):
    def swipe(across, down):
        slider(page, "z2").evaluate("slider => slider.scrollIntoView()")
        box = slider(page, "z2").bounding_box()
        x, y = box["x"] + 0.2 * box["width"], box["y"] + box["height"] / 2
        for step, kind in enumerate(["touchStart", *["touchMove"] * 4]):
            point = {"x": x + across * step / 4, "y": y + down * step / 4}
            tools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        tools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    page.set_viewport_size({"width": 360, "height": 640})
    tools, start, rest = page.context.new_cdp_session(page), settled(page), slider(page, "z2").input_value()
    tools.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    swipe(150, 0)
    expect(slider(page, "z2")).not_to_have_value(rest)
    assert settled(page) != start and page.evaluate("scrollY") > 200
    expect(tab.locator(".picture")).to_be_in_viewport(ratio=1)
    tab.get_by_role("button", name="Undo").click()
    swipe(4, -100)
    assert settled(page) == start and slider(page, "z2").input_value() == rest
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    tools.send("Emulation.setTouchEmulationEnabled", {"enabled": False})
    page.set_viewport_size({"width": 1280, "height": 800})


def test_compare_scores_an_upload_and_keeps_no_file(page, app_models, model, photo, app_scratch):
    before = files_in(app_scratch)
    tab = open_tab(page, "Compare")
    tab.get_by_role("button", name="Grace Hopper").click()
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
    expect(tab.get_by_role("button", name="notes.png")).to_have_count(0)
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


def test_one_part_three_parts_an_unfinished_run_and_markup_in_its_files(page, tab, model):
    assert entries(tab) == [f"{method} · seed 0" for method in ("icp", "beta-vae")]
    choose(tab, model="beta-vae")
    expect(tab.locator("[data-part]:not(.attributes)")).to_have_count(1)
    expect(tab.get_by_role("radio")).to_have_count(1)
    choose(tab, "onerror")
    assert entries(tab) == ["custom · seed 0 · unfinished"]
    expect(tab.locator("[data-part]")).to_have_count(3)
    expect(tab.locator("[data-part=u] input:visible")).to_have_count(6)
    tab.get_by_text("24 more").click()
    expect(tab.locator("[data-part=u] input:visible")).to_have_count(30)
    expect(tab.locator(".slider b")).to_have_text(MARKUP)
    tab = open_tab(page, "Compare")
    expect(tab).to_contain_text("w alone")  # the model came along
    choose(tab, "a · ")
    tab = open_tab(page, "Inspect")
    assert named(tab)[0].startswith("a · ")
    expect(tab).to_contain_text(f"{model.metrics['parts']['y']['mse']:.4f}")
    expect(tab.locator("[data-plot=spectrum] img")).to_be_visible()
    expect(tab.locator(".plain").first).to_contain_text(f"Only {model.metrics['images']} test images")
    expect(tab.locator(".plain")).to_contain_text(["Perhaps next to nothing"] * 2)  # it had three steps
    choose(tab, "onerror")
    expect(tab.locator(".answer figcaption").first).to_contain_text("The model's own drawings")
    expect(tab).to_contain_text("unfinished")
    expect(tab.locator("pre")).to_have_text(MARKUP)
    assert page.evaluate("window.ran") is None and page.locator("img[src=x]").count() == 0
