"""The round panel: its phase, the narration, and the diagram."""

import html

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QToolTip, QWidget

from specviz.replay.chart import prefix_text, top_tokens
from specviz.replay.frame import Frame
from specviz.replay.prose.sentences import Sentence
from specviz.replay.prose.wording import probability_text, visible
from specviz.replay.replay import Place
from specviz.replay.rounds import PHASES
from specviz.trace.events import Prefilled, Stopped
from specviz_app.views.ink import literal, painting
from specviz_app.views.round_layout import RoundLayout
from specviz_app.views.round_painter import RoundPainter, changed_areas, copies
from specviz_app.views.theme import FATE_NAMES, Theme
from specviz_app.views.widgets import Panel, Paragraph


class RoundDiagram(QWidget):
    picked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Round diagram")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self._frame: Frame | None = None
        self._theme = Theme()

    def show_frame(self, frame: Frame, theme: Theme) -> None:
        before, restyled = self._frame, theme != self._theme
        self._frame, self._theme = frame, theme
        self._fit()
        if before is None or restyled or before.replay is not frame.replay:
            self.update()
            return
        for rect in changed_areas(before, frame, self.round_layout()):
            self.update(rect.toAlignedRect())

    def round_layout(self) -> RoundLayout:
        assert self._frame
        state = self._frame.round
        rows = len(state.caches) + copies(self._frame)
        return RoundLayout(self.width(), self.height(), len(state.columns), rows, self._theme.scale)

    def _fit(self) -> None:
        if self._frame:
            self.setMinimumHeight(int(self.round_layout().minimum_height))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self, self._theme) as ink:
            ink.painter.fillRect(event.rect(), self._theme.colour("panel"))
            if self._frame:
                RoundPainter(ink, self._frame, self.round_layout()).paint(event.region())

    def _place_at(self, point: QPointF) -> Place | None:
        if self._frame is None or self._frame.round.index is None:
            return None
        hits = (i for i, cell in enumerate(self.round_layout().cells) if cell.whole.contains(point))
        return next((Place(self._frame.round.index, column) for column in hits), None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if place := self._place_at(event.position()):
            self.picked.emit(place)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            place = self._place_at(QPointF(event.pos()))
            text = self._describe(place.column) if place else ""
            QToolTip.showText(event.globalPos(), text and literal(text), self)
            return True
        return super().event(event)

    def _describe(self, index: int) -> str:
        assert self._frame
        replay, column = self._frame.replay, self._frame.round.columns[index]
        if not column.context:
            return ""
        lines = [f"After “{prefix_text(replay, column.context)}”"]
        for token in filter(None, (column.guess, column.extra)):
            lines.append(f"{FATE_NAMES[token.fate]}: {visible(replay.label(token.id))}")
        lines += [
            f"p = {probability_text(row.target or 0)}  {row.label}" for row in top_tokens(replay, column, 5)
        ]
        return "\n".join(lines)


class _Phases(QWidget):
    """The five phases in order, with the current one lit."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[str | None, Theme] | None = None

    def show_phase(self, phase: str | None, theme: Theme) -> None:
        if (phase, theme) != self._shown:
            self._shown = phase, theme
            self.setFixedSize(theme.px(350), theme.px(19))
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._shown is None:
            return
        current, theme = self._shown
        with painting(self, theme) as ink:
            right = float(self.width())
            for index, phase in reversed(list(enumerate(PHASES.values()))):
                width = ink.width(phase.capitalize(), 13, bold=True) + theme.px(12)
                rect = QRectF(right - width, 0, width, self.height())
                if phase == current:
                    ink.box(rect, theme.colour("text"), radius=4)
                ink.text(rect, phase.capitalize(), "panel" if phase == current else "muted", 13, bold=True)
                right = rect.left() - theme.px(10)
                ink.text(QRectF(right, 0, theme.px(10), self.height()), "›" if index else "", "muted", 12)


class RoundPanel(Panel):
    def __init__(self) -> None:
        super().__init__("Round")
        self.diagram = RoundDiagram()
        self.narration = Paragraph(size=16, lines=2)
        self._phases = _Phases()
        scroll = QScrollArea(widgetResizable=True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroll.setWidget(self.diagram)
        self.header.addWidget(self.title)
        self.header.addWidget(self._phases)
        self.body.addWidget(self.narration)
        self.body.addWidget(scroll, 1)

    def show_frame(self, frame: Frame, theme: Theme) -> None:
        self.title.show_text(_title(frame), theme)
        self._phases.show_phase(None if frame.looking_back else PHASES.get(type(frame.event)), theme)
        self.narration.show_html(_coloured(frame.narration, theme), theme)
        self.diagram.show_frame(frame, theme)


def _title(frame: Frame) -> str:
    if frame.round.index is None:
        return "PREFILL" if isinstance(frame.event, Prefilled) else "STOPPED" if frame.event else "READY"
    title = f"ROUND {frame.round.index + 1}"
    if frame.looking_back:
        return f"{title}  ·  the selected token's round"
    return f"{title}  ·  the run has ended" if isinstance(frame.event, Stopped) else title


def _coloured(sentence: Sentence, theme: Theme) -> str:
    parts = [
        html.escape(part)
        if isinstance(part, str)
        else f'<b style="color: {theme.ink(part.role).name()}">{html.escape(part.text)}</b>'
        for part in sentence
    ]
    return "".join(parts)
