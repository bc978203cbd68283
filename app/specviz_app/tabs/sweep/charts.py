"""The panels that hold a sweep's charts, and their key."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QRectF, QSize, Signal
from PySide6.QtGui import QMouseEvent, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from specviz.scene.core.charts import PICK
from specviz.scene.sweeps import CHARTS, Subject, chart
from specviz_app.ui.views.ink import LEFT, painting
from specviz_app.ui.views.scene_view import SceneView
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Panel


class Chart(Panel):
    def __init__(self, name: str) -> None:
        super().__init__(CHARTS[name], title_stretches=True)
        self._name = name
        self.plot = _Plot(CHARTS[name])
        self.plot.setMinimumHeight(60)
        self.header.addWidget(self.title, 1)
        self.body.addWidget(self.plot, 1)

    def show_subject(self, subject: Subject, marked: int | None, theme: Theme) -> None:
        self.title.show_text(subject.title(self._name).upper().replace("(K =", "(k ="), theme)
        self.plot.show_scene(partial(chart, subject=subject, name=self._name, marked=marked), theme)


class _Plot(SceneView):
    chosen = Signal(int)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position() / self.theme.scale
        for key, item in list(self.scene.items()):
            if key.startswith(PICK) and item.rect.holds(point.x(), point.y()):
                self.chosen.emit(int(key.removeprefix(PICK)))
                return


class Key(QWidget):
    """Each draft's mark and name."""

    def __init__(self) -> None:
        super().__init__()
        self._entries: Sequence[tuple[str, str]] = ()
        self._theme = Theme()
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def show_entries(self, entries: Sequence[tuple[str, str]], theme: Theme) -> None:
        """Each is a role and its text."""
        if (entries, theme) != (self._entries, self._theme):
            self._entries, self._theme = entries, theme
            self.setAccessibleName(", ".join(text for _, text in entries))
            self.updateGeometry()
            self.update()

    def sizeHint(self) -> QSize:
        return QSize(0, self._theme.px(22))

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self, self._theme) as ink:
            x, gap = 0.0, self._theme.px(16)
            widths = [ink.width(text, 14, bold=True) + gap for _, text in self._entries]
            squeeze = min(1, self.width() / max(1, sum(widths)))
            for (role, text), width in zip(self._entries, widths, strict=True):
                place = QRectF(x, 0, width * squeeze - gap / 2, self.height())
                ink.text(place, text, role, 14, LEFT, bold=True, smallest=11)
                x += width * squeeze
