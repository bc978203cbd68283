"""The distribution of the first k + 1 tokens under the rule, against the target's."""

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QWidget

from specviz.auditing.findings import Findings, SequenceOdds
from specviz.replay.prose.wording import isolated
from specviz_app.ui.views.ink import LEFT, RIGHT, painting
from specviz_app.ui.views.theme import Theme

_ROW, _HEAD, _FOOT = 29, 20, 20


class SequenceChart(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._findings: Findings | None = None
        self._theme = Theme()
        self.setAccessibleName("Chance of each sequence, under the target alone and under the rule")

    def show_findings(self, findings: Findings | None, theme: Theme) -> None:
        if (findings, theme) != (self._findings, self._theme):
            self._findings, self._theme = findings, theme
            self.setAccessibleDescription(
                "; ".join(f"{self._name(row)}: {row.target:.4f}, {row.emitted:.4f}" for row in self.rows())
            )
            self.update()

    def rows(self) -> list[SequenceOdds]:
        px = self._theme.px
        count = max(1, (self.height() - px(_HEAD + _FOOT)) // px(_ROW))
        return self._findings.outcomes(count) if self._findings else []

    def sizeHint(self) -> QSize:
        return QSize(400, 240)

    def _name(self, row: SequenceOdds) -> str:
        assert self._findings
        return " ".join(isolated(self._findings.case.labels[token]) for token in row.tokens)

    def paintEvent(self, event: QPaintEvent) -> None:
        findings, rows, theme, px = self._findings, self.rows(), self._theme, self._theme.px
        if findings is None:
            return
        with painting(self, theme) as ink:
            widest = max(ink.width(self._name(row), 15, mono=True) for row in rows)
            names, number = min(widest + px(12), self.width() * 0.45), px(68)
            numbers = self.width() - 3 * number
            unit = (numbers - names - px(6)) / max(max(row.target, row.emitted) for row in rows)
            height = min(px(44), (self.height() - px(_HEAD + _FOOT)) / len(rows))

            def cells(top: float, tall: float, size: float, *texts: tuple[str, str]) -> None:
                for column, (text, role) in enumerate(texts):
                    ink.text(QRectF(numbers + column * number, top, number, tall), text, role, size, RIGHT)

            cells(0, px(_HEAD), 12, ("target", "target"), ("rule", "residual"), ("difference", "muted"))
            for index, row in enumerate(rows):
                top = px(_HEAD) + index * height
                ink.line(0, round(top) + 0.5, self.width(), round(top) + 0.5, "line", 1)
                name = QRectF(0, top, names - px(8), height)
                ink.text(name, self._name(row), "text", 15, LEFT, mono=True, smallest=10)
                for role, chance, offset in (("target", row.target, 0.15), ("residual", row.emitted, 0.52)):
                    bar = QRectF(names, round(top + height * offset), chance * unit, round(height * 0.35))
                    ink.fill(bar, theme.colour(role))
                cells(
                    top,
                    height,
                    14,
                    (f"{row.target:.4f}", "target"),
                    (f"{row.emitted:.4f}", "residual"),
                    _difference(row, findings),
                )
            ink.text(
                QRectF(0, self.height() - px(_FOOT), self.width(), px(_FOOT)),
                _footnote(findings, len(rows)),
                "muted",
                12,
                LEFT,
            )


def _difference(row: SequenceOdds, findings: Findings) -> tuple[str, str]:
    gap = row.emitted - row.target
    if findings.exact and abs(gap) < 1e-12:
        return "= 0", "accepted"
    return f"{gap:+.4f}".replace("-", "−"), "muted" if findings.lossless else "rejected"


def _footnote(findings: Findings, shown: int) -> str:
    text = findings.selection(shown)
    return text if findings.exact else f"{text} Sampled, so small differences are luck."
