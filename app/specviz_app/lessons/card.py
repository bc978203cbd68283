"""A slide's words: its heading, its text, and the choices of its question."""

import html
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPaintEvent
from PySide6.QtWidgets import QAbstractButton, QFrame, QHBoxLayout, QLabel, QSizePolicy, QVBoxLayout, QWidget

from specviz.lessons.lesson import Slide
from specviz.lessons.template import Span, Wording, plain
from specviz.scene.colours import MARKS
from specviz_app.views.ink import inset, painting
from specviz_app.views.theme import Theme
from specviz_app.views.widgets import Paragraph

_MOST_CHOICES, _MOST_POINTS = 4, 5


def _markup(wording: Wording, theme: Theme) -> str:
    return "".join(
        f'<b style="color: {theme.ink(span.role).name()}">{html.escape(span.text)}</b>'
        if span.bold
        else html.escape(span.text)
        for span in wording
    )


class Choice(QAbstractButton):
    """Painted by hand: a push button would read an ampersand in a token as a shortcut."""

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.words = ""
        self._role, self._theme = "text", Theme()

    def show_choice(self, words: str, role: str, theme: Theme) -> None:
        """The role is "text" while the question is open, then "accepted", "rejected" or "muted"."""
        self.words, self._role, self._theme = f"{MARKS.get(role, '')} {words}".strip(), role, theme
        said = {"accepted": "The right answer: ", "rejected": "Your answer, which is wrong: "}.get(role, "")
        self.setAccessibleName(said + words)
        self.setEnabled(role == "text")
        self.setFixedHeight(theme.px(40))
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.click()
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, role, rect = self._theme, self._role, QRectF(self.rect())
        marked, pointed = role in MARKS, self.isEnabled() and (self.hasFocus() or self.underMouse())
        fill = theme.tint(role, 0.16 if marked or pointed else 0.04)
        with painting(self, theme) as ink:
            outline = theme.colour("line" if role == "muted" else role)
            ink.box(rect, fill, outline, width=3 if marked or pointed else 1.5, radius=8)
            ink.text(inset(rect, 6), self.words, role, 21, bold=marked, smallest=12)


class Card(QFrame):
    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.setAccessibleName("The lesson's words")
        self.heading = Paragraph(size=25, lines=1)
        self._texts = {False: Paragraph(size=21, lines=2), True: Paragraph(size=22, lines=3)}
        self.text = self._texts[False]
        self.choices = [Choice() for _ in range(_MOST_CHOICES)]
        self._row = QWidget()
        row = QHBoxLayout(self._row)
        row.setContentsMargins(0, 2, 0, 2)
        row.setSpacing(12)
        for index, choice in enumerate(self.choices):
            row.addWidget(choice, 1)
            choice.clicked.connect(partial(self._choose, index))
        self._column = QVBoxLayout(self)
        self._column.setSpacing(2)
        for part in (self.heading, *self._texts.values(), self._row):
            self._column.addWidget(part)

    def _choose(self, index: int, _checked: bool = False) -> None:
        self.chosen.emit(index)

    def show_slide(self, slide: Slide, picked: int | None, theme: Theme, *, large: bool) -> None:
        question, self.text = slide.question, self._texts[large]
        theme = replace(theme, scale=theme.scale * 1.15) if large else theme
        self._texts[not large].hide()
        lead = (Span("Predict: " if slide.asking else "Answer: ", True, "muted"),) if question else ()
        self._column.setContentsMargins(theme.px(20), theme.px(8), theme.px(20), theme.px(6))
        self.heading.show_html(f"<b>{_markup((*lead, *slide.title), theme)}</b>", theme)
        self.text.show_html(_markup(slide.text, theme), theme)
        self.text.setVisible(bool(slide.text))
        self._row.setVisible(question is not None)
        for index, choice in enumerate(self.choices):
            choice.setVisible(question is not None and index < len(question.choices))
            if question and index < len(question.choices):
                role = "accepted" if index == question.right else "rejected" if index == picked else "muted"
                choice.show_choice(question.choices[index], "text" if slide.asking else role, theme)
        self._column.activate()


class Points(QFrame):
    """A summary, in the place of a view."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.setAccessibleName("The main points")
        self.lines = [QLabel(wordWrap=True, textFormat=Qt.TextFormat.RichText) for _ in range(_MOST_POINTS)]
        self._column = QVBoxLayout(self)
        self._column.addStretch(1)
        for line in self.lines:
            self._column.addWidget(line)
        self._column.addStretch(1)

    def show_points(self, points: Sequence[Wording], theme: Theme) -> None:
        few, px = len(points) <= 3, theme.px
        self._column.setContentsMargins(px(70), 0, px(70), 0)
        self._column.setSpacing(px(48 if few else 20))
        for index, line in enumerate(self.lines):
            line.setVisible(index < len(points))
            if index < len(points):
                line.setStyleSheet(
                    f"color: {theme.ink('text').name()}; font-size: {px(30 if few else 24)}px;"
                )
                line.setText(f'<p dir="ltr">{_markup(points[index], theme)}</p>')
                line.setAccessibleName(plain(points[index]))
