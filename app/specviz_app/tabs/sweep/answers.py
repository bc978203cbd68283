"""Why a draft fails: its commonest rejections, and the answers, coloured by where it was right."""

from collections.abc import Sequence
from itertools import groupby

from PySide6.QtCore import QEvent, Qt, QUrl, Signal
from PySide6.QtGui import QKeyEvent, QTextBlockFormat, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QComboBox, QFrame, QHBoxLayout, QTextBrowser, QWidget

from specviz.replay.prose.wording import undirected, visible
from specviz.scene.sweeps import Subject
from specviz.sweep.files.read_export import ExportedResults
from specviz.sweep.misses import miss_text, trails
from specviz.sweep.trail import Mark, Miss, Trail, marks
from specviz.sweep.updates import Swept
from specviz_app.tabs.sweep.charts import Chart
from specviz_app.tabs.sweep.form import add_field, button
from specviz_app.ui.views.ink import literal
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Legend, Line, Panel

_ON_A_PAGE, _MOST_TOKENS = 4, 1500
"""Answers; and of each, the tokens shown."""
_LEGEND = (
    ("accepted", "guessed right"),
    ("rejected", "wrong guess"),
    ("correction", "the target's correction"),
    ("bonus", "bonus"),
)
_Shown = tuple[int, Swept, Trail]


