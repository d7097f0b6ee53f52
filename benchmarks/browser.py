"""The Chromium that the tests and benchmarks drive. `python -m benchmarks.browser` installs one if there is none."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Error, Playwright, sync_playwright

PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
DEBIAN = "apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium"
PLAYWRIGHT = [sys.executable, "-m", "playwright", "install", "chromium"]


def launch(playwright: Playwright) -> Browser:
    """One on the PATH, or else Playwright's own."""
    return playwright.chromium.launch(executable_path=next(filter(None, map(shutil.which, PROGRAMS)), None))


@contextmanager
def serving(*flags: str) -> Iterator[str]:
    """The URL of `icp-app FLAGS`."""
    with subprocess.Popen([sys.executable, "-m", "icp_app", *flags], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            urls = [word for word in server.stdout.readline().split() if word.startswith("http")]
            if not urls:
                raise SystemExit("The app did not start.")
            yield urls[0]
        finally:
            server.terminate()


def works() -> bool:
    with sync_playwright() as playwright:
        try:
            launch(playwright).close()
        except Error:
            return False
    return True


def install() -> None:
    """Root gets the system's package, which brings the libraries that a bare container lacks. Others need no rights."""
    as_root = [["sh", "-c", DEBIAN]] if shutil.which("apt-get") and os.geteuid() == 0 else []
    for command in [*as_root, PLAYWRIGHT]:
        if subprocess.run(command).returncode == 0 and works():
            return
    raise SystemExit("Could not install Chromium. Install it with your package manager, so that it is on the PATH.")


if __name__ == "__main__" and not works():
    install()
