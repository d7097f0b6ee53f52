"""A tab is one `gr.HTML` whose script calls Python functions.

Gradio's own sliders and images manage a few frames a second, and write every picture to the disk. Here the browser
keeps all of a visitor's state and sends it with each call, so the server has none that visitors could share.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import gradio as gr

import icp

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
            raise icp.UserError("The app has other models than when this page was opened. Reload the page.")
        return choices[int(number)]

    @property
    def find_face(self) -> bool:
        return self.fields.get("face") == "true"


def mount(name: str, body: Html, script: str, *handlers: Callable[[Call], Reply]) -> None:
    """Show `body` and run static/`script`, in which `ask("f", fields, file)` calls the handler named f."""
    code = "\n".join((STATIC / file).read_text(encoding="utf-8") for file in ("common.js", script))
    gr.HTML(
        tag("div.icp", body, id=name),
        js_on_load=code,
        apply_default_css=False,
        elem_classes="icp-block",
        server_functions=[_served(handler) for handler in handlers],
    )


def mount_empty(name: str, needs: str, command: str) -> None:
    advice = tag("p.lead", f"No model here {needs}. Train one with ", tag("code", command), " and give it to --models.")
    gr.HTML(tag("div.icp", advice, id=name), js_on_load=None, apply_default_css=False)


def _served(handler: Callable[[Call], Reply]) -> Callable[[Any], Reply]:
    def serve(sent: Any) -> Reply:
        # A call with a file comes as a form, which Gradio reads into memory and deletes at once.
        call = Call(sent) if isinstance(sent, dict) else Call(sent.data, sent.files[0][1])
        try:
            return handler(call)
        except icp.UserError as error:
            return {"error": str(error)}

    serve.__name__ = handler.__name__
    return serve
