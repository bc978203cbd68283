"""A histogram of sampled tokens against the target's p."""

from collections.abc import Sequence
from math import ceil

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QWidget

from specviz.auditing.tally import Bin
from specviz.scene.core.colours import MARKS
from specviz_app.ui.views.ink import RIGHT, Ink, inset, painting
from specviz_app.ui.views.theme import Theme


class Histogram(QWidget):
    """A bar for each token's share, a line at its p, and around the line the range that luck explains."""

    def __init__(self) -> None:
        super().__init__()
        self.bins: Sequence[Bin] = ()
        self._theme = Theme()
        self._top = 1.0
        self.setAccessibleName("Histogram of sampled tokens")

    def show_bins(self, bins: Sequence[Bin], theme: Theme, *, top: float = 1.0) -> None:
        """The scale reaches at least `top`. Keep that fixed while the bars move; taller ones are cut."""
        top = min(1.0, ceil(top * 10 + 0.5) / 10)
        if (bins, theme, top) != (self.bins, self._theme, self._top):
            self.bins, self._theme, self._top = bins, theme, top
            self.setAccessibleDescription(
                "; ".join(f"{each.label}: {each.share:.3f}, p {each.target:.3f}" for each in bins)
            )
            self.update()

    def sizeHint(self) -> QSize:
        return QSize(400, 240)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.bins:
            return
        px = self._theme.px
        plot = QRectF(self.rect()).adjusted(px(34), px(24), 0, -px(44))
        with painting(self, self._theme) as ink:
            for tenth in range(0, round(self._top * 10) + 1, 1 if self._top <= 0.6 else 2):
                y = self._y(plot, tenth / 10)
                ink.line(plot.left(), y, plot.right(), y, "line", 1)
                ink.text(QRectF(0, y - 10, px(28), 20), f"{tenth / 10:g}", "muted", 12, RIGHT)
            room = plot.width() / len(self.bins)
            for index, each in enumerate(self.bins):
                self._paint_bin(
                    ink, each, QRectF(plot.left() + index * room, plot.top(), room, plot.height())
                )

    def _y(self, plot: QRectF, share: float) -> float:
        return plot.bottom() - plot.height() * min(1.0, share / self._top)

    def _paint_bin(self, ink: Ink, shown: Bin, slot: QRectF) -> None:
        theme, px = self._theme, self._theme.px

        def span(low: float, high: float, width: float) -> QRectF:
            top, width = self._y(slot, high), min(slot.width(), px(190)) * width
            return QRectF(slot.center().x() - width / 2, top, width, self._y(slot, low) - top)

        band, bar, level = (
            span(shown.low, shown.high, 0.84),
            span(0, shown.share, 0.5),
            self._y(slot, shown.target),
        )
        ink.fill(band, theme.tint("target", 0.2))
        ink.fill(bar, theme.colour("residual"))
        ink.line(band.left(), level, band.right(), level, "target", px(3))

        # The number sits on its bar, unless the line at p would run through it.
        base = level - px(2) if 0 < bar.top() - level < px(24) else bar.top()
        text, role = _spelt(shown.share), "residual"
        if shown.astray:
            text, role = f"{MARKS['rejected']} {text}", "rejected"
        above = QRectF(slot.left(), base - px(22), slot.width(), px(20))
        ink.text(above, text, role, 16, bold=True, smallest=10)
        below = inset(QRectF(slot.left(), slot.bottom() + px(3), slot.width(), px(21)), 2)
        ink.text(below, shown.label, "text", 16, bold=True, mono=True, smallest=10)
        ink.text(below.translated(0, px(20)), f"p {_spelt(shown.target)}", "target", 14, smallest=10)


def _spelt(share: float) -> str:
    return "0" if share == 0 else "<.001" if share < 0.0005 else f"{share:.3f}"
