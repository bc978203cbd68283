"""A tab as SVG. It goes through QSvgGenerator, since a tab has tables and fields as well as scenes."""

from collections.abc import Iterator
from functools import lru_cache
from html import escape
from xml.etree import ElementTree

from PySide6.QtCore import QBuffer
from PySide6.QtGui import QColor, QFont, QFontInfo, QFontMetricsF
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QWidget

from specviz.scene.core.svg import NOT_XML, fitted, xml_text
from specviz_app.export.layers import Layer, layers

_NAMESPACES = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
_INHERITED = {
    "fill": "none",
    "fill-opacity": "1",
    "fill-rule": "evenodd",
    "stroke": "none",
    "stroke-opacity": "1",
    "stroke-width": "1",
    "stroke-linecap": "square",
    "stroke-linejoin": "bevel",
    "font-weight": "400",
    "font-style": "normal",
}
_IMPLIED = {
    *_INHERITED.items(),
    ("transform", "matrix(1,0,0,1,0,0)"),
    ("vector-effect", "none"),
    # Hairlines should grow with the drawing, as everything around them does.
    ("vector-effect", "non-scaling-stroke"),
    ("stroke-width", "0"),
}
"""A group's attributes that only repeat the root's, or that change nothing."""
_PREFIXES = {"{http://www.w3.org/1999/xlink}": "xlink:", "{http://www.w3.org/XML/1998/namespace}": "xml:"}
_BOLD = 600


def widget_svg(widget: QWidget, background: QColor, title: str) -> str:
    width, height = widget.width(), widget.height()
    style = " ".join(f'{name}="{value}"' for name, value in _INHERITED.items())
    pieces = [
        f'<svg {_NAMESPACES} version="1.1" '
        f'width="{width}" height="{height}" viewBox="0 0 {width} {height}" {style}>\n',
        f"<title>{xml_text(title)}</title>\n",
        f'<rect width="{width}" height="{height}" fill="{background.name()}"/>\n',
    ]
    for number, layer in enumerate(layers(widget)):
        name = f"w{number}"
        if elements := _tidied(layer, name):
            pieces += [_opening(layer, name), *elements, "</g>\n"]
    return "".join([*pieces, "</svg>\n"])


def _opening(layer: Layer, name: str) -> str:
    """Opens the group that places a widget and clips it."""
    clip = layer.clip.translated(-layer.origin)
    return (
        f'<clipPath id="{name}"><rect x="{clip.x()}" y="{clip.y()}" width="{clip.width()}" '
        f'height="{clip.height()}"/></clipPath>'
        f'<g transform="translate({layer.origin.x()},{layer.origin.y()})" clip-path="url(#{name})">\n'
    )


def _generated(layer: Layer) -> ElementTree.Element:
    buffer = QBuffer()
    generator = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
    generator.setOutputDevice(buffer)
    generator.setSize(layer.widget.size())
    generator.setResolution(layer.widget.logicalDpiY())
    layer.draw(generator)
    document = bytes(buffer.data().data()).decode(errors="replace")
    # Qt copies control characters from a token into the file, where XML allows none.
    return ElementTree.fromstring(NOT_XML.sub("\ufffd", document))


def _tidied(layer: Layer, prefix: str) -> list[str]:
    """Returns Qt's SVG of one widget without its repetition. Each id starts with `prefix`.

    Qt ends with its definitions, and then one outer group that holds a group for each state of the painter.
    """
    *_, definitions, groups = _generated(layer)
    written = (_written(element, prefix) for element in (definitions, *groups))
    return [f"{element}\n" for element in written if element]


def _written(element: ElementTree.Element, prefix: str) -> str:
    tag = element.tag.rpartition("}")[2]
    if tag == "text":
        return _text(element)
    inner = "".join(_written(child, prefix) for child in element)
    if not inner and tag in ("g", "defs"):
        return ""
    attributes = "".join(_attribute(name, value, prefix) for name, value in _needed(element, tag))
    if tag == "g" and not attributes:
        return inner
    return f"<{tag}{attributes}>{inner}</{tag}>" if inner else f"<{tag}{attributes}/>"


def _needed(element: ElementTree.Element, tag: str) -> Iterator[tuple[str, str]]:
    """Yields the attributes that make a difference. Text carries its own style, and needs no group's."""
    holds_only_text = tag == "g" and all(child.tag.endswith("}text") for child in element)
    for name, value in element.items():
        if name.startswith("font-") or (holds_only_text and name != "transform"):
            continue
        if (name, value) in _IMPLIED and (tag == "g" or name == "vector-effect"):
            continue
        yield name, value


def _attribute(name: str, value: str, prefix: str) -> str:
    for namespace, short in _PREFIXES.items():
        name = name.replace(namespace, short)
    value = f"{prefix}-{value}" if name == "id" else value.replace("url(#", f"url(#{prefix}-")
    return f' {name}="{escape(value)}"'


def _text(element: ElementTree.Element) -> str:
    """Each string gets the width that it had here, so it keeps to its box in a viewer with other fonts."""
    text = element.text or ""
    if not text.strip():
        return ""
    get = element.get
    metrics, font = _font(
        get("font-family", ""), get("font-size", "12"), get("font-weight", ""), get("font-style", "")
    )
    style = f'fill="{get("fill")}"'
    if get("fill-opacity", "1") != "1":
        style += f' fill-opacity="{get("fill-opacity")}"'
    style += f' stroke="none" {font} xml:space="preserve"'
    style += fitted(text, metrics.horizontalAdvance(text))
    return f'<text x="{float(get("x", 0)):.1f}" y="{get("y")}" {style}>{xml_text(text)}</text>'


@lru_cache(maxsize=256)
def _font(family: str, size: str, weight: str, style: str) -> tuple[QFontMetricsF, str]:
    """Returns a font's metrics, and the attributes that ask a viewer for it."""
    font = QFont(family)
    font.setPixelSize(max(1, round(float(size))))
    font.setBold(weight == "bold" or (weight.isdigit() and int(weight) >= _BOLD))
    font.setItalic(style == "italic")
    # "Sans Serif" is Qt's name for a default, and means nothing to a browser.
    found = QFontInfo(font)
    name = escape(found.family().replace("'", ""))
    fallbacks = "Menlo, Consolas, monospace" if found.fixedPitch() else "Verdana, sans-serif"
    attributes = f'font-family="\'{name}\', {fallbacks}" font-size="{size}"'
    if font.bold():
        attributes += ' font-weight="bold"'
    if font.italic():
        attributes += ' font-style="italic"'
    return QFontMetricsF(font), attributes
