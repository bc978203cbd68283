"""A scene as SVG. Each text keeps the width that it was laid out with, whatever the viewer's fonts."""

import re
from html import escape

from specviz.scene.core.canvas import Item, Scene, control_points
from specviz.scene.core.colours import colour

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
FONTS = "'DejaVu Sans', Verdana, sans-serif"
BASELINE = 0.35
"""How far below a line's middle its baseline is, in type sizes."""


def xml_text(text: str) -> str:
    return escape(NOT_XML.sub("\ufffd", text), quote=False)


def svg(scene: Scene, width: float, height: float, title: str, dark: bool) -> str:
    elements = [_element(item, dark) for item in scene.values() if not item.passing]
    size = f'width="{width:g}" height="{height:g}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" version="1.1" {size} '
        f'viewBox="0 0 {width:g} {height:g}" font-family="{FONTS}" xml:space="preserve">',
        f"<title>{xml_text(title)}</title>",
        f'<rect {size} fill="{colour("window", dark)}"/>',
        *filter(None, elements),
        "</svg>\n",
    ]
    return "\n".join(lines)


def _element(item: Item, dark: bool) -> str:
    x, y, w, h = item.rect
    if item.image:
        return f'<image x="{x:.1f}" y="{y:.1f}" width="{w:.1f}" height="{h:.1f}" href="{item.image}"/>'
    if item.bend:
        points = " ".join(f"{value:.1f}" for value in (*control_points(item.rect, item.bend), x + w, y + h))
        return f'<path d="M{x:.1f} {y:.1f}C{points}" {_fill_and_stroke(item, dark)}/>'
    element = ""
    if item.fill or item.line:
        place = f'x="{x:.1f}" y="{y:.1f}" width="{max(0, w):.1f}" height="{max(0, h):.1f}"'
        element += f'<rect {place} rx="{item.radius:g}" {_fill_and_stroke(item, dark)}/>'
    if item.text:
        element += _text(item, dark)
    return element


def _fill_and_stroke(item: Item, dark: bool) -> str:
    fill = colour(item.fill, dark) if item.fill else "none"
    attributes = f'fill="{fill}"'
    if item.line:
        attributes += f' stroke="{colour(item.line, dark)}" stroke-width="{item.weight:g}"'
    if item.dashed:
        attributes += ' stroke-dasharray="6 4"'
    return attributes


def _text(item: Item, dark: bool) -> str:
    x, y, w, h = item.rect
    left = x + (w - item.span) * item.align
    baseline = y + h / 2 + item.size * BASELINE
    attributes = (
        f'x="{left:.1f}" y="{baseline:.1f}" font-size="{item.size:g}" fill="{colour(item.ink, dark)}"'
    )
    if item.bold:
        attributes += ' font-weight="bold"'
    attributes += fitted(item.text, item.span)
    return f'<text {attributes} xml:space="preserve">{xml_text(item.text)}</text>'


def fitted(text: str, width: float) -> str:
    """Returns the attributes that hold a text to its width. One or two characters would be distorted."""
    if len(text) <= 2:
        return ""
    return f' textLength="{width:.1f}" lengthAdjust="spacingAndGlyphs"'
