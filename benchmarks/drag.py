"""Dragging a slider of the app in Chromium. Run: python -m benchmarks.drag [MODELS]"""

import sys
import time

from playwright.sync_api import Page, sync_playwright

from .browser import launch, serving

SECONDS = 6
POINTER_RATE = 60  # moves a second, as a mouse gives
DELAYS = (0, 150)  # milliseconds for each round trip: on this machine, and as on a Space
SETTLED = "#explore .picture[aria-busy=false]"
WATCH = """() => {
  window.seen = [];
  const note = () => seen.push(performance.now());
  const [picture, blend] = document.querySelectorAll("#explore .edit > *");
  picture.onload = note;
  new MutationObserver(note).observe(blend, { attributeFilter: ["data-value"] });
}"""


def measure(models: str | None = None) -> dict[int, dict[str, float]]:
    """The figures of `drag` for each delay, on the first model that the app opens."""
    flags = ["--models", models] if models else []
    found = {}
    with serving(*flags) as url, sync_playwright() as playwright:
        browser = launch(playwright)
        for delay in DELAYS:
            with browser.new_page() as page:
                page.goto(url)
                page.wait_for_selector(SETTLED)
                page.wait_for_timeout(4000)  # Gradio's loading animation runs on, unseen, for some seconds
                found[delay] = drag(page, SECONDS, delay)
    return found


def drag(page: Page, seconds: float, delay: int = 0) -> dict[str, float]:
    """Sweep the first slider back and forth, from the moment that the pointer reaches it."""
    # Playwright's own `mouse.move` runs scripts in the page around each move, and falls far short of a mouse's rate.
    tools = page.context.new_cdp_session(page)
    tools.send("Network.enable")
    speeds = {"downloadThroughput": -1, "uploadThroughput": -1}
    tools.send("Network.emulateNetworkConditions", {"offline": False, "latency": delay, **speeds})
    page.evaluate(WATCH)
    slider = page.locator("#explore input[type=range]:visible").first
    slider.hover()
    box = slider.bounding_box()
    assert box
    pressed = page.evaluate("performance.now()")
    page.mouse.down()
    start, moves = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        share = 0.1 + 0.8 * abs(elapsed % 2 - 1)
        place = {"x": box["x"] + share * box["width"], "y": box["y"] + box["height"] / 2}
        tools.send("Input.dispatchMouseEvent", {"type": "mouseMoved", "button": "left", "buttons": 1, **place})
        moves += 1
        time.sleep(max(0, start + moves / POINTER_RATE - time.perf_counter()))
    released = page.evaluate("performance.now()")
    page.mouse.up()
    page.wait_for_selector(SETTLED)
    times = page.evaluate("seen")
    tools.send("Network.emulateNetworkConditions", {"offline": False, "latency": 0, **speeds})
    return {
        "frames_per_second": sum(each <= released for each in times) / seconds,
        "in_the_last_half": sum(0 <= released - each <= 500 * seconds for each in times) / (seconds / 2),
        "pointer_moves_per_second": moves / seconds,
        "ms_to_the_first_picture": times[0] - pressed,
        "ms_to_the_true_picture": max(0, times[-1] - released),
    }


if __name__ == "__main__":
    for delay, figures in measure(*sys.argv[1:2]).items():
        print(f"{delay} ms of delay: " + ", ".join(f"{name} {figure:.1f}" for name, figure in figures.items()))
