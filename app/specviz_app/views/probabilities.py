"""The probabilities panel: the bars for the selected position, and the evidence for its verdict."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QWidget

from specviz.replay.chart import chart_note, prefix_text
from specviz.replay.frame import Frame
from specviz.replay.prose.evidence import Meter, Reasoning, reasoning
from specviz_app.views.bars import BarChart
from specviz_app.views.ink import LEFT, RIGHT, Ink, inset, literal, painting
from specviz_app.views.theme import MARKS, Theme
from specviz_app.views.widgets import Legend, Panel, Paragraph

_LOGITS_NOTE = (
    "Only the gaps between one model's logits matter, so each model's highest is drawn full length."
)


class EvidenceView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.reasoning = Reasoning("")
        self._theme = Theme()

    def show_reasoning(self, shown: Reasoning, theme: Theme) -> None:
        self.setFixedHeight(theme.px(80))
        if (shown, theme) == (self.reasoning, self._theme):
            return
        self.reasoning, self._theme = shown, theme
        self.setAccessibleName(f"{shown.headline} {shown.detail}")
        self.setToolTip(literal(shown.detail) if shown.detail else "")
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        shown, px, width = self.reasoning, self._theme.px, self.width()
        if not shown.headline:
            return
        with painting(self, self._theme) as ink:
            ink.line(0, 1, width, 1, "line", 1)
            ink.text(QRectF(0, px(4), width, px(18)), shown.headline, "text", 14, LEFT, smallest=11)
            detail = QRectF(0, px(22), width, px(18))
            if shown.meter is None:
                self._paint_words(ink, QRectF(0, px(23), width, self.height() - px(23)))
                self._paint_comparison(ink, QRectF(1, px(26), width - 2, px(48)))
            else:
                ink.text(detail, shown.detail, "text", 14, LEFT, bold=True, smallest=11)
                self._paint_meter(ink, shown.meter, QRectF(0, px(44), width, px(19)))

    def _paint_words(self, ink: Ink, rect: QRectF) -> None:
        shown = self.reasoning
        ink.painter.setFont(self._theme.font(14 if shown.fate else 13))
        ink.painter.setPen(self._theme.ink("text" if shown.fate else "muted"))
        ink.painter.drawText(rect, Qt.TextFlag.TextWordWrap | Qt.TextFlag.TextForceLeftToRight, shown.detail)

    def _paint_meter(self, ink: Ink, meter: Meter, scale: QRectF) -> None:
        px = self._theme.px
        x, split = 1.5 + (scale.width() - 3) * meter.needle, scale.width() * meter.split
        for fate, name, left, right in ((*meter.left, 0, split), (*meter.right, split, scale.width())):
            part = QRectF(left, scale.top(), right - left, scale.height())
            ink.box(part, self._theme.tint(fate, 0.35), radius=2)
            if left < x < right:
                # The name goes on the roomier side of the needle.
                (part.setRight if x - left > right - x else part.setLeft)(x)
            if part.width() > px(60):
                ink.text(part, f"{MARKS[fate]} {name}", "text", 12)
        ink.line(x, scale.top() - px(2), x, scale.bottom() + px(1), "text", 3)
        below = QRectF(0, scale.bottom() + px(2), scale.width(), px(15))
        ink.text(below, "0", "muted", 12, LEFT)
        ink.text(below, "1", "muted", 12, RIGHT)
        text = meter.needle_text
        room = ink.width(text, 13, bold=True) + 2
        left = min(max(x - room / 2, px(14)), scale.width() - room - px(14))
        ink.text(QRectF(left, below.top(), room, below.height()), text, "text", 13, bold=True)

    def _paint_comparison(self, ink: Ink, rect: QRectF) -> None:
        shown, px = self.reasoning, self._theme.px
        if shown.guess is None or shown.own is None or shown.fate is None:
            return
        side = (rect.width() - px(44)) / 2
        for role, name, token, left in (
            ("draft", "draft's guess", shown.guess, rect.left()),
            ("target", "target's token", shown.own, rect.right() - side),
        ):
            ink.text(QRectF(left, rect.top(), side, px(17)), name, role, 12)
            chip = QRectF(left, rect.top() + px(19), side, px(28))
            ink.box(chip, self._theme.tint(role), self._theme.colour(role))
            ink.text(inset(chip, 3), token, "text", 15, mono=True, smallest=11)
        sign = "=" if shown.fate == "accepted" else "≠"
        ink.text(rect.adjusted(0, px(19), 0, 0), sign, shown.fate, 24, bold=True)


class ProbabilitiesPanel(Panel):
    def __init__(self) -> None:
        super().__init__("Probabilities", title_stretches=True)
        self.chart = BarChart()
        self.evidence = EvidenceView()
        self.logits = QCheckBox("Raw logits")
        self.logits.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.note = Paragraph(size=12, lines=2, role="muted")
        self._legend = Legend(stretches=True)
        key = QHBoxLayout()
        key.addWidget(self._legend, 1)
        key.addWidget(self.logits)
        self.header.addWidget(self.title, 1)
        self.body.addLayout(key)
        self.body.addWidget(self.chart, 1)
        self.body.addWidget(self.note)
        self.body.addWidget(self.evidence)

    def show_frame(self, frame: Frame, theme: Theme) -> None:
        replay, column, logits = frame.replay, frame.column, self.logits.isChecked()
        prefix = column.context[-3:]
        self.title.show_text(
            f"WHAT FOLLOWS  {prefix_text(replay, prefix)}" if prefix else "PROBABILITIES", theme
        )
        self.chart.show_frame(frame, theme, logits=logits)
        lossy = any(row.emitted is not None for row in self.chart.rows)
        names = {"target": "target p", "draft": "draft q", "residual": "emitted" if lossy else "residual"}
        roles = [role for role in names if any(bar.role == role for bar in self.chart.bars)]
        self._legend.show_entries([(role, role if logits else names[role]) for role in roles], theme)
        self.note.show_html(_LOGITS_NOTE if logits else chart_note(replay, column), theme)
        self.evidence.show_reasoning(reasoning(replay, column), theme)
