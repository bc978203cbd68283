"""Why a draft fails: its commonest rejections, and the answers, coloured by where it was right."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from PySide6.QtCore import QEvent, Qt, QUrl, Signal
from PySide6.QtGui import QKeyEvent, QTextBlockFormat, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QComboBox, QFrame, QHBoxLayout, QTextBrowser, QWidget

from specviz.replay.prose.wording import undirected, visible
from specviz.scene.sweeps import Subject
from specviz.sweep.trail import Mark, Miss, Trail, marks, miss_text
from specviz.sweep.updates import Swept
from specviz_app.tabs.sweep.charts import Chart
from specviz_app.tabs.sweep.controls import add_field, button, narrow_box
from specviz_app.ui.views.markup import literal
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Legend, Line, Panel

_ANSWERS_ON_A_PAGE = 4
_MOST_TOKENS = 1500
"""Only this many tokens of each answer are shown."""
_PROMPT_CHARACTERS = 160
_PROMPT_CHARACTERS_READ = 400
"""More of a prompt is read than is shown, since each stretch of white space shrinks to one character."""
_GAP_BETWEEN_ANSWERS = 12
_TINT = 0.22
_TINT_OF_CHOSEN_MISS = 0.55
_TINT_BESIDE_CHOSEN_MISS = 0.07
_THIN_SPACE = "\u2009"
_LINE_BREAK = "↵\u2028"
_SCROLLING_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)
_LEGEND = (
    ("accepted", "guessed right"),
    ("rejected", "wrong guess"),
    ("correction", "the target's correction"),
    ("bonus", "bonus"),
)


class _Answer(NamedTuple):
    place: int
    swept: Swept
    trail: Trail


class AnswersView(QWidget):
    draft_chosen = Signal()
    round_chosen = Signal(int, int)
    """A prompt's place, and the index of a round."""

    def __init__(self) -> None:
        super().__init__()
        self._subject: Subject | None = None
        self._theme = Theme()
        self._page = 0
        self._miss: Miss | None = None
        """If the user has chosen a rejection, only the answers that have it are shown."""

        self.chart = Chart("rejections")
        self.drafts = narrow_box(14)
        self._about = Line(size=12, role="muted", stretches=True)
        choice = QHBoxLayout()
        self.chart.body.insertLayout(1, choice)
        add_field(choice, "Draft", self.drafts, 1)
        self.chart.body.addWidget(self._about)

        panel = Panel("Answers", title_stretches=True)
        self._title = panel.title
        self.only = narrow_box(14)
        self.earlier = button("◂", "Earlier prompts", small=True)
        self._pages = Line(size=12, role="muted")
        self.later = button("▸", "Later prompts", small=True)
        self.text = _AnswersText()
        self._legend = Legend(stretches=True)
        panel.header.addWidget(panel.title, 1)
        add_field(panel.header, "With", self.only)
        for widget in (self.earlier, self._pages, self.later):
            panel.header.addWidget(widget)
        panel.body.addWidget(self.text, 1)
        panel.body.addWidget(self._legend)

        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.chart, 1)
        row.addWidget(panel, 2)

        self.drafts.activated.connect(self.draft_chosen)
        # The box's first item is "any rejection".
        self.only.activated.connect(lambda index: self._choose_miss(index - 1))
        self.chart.plot.chosen.connect(self._choose_miss)
        self.earlier.clicked.connect(lambda: self._turn_page(-1))
        self.later.clicked.connect(lambda: self._turn_page(1))
        self.text.anchorClicked.connect(self._clicked)

    def show_subject(self, subject: Subject, theme: Theme) -> None:
        old = self._subject
        same_answers = (
            old is not None
            and old.results is subject.results
            and old.draft == subject.draft
            and old.category == subject.category
        )
        if not same_answers:
            self._page = 0
            self._miss = None
        self._subject = subject
        self._theme = theme
        _fill(self.drafts, [style.label for style in subject.styles.values()])
        self.drafts.setCurrentIndex([*subject.styles].index(subject.draft))
        self._refresh()

    def _commonest_misses(self) -> list[Miss]:
        assert self._subject
        return [miss for miss, _ in self._subject.misses.commonest]

    def _choose_miss(self, rank: int) -> None:
        """Choosing the same rejection again shows all the answers."""
        commonest = self._commonest_misses()
        miss = commonest[rank] if 0 <= rank < len(commonest) else None
        self._miss = None if miss == self._miss else miss
        self._page = 0
        self._refresh()

    def _turn_page(self, pages: int) -> None:
        self._page += pages
        self._refresh()

    def _clicked(self, link: QUrl) -> None:
        place, round_index = link.path().split("/")
        self.round_chosen.emit(int(place), int(round_index))

    def _refresh(self) -> None:
        assert self._subject
        self._show_rejections(self._subject)
        self._show_answers(self._subject)

    def _show_rejections(self, subject: Subject) -> None:
        commonest = self._commonest_misses()
        if self._miss not in commonest:
            self._miss = None
        rank = commonest.index(self._miss) if self._miss else None
        self.chart.show_subject(subject, rank, self._theme)
        self._about.show_text(subject.misses_in_words(), self._theme)
        _fill(self.only, ["any rejection", *map(miss_text, commonest)])
        self.only.setCurrentIndex(0 if rank is None else rank + 1)

    def _show_answers(self, subject: Subject) -> None:
        results = subject.results
        theme = self._theme
        answers = [
            _Answer(place, results.swept[place], trail)
            for place, trail in results.trails(subject.draft, subject.k, subject.category)
            if not self._miss or self._miss in trail.misses
        ]
        last_page = (len(answers) - 1) // _ANSWERS_ON_A_PAGE
        self._page = max(0, min(self._page, last_page))
        start = self._page * _ANSWERS_ON_A_PAGE
        end = min(start + _ANSWERS_ON_A_PAGE, len(answers))
        self._pages.show_text(f"{start + 1}–{end} of {len(answers)}" if answers else "0–0 of 0", theme)
        self.earlier.setEnabled(start > 0)
        self.later.setEnabled(end < len(answers))

        title = "ANSWERS · click a word to step into its round"
        if results.infos[subject.draft].method == "estimate":
            title = "ANSWERS · one way that rejection sampling could have written each"
        self._title.show_text(title, theme)
        self._legend.show_entries(_LEGEND, theme)
        placeholder = "An export does not say where a draft was right." if results.totals_only else ""
        self.text.setPlaceholderText(placeholder)
        self.text.show_answers(answers[start:end], self._miss, theme)


