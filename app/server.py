"""Puts the tabs on one page, and serves it."""

import signal
from collections.abc import Sequence
from pathlib import Path

import gradio as gr
import torch

import icp

from . import api
from .photos import uploads
from .registry import ModelRegistry
from .tabs import classify, compare, explore, inspection, teach
from .ui.markup import tag
from .ui.panel import STATIC, Handlers, route

TABS = {"Explore": explore, "Compare": compare, "Classify": classify, "Teach": teach, "Inspect": inspection}
SYSTEM_FONTS = ["ui-sans-serif", "system-ui", "Segoe UI", "Roboto", "Helvetica Neue", "sans-serif"]


def build(registry: ModelRegistry) -> tuple[gr.Blocks, Handlers]:
    """The page, and the functions that its scripts call."""
    header = tag(
        "header",
        tag("h1", "Information Competing Process"),
        tag("p", "One image, two codes: ", tag("b.part-0", "z"), " must say little, ", tag("b.part-1", "y"), " much."),
    )
    model = registry.entries()[0].model
    first = "Explore" if model.draws else "Classify" if model.classifies else "Inspect"
    if registry.data:
        first = "Inspect"
    handlers: Handlers = {}
    with gr.Blocks(title="Information Competing Process", analytics_enabled=False, fill_width=True) as page:
        gr.HTML(tag("div.icp", header), js_on_load=None, apply_default_css=False)
        with gr.Tabs(selected=first):
            for name, tab in TABS.items():
                with gr.Tab(name, id=name):
                    handlers |= tab.build(registry)
        api.build(registry)
    return page, handlers


def serve(sources: Sequence[str], host: str | None, port: int | None, browser: bool, data: Path | None = None) -> None:
    registry = ModelRegistry(sources, patient=True, data=data)
    # A request is one small image. More threads would only compete with other requests, and with the browser.
    torch.set_num_threads(1)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that `docker stop` also removes the uploads
    with uploads.scratch_folder():
        page, handlers = build(registry)
        try:
            _, url, _ = page.launch(
                server_name=host,
                server_port=port,
                inbrowser=browser,
                share=False,
                quiet=True,
                prevent_thread_lock=True,
                theme=gr.themes.Base(primary_hue="indigo", neutral_hue="slate", font=SYSTEM_FONTS),
                css_paths=sorted(STATIC.glob("*.css"), key=lambda path: (path.name != "app.css", path.name)),
                favicon_path=STATIC / "icon.svg",
                footer_links=["api"],
                run_history=False,
                ssr_mode=False,
                enable_monitoring=False,
                max_file_size=uploads.MAX_BYTES,
                app_kwargs={"routes": [route(handlers)]},
            )
        except OSError as error:
            raise icp.UserError(
                "Cannot listen: the port is in use, or the address is not this machine's. Use another --port or --host."
            ) from error
        print(f"The app is at {url} (Ctrl-C stops it).", flush=True)
        with explore.preparing(registry):
            page.block_thread()
