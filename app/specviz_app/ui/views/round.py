"""The panels that are one scene each: the stage, and the answer beside it."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QVBoxLayout, QWidget

from specviz.replay.frame import Frame
from specviz.replay.prose.answers import answer
from specviz.replay.prose.evidence import reasoning
from specviz.replay.prose.sentences import plain_text
from specviz.replay.prose.wording import counted, visible
from specviz.scene.aside import answer_scene
from specviz.scene.core.colours import FATE_NAMES
from specviz.scene.stage.layout import StageOptions, stage_scene
from specviz_app.ui.views.scene_view import SceneView
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.transition import JUMP, Move

_TOKENS_READ = 24


def framed(*parts: QWidget) -> QFrame:
    panel = QFrame()
    panel.setObjectName("panel")
    column = QVBoxLayout(panel)
    column.setContentsMargins(10, 5, 10, 5)
    column.setSpacing(0)
    for part in parts:
        column.addWidget(part)
    return panel


class StageView(SceneView):
    def __init__(self) -> None:
        super().__init__("The round")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def show_frame(self, frame: Frame, theme: Theme, options: StageOptions, move: Move | None = JUMP) -> None:
        # A screen reader speaks the new name of the widget that has the focus.
        self.setAccessibleName(plain_text(frame.narration) if options.narration else "The round")
        words = "" if options.omit else _described(frame)
        self.show_scene(lambda canvas, rect: stage_scene(canvas, rect, frame, options), theme, move, words)


def _described(frame: Frame) -> str:
    replay, state = frame.replay, frame.round
    tokens = [*replay.tokens[max(0, frame.settled - _TOKENS_READ) : frame.settled], *frame.tail]
    guesses = (
        f"{visible(replay.label(guess.id), spaces=False)}: {FATE_NAMES[guess.fate]}."
        for guess in state.guesses
    )
    caches = (f"The {cache.model}'s cache holds {counted(cache.length, 'token')}." for cache in state.caches)
    return " ".join([f"The text ends: {''.join(token.piece or '' for token in tokens)}.", *guesses, *caches])


class AnswerView(SceneView):
    def __init__(self) -> None:
        super().__init__("This step's question")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def show_frame(self, frame: Frame, theme: Theme, detail: bool, move: Move | None = JUMP) -> None:
        found, reasons = answer(frame), reasoning(frame.replay, frame.column)
        amounts = (f"{amount.name}: {amount.value}." for amount in found.amounts)
        words = " ".join([found.question, found.text, *amounts, reasons.headline, reasons.detail])
        self.show_scene(lambda canvas, rect: answer_scene(canvas, rect, frame, detail), theme, move, words)
