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
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" version="1.1" width="{width:g}" height="{height:g}" '
            f'viewBox="0 0 {width:g} {height:g}" font-family="{FONTS}" xml:space="preserve">',
            f"<title>{xml_text(title)}</title>",
            f'<rect width="{width:g}" height="{height:g}" fill="{colour("window", dark)}"/>',
            *filter(None, (_element(item, dark) for item in scene.values() if not item.passing)),
            "</svg>\n",
        ]
    )


def _element(item: Item, dark: bool) -> str:
    x, y, w, h = item.rect
    paint = f'fill="{colour(item.fill, dark) if item.fill else "none"}"'
    paint += f' stroke="{colour(item.line, dark)}" stroke-width="{item.weight:g}"' if item.line else ""
    paint += ' stroke-dasharray="6 4"' * item.dashed
    if item.image:
        return f'<image x="{x:.1f}" y="{y:.1f}" width="{w:.1f}" height="{h:.1f}" href="{item.image}"/>'
    if item.bend:
        points = " ".join(f"{value:.1f}" for value in (*control_points(item.rect, item.bend), x + w, y + h))
        return f'<path d="M{x:.1f} {y:.1f}C{points}" {paint}/>'
    box = ""
    if item.fill or item.line:
        box = f'<rect x="{x:.1f}" y="{y:.1f}" width="{max(0, w):.1f}" height="{max(0, h):.1f}" '
        box += f'rx="{item.radius:g}" {paint}/>'
    if not item.text:
        return box
    style = f'font-size="{item.size:g}" fill="{colour(item.ink, dark)}"' + ' font-weight="bold"' * item.bold
    fit = f' textLength="{item.span:.1f}" lengthAdjust="spacingAndGlyphs"' * (len(item.text) > 2)
    place = f'x="{x + (w - item.span) * item.align:.1f}" y="{y + h / 2 + item.size * BASELINE:.1f}"'
    return f'{box}<text {place} {style}{fit} xml:space="preserve">{xml_text(item.text)}</text>'
