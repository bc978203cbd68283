"""A widget as SVG, through QSvgGenerator. pyqtgraph's own exporter crashes under recent PySide6."""

import re
from collections.abc import Iterator
from functools import lru_cache
from html import escape
from xml.etree import ElementTree

from PySide6.QtCore import QBuffer
from PySide6.QtGui import QColor, QFont, QFontInfo, QFontMetricsF
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QTextEdit, QWidget

from specviz.replay.prose.wording import isolated
from specviz.scene.core.svg import NOT_XML, xml_text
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
_PREFIXES = {"{http://www.w3.org/1999/xlink}": "xlink:", "{http://www.w3.org/XML/1998/namespace}": "xml:"}


def svg_pieces(widget: QWidget, background: QColor, title: str) -> list[str]:
    """Joined, they make one `<svg>` element."""
    width, height = widget.width(), widget.height()
    style = " ".join(f'{name}="{value}"' for name, value in _INHERITED.items())
    pieces = [
        f'<svg {_NAMESPACES} version="1.1" '
        f'width="{width}" height="{height}" viewBox="0 0 {width} {height}" {style}>\n',
        f"<title>{xml_text(title)}</title>\n",
        f'<rect width="{width}" height="{height}" fill="{background.name()}"/>\n',
    ]
    names = {child: f"w{number}" for number, child in enumerate([widget, *widget.findChildren(QWidget)])}
    for layer in layers(widget):
        name, editor = names[layer.widget], layer.widget.parentWidget()
        spacing = editor.document().defaultFont().wordSpacing() if isinstance(editor, QTextEdit) else 0
        if drawn := _tidied(_generated(layer), name, spacing):
            pieces += [_opening(layer, name), *drawn, "</g>\n"]
    return [*pieces, "</svg>\n"]


def _opening(layer: Layer, name: str) -> str:
    clip, origin = layer.clip.translated(-layer.origin), layer.origin
    return (
        f'<clipPath id="{name}"><rect x="{clip.x()}" y="{clip.y()}" width="{clip.width()}" '
        f'height="{clip.height()}"/></clipPath>'
        f'<g transform="translate({origin.x()},{origin.y()})" clip-path="url(#{name})">\n'
    )


def _generated(layer: Layer) -> bytes:
    buffer, generator = QBuffer(), QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
    generator.setOutputDevice(buffer)
    generator.setSize(layer.widget.size())
    generator.setResolution(layer.widget.logicalDpiY())
    layer.draw(generator)
    return bytes(buffer.data().data())


def _tidied(document: bytes, prefix: str, word_spacing: float) -> list[str]:
    """Qt's output without its repetition, with ids that are this widget's own, and with text pinned down.

    Qt writes its definitions, then one outer group, which holds a group for each state of the painter.
    """
    head, _, body = document.partition(b"</defs>")
    groups = body.partition(b">")[2].split(b"</g>")[:-1]
    parts = [head[head.index(b"<defs>") :] + b"</defs>", *groups]
    return [piece for part in parts if (piece := _piece(part, prefix, word_spacing))]


def _piece(part: bytes, prefix: str, word_spacing: float) -> str:
    # Qt copies control characters from a token into the file, where XML allows none.
    source = NOT_XML.sub("\ufffd", part.decode(errors="replace")) + "</g>" * part.count(b"<g ")
    root = ElementTree.fromstring(f"<svg {_NAMESPACES}>{source}</svg>")
    written = "".join([_written(element, prefix, word_spacing) for element in root])
    return written and f"{written}\n"


def _written(element: ElementTree.Element, prefix: str, word_spacing: float) -> str:
    tag = element.tag.rpartition("}")[2]
    if tag == "text":
        return "".join(_text(element, word_spacing))
    inner = "".join([_written(child, prefix, word_spacing) for child in element])
    if not inner and tag in ("g", "defs"):
        return ""
    attributes = _attributes(tuple(element.items()), prefix, tag == "g")
    if tag == "g" and all(child.tag.endswith("}text") for child in element):
        # Text carries its own style.
        attributes = _attributes(
            tuple(item for item in element.items() if item[0] == "transform"), prefix, True
        )
    if tag == "g" and not attributes:
        return inner
    return f"<{tag}{attributes}>{inner}</{tag}>" if inner else f"<{tag}{attributes}/>"


@lru_cache(maxsize=4096)
def _attributes(items: tuple[tuple[str, str], ...], prefix: str, group: bool) -> str:
    written = []
    for name, value in items:
        if name.startswith("font-") or ((name, value) in _IMPLIED and (group or name == "vector-effect")):
            continue
        for namespace, short in _PREFIXES.items():
            name = name.replace(namespace, short)
        value = f"{prefix}-{value}" if name == "id" else value.replace("url(#", f"url(#{prefix}-")
        written.append(f' {name}="{escape(value)}"')
    return "".join(written)


def _text(element: ElementTree.Element, word_spacing: float) -> Iterator[str]:
    """Each string gets the width that it had here, so it keeps to its box in a viewer with other fonts."""
    get, text = element.get, element.text or ""
    metrics, font = _font(
        get("font-family", ""), get("font-size", "12"), get("font-weight"), get("font-style")
    )
    opacity = "" if get("fill-opacity", "1") == "1" else f' fill-opacity="{get("fill-opacity")}"'
    style, x = f'fill="{get("fill")}"{opacity} stroke="none" {font} xml:space="preserve"', float(get("x", 0))
    # QSvgGenerator drops word spacing. Words placed one by one stay on their chips in every viewer.
    words = re.findall(r"[^ ]+ *| +", text) if word_spacing and isolated(text) == text else [text]
    for word in filter(None, words):
        width = metrics.horizontalAdvance(word) + word_spacing * len(re.findall(" +(?=[^ ])", word))
        fit = f' textLength="{width:.1f}" lengthAdjust="spacingAndGlyphs"' if len(word) > 2 and width else ""
        if word.strip():
            yield f'<text x="{x:.1f}" y="{get("y")}" {style}{fit}>{xml_text(word)}</text>'
        x += width + word_spacing


@lru_cache(maxsize=256)
def _font(family: str, size: str, weight: str | None, style: str | None) -> tuple[QFontMetricsF, str]:
    font = QFont(family)
    font.setPixelSize(max(1, round(float(size))))
    bold = weight == "bold" or (weight is not None and weight.isdigit() and int(weight) >= 600)
    font.setBold(bold)
    font.setItalic(style == "italic")
    # "Sans Serif" is Qt's name for a default, and means nothing to a browser.
    found = QFontInfo(font)
    others = "Menlo, Consolas, monospace" if found.fixedPitch() else "Verdana, sans-serif"
    families = escape(found.family().replace("'", ""))
    emphasis = ' font-weight="bold"' * bold + ' font-style="italic"' * font.italic()
    return QFontMetricsF(font), f'font-family="\'{families}\', {others}" font-size="{size}"{emphasis}'
