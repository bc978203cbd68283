"""What a lesson's picture is drawn on: a canvas with named parts, controls, and items that follow them."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from specviz.lessons.live import Readings
from specviz.scene.core.canvas import CENTRE, LEFT, Canvas, Measure, Rect, Scene
from specviz.scene.core.colours import MARKS

SMALLEST = 11


@dataclass(frozen=True)
class Binding:
    """How an item follows the readings. The web page applies the same, so it repeats no layout."""

    moves: Mapping[str, Rect] = field(default_factory=dict)
    """By reading: what each unit of it adds to the item's rectangle."""
    looks: Mapping[str, str] = field(default_factory=dict)
    """The reading that gives its text, its fill or its ink."""


@dataclass(frozen=True)
class Control:
    """A place to drag, press or type in. Its value is the reading of its name."""

    kind: Literal["across", "upright", "option", "switch", "number"]
    name: str
    label: str
    rect: Rect
    low: float = 0
    """An option sets this value."""
    high: float = 0
    step: int = 1


class Board(Canvas):
    def __init__(
        self, measure: Measure, narrow: bool, omitted: Collection[str] = (), stressed: Collection[str] = ()
    ) -> None:
        super().__init__(measure)
        self.narrow = narrow
        """On a phone, a picture takes what height it needs."""
        self.omitted = omitted
        """A figure may give their room to its other parts. What it draws of them anyway is removed."""
        self.stressed = stressed
        """The parts that the step is about. On a phone, a long figure may put them first."""
        self.parts: defaultdict[str, list[Rect]] = defaultdict(list)
        self.bindings: dict[str, Binding] = {}
        self.controls: list[Control] = []

    def part(self, name: str, *rects: Rect) -> None:
        self.parts[name] += rects

    def label(
        self,
        key: str,
        rect: Rect,
        text: str,
        role: str = "text",
        size: float = 20,
        align: float = CENTRE,
        **more: Any,
    ) -> None:
        ink = role if "/" in role else f"{role}/ink"
        self.text(key, rect, text, ink, size, align, smallest=min(size, SMALLEST), **more)

    def chip(self, key: str, rect: Rect, text: str, role: str, size: float = 22, **more: Any) -> None:
        """A token in its role's colour, after the mark of its fate if there is room."""
        faint = role in ("unjudged", "line")
        marked = f"{MARKS[role]} {text}" if role in MARKS and role != "pending" else text
        text = marked if self.measure(marked, size * 0.8, False) < rect.w - 6 else text
        look: dict[str, Any] = {
            "fill": "panel" if faint else f"{role}/20",
            "line": role,
            "dashed": faint,
            "weight": 1.5,
        }
        self.label(key, rect, text, "muted" if faint else "text", size, radius=6, **look | more)

    def frame(self, key: str, rect: Rect, line: str = "line", **more: Any) -> None:
        self.box(key, rect, "", line, radius=8, **more)

    def arrow(
        self, key: str, x: float, y: float, across: float, down: float, role: str, weight: float
    ) -> None:
        """To the right, or down."""
        head, end = 13 + 2 * round(weight), (x + across - 6 * bool(across), y + down - 6 * bool(down))
        self.link(key, (x, y), end, role, "hh" if across else "vv", weight=weight)
        tip = Rect(end[0] - head, end[1] - head - 1, 2 * head, 2 * head)
        self.text(f"{key}/head", tip.inset(0, head / 2), "►" if across else "▼", role, head)

    def legend(self, key: str, rect: Rect, entries: Sequence[tuple[str, str]], size: float = 17) -> float:
        """For each colour a swatch, with its mark if it has one, and a name. Returns where it ends."""
        size = min(size, 14) if self.narrow else size
        x, y, line = rect.x, rect.y, size + 9
        for role, name in entries:
            width = min(self.measure(name, size, False), rect.w - size - 8)
            if x + size + 6 + width > rect.right and x > rect.x:
                x, y = rect.x, y + line
            swatch, fill = Rect(x, y + 4, size + 1, size + 1), f"{role}/25" if role in MARKS else role
            ink = role.partition("/")[0]
            self.label(f"{key}/{role}", swatch, MARKS.get(role, ""), ink, size - 3, fill=fill, radius=3)
            self.label(f"{key}/{role}/name", Rect(x + size + 6, y, width, line), name, "text", size, LEFT)
            x += size + width + 22
        return y + line

    def bind(self, key: str, moves: Mapping[str, Rect] | None = None, **looks: str) -> None:
        self.bindings[key] = Binding(moves or {}, looks)

    def reading(
        self, key: str, rect: Rect, name: str, role: str, size: float, align: float = CENTRE, **looks: str
    ) -> None:
        """A reading, in bold."""
        self.label(key, rect, "", role, size, align, bold=True)
        self.bind(key, None, text=name, **looks)

    def resolved(self, readings: Readings) -> Scene:
        """web/lesson.js does the same: change the two together."""
        canvas = Canvas(self.measure)
        for key, item in self.scene.items():
            if binding := self.bindings.get(key):
                rect = item.rect
                for name, unit in binding.moves.items():
                    rect = Rect(*(a + b * float(readings[name]) for a, b in zip(rect, unit, strict=True)))
                looks: dict[str, Any] = {look: readings[name] for look, name in binding.looks.items()}
                item = item._replace(rect=rect, **looks)
                if "text" in looks:
                    canvas.text(key, rect, item.text, size=item.size, bold=item.bold, smallest=SMALLEST)
                    fitted = canvas.scene[key]
                    item = item._replace(text=fitted.text, size=fitted.size, span=fitted.span)
            canvas.scene[key] = item
        return canvas.scene


def columns(rect: Rect, count: int, gap: float = 0) -> list[Rect]:
    step = (rect.w + gap) / count
    return [Rect(rect.x + index * step, rect.y, step - gap, rect.h) for index in range(count)]


def rows(rect: Rect, count: int, gap: float = 0) -> list[Rect]:
    step = (rect.h + gap) / count
    return [rect.row(index * step, step - gap) for index in range(count)]


def lanes(board: Board, rect: Rect, count: int, height: float, gap: float = 18) -> list[Rect]:
    """Side by side; or on a phone, one above another, each of this height."""
    if board.narrow:
        return [rect.row(index * (height + 10), height) for index in range(count)]
    return columns(rect, count, gap)


def left_of(rect: Rect, width: float) -> Rect:
    return rect._replace(w=width)


def right_of(rect: Rect, left: float) -> Rect:
    """What remains without its first `left` pixels."""
    return Rect(rect.x + left, rect.y, rect.w - left, rect.h)