class AnswersView(QWidget):
    changed = Signal()
    """Another draft is chosen."""
    round_chosen = Signal(int, int)
    """A prompt's place, and the index of a round."""

    def __init__(self) -> None:
        super().__init__()
        self._subject: Subject | None = None
        self._theme, self._page = Theme(), 0
        self._miss: Miss | None = None
        self.chart, panel, self.text = Chart("rejections"), Panel("Answers", title_stretches=True), _Answers()
        self._title, self._about = panel.title, Line(size=12, role="muted", stretches=True)
        self._legend, self._pages = Legend(stretches=True), Line(size=12, role="muted")
        self.drafts, self.only = QComboBox(), QComboBox()
        for box in (self.drafts, self.only):
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.setMinimumContentsLength(14)
        self.earlier = button("◂", "Earlier prompts", small=True)
        self.later = button("▸", "Later prompts", small=True)
        self.chart.body.insertLayout(1, choice := QHBoxLayout())
        add_field(choice, "Draft", self.drafts, 1)
        self.chart.body.addWidget(self._about)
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

        self.drafts.activated.connect(self.changed)
        self.only.activated.connect(lambda index: self._narrow(index - 1))
        self.chart.plot.chosen.connect(self._narrow)
        self.earlier.clicked.connect(lambda: self._turn(-1))
        self.later.clicked.connect(lambda: self._turn(1))
        self.text.anchorClicked.connect(self._clicked)

    def show_subject(self, subject: Subject, theme: Theme) -> None:
        old = self._subject
        if not old or (old.results, old.draft, old.category) != (
            subject.results,
            subject.draft,
            subject.category,
        ):
            self._page, self._miss = 0, None
        self._subject, self._theme = subject, theme
        _fill(self.drafts, [f"{mark} {name}" for name, _, mark in subject.styles.values()])
        self.drafts.setCurrentIndex([*subject.styles].index(subject.draft))
        self._refresh()

    def _narrow(self, rank: int) -> None:
        assert self._subject
        miss = self._subject.misses[0][rank][0] if 0 <= rank < len(self._subject.misses[0]) else None
        self._miss, self._page = None if miss == self._miss else miss, 0
        self._refresh()

    def _turn(self, pages: int) -> None:
        self._page += pages
        self._refresh()

    def _clicked(self, link: QUrl) -> None:
        self.round_chosen.emit(*map(int, link.path().split("/")))

    def _refresh(self) -> None:
        assert self._subject
        subject, theme, results = self._subject, self._theme, self._subject.results
        commonest = [miss for miss, _ in subject.misses[0]]
        rank = commonest.index(self._miss) if self._miss in commonest else None
        miss = self._miss = None if rank is None else self._miss
        self.chart.show_subject(subject, rank, theme)
        self._about.show_text(subject.misses_in_words(), theme)
        _fill(self.only, ["any rejection", *map(miss_text, commonest)])
        self.only.setCurrentIndex(0 if rank is None else rank + 1)

        found = trails(results, subject.draft, subject.k, subject.category)
        having = [(place, trail) for place, trail in found if not miss or miss in trail.misses]
        self._page = max(0, min(self._page, (len(having) - 1) // _ON_A_PAGE))
        start = self._page * _ON_A_PAGE
        shown = [(place, results.swept[place], trail) for place, trail in having[start : start + _ON_A_PAGE]]
        self._pages.show_text(f"{start + bool(shown)}–{start + len(shown)} of {len(having)}", theme)
        self.earlier.setEnabled(start > 0)
        self.later.setEnabled(start + len(shown) < len(having))
        title = "ANSWERS · click a word to step into its round"
        if results.infos[subject.draft].method == "estimate":
            title = "ANSWERS · one way that rejection sampling could have written each"
        self._title.show_text(title, theme)
        self._legend.show_entries(_LEGEND, theme)
        exported = isinstance(results, ExportedResults)
        self.text.setPlaceholderText("An export does not say where a draft was right." * exported)
        self.text.show_answers(shown, miss, theme)


def _fill(box: QComboBox, items: Sequence[str]) -> None:
    if items != [box.itemText(index) for index in range(box.count())]:
        box.clear()
        box.addItems(items)


class _Answers(QTextBrowser):
    """Written through a cursor, which never reads markup."""

    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAccessibleName("Answers; Tab goes through their rounds")
        self._shown: object = None

    def event(self, event: QEvent) -> bool:
        # The window's shortcuts would otherwise take the keys that scroll.
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            event.setAccepted(
                event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)
            )
        return super().event(event)

    def show_answers(self, answers: Sequence[_Shown], miss: Miss | None, theme: Theme) -> None:
        if (
            shown := ([(place, one.pieces, trail) for place, one, trail in answers], miss, theme)
        ) == self._shown:
            return
        self._shown = shown
        self.clear()
        self.setFont(theme.font(15))
        cursor, heading = QTextCursor(self.document()), QTextCharFormat()
        heading.setFont(theme.font(13, bold=True))
        heading.setForeground(theme.ink("muted"))
        cursor.beginEditBlock()
        for number, (place, swept, trail) in enumerate(answers):
            spaced = QTextBlockFormat()
            spaced.setTopMargin(theme.px(12) * bool(number))
            spaced.setLayoutDirection(Qt.LayoutDirection.LeftToRight)
            (cursor.insertBlock if number else cursor.setBlockFormat)(spaced)
            prompt = " ".join(swept.prompt.text[:400].split())
            cursor.insertText(undirected(prompt[:160] + "…" * (len(prompt) > 160)), heading)
            cursor.insertBlock(QTextBlockFormat())
            found = [*marks(trail, swept.pieces)]
            for _, group in groupby(found[:_MOST_TOKENS], lambda mark: (mark.round, mark.fate)):
                _write(cursor, place, [*group], miss, theme)
            if more := len(found[_MOST_TOKENS:]):
                cursor.insertText(f" … and {more:,} more tokens", heading)
        cursor.endEditBlock()
        self.moveCursor(QTextCursor.MoveOperation.Start)


def _write(cursor: QTextCursor, place: int, run: Sequence[Mark], wanted: Miss | None, theme: Theme) -> None:
    """Tokens of one round and one fate."""
    mark, style = run[0], QTextCharFormat()
    lit = wanted is not None and mark.miss == wanted
    strength = 0.55 if lit else 0.07 if wanted else 0.22
    style.setAnchor(True)
    style.setAnchorHref(f"round:{place}/{mark.round}")
    style.setToolTip(literal(f"Round {mark.round + 1}: {miss_text(mark.miss) if mark.miss else mark.fate}"))
    if mark.miss and (guess := mark.miss[0]) is not None and (lit or not wanted):
        struck = QTextCharFormat(style)
        struck.setForeground(theme.ink("rejected"))
        struck.setFontStrikeOut(True)
        struck.setBackground(theme.tint("rejected", strength if lit else 0))
        # The two would otherwise read as one word.
        gap = "" if mark.piece.startswith(" ") else "\u2009"
        cursor.insertText(visible(guess, spaces=not guess.strip()), struck)
        cursor.insertText(gap, style)
    style.setForeground(theme.ink("text"))
    style.setFontUnderline(mark.fate == "correction" and (lit or not wanted))
    if mark.fate != "plain":
        style.setBackground(theme.tint(mark.fate, strength))
    lines = ("".join(each.piece for each in run) or "∎").split("\n")
    cursor.insertText("↵\u2028".join(visible(line, spaces=False) for line in lines), style)
