"""The app behind a proxy that ends TLS."""

import pytest
from app_fixtures import open_tab, paint, saved, settled, slider, upload, visiting
from playwright.sync_api import expect
from proxy import NGINX, proxying

pytestmark = pytest.mark.skipif(not NGINX, reason="needs nginx, which `make test` fetches on Debian and Ubuntu")


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("", "proxy_set_header Host $http_host;"),  # the app is not told that the visitor uses https
        ("demo/", "proxy_set_header X-Forwarded-Host $http_host/demo; proxy_set_header X-Forwarded-Proto https;"),
    ],
    ids=["root", "subpath"],
)
def test_a_visitor_uploads_edits_and_saves(browser, app_url, tmp_path, path, headers):
    with (
        proxying(tmp_path, f"location /{path} {{ proxy_pass {app_url}; {headers} }}") as url,
        browser.browser.new_context(ignore_https_errors=True) as context,
        visiting(context, url + path) as page,
    ):
        tab = page.locator("#explore")
        upload(tab, paint(tmp_path / "photo.png", 0))
        before = settled(page)
        slider(page, "z3").press("End")
        assert settled(page) != before and saved(tab, "Whole photo").size == (64, 48)
        expect(open_tab(page, "Compare").locator(".verdict")).to_be_visible()
