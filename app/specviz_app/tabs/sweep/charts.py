"""A sweep's charts: as panels of the tab, with their key, and as files."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QSizePolicy

from specviz.errors import SpecvizError
from specviz.exporting.request import check_scale
from specviz.scene.core.canvas import LEFT, Canvas, Rect
from specviz.scene.core.charts import PICK
from specviz.scene.sweeps import CHARTS, PAPER, DraftStyle, Subject, chart, chart_on_paper
from specviz.trace.files import write_atomically
from specviz_app.export.formats import scene_file
from specviz_app.ui.views.painter import measure_at
from specviz_app.ui.views.scene_view import SceneView
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Drawing, Panel

_KEY_HEIGHT = 22
_KEY_GAP = 16
_KEY_TEXT_SIZE = 14


class Chart(Panel):
    def __init__(self, name: str) -> None:
        super().__init__(CHARTS[name], title_stretches=True)
        self._name = name
        self.plot = _Plot(CHARTS[name])
        self.plot.setMinimumHeight(60)
        self.header.addWidget(self.title, 1)
        self.body.addWidget(self.plot, 1)

    def show_subject(self, subject: Subject, marked: int | None, theme: Theme) -> None:
        # Titles are in capitals, but k is a symbol and keeps its case.
        title = subject.title(self._name).upper().replace("(K =", "(k =")
        self.title.show_text(title, theme)
        self.plot.show_scene(partial(chart, subject=subject, name=self._name, marked=marked), theme)


class _Plot(SceneView):
    chosen = Signal(int)
    """The k, or the rank of the rejection, that was clicked."""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position() / self.theme.scale
        for key, item in list(self.scene.items()):
            if key.startswith(PICK) and item.rect.holds(point.x(), point.y()):
                self.chosen.emit(int(key.removeprefix(PICK)))
                return


class Key(Drawing):
    """Shows each draft's mark and name, on one line."""

    def __init__(self) -> None:
        super().__init__()
        self._styles: Sequence[DraftStyle] = ()
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def show_styles(self, styles: Sequence[DraftStyle], theme: Theme) -> None:
        if styles == self._styles and theme == self.theme:
            return
        self._styles = styles
        self.theme = theme
        self.setAccessibleName(", ".join(style.label for style in styles))
        self.updateGeometry()
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(0, self.theme.px(_KEY_HEIGHT))

    def lay_out(self, canvas: Canvas, rect: Rect) -> None:
        widths = [canvas.measure(style.label, _KEY_TEXT_SIZE, True) + _KEY_GAP for style in self._styles]
        squeeze = min(1, rect.w / max(1, sum(widths)))
        x = rect.x
        for number, (style, width) in enumerate(zip(self._styles, widths, strict=True)):
            room = Rect(x, rect.y, width * squeeze - _KEY_GAP / 2, rect.h)
            ink = f"{style.role}/ink"
            canvas.text(f"key/{number}", room, style.label, ink, _KEY_TEXT_SIZE, LEFT, bold=True, smallest=11)
            x += width * squeeze


def write_chart(
    path: Path, subject: Subject, name: str, dark: bool = False, scale: float | None = None
) -> None:
    """Writes one of `CHARTS` in the format that the path's suffix names."""
    check_scale(scale)
    canvas = Canvas(measure_at(1))
    chart_on_paper(canvas, subject, name)
    suffix = path.suffix.lower()
    if suffix not in (".svg", ".pdf", ".png"):
        raise SpecvizError(f"Cannot write a chart as “{path.name}”. End its name in .svg, .pdf or .png.")
    title = subject.title(name)
    content = scene_file(
        suffix, canvas.scene, PAPER.w, PAPER.h, title=title, dark=dark, scale=scale, background="panel"
    )
    write_atomically(path, [content])
