"""The Lessons tab. It keeps the place in the course; the card and the board show it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from specviz.lessons.format import SUFFIX
from specviz.lessons.lesson import Lesson, Slide, bundled_lessons, lesson_title, load_lesson
from specviz_app.lessons.board import Board
from specviz_app.lessons.card import Card
from specviz_app.shell.page import Host, Page
from specviz_app.shell.preferences import LeftOff
from specviz_app.views.theme import Theme
from specviz_app.views.widgets import Line

_ALTERED = "You have changed the picture, so the words above may no longer fit it."


class LessonsPage(Page):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.setAccessibleName("Lessons")
        self.chooser, self.card, self.board = QComboBox(), Card(), Board()
        self.chooser.setAccessibleName("Lesson")
        self.chooser.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.place = Line(size=15, role="muted")
        self.source = Line(size=15, role="muted", stretches=True)
        self.buttons: dict[str, QPushButton] = {}
        self._controls = QWidget()
        self._lay_out()

        self._paths = bundled_lessons()
        self._bundled = len(self._paths)
        self.chooser.addItems([f"{n}. {lesson_title(path)}" for n, path in enumerate(self._paths, 1)])
        self._number, self._index = 0, 0
        self._picks: dict[int, int] = {}
        self._altered = self._presenting = False
        self.lesson: Lesson = load_lesson(self._paths[0])
        self.chooser.activated.connect(self.choose)
        self.card.chosen.connect(self._answer)
        self.board.altered.connect(self._on_altered)
        self._go(0)

    def _lay_out(self) -> None:
        for name, text, slot in (
            ("open", "Open a lesson…", self._ask_to_open),
            ("play", "Play again", self.board.play),
            ("reset", "Reset", lambda: self._go(self._index)),
            ("back", "◂ Back", partial(self._move, -1)),
            ("step", "Next ▸", partial(self._move, 1)),
        ):
            button = self.buttons[name] = QPushButton(text, autoDefault=True)
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            button.setProperty("primary", name == "step")
            button.setProperty("small", name in ("play", "reset"))
            button.clicked.connect(lambda _=False, slot=slot: slot())
        self.buttons["step"].setToolTip("The → key and Page Down do the same")
        top, bottom = QHBoxLayout(self._controls), QHBoxLayout()
        top.setContentsMargins(0, 0, 0, 0)
        top.addWidget(self.chooser)
        top.addWidget(self.buttons["open"])
        top.addStretch(1)
        top.addWidget(self.buttons["back"])
        top.addWidget(self.buttons["step"])
        bottom.setContentsMargins(6, 0, 6, 0)
        bottom.setSpacing(12)
        bottom.addWidget(self.source, 1)
        for part in (self.buttons["play"], self.buttons["reset"], self.place):
            bottom.addWidget(part)
        column = self._column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 2)
        column.setSpacing(5)
        column.addWidget(self._controls)
        column.addWidget(self.card)
        column.addWidget(self.board, 1)
        column.addLayout(bottom)
        self.setFocusProxy(self.board)

    @property
    def slide(self) -> Slide:
        return self.lesson.slides[self._index]

    def open(self, path: Path) -> None:
        """Show a teacher's lesson. The same file again is read afresh, and stays at its step."""
        lesson, path = load_lesson(path), path.resolve()
        if path not in self._paths:
            self._paths.append(path)
            self.chooser.addItem("")
        number = self._paths.index(path)
        if number >= self._bundled:
            self.chooser.setItemText(number, lesson.title)
        self._begin(number, lesson, min(self._index, len(lesson.slides) - 1) if number == self._number else 0)

    def left_off(self) -> LeftOff:
        own = self._number >= self._bundled
        return LeftOff(str(self._paths[self._number]) * own, self._number, self._index)

    def resume(self, place: LeftOff) -> None:
        if place.path:
            self.open(Path(place.path))
            self._go(place.step % len(self.lesson.slides))
        else:
            self.choose(place.index % self._bundled, place.step)

    def inputs(self) -> list[Path]:
        return self._paths

    def choose(self, number: int, index: int = 0) -> None:
        self.host.attempt(lambda: self._begin(number, load_lesson(self._paths[number]), index))
        self.chooser.setCurrentIndex(self._number)

    def _ask_to_open(self) -> None:
        if path := self.host.ask_to_open("Open a lesson", f"Lessons (*{SUFFIX})"):
            self.host.attempt(partial(self.open, path))

    def _begin(self, number: int, lesson: Lesson, index: int) -> None:
        self._number, self.lesson, self._picks = number, lesson, {}
        self.chooser.setCurrentIndex(number)
        self._go(index % len(lesson.slides))

    def _can_move(self, by: int) -> bool:
        """The bundled lessons follow one another, so a clicker alone gets through the whole class."""
        return 0 <= self._index + by < len(self.lesson.slides) or self._has_neighbour(by)

    def _has_neighbour(self, by: int) -> bool:
        return all(0 <= number < self._bundled for number in (self._number, self._number + by))

    def _move(self, by: int) -> None:
        if 0 <= self._index + by < len(self.lesson.slides):
            self._go(self._index + by)
        elif self._can_move(by):
            self.choose(self._number + by, 0 if by > 0 else -1)

    def _answer(self, choice: int) -> None:
        self._picks[self._index + 1] = choice
        self._move(1)

    def _go(self, index: int) -> None:
        self._index, self._altered = index, False
        self._picks.pop(index + 1, None)
        if self.isVisible() and not any(button.hasFocus() for button in self.buttons.values()):
            # Otherwise the focus would pass from a choice that is now disabled to whatever is next.
            self.board.setFocus()
        self._show_words()
        self.board.show_slide(self.slide)
        handles = self.board.figure.findChildren(QWidget) if self.board.figure else []
        for first, second in pairwise([self.board, *self.card.choices, *handles]):
            QWidget.setTabOrder(first, second)
        self.commands_changed.emit()

    def _on_altered(self) -> None:
        if not self._altered:
            self._altered = True
            self._show_words()

    def _fitted(self) -> Theme:
        return replace(self.theme, scale=max(0.7, min(self.theme.scale, int(self.width() / 77) / 16)))

    def _show_words(self) -> None:
        slide, theme, last = self.slide, self._fitted(), self._index == len(self.lesson.slides) - 1
        self.card.show_slide(slide, self._picks.get(self._index), theme, large=self._presenting)
        stale = self._altered and any(span.filled for span in (*slide.title, *slide.text))
        self.source.show_text(_ALTERED if stale else slide.source, theme)
        self.place.show_text(
            f"{self.chooser.currentText()} · step {slide.step} of {self.lesson.steps}", theme
        )
        step = "Reveal ▸" if slide.asking else "Next lesson ▸" if last and self._can_move(1) else "Next ▸"
        self.buttons["step"].setText(step)
        self.buttons["step"].setMinimumWidth(self.fontMetrics().horizontalAdvance("Next lesson ▸") + 44)
        self.buttons["step"].setEnabled(self._can_move(1))
        self.buttons["back"].setEnabled(self._can_move(-1))
        self.buttons["reset"].setVisible(self._altered)
        self.buttons["play"].setVisible(self._animated and not self._presenting)
        # Otherwise the picture is first painted at the size that the last slide left it.
        self._column.activate()

    @property
    def _animated(self) -> bool:
        return self.theme.motion and "weights" in self.slide.views

    def commands(self) -> Mapping[str, Callable[[], object]]:
        offers: dict[str, tuple[bool, Callable[[], object]]] = {
            "step": (self._can_move(1), partial(self._move, 1)),
            "back": (self._can_move(-1), partial(self._move, -1)),
            "round": (self._has_neighbour(1), partial(self.choose, self._number + 1)),
            "round back": (self._has_neighbour(-1), partial(self.choose, self._number - 1)),
            "start": (True, partial(self._go, 0)),
            "end": (True, partial(self._go, len(self.lesson.slides) - 1)),
            "play": (self._animated, self.board.play),
        }
        return {name: command for name, (works, command) in offers.items() if works}

    def set_theme(self, theme: Theme) -> None:
        super().set_theme(theme)
        self._show_words()
        self.board.set_theme(self._fitted())
        self.commands_changed.emit()

    def set_presenting(self, on: bool) -> None:
        self._presenting = on
        self._controls.setVisible(not on)
        self._show_words()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        question, choice = self.slide.question, event.key() - Qt.Key.Key_1
        if question and self.slide.asking and 0 <= choice < len(question.choices):
            self._answer(choice)
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._fitted() != self.board.theme:
            self.set_theme(self.theme)

    def showEvent(self, event: QShowEvent) -> None:
        self.board.play()
