"""The panels that are one scene each: the stage, the answer beside it, and any other that is registered."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QVBoxLayout, QWidget

from specviz.replay.frame import Frame
from specviz.replay.prose.answers import answer
from specviz.replay.prose.evidence import reasoning
from specviz.replay.prose.sentences import plain_text
from specviz.replay.prose.wording import counted, visible
from specviz.scene.core.colours import FATE_NAMES
from specviz.scene.panels import PANELS, PanelOptions, PanelSpec
from specviz_app.ui.views.scene_view import SceneView
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.transition import JUMP, Move

_TOKENS_READ = 24


def framed(view: QWidget) -> QFrame:
    panel = QFrame()
    panel.setObjectName("panel")
    column = QVBoxLayout(panel)
    column.setContentsMargins(10, 5, 10, 5)
    column.addWidget(view)
    return panel


class PanelView(SceneView):
    def __init__(self, panel: PanelSpec) -> None:
        super().__init__(panel.title)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._panel = panel

    def show_frame(self, frame: Frame, theme: Theme, options: PanelOptions, move: Move | None = JUMP) -> None:
        self.show_scene(
            lambda canvas, rect: self._panel.draw(canvas, rect, frame, options),
            theme,
            move,
            self._spoken(frame),
        )

    def _spoken(self, frame: Frame) -> str:
        """Returns what a screen reader says of the panel, after its name."""
        return ""


class StageView(PanelView):
    def __init__(self) -> None:
        super().__init__(PANELS["round"])
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def show_frame(self, frame: Frame, theme: Theme, options: PanelOptions, move: Move | None = JUMP) -> None:
        # A screen reader speaks the new name of the widget that has the focus.
        self.setAccessibleName(plain_text(frame.narration))
        super().show_frame(frame, theme, options, move)

    def _spoken(self, frame: Frame) -> str:
        replay = frame.replay
        recent = [*replay.tokens[max(0, frame.settled - _TOKENS_READ) : frame.settled], *frame.tail]
        sentences = [f"The text ends: {''.join(token.piece or '' for token in recent)}."]
        for guess in frame.round.guesses:
            sentences.append(f"{visible(replay.label(guess.id), spaces=False)}: {FATE_NAMES[guess.fate]}.")
        for cache in frame.round.caches:
            sentences.append(f"The {cache.model}'s cache holds {counted(cache.length, 'token')}.")
        return " ".join(sentences)


class AnswerView(PanelView):
    def __init__(self) -> None:
        super().__init__(PANELS["answer"])

    def _spoken(self, frame: Frame) -> str:
        reply = answer(frame)
        reasons = reasoning(frame.replay, frame.column)
        amounts = [f"{amount.name}: {amount.value}." for amount in reply.amounts]
        return " ".join([reply.question, reply.text, *amounts, reasons.headline, reasons.detail])
