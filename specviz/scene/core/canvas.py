"""What a scene is made of. Lengths are pixels on a 1280×720 projector; a painter scales them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from specviz.replay.replay import Place

Measure = Callable[[str, float, bool], float]
"""The width of a text, at a size, bold or not."""
LEFT, CENTRE, RIGHT = 0.0, 0.5, 1.0


class Rect(NamedTuple):
    x: float
    y: float
    w: float
    h: float

    @property
    def right(self) -> float:
        return self.x + self.w

    @property
    def bottom(self) -> float:
        return self.y + self.h

    @property
    def middle(self) -> float:
        return self.x + self.w / 2

    def inset(self, x: float, y: float = 0) -> "Rect":
        return Rect(self.x + x, self.y + y, self.w - 2 * x, self.h - 2 * y)

    def moved(self, x: float, y: float) -> "Rect":
        return Rect(self.x + x, self.y + y, self.w, self.h)

    def row(self, top: float, height: float) -> "Rect":
        """A band across it, `top` below its own top."""
        return Rect(self.x, self.y + top, self.w, height)

    def below(self, y: float) -> "Rect":
        return Rect(self.x, y, self.w, self.bottom - y)

    def holds(self, x: float, y: float) -> bool:
        return self.x <= x <= self.right and self.y <= y <= self.bottom


class Item(NamedTuple):
    """A box with a line of text, either of which may be absent; or a link."""

    rect: Rect
    fill: str = ""
    line: str = ""
    weight: float = 1
    radius: float = 0
    bend: str = ""
    """Makes it a curve across `rect`, from (x, y). "vh" starts vertically and ends horizontally.

    "--" is a straight line.
    """
    text: str = ""
    ink: str = "text"
    size: float = 0
    bold: bool = False
    align: float = CENTRE
    span: float = 0
    """The text's measured width. A viewer with other fonts fits it to this."""
    dashed: bool = False
    image: str = ""
    """A data address. The picture fills `rect`."""

    # How it moves when its scene follows another.
    when: tuple[float, float] = (0, 1)
    """Its part of the transition."""
    source: Rect | None = None
    """Where it comes from, if it is new. Without one, it fades in."""
    passing: bool = False
    """Whether it shows only on its way."""
    steady: bool = False
    """Whether it moves at one speed, as time does."""

    # What it answers to.
    place: Place | None = None
    term: str = ""
    tip: str = ""


LOOK = slice(1, Item._fields.index("when"))
"""The fields of an item that say how it looks, wherever it is."""
Scene = dict[str, Item]
"""From back to front. A key lasts from one step to the next, and starts with the part that it belongs to."""


def control_points(rect: Rect, bend: str) -> tuple[float, float, float, float]:
    """Of a link's cubic curve."""
    x, y, w, h = rect
    if bend == "--":
        return x, y, x + w, y + h
    first = (x + 0.6 * w, y) if bend[0] == "h" else (x, y + 0.6 * h)
    second = (x + 0.4 * w, y + h) if bend[1] == "h" else (x + w, y + 0.4 * h)
    return *first, *second


class Canvas:
    """A scene in the making."""

    def __init__(self, measure: Measure) -> None:
        self.scene: Scene = {}
        self.measure = measure

    def box(self, key: str, rect: Rect, fill: str = "", line: str = "", **more: Any) -> None:
        self.scene[key] = Item(rect, fill, line, **more)

    def link(
        self,
        key: str,
        start: tuple[float, float],
        end: tuple[float, float],
        line: str,
        bend: str,
        **more: Any,
    ) -> None:
        self.scene[key] = Item(
            Rect(*start, end[0] - start[0], end[1] - start[1]), "", line, bend=bend, **more
        )

    def text(
        self,
        key: str,
        rect: Rect,
        text: str,
        ink: str = "text",
        size: float = 14,
        align: float = CENTRE,
        *,
        bold: bool = False,
        smallest: float = 0,
        **more: Any,
    ) -> None:
        """One line. If it is too long, it shrinks as far as `smallest`, and then loses its end."""
        measure, room = self.measure, rect.w - 4 * bool(more.get("line"))
        while (span := measure(text, size, bold)) > room + 0.01 and size > (smallest or size):
            size -= 1
        if span > room + 0.01:
            more.setdefault("tip", text)
            text = text[: int(len(text) * max(0, room) / span) + 1]
            while text and measure(f"{text}…", size, bold) > room:
                text = text[:-1]
            text = text and f"{text}…"
            span = measure(text, size, bold)
        self.scene[key] = Item(rect, text=text, ink=ink, size=size, bold=bold, align=align, span=span, **more)