def _fill(box: QComboBox, items: Sequence[str]) -> None:
    if items != [box.itemText(index) for index in range(box.count())]:
        box.clear()
        box.addItems(items)


class _AnswersText(QTextBrowser):
    """The answers' text. It is written through a cursor, which never reads markup."""

    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAccessibleName("Answers; Tab goes through their rounds")
        self._shown: object = None

    def event(self, event: QEvent) -> bool:
        # The window's shortcuts would otherwise take the keys that scroll.
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            event.setAccepted(event.key() in _SCROLLING_KEYS)
        return super().event(event)

    def show_answers(self, answers: Sequence[_Answer], chosen: Miss | None, theme: Theme) -> None:
        # Writing the same text again would lose the scroll position.
        content = [(answer.place, answer.swept.pieces, answer.trail) for answer in answers]
        if (content, chosen, theme) == self._shown:
            return
        self._shown = (content, chosen, theme)
        self.clear()
        self.setFont(theme.font(15))
        cursor = QTextCursor(self.document())
        cursor.beginEditBlock()
        for number, answer in enumerate(answers):
            block = QTextBlockFormat()
            block.setLayoutDirection(Qt.LayoutDirection.LeftToRight)
            if number == 0:
                cursor.setBlockFormat(block)
            else:
                block.setTopMargin(theme.px(_GAP_BETWEEN_ANSWERS))
                cursor.insertBlock(block)
            _write_answer(cursor, answer, chosen, theme)
        cursor.endEditBlock()
        self.moveCursor(QTextCursor.MoveOperation.Start)


def _write_answer(cursor: QTextCursor, answer: _Answer, chosen: Miss | None, theme: Theme) -> None:
    heading = QTextCharFormat()
    heading.setFont(theme.font(13, bold=True))
    heading.setForeground(theme.ink("muted"))
    prompt = " ".join(answer.swept.prompt.text[:_PROMPT_CHARACTERS_READ].split())
    if len(prompt) > _PROMPT_CHARACTERS:
        prompt = prompt[:_PROMPT_CHARACTERS] + "…"
    cursor.insertText(undirected(prompt), heading)
    cursor.insertBlock(QTextBlockFormat())
    tokens = [*marks(answer.trail, answer.swept.pieces)]
    for _, group in groupby(tokens[:_MOST_TOKENS], lambda mark: (mark.round, mark.fate)):
        _write_tokens(cursor, answer.place, [*group], chosen, theme)
    if len(tokens) > _MOST_TOKENS:
        cursor.insertText(f" … and {len(tokens) - _MOST_TOKENS:,} more tokens", heading)


def _write_tokens(
    cursor: QTextCursor, place: int, tokens: Sequence[Mark], chosen: Miss | None, theme: Theme
) -> None:
    """Writes tokens that have the same round and the same fate, as a link to that round."""
    first = tokens[0]
    is_chosen = chosen is not None and first.miss == chosen
    is_faded = chosen is not None and not is_chosen
    if is_chosen:
        tint = _TINT_OF_CHOSEN_MISS
    elif is_faded:
        tint = _TINT_BESIDE_CHOSEN_MISS
    else:
        tint = _TINT

    style = QTextCharFormat()
    style.setAnchor(True)
    style.setAnchorHref(f"round:{place}/{first.round}")
    what_happened = miss_text(first.miss) if first.miss else first.fate
    style.setToolTip(literal(f"Round {first.round + 1}: {what_happened}"))

    wrong_guess = first.miss[0] if first.miss else None
    if wrong_guess is not None and not is_faded:
        struck = QTextCharFormat(style)
        struck.setForeground(theme.ink("rejected"))
        struck.setFontStrikeOut(True)
        struck.setBackground(theme.tint("rejected", tint if is_chosen else 0))
        cursor.insertText(visible(wrong_guess, spaces=not wrong_guess.strip()), struck)
        if not first.piece.startswith(" "):
            # The guess and its correction would otherwise read as one word.
            cursor.insertText(_THIN_SPACE, style)

    style.setForeground(theme.ink("text"))
    style.setFontUnderline(first.fate == "correction" and not is_faded)
    if first.fate != "plain":
        style.setBackground(theme.tint(first.fate, tint))
    text = "".join(token.piece for token in tokens) or "∎"
    cursor.insertText(_LINE_BREAK.join(visible(line, spaces=False) for line in text.split("\n")), style)
