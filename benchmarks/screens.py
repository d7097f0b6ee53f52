"""The README's pictures of the app, on the bundled models and their examples. Run: python -m benchmarks.screens"""

import io
from pathlib import Path

from PIL import Image
from playwright.sync_api import Locator, Page, expect, sync_playwright

from .browser import launch, serving

DOCS = Path(__file__).parents[1] / "docs"
WIDTH, HEIGHT = 1280, 880
PATIENCE = 600_000  # milliseconds, since Classify may have a trunk to download
PORTRAIT = "Eileen Collins"
EDIT = "eyeglasses"


def open_tab(page: Page, name: str) -> Locator:
    page.get_by_role("tab", name=name).click()
    return page.locator(f"#{name.lower()}")


def explore(tab: Locator) -> None:
    settled = tab.locator(".picture[aria-busy=false]")
    settled.wait_for()
    tab.locator(".starts").get_by_role("button", name=PORTRAIT).click()
    tab.get_by_text("The real photo").wait_for()
    tab.get_by_role("slider", name=EDIT, exact=True).press("End")
    settled.wait_for()
    expect(tab.locator("[data-ends]:not(.drawn):visible")).to_have_count(0)


def compare(tab: Locator) -> None:
    tab.locator(".verdict").wait_for()


def classify(tab: Locator) -> None:
    tab.locator(".evidence").first.wait_for()
    expect(tab.locator("progress")).to_have_count(0)


def main() -> None:
    expect.set_options(timeout=PATIENCE)
    with serving() as url, sync_playwright() as playwright:
        page = launch(playwright).new_page(viewport={"width": WIDTH, "height": HEIGHT})
        page.set_default_timeout(PATIENCE)
        page.goto(url)
        for prepare in (explore, compare, classify):
            tab = open_tab(page, prepare.__name__.capitalize())
            prepare(tab)
            expect(tab).to_have_attribute("aria-busy", "false")
            page.evaluate("document.activeElement.blur()")
            page.mouse.move(0, 0)
            path = DOCS / f"{prepare.__name__}.webp"
            Image.open(io.BytesIO(page.screenshot(animations="disabled"))).save(path, quality=85, method=6)
            print(f"{path.name}: {path.stat().st_size / 1000:.0f} KB")


if __name__ == "__main__":
    main()
