"""Bars of p and q to drag, and how the kept guesses and the corrections add back up to p."""

from functools import partial

from PySide6.QtCore import QRectF, Qt

from specviz.lessons.overlap import Overlap
from specviz.replay.prose.wording import probability_text
from specviz.trace.events import Model
from specviz_app.lessons.handle import Handle
from specviz_app.lessons.illustration import HEIGHT, Illustration, Parts, columns, key, strip
from specviz_app.views.ink import Ink, inset

_MODELS = QRectF(0, 0, 410, HEIGHT)
_KEPT, _RESIDUAL, _WRITTEN = columns(QRectF(436, 0, 784, HEIGHT), 3, 38)
_BASE, _FULL = 344, 280
_NAMES: dict[Model, str] = {"target": "p", "draft": "q"}


def _bar(slot: QRectF, share: float, below: float = 0) -> QRectF:
    return QRectF(slot.left(), _BASE - (below + share) * _FULL, slot.width(), share * _FULL)


class OverlapFigure(Illustration[Overlap]):
    def __init__(self) -> None:
        super().__init__("The target's p and the draft's q")
        self.handles: dict[tuple[Model, int], Handle] = {}

    def _slots(self, chart: QRectF) -> list[QRectF]:
        return columns(inset(chart, 10), len(self.picture.labels), 20 if chart is _MODELS else 12)

    def _half(self, model: Model, token: int) -> QRectF:
        return columns(self._slots(_MODELS)[token], 2, 2)[model == "draft"]

    def arrange(self) -> None:
        labels = self.picture.labels
        for token, label in enumerate(labels):
            for model, letter in _NAMES.items():
                if (model, token) not in self.handles:
                    self.handles[model, token] = Handle(self, Qt.Orientation.Vertical, 0, 100, 5)
                    self.handles[model, token].valueChanged.connect(partial(self._move, model, token))
                track = self.canvas().mapRect(_bar(self._half(model, token), 1))
                value = round(100 * getattr(self.picture, model)[token])
                self.handles[model, token].place(
                    track, f"{model} {letter} of {label}, in %", value, self.theme
                )
        for (_, token), handle in self.handles.items():
            handle.setVisible(token < len(labels))

    def _move(self, model: Model, token: int, hundredths: int) -> None:
        self.alter(self.picture.moved(model, token, hundredths))

    def parts(self) -> Parts:
        return {
            "models": [strip(_MODELS, 0, _BASE + 32)],
            "chances": [strip(_MODELS, _BASE + 34, HEIGHT - _BASE - 34)],
            "kept": [_KEPT],
            "residual": [_RESIDUAL.adjusted(-32, 0, 0, 0)],
            "written": [_WRITTEN.adjusted(-32, 0, 0, 0)],
        }

    def draw(self, ink: Ink) -> None:
        picture = self.picture
        key(ink, QRectF(10, 2, 400, 30), [("target", "target p"), ("draft", "draft q")], 20)
        ink.text(QRectF(290, 2, 116, 30), "↕ drag", "muted", 17)
        self._models(ink)
        matches = picture.facts()["written"]
        for chart, sign, title, role, total, meaning in (
            (_KEPT, "", "✓ Guesses kept", "accepted", f"{picture.accepted:.0%}", "the overlap of p and q"),
            (
                _RESIDUAL,
                "+",
                "↻ Corrections",
                "correction",
                f"{1 - picture.accepted:.0%}",
                "the residual: p − q",
            ),
            (_WRITTEN, "=", "What is written", "text", matches, "the blue outline is p"),
        ):
            ink.text(strip(chart, 2, 30), title, role, 20, bold=True)
            ink.text(QRectF(chart.left() - 36, 200, 38, 50), sign, "text", 36, bold=True)
            ink.text(strip(chart, _BASE + 34, 28), total, role, 24, bold=True)
            ink.text(strip(chart, _BASE + 62, 22), meaning, "muted", 17)
        for chart in (_MODELS, _KEPT, _RESIDUAL, _WRITTEN):
            ink.line(chart.left() + 4, _BASE, chart.right() - 4, _BASE, "muted", 1.5)
            for slot, label in zip(self._slots(chart), picture.labels, strict=True):
                ink.text(inset(strip(slot, _BASE + 3, 28), -5), label, "text", 20, mono=True, smallest=10)
        for token in range(len(picture.labels)):
            self._sums(ink, token)

    def _value(self, ink: Ink, bar: QRectF, value: float, role: str) -> None:
        text = probability_text(round(value, 9))
        ink.text(inset(strip(bar, -30, 24), -3), text, role, 19, bold=True, smallest=11)

    def _models(self, ink: Ink) -> None:
        picture, theme = self.picture, self.theme
        for token, slot in enumerate(self._slots(_MODELS)):
            for model in _NAMES:
                half, value = self._half(model, token), getattr(picture, model)[token]
                ink.box(_bar(half, 1), theme.tint("muted", 0.05), radius=0)
                ink.box(bar := _bar(half, value), theme.colour(model), radius=0)
                ink.box(QRectF(bar.center().x() - 12, bar.top() - 4, 24, 8), theme.colour("text"), radius=4)
                self._value(ink, bar, value, model)
            chance = picture.chances[token]
            text = "–" if chance is None else f"{chance:.0%}"
            ink.text(strip(slot, _BASE + 34, 28), text, "accepted", 24, bold=True, smallest=13)
        ink.text(strip(_MODELS, _BASE + 62, 22), "chance to keep: p ÷ q, at most 100%", "muted", 17)

    def _sums(self, ink: Ink, token: int) -> None:
        picture, theme = self.picture, self.theme
        kept, corrected = float(picture.kept[token]), float(picture.corrected[token])
        first, second, both = (self._slots(chart)[token] for chart in (_KEPT, _RESIDUAL, _WRITTEN))
        lost = _bar(first, picture.draft[token] - kept, kept)
        if lost.height() > 2:
            ink.box(lost, None, theme.colour("rejected"), dashed=True, width=1.5, radius=0)
        if lost.height() > 78:
            ink.text(strip(lost, 4, 22), "✕", "rejected", 18, bold=True)
            ink.text(inset(strip(lost, 24, 20), 2), "rejected", "rejected", 15, smallest=9)
        for slot, share, below, role in (
            (first, kept, 0, "accepted"),
            (second, corrected, 0, "correction"),
            (both, kept, 0, "accepted"),
            (both, corrected, kept, "correction"),
        ):
            ink.box(_bar(slot, share, below), theme.colour(role), radius=0)
        outline = _bar(both, picture.target[token]).adjusted(-4, -4, 4, 1)
        ink.box(outline, None, theme.colour("target"), width=3, radius=0)
        self._value(ink, _bar(first, kept), kept, "accepted")
        self._value(ink, _bar(second, corrected), corrected, "correction")
        self._value(ink, _bar(both, picture.written[token]), picture.written[token], "text")
