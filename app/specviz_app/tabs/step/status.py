"""The status bar: the three acceptance figures, and what the run on show ran on."""

from PySide6.QtWidgets import QStatusBar

from specviz.replay.frame import Frame
from specviz.replay.metrics import Metrics
from specviz.replay.prose.wording import ran_on
from specviz.scene.core.text import Span
from specviz.trace.header import Header
from specviz_app.ui.views.markup import literal
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Line, Paragraph

_NUMBERS_LENGTH = 16
"""About how many characters a figure's value and fraction take."""


class StatusBar(QStatusBar):
    def __init__(self) -> None:
        super().__init__(sizeGripEnabled=False)
        self.setContentsMargins(10, 0, 10, 2)
        self.figures = []
        for figure in Metrics().figures():
            label = Paragraph(size=14, lines=1)
            self.figures.append(label)
            self.addWidget(label, stretch=len(figure.name) + _NUMBERS_LENGTH)
        self.engine = Line(size=12, role="muted")
        self.addPermanentWidget(self.engine)

    def show_frame(self, frame: Frame, theme: Theme) -> None:
        for label, figure in zip(self.figures, frame.metrics.figures(), strict=True):
            spans = [Span(f"{figure.name} "), Span(figure.value, bold=True)]
            if frame.metrics.rounds:
                spans.append(Span(f" ({figure.fraction})", role="muted"))
            label.show_text(tuple(spans), theme)
            label.setToolTip(literal(figure.meaning))
        header = frame.replay.header
        self.engine.show_text(_summary(header), theme)
        self.engine.setToolTip(literal(_details(header)))


def _summary(header: Header) -> str:
    if not header.reports.device:
        return f"{ran_on(header)} · device and dtype not reported"
    if not header.draft:
        rule = "Plain decoding"
    elif header.rule.lossless:
        rule = f"{header.rule.title} (lossless)"
    else:
        rule = f"{header.rule.title} (LOSSY)"
    tuned = [model.tuned for model in (header.target, header.draft) if model]
    if all(tuned):
        path = "tuned"
    elif any(tuned):
        path = "partly tuned"
    else:
        path = "stock"
    return f"{rule} · {header.device} · {header.dtype} · {path}"


def _details(header: Header) -> str:
    lines = [header.rule.promise]
    if header.server:
        lines.append(header.server.command)
    else:
        lines += [f"{model.name}: {model.path}" for model in (header.target, header.draft) if model]
    return "\n".join(lines).strip()
