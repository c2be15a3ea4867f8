"""HTML in which text stays text."""

import base64
from collections.abc import Iterable, Sequence
from html import escape


class Html(str):
    """Markup that is already safe. Any other value is escaped when it goes into a tag."""


def tag(name: str, *children: object, **attributes: str) -> Html:
    opening = name + "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    if name == "img":
        return Html(f"<{opening}>")
    inner = "".join(child if isinstance(child, Html) else escape(str(child)) for child in children)
    return Html(f"<{opening}>{inner}</{name}>")


def table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> Html:
    head = tag("tr", *(tag("th", title) for title in titles))
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("div", tag("table", head, *body), class_="scroll")


def picture(svg: bytes, description: str) -> Html:
    """As an image, an SVG keeps its ids and styles to itself."""
    return tag("img", src="data:image/svg+xml;base64," + base64.b64encode(svg).decode(), alt=description)
