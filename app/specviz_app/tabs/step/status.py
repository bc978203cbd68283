"""The status bar: the three acceptance figures, and what the run on show ran on."""

from PySide6.QtWidgets import QStatusBar

from specviz.replay.frame import Frame
from specviz.replay.metrics import Metrics
from specviz.replay.prose.wording import ran_on
from specviz_app.ui.views.ink import literal
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Line, Paragraph


class StatusBar(QStatusBar):
    def __init__(self) -> None:
        super().__init__(sizeGripEnabled=False)
        self.setContentsMargins(10, 0, 10, 2)
        self.figures = [Paragraph(size=14, lines=1) for _ in range(3)]
        self.engine = Line(size=12, role="muted")
        for label, figure in zip(self.figures, Metrics().figures(), strict=True):
            self.addWidget(label, len(figure.name) + 16)
        self.addPermanentWidget(self.engine)

    def show_frame(self, frame: Frame, theme: Theme) -> None:
        for label, figure in zip(self.figures, frame.metrics.figures(), strict=True):
            counts = f' <span style="color: {theme.colour("muted").name()}">({figure.fraction})</span>'
            text = f"{figure.name} <b>{figure.value}</b>{counts if frame.metrics.rounds else ''}"
            label.show_html(text, theme)
            label.setToolTip(literal(figure.meaning))
        header = frame.replay.header
        promise = f"{header.rule.title} ({'lossless' if header.rule.lossless else 'LOSSY'})"
        promise = promise if header.draft else "Plain decoding"
        models = [model for model in (header.target, header.draft) if model]
        tuned = {model.tuned for model in models}
        path = "partly tuned" if len(tuned) > 1 else "tuned" if True in tuned else "stock"
        text = f"{promise} · {header.device} · {header.dtype} · {path}"
        more = [f"{model.name}: {model.path}" for model in models]
        if header.server:
            text, more = f"{ran_on(header)} · device and dtype not reported", [header.server.command]
        self.engine.show_text(text, theme)
        self.engine.setToolTip(literal("\n".join([header.rule.promise, *more]).strip()))
