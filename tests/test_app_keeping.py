"""In a real browser, a visitor's work outlives the page, and leaves when they clear it."""

import pytest
from app_fixtures import choose, named, open_tab, paint, settled, slider, upload, visiting
from playwright.sync_api import expect

STORED = """() => new Promise((resolve) => {
  indexedDB.open("icp /").onsuccess = ({ target }) => {
    const keys = target.result.transaction("work").objectStore("work").getAllKeys();
    const kinds = () => keys.result.filter(([tab]) => tab === "explore").map(([, key]) => key.split(" ")[0]);
    keys.onsuccess = () => resolve(kinds());
  };
})"""


@pytest.fixture
def context(browser):
    with browser.browser.new_context() as context:
        yield context


def own_pictures(tab):
    names = tab.locator(".starts .thumb").evaluate_all("all => all.map(each => each.title)")
    return [name for name in names if not name.startswith("Example")]


def test_a_reload_keeps_pictures_edits_and_the_model_until_they_are_cleared(context, app_url, tmp_path):
    with visiting(context, app_url) as page, visiting(context, app_url) as other:
        upload(other.locator("#explore"), paint(tmp_path / "other.png", 1))
        page.bring_to_front()
        tab = page.locator("#explore")
        choose(tab, model="beta-vae")
        tab.get_by_role("button", name="Random", exact=True).click()
        settled(page)
        slider(page, "z2").press("Home")
        random = settled(page)
        upload(tab, paint(tmp_path / "mine.png", 0))
        slider(page, "z3").press("End")
        edited = settled(page)
        (tmp_path / "mine.png").unlink()

        page.reload()
        assert settled(page) == edited and named(tab)[1] == "beta-vae · seed 0"
        assert own_pictures(tab) == ["mine.png, edited", "other.png", "A random picture, edited"]
        tab.locator(".starts").get_by_role("button", name="A random picture").click()
        assert settled(page) == random
        assert named(open_tab(page, "Inspect"))[1] == "beta-vae · seed 0"

        open_tab(page, "Explore").get_by_role("button", name="Clear").click()
        settled(page)
        assert own_pictures(tab) == [] == page.evaluate(STORED)
        tab.get_by_role("button", name="Undo").click()
        assert settled(page) == random
        assert sorted(page.evaluate(STORED)) == ["choices", "edit", "edit", "picture", "picture", "picture"]


def test_a_browser_that_stores_nothing_says_so_and_asks_before_leaving(context, app_url):
    context.add_init_script("IDBFactory.prototype.open = () => { throw new DOMException('', 'SecurityError') }")
    with visiting(context, app_url) as page:
        alert = page.locator("#explore").get_by_role("alert")
        expect(alert).to_be_hidden()
        slider(page, "z3").press("End")
        expect(alert).to_contain_text("could not store your work")
        with page.expect_event("dialog") as dialog:
            page.close(run_before_unload=True)
        assert dialog.value.type == "beforeunload"
        dialog.value.dismiss()
