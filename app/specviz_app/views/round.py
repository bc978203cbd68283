"""The round panel: its phase, the narration, and the diagram."""

import html

from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QLabel, QScrollArea, QSizePolicy, QToolTip, QWidget

from specviz.replay.chart import prefix_text, top_tokens
from specviz.replay.frame import Frame
from specviz.replay.narration import Sentence, plain_text
from specviz.replay.replay import Place
from specviz.replay.rounds import PHASES
from specviz.replay.wording import probability_text, visible
from specviz.trace.events import Prefilled, Stopped
from specviz_app.theme import FATE_NAMES, Theme
from specviz_app.views.ink import literal, painting
from specviz_app.views.round_layout import RoundLayout
from specviz_app.views.round_painter import RoundPainter
from specviz_app.views.widgets import Panel, styled_label


class RoundDiagram(QWidget):
    picked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Round diagram")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._frame: Frame | None = None
        self._theme = Theme()

    def show_frame(self, frame: Frame, theme: Theme) -> None:
        self._frame, self._theme = frame, theme
        self._fit()
        self.update()

    def round_layout(self) -> RoundLayout:
        assert self._frame
        state = self._frame.round
        return RoundLayout(
            self.width(), self.height(), len(state.columns), len(state.caches), self._theme.scale
        )

    def _fit(self) -> None:
        if self._frame:
            self.setMinimumHeight(int(self.round_layout().minimum_height))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self, self._theme) as ink:
            ink.painter.fillRect(self.rect(), self._theme.colour("panel"))
            if self._frame:
                RoundPainter(ink, self._frame, self.round_layout()).paint()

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


class RoundPanel(Panel):
    def __init__(self) -> None:
        super().__init__("Round")
        self.diagram = RoundDiagram()
        self.narration = QLabel(wordWrap=True, textFormat=Qt.TextFormat.RichText)
        self.narration.setAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignTop)
        self.narration.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum)
        self._phases = QLabel(textFormat=Qt.TextFormat.RichText)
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
        styled_label(self._phases, _phases(frame, theme), theme, 12, "muted")
        styled_label(self.narration, _coloured(frame.narration, theme), theme, 16)
        self.narration.setMinimumHeight(theme.px(43))
        self.narration.setAccessibleName(plain_text(frame.narration))
        self.diagram.show_frame(frame, theme)


def _title(frame: Frame) -> str:
    if frame.round.index is None:
        return "PREFILL" if isinstance(frame.event, Prefilled) else "STOPPED" if frame.event else "READY"
    title = f"ROUND {frame.round.index + 1}"
    if frame.looking_back:
        return f"{title}  ·  the selected token's round"
    return f"{title}  ·  the run has ended" if isinstance(frame.event, Stopped) else title


def _phases(frame: Frame, theme: Theme) -> str:
    current = None if frame.looking_back else PHASES.get(type(frame.event))
    lit = f"background: {theme.colour('text').name()}; color: {theme.colour('panel').name()}"
    return " › ".join(
        f'<b style="{lit if phase == current else ""}">&nbsp;{phase.upper()}&nbsp;</b>'
        for phase in PHASES.values()
    )


def _coloured(sentence: Sentence, theme: Theme) -> str:
    parts = [
        html.escape(part)
        if isinstance(part, str)
        else f'<b style="color: {theme.ink(part.role).name()}">{html.escape(part.text)}</b>'
        for part in sentence
    ]
    return f'<p dir="ltr">{"".join(parts)}</p>'
