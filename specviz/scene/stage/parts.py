"""What the rows of the stage share. The part that a step changed is lit, and the rest is dim."""

from typing import Any

from specviz.replay.frame import Frame
from specviz.replay.rounds import PHASES, Phase
from specviz.scene.core.canvas import LEFT, Canvas, Rect
from specviz.scene.stage.grid import Grid


def current_phase(frame: Frame) -> Phase | None:
    """None between rounds, and while an earlier one is on show."""
    return None if frame.looking_back else PHASES.get(type(frame.event))


def chip(canvas: Canvas, key: str, rect: Rect, label: str, role: str, lit: bool, **more: Any) -> None:
    """A token. With no role it is part of the text."""
    fill, line, ink = (f"{role}/30", role, "text") if lit else (f"{role}/11", f"{role}/40", "muted")
    if role in ("", "unjudged"):
        fill, line, ink = ("muted/6", "line", "muted/65") if role else ("panel", "muted/60", "text")
    size, term = min(19, int(rect.h * 0.56)), "·" * any(sign in label for sign in "·↵⇥")
    style: dict[str, Any] = {"fill": fill, "line": line, "weight": 2 if lit else 1, "radius": 7, "term": term}
    canvas.text(key, rect, label, ink, size, smallest=10, **style | more)


def layers(
    canvas: Canvas,
    key: str,
    rect: Rect,
    count: int,
    fill: str,
    *,
    slide: float = 0,
    when: tuple[float, float],
) -> None:
    """A model, as a stack. The number of stripes is not that of its layers."""
    step = rect.h / count
    for number in range(count):
        stripe = rect.row(number * step, step * 0.74)
        canvas.box(
            f"{key}/{number}", stripe, fill, source=stripe.moved(slide, 0) if slide else None, when=when
        )


def row_name(
    canvas: Canvas,
    grid: Grid,
    key: str,
    band: Rect,
    name: str,
    role: str,
    lit: bool,
    note: str = "",
    term: str = "",
) -> None:
    ink, term, when = f"{role}/ink" if lit else "muted", term or role, (0, 0.2)
    if grid.narrow:
        text, above = f"{name} ({note})" if note else name, band.row(-17, 16)
        box = above._replace(w=min(band.w, canvas.measure(text, 12, True) + 4))
        canvas.text(key, box, text, ink, 12, LEFT, bold=True, term=term, when=when, fill="panel")
        return
    size = 18 if name in ("Draft", "Target") else 14
    y = band.y + band.h / 2 - (20 if size == 18 else 10)
    canvas.text(
        key, Rect(band.x, y, 120, 20), name, ink, size, LEFT, bold=True, smallest=11, term=term, when=when
    )
    if note:
        canvas.text(f"{key}/note", Rect(band.x, y + 21, 120, 16), note, "muted", 13, LEFT, smallest=11)
