"""The app inside a frame, as a Space shows it. Opt in with ICP_TEST_BROWSERS=firefox,webkit,chromium."""

import os

import pytest
from app_fixtures import PATIENCE, paint, saved, slider, upload
from playwright.sync_api import expect, sync_playwright

from benchmarks.browser import launch

SANDBOX = "allow-downloads allow-forms allow-modals allow-popups allow-same-origin allow-scripts"


@pytest.mark.parametrize("engine", ["firefox", "webkit", "chromium"])
def test_a_photo_is_uploaded_dragged_and_downloaded_in_a_frame(engine, request, tmp_path):
    if engine not in os.environ.get("ICP_TEST_BROWSERS", ""):
        pytest.skip(f"run `playwright install {engine}`, and set ICP_TEST_BROWSERS={engine}")
    url = request.getfixturevalue("app_url")
    with sync_playwright() as playwright:
        page = (launch(playwright) if engine == "chromium" else getattr(playwright, engine).launch()).new_page()
        page.set_default_timeout(PATIENCE)
        page.goto(f"{url.replace('127.0.0.1', 'localhost')}robots.txt")  # the same server, as another origin
        page.set_content(f'<iframe src="{url}" sandbox="{SANDBOX}" width="1200" height="700"></iframe>')
        tab = page.frame_locator("iframe").locator("#explore")
        picture = tab.locator(".picture[aria-busy=false]")
        picture.wait_for()
        upload(tab, paint(tmp_path / "photo.png", 0))
        before = picture.get_attribute("src")
        slider(tab, "smile").drag_to(slider(tab, "smile"), target_position={"x": 10, "y": 10})
        expect(picture).not_to_have_attribute("src", before)
        assert saved(tab, "Whole photo").size == (64, 48) and saved(tab, "GIF of my edit").n_frames > 10
