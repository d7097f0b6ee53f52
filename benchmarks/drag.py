"""Dragging a slider of the app in Chromium. Run: python -m benchmarks.drag [MODELS]"""

import statistics
import subprocess
import sys
import time

from playwright.sync_api import Page, sync_playwright

from .browser import launch

SECONDS = 6
POINTER_RATE = 60  # moves a second, as a mouse gives

# A frame's latency runs from the slider's move to the loading of the picture that shows it. The page sends the newest
# position with each request, so that move is the last one before the request.
WATCH = """() => {
  const picture = document.querySelector("#explore .stage .picture");
  const send = window.fetch;
  let moved, answered;
  window.seen = [];
  document.addEventListener("input", (event) => (moved = event.timeStamp), true);
  window.fetch = async (...call) => {
    const asked = moved;
    const reply = await send(...call);
    answered = asked;
    return reply;
  };
  picture.addEventListener("load", () => seen.push([performance.now(), performance.now() - answered]));
}"""


def measure(models: str | None = None) -> dict[str, float]:
    """Frames a second and the median latency, on the first model that the app opens."""
    command = [sys.executable, "-m", "icp_app", *(["--models", models] if models else [])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            assert server.stdout
            urls = [word for word in server.stdout.readline().split() if word.startswith("http")]
            if not urls:
                raise SystemExit("The app did not start.")
            page = launch(playwright).new_page()
            page.goto(urls[0])
            page.wait_for_selector("#explore .picture[aria-busy=false]")
            page.wait_for_timeout(4000)  # Gradio's loading animation runs on, unseen, for some seconds
            return drag(page, SECONDS)
        finally:
            server.terminate()


def drag(page: Page, seconds: float) -> dict[str, float]:
    """Sweep the first dimension's slider back and forth."""
    slider = page.locator("#explore [data-index]:visible").first
    slider.hover()
    box = slider.bounding_box()
    assert box
    page.evaluate(WATCH)
    # Playwright's own `mouse.move` runs scripts in the page around each move, and falls far short of a mouse's rate.
    mouse = page.context.new_cdp_session(page)
    page.mouse.down()
    start = time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        share = 0.1 + 0.8 * abs(elapsed % 2 - 1)
        place = {"x": box["x"] + share * box["width"], "y": box["y"] + box["height"] / 2}
        mouse.send("Input.dispatchMouseEvent", {"type": "mouseMoved", "button": "left", "buttons": 1, **place})
        time.sleep(max(0, start + elapsed + 1 / POINTER_RATE - time.perf_counter()))
    page.mouse.up()
    times, latencies = zip(*page.evaluate("seen"), strict=True)
    return {
        "frames_per_second": 1000 * (len(times) - 1) / (times[-1] - times[0]),
        "median_latency_ms": statistics.median(latencies),
    }


if __name__ == "__main__":
    for name, figure in measure(*sys.argv[1:2]).items():
        print(f"{name}: {figure:.1f}")
