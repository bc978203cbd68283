"""The cost of a pass on this machine, against positions and against batch size."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtWidgets import QDialog, QHBoxLayout, QVBoxLayout, QWidget

from specviz.replay.costs import FREE, PassCosts
from specviz.replay.prose.wording import counted, duration_text
from specviz_app.ui.views.ink import LEFT, Ink
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Line, Panel, Paragraph, Plot


@dataclass(frozen=True)
class _Curve:
    name: str
    role: str
    symbol: str
    seconds: dict[int, float]


_SYMBOL_MARKS = {"o": "●", "s": "■"}


class CostChart(Panel):
    def __init__(self, title: str, x_name: str) -> None:
        super().__init__(title)
        self._name, self._x_name = title, x_name
        self.plot = Plot()
        self.plot.getPlotItem().showAxis("left")
        self.plot.box.setMouseEnabled(False, False)
        self.plot.getAxis("left").tickStrings = lambda values, *_: [f"{value:g} ms" for value in values]
        self.plot.getAxis("bottom").setTicks([[(n, str(n)) for n in (1, 4, 8, 12, 16, 24, 32)], []])
        self.plot.add_layer(self._paint_free_zone, -1000)
        self.plot.add_layer(self._paint_key, 1000)
        self.lines = [self.plot.plot([], [], antialias=True) for _ in range(2)]
        self.verdict = Paragraph(size=16, lines=2)
        self._curves: Sequence[_Curve] = ()
        self._free = 0
        self.header.addWidget(self.title)
        self.body.addWidget(self.verdict)
        self.body.addWidget(self.plot, 1)

    def show_curves(self, curves: Sequence[_Curve], free: int, verdict: str, theme: Theme) -> None:
        self._curves, self._free = curves, free
        self.title.show_text(self._name, theme)
        self.verdict.show_html(verdict, theme)
        self.plot.set_theme(theme)
        for side in ("left", "bottom"):
            self.plot.style_axis(side, 13)
        self.plot.getAxis("left").setWidth(theme.px(72))
        self.plot.getAxis("bottom").setLabel(self._x_name, **{"font-size": f"{theme.px(13)}px"})
        for line, curve in zip(self.lines, curves, strict=False):
            colour = theme.colour(curve.role)
            line.setData(
                list(curve.seconds),
                [seconds * 1000 for seconds in curve.seconds.values()],
                pen=pg.mkPen(colour, width=2.5),
                symbol=curve.symbol,
                symbolSize=theme.px(8),
                symbolBrush=colour,
                symbolPen=None,
            )
        highest = max(seconds for curve in curves for seconds in curve.seconds.values())
        self.plot.box.setRange(xRange=(0, 33), yRange=(0, highest * 1100), padding=0)
        self.plot.viewport().update()

    def _paint_free_zone(self, ink: Ink) -> None:
        if self._free:
            zone = self.plot.box.sceneBoundingRect()
            zone.setRight(self.plot.x_of(self._free + 0.4))
            ink.fill(zone, ink.theme.tint("accepted"))

    def _paint_key(self, ink: Ink) -> None:
        area, px = self.plot.box.sceneBoundingRect(), ink.theme.px
        entries = [(f"{_SYMBOL_MARKS[curve.symbol]} {curve.name}", curve.role) for curve in self._curves]
        if self._free:
            entries.append((f"✓ shaded: nearly free (within {FREE:g}×)", "accepted"))
        for row, (text, role) in enumerate(entries):
            rect = QRectF(area.left() + px(10), area.top() + px(4 + 20 * row), area.width(), px(20))
            ink.text(rect, text, role, 13, LEFT, bold=True)


class CostsDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("The cost of a pass, measured on this machine")
        self.resize(1060, 540)
        self.costs: PassCosts | None = None
        self.positions = CostChart("ONE USER", "new positions in the pass")
        self.batch = CostChart("MANY USERS AT ONCE", "sequences in the batch")
        self._caption = Line(size=13, role="muted")
        charts = QHBoxLayout()
        charts.addWidget(self.positions, 1)
        charts.addWidget(self.batch, 1)
        column = QVBoxLayout(self)
        column.addLayout(charts, 1)
        column.addWidget(self._caption)

    def show_costs(self, costs: PassCosts, theme: Theme) -> None:
        self.costs, theme = costs, Theme(theme.dark)
        self._caption.show_text(f"Best of three passes · {costs.title}", theme)
        times, free = costs.by_positions, costs.free_positions
        most = max(times)
        verdict = f"A pass over one position takes {duration_text(times[1])}. "
        verdict += f"Up to {free} cost little more" if free > 1 else "Even a second position is not free"
        if free < most:
            verdict += f"; {most} cost {times[most] / times[1]:.1f}× as much"
        self.positions.show_curves([_Curve("target pass", "target", "o", times)], free, f"{verdict}.", theme)

        ratios = costs.verify_cost_by_batch
        checking = f"checking {counted(costs.verified - 1, 'guess')}"
        verdict = f"For one sequence, {checking} costs {ratios[1]:.1f} plain passes. "
        verdict += f"For a batch of {max(ratios)}, it costs {ratios[max(ratios)]:.1f}."
        curves = [
            _Curve(f"{checking} each", "target", "o", costs.verify_by_batch),
            _Curve("plain: one position each", "muted", "s", costs.plain_by_batch),
        ]
        self.batch.show_curves(curves, costs.free_batch, verdict, theme)
