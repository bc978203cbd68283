"""Sliders for α, k, the draft's cost and the batch, and the speed-up that they give."""

from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import Any

from PySide6.QtCore import QRectF, Qt
from PySide6.QtWidgets import QCheckBox

from specviz.lessons.format import MAX_K
from specviz.lessons.payoff import Payoff
from specviz_app.lessons.handle import Handle
from specviz_app.lessons.illustration import Illustration, Parts, columns, strip
from specviz_app.views.ink import LEFT, RIGHT, Ink, inset


@dataclass(frozen=True)
class _Slider:
    name: str
    role: str
    low: int
    high: int
    area: QRectF

    @property
    def percent(self) -> bool:
        return self.high == 100

    @property
    def track(self) -> QRectF:
        return inset(strip(self.area, 42, 36), 24)


_SLIDERS = {
    "alpha": _Slider("α: chance to keep a guess", "accepted", 0, 100, QRectF(0, 0, 450, 86)),
    "k": _Slider("k: guesses in a round", "draft", 1, MAX_K, QRectF(0, 94, 450, 86)),
    "draft_cost": _Slider("Cost of a draft pass", "draft", 0, 100, QRectF(0, 188, 450, 86)),
    "batch": _Slider("Batch: users served at once", "target", 1, 32, QRectF(0, 282, 450, 86)),
}
_CHART, _FORMULA = QRectF(490, 0, 730, 306), QRectF(490, 318, 730, 112)


class PayoffFigure(Illustration[Payoff]):
    def __init__(self) -> None:
        super().__init__("The predicted speed-up")
        self.handles: dict[str, Handle] = {}
        for name, slider in _SLIDERS.items():
            step = 5 if slider.percent else 1
            self.handles[name] = Handle(self, Qt.Orientation.Horizontal, slider.low, slider.high, step)
            self.handles[name].valueChanged.connect(partial(self._move, name))
        self.free = QCheckBox("Checking costs just 1 plain pass", self)
        self.free.setAccessibleName(self.free.text())
        self.free.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.free.clicked.connect(lambda on: self.alter(replace(self.picture, free_checking=on)))

    def _value(self, name: str) -> int:
        value: float = getattr(self.picture, name)
        return round(value * (100 if _SLIDERS[name].percent else 1))

    def _move(self, name: str, value: int) -> None:
        change: dict[str, Any] = {name: value / 100 if _SLIDERS[name].percent else value}
        if name == "batch":
            # The batch acts through the measured cost of checking alone.
            change["free_checking"] = False
        self.alter(replace(self.picture, **change))

    def arrange(self) -> None:
        canvas = self.canvas()
        for name, slider in _SLIDERS.items():
            self.handles[name].place(canvas.mapRect(slider.track), slider.name, self._value(name), self.theme)
        self.free.setGeometry(canvas.mapRect(QRectF(12, 384, 440, 36)).toRect())
        size = round(19 * self.zoom)
        look = f"* {{ font-size: {size}px }} QCheckBox::indicator {{ width: {size}px; height: {size}px }}"
        if look != self.free.styleSheet():
            self.free.setStyleSheet(look)
        self.free.setChecked(self.picture.free_checking)

    def parts(self) -> Parts:
        return {"chart": [_CHART], "formula": [_FORMULA]} | {name: [s.area] for name, s in _SLIDERS.items()}

    def draw(self, ink: Ink) -> None:
        theme = self.theme
        for name, slider in _SLIDERS.items():
            value, label = self._value(name), inset(strip(slider.area, 6, 34), 12)
            ink.text(label, slider.name, "text", 20, LEFT)
            ink.text(label, f"{value}%" if slider.percent else str(value), slider.role, 26, RIGHT, bold=True)
            track = inset(slider.track, 0, 14)
            ink.box(track, theme.colour("line"), radius=4)
            track.setWidth(track.width() * (value - slider.low) / (slider.high - slider.low))
            ink.box(track, theme.colour(slider.role), radius=4)
            knob = QRectF(track.right() - 13, track.center().y() - 13, 26, 26)
            ink.box(knob, theme.colour("panel"), theme.colour("text"), width=3, radius=13)
        self._chart(ink)
        self._formula(ink)

    def _chart(self, ink: Ink) -> None:
        picture, speedups = self.picture, self.picture.by_k
        ink.text(
            inset(strip(_CHART, 2, 30), 10), "Predicted speed-up for each k", "text", 20, LEFT, bold=True
        )
        plot = _CHART.adjusted(92, 64, -8, -34)
        unit, best = plot.height() / max(2, ceil(2 * max(speedups.values())) / 2), picture.best_k
        level = plot.bottom() - unit
        ink.text(QRectF(_CHART.left(), level - 14, 82, 28), "plain 1×", "muted", 17, RIGHT)
        ink.text(QRectF(_CHART.left(), plot.bottom() + 3, 82, 28), "k", "muted", 19, RIGHT)
        for slot, (k, speedup) in zip(columns(plot, len(speedups), 8), speedups.items(), strict=True):
            role, chosen = "accepted" if speedup > 1 else "rejected", k == picture.k
            bar = strip(slot, slot.height() - speedup * unit, speedup * unit)
            ink.box(bar, self.theme.tint(role, 1 if chosen else 0.35), radius=2)
            ink.line(slot.left() - 4, level, slot.right() + 4, level, "text", 1.5)
            # A label that the line would cross goes above the line.
            lift = bar.top() - level if 0 < bar.top() - level < 26 else 0
            label = inset(strip(bar, -25 - lift, 22), -3)
            ink.text(label, f"{speedup:.2f}", role, 18, bold=chosen)
            if k == best and speedup > 1:
                ink.text(
                    strip(slot, slot.height() - 26, 22), "best", "panel" if chosen else "text", 16, bold=True
                )
            name = strip(slot, slot.height() + 3, 28)
            ink.text(name, str(k), "text" if chosen else "muted", 19, bold=chosen)

    def _formula(self, ink: Ink) -> None:
        picture = self.picture
        gains = round(picture.speedup, 2) > 1
        verdict = "✓ faster" if gains else "✕ slower" if round(picture.speedup, 2) < 1 else "no gain"
        ink.box(_FORMULA, self.theme.tint("muted", 0.07), radius=8)
        terms = (
            (f"{picture.tokens:.2f}", "tokens", "a round", "accepted", "÷ ("),
            (f"{picture.drafting_cost:.2f}", "drafting", "in plain passes", "draft", "+"),
            (f"{picture.verify_cost:.2f}", "checking", "in plain passes", "target", ") ="),
            (f"{picture.speedup:.2f}×", verdict, "predicted", "accepted" if gains else "rejected", ""),
        )
        for cell, (value, name, unit, role, sign) in zip(
            columns(inset(_FORMULA, 8), 4, 46), terms, strict=True
        ):
            ink.text(strip(cell, 6, 48), value, role, 36, bold=True)
            ink.text(strip(cell, 54, 26), name, role, 20, bold=True)
            ink.text(strip(cell, 80, 24), unit, "muted", 16)
            ink.text(QRectF(cell.right() - 12, cell.top() + 6, 70, 48), sign, "text", 32)
