"""HTML in which text stays text: every string is escaped, unless `tag` itself made it."""

from html import escape

VOID = {"img", "input"}


class Html(str):
    """Markup that is already safe."""


def text(name: object) -> str:
    """A file's name may hold bytes that are no text, which a reply cannot carry."""
    return str(name).encode(errors="replace").decode()


def join(*children: object) -> Html:
    """Lists are flattened, and None is left out."""
    return Html("".join(map(_child, children)))


def tag(selector: str, *children: object, **attributes: object) -> Html:
    """`tag("p.note", "a < b", data_id=3)` is `<p class="note" data-id="3">a &lt; b</p>`."""
    name, *classes = selector.split(".")
    written = "".join(
        f' {key.replace("_", "-")}="{"" if value is True else escape(str(value))}"'
        for key, value in ({"class": " ".join(classes) or None} | attributes).items()
        if value is not None and value is not False
    )
    return Html(f"<{name}{written}>" if name in VOID else f"<{name}{written}>{join(*children)}</{name}>")


def _child(child: object) -> str:
    if isinstance(child, list):
        return join(*child)
    if child is None:
        return ""
    return child if isinstance(child, Html) else escape(str(child))
