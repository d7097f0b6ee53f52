import gc
import os
from pathlib import Path
from unittest import mock

import pytest
from PIL import Image

os.environ.setdefault("OMP_NUM_THREADS", "1")

REAL_DATA = Path(os.environ.get("ICP_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Every run ends with a garbage collection, which would walk all that torch and Gradio hold. That is set aside."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests go to one worker, and so do all the files that share a slow fixture."""
    for shared in ("app_models", "autoencoder", None):
        files = {item.path for item in items if shared is None or shared in item.fixturenames}
        for item in items:
            if item.path in files and not item.get_closest_marker("xdist_group"):
                item.add_marker(pytest.mark.xdist_group(shared or item.path.stem))


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["ICP_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def small_plots():
    """A test's own runs build their plots, but leave them unrendered, which is half of a tiny run's time.

    The shared models are trained before this takes effect, and `model.plots` and `model.save` always render.
    """
    from icp.publishing.plots import png
    from icp.publishing.saved import write_results

    def unrendered(model, folder):
        with (
            mock.patch("icp.publishing.plots.picture", lambda figure: Image.new("RGB", (8, 8))),
            mock.patch("icp.publishing.saved.png", lambda picture: png(picture.crop((0, 0, 8, 8)))),
        ):
            write_results(model, folder)

    with (
        mock.patch("icp.training.finishing.write_results", unrendered),
        mock.patch("icp.training.ending.contact_sheet", lambda *_: Image.new("RGB", (8, 8))),
    ):
        yield


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA.is_dir():
        pytest.skip("needs the real data sets: set ICP_TEST_DATA to their folder")
    return REAL_DATA


@pytest.fixture(scope="session")
def discs(tmp_path_factory):
    from toys import draw_discs

    return draw_discs(tmp_path_factory.mktemp("discs"))


def _trained(tmp_path_factory, **options):
    from toys import draw_discs

    import icp

    root = tmp_path_factory.mktemp("trained")
    data = draw_discs(root / "data", each=80)
    icp.train("folder", data=data, out=root, method="icp", image_size=16, batch_size=16, **options)
    return root / "icp" / "seed-0"


@pytest.fixture(scope="session")
def autoencoder(tmp_path_factory):
    return _trained(tmp_path_factory, steps=300, z_width=6, y_width=3, beta=0.1)


@pytest.fixture(scope="session")
def classifier(tmp_path_factory):
    return _trained(tmp_path_factory, steps=80, classify=True)


@pytest.fixture(scope="session")
def app_models(tmp_path_factory):
    from app_fixtures import tiny_models

    return tiny_models(tmp_path_factory.mktemp("app"))


@pytest.fixture(scope="session")
def app_scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")


@pytest.fixture(scope="session")
def app_url(app_models, app_scratch):
    from app_fixtures import serving

    with serving("--models", app_models, env=os.environ | {"TMPDIR": str(app_scratch)}) as url:
        yield url
    assert not list(app_scratch.glob("icp-app-*")), "uploads outlived the app"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    from benchmarks.browser import launch

    with sync_playwright() as playwright:
        yield launch(playwright).new_context()


@pytest.fixture
def page(browser, app_url):
    from app_fixtures import visiting

    with visiting(browser, app_url) as page:
        yield page
