"""Below its lead and its menu, a tab is one `gr.HTML` whose script calls Python functions.

Gradio's own sliders manage a few frames a second, and its images and uploads leave every picture on the disk. Here
the browser keeps all of a visitor's state and sends it with each call, so visitors share none.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import gradio as gr

import icp

from ..menus import Menu
from .markup import Html, tag

STATIC = Path(__file__).parent / "static"
Reply = dict[str, Any]
T = TypeVar("T")


@dataclass(frozen=True)
class Call:
    """What the script sent: its fields, and the bytes of a file if there was one."""

    fields: dict[str, Any]
    upload: bytes | None = None

    def choose(self, name: str, choices: Sequence[T]) -> T:
        number = str(self.fields.get(name))
        if not number.isdecimal() or int(number) >= len(choices):
            raise icp.UserError("The app has other examples than when this page was opened. Reload the page.")
        return choices[int(number)]

    @property
    def find_face(self) -> bool:
        return bool(self.fields.get("findFace", True))

    @property
    def face(self) -> int:
        """Which of several faces, counted from the largest."""
        return int(self.fields.get("face") or 0)


Handler = Callable[[Call], Reply]


def mount(
    name: str, lead: str, body: Html, scripts: Sequence[str], *handlers: Handler, menu: Menu | None = None
) -> None:
    """Show `body` and run the `scripts` of static/, in which `ask("f", fields, file)` calls the handler named f."""

    def newest(call: Call) -> Reply:
        assert menu
        return menu.state(menu.choose(call.fields.get("model")))

    with gr.Row(elem_classes="top"):
        gr.Markdown(lead, min_height=0, elem_classes="lead")
        if menu:
            options = menu.options()
            dropdown = gr.Dropdown(
                options, value=options[0][1], label="Model", container=False, filterable=False, interactive=True,
                min_width=320, elem_id=f"{name}-menu",
            )  # fmt: skip
    files = ["common.js", *(["menu.js"] if menu else []), *scripts]
    about = tag("p.note.about", data_slot="about") if menu else None
    panel = gr.HTML(
        tag("div.icp", about, tag("p.alert", role="alert", hidden=True), body, id=name),
        js_on_load="\n".join((STATIC / file).read_text(encoding="utf-8") for file in files),
        apply_default_css=False,
        elem_classes="icp-block",
        server_functions=[_served(handler) for handler in (*handlers, newest)],
    )
    if menu:
        # Both run in the browser alone, so that the menu can go back to what is shown when the server is away.
        dropdown.input(None, dropdown, js=f"(key) => {{ document.getElementById('{name}').choose(key); }}")
        panel.change(None, None, dropdown, js=f"() => document.getElementById('{name}').menu")


def mount_empty(needs: str, command: str) -> None:
    gr.Markdown(f"No model here {needs}. Train one with `{command}` and give it to `--models`.", elem_classes="lead")


def _served(handler: Handler) -> Callable[[Any], Reply]:
    def serve(sent: Any) -> Reply:
        # A call with a file comes as a form, which Gradio reads into memory and deletes at once.
        call = Call(sent) if isinstance(sent, dict) else Call(json.loads(sent.data["fields"]), sent.files[0][1])
        try:
            return handler(call)
        except icp.UserError as error:
            return {"error": str(error)}

    serve.__name__ = handler.__name__
    return serve
