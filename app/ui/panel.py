"""A tab is one `gr.HTML`, whose script calls Python functions through one route.

Gradio's own sliders manage a few frames a second, its images and uploads leave every picture on the disk, and its calls
can be neither timed nor given up. Here the browser keeps all of a visitor's state and sends it with each call, so
visitors share none.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import gradio as gr
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

import icp

from ..menus import Menu
from ..photos.pictures import DAMAGED
from ..photos.uploads import MAX_BYTES
from ..registry import Gone
from .markup import Html, tag

STATIC = Path(__file__).parent / "static"
SHARED_SCRIPTS = ("common.js", "requests.js", "state.js", "storage.js", "tabs.js")
LOOPBACK = {"127.0.0.1", "::1", "localhost"}
FORWARDING = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
MOST_FIELDS = 20 * 10**6  # bytes, beside a file
Reply = dict[str, Any]


@dataclass(frozen=True)
class Call:
    """What the script sent: its fields, and the bytes of a file if there was one.

    It is `local` if a browser on this machine sent it, with no sign of a proxy, a tunnel or another site's page.
    """

    fields: dict[str, Any]
    upload: bytes | None = None
    local: bool = False

    @property
    def find_face(self) -> bool:
        return bool(self.fields.get("findFace", True))

    @property
    def face(self) -> int:
        """Which of several faces, counted from the largest."""
        return int(self.fields.get("face") or 0)


Handler = Callable[[Call], Reply]
Handlers = dict[str, Handler]


def mount(
    name: str, lead: str, body: Html, scripts: Sequence[str], *handlers: Handler, menu: Menu | None = None
) -> Handlers:
    """Show `body` and run the `scripts` of static/, in which `ask("f", fields)` calls the handler named f."""
    files = [*SHARED_SCRIPTS, *(["menu.js"] if menu else []), *scripts]
    top = tag("div.top", tag("p.lead", lead), _selects() if menu else None)
    messages = [tag("p.alert", role="alert", hidden=True), tag("p.busy", aria_live="polite", hidden=True)]
    unsaved = tag("p.note.unsaved", hidden=True) if menu else None
    gr.HTML(
        tag("div.icp.tab", top, unsaved, messages, tag("div.body", body), id=name, aria_busy="true"),
        js_on_load="\n".join((STATIC / file).read_text(encoding="utf-8") for file in files),
        apply_default_css=False,
        elem_classes="icp-block",
    )
    found = {f"{name}/{handler.__name__}": handler for handler in handlers}
    return found | ({f"{name}/menu": lambda call: menu.offer()} if menu else {})


def mount_empty(needs: str, command: str) -> Handlers:
    gr.Markdown(f"No model here {needs}. Train one with `{command}` and give it to `--models`.")
    return {}


def route(handlers: Mapping[str, Handler]) -> Route:
    """A call's body is one line of JSON, and then the bytes of any file. Nothing of it touches the disk."""

    async def serve(request: Request) -> Response:
        if not (handler := handlers.get(request.path_params["name"])):
            return JSONResponse({"error": DAMAGED}, 404)
        body = bytearray()
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BYTES + MOST_FIELDS:
                    return JSONResponse({"error": f"That is more than the limit of {MAX_BYTES // 10**6} MB."}, 413)
        except ClientDisconnect:
            return Response(status_code=400)
        return await run_in_threadpool(_answer, handler, bytes(body), _is_local(request))

    return Route("/tabs/{name:path}", serve, methods=["POST"])


def _is_local(request: Request) -> bool:
    if not request.client or any(name in request.headers for name in FORWARDING):
        return False
    if request.scope["http_version"] == "1.0":  # no browser speaks it, but nginx does unless it is told otherwise
        return False
    origin = request.headers.get("origin", str(request.url))
    return {request.client.host, request.url.hostname, urlsplit(origin).hostname} <= LOOPBACK


def _answer(handler: Handler, body: bytes, local: bool) -> Response:
    line, has_file, upload = body.partition(b"\n")
    try:
        fields = dict(json.loads(line))
    except (ValueError, TypeError):
        return JSONResponse({"error": DAMAGED}, 400)
    try:
        return JSONResponse(handler(Call(fields, upload if has_file else None, local)))
    except icp.UserError as error:
        return JSONResponse({"error": str(error), "gone": isinstance(error, Gone)})


def _selects() -> Html:
    selects = [tag("label", tag("span", text), tag("select", name=text.lower())) for text in ("Data", "Model")]
    return tag("div.menu", selects)
