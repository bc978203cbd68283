"""The audit's verdict, with the two figures that it measured."""

from html import escape

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QWidget

from specviz.auditing import Findings
from specviz.scene.core.colours import MARKS
from specviz_app.ui.views.ink import LEFT, inset, painting
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Panel, Paragraph


class _Headline(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.text, self._role = "", "muted"
        self.figures: list[tuple[str, str]] = []
        self._theme = Theme()

    def show_verdict(self, text: str, role: str, figures: list[tuple[str, str]], theme: Theme) -> None:
        self.setFixedHeight(theme.px(54))
        if (text, role, figures, theme) != (self.text, self._role, self.figures, self._theme):
            self.text, self._role, self.figures, self._theme = text, role, figures, theme
            self.setAccessibleName(". ".join([text, *(f"{name}: {value}" for value, name in figures)]))
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, px = self._theme, self._theme.px
        with painting(self, theme) as ink:
            badge = QRectF(0, px(2), ink.width(self.text, 26, bold=True) + px(36), px(48))
            ink.box(badge, theme.tint(self._role), theme.colour(self._role), radius=8)
            ink.text(inset(badge, 4), self.text, self._role, 26, bold=True)
            left = badge.right()
            for value, name in self.figures:
                left += px(28)
                width = max(ink.width(value, 24, bold=True), ink.width(name, 14)) + 2
                room = max(0.0, min(width, self.width() - left))
                ink.text(QRectF(left, 0, room, px(30)), value, "text", 24, LEFT, bold=True, smallest=14)
                ink.text(QRectF(left, px(30), room, px(20)), name, "muted", 14, LEFT, smallest=11)
                left += width


class FindingsPanel(Panel):
    def __init__(self) -> None:
        super().__init__("Verdict")
        self.headline = _Headline()
        self.meaning = Paragraph(size=17, lines=2)
        self.method = Paragraph(size=13, lines=3, role="muted")
        for part in (self.headline, self.meaning, self.method):
            self.body.addWidget(part)

    def show_message(self, headline: str, role: str, message: str, theme: Theme) -> None:
        self.headline.show_verdict(headline, role, [], theme)
        self.meaning.show_html(escape(message), theme)
        self.method.show_html("", theme)

    def show_findings(self, findings: Findings, origin: str, theme: Theme) -> None:
        role = "accepted" if findings.lossless and not findings.errors else "rejected"
        shown = findings.shown
        measure = f"(total variation, {shown.case.k + 1} tokens)"
        if shown is findings:
            figures = [(findings.distance_text, f"distance from the target {measure}")]
            about = origin or f"The rule's own description: {findings.case.rule.info.promise}"
            method = [f"{findings.method} {findings.case.description}", about]
            if findings.only_raises:
                method = [findings.errors[0].message]
        else:
            figures = [
                (shown.distance_text, f"distance on the table {measure}"),
                (findings.distance_text, "on your p and q"),
            ]
            method = [f"{shown.method} The charts show the table.", shown.case.description]
        figures.append((findings.tokens_text, "tokens per round"))
        self.headline.show_verdict(f"{MARKS[role]} {findings.headline}", role, figures, theme)
        meaning = escape(f"{findings.meaning} {findings.remark}")
        if shown is not findings:
            name = escape(shown.case.name)
            meaning = meaning.replace(name, f"<b>{name}</b>", 1)
        self.meaning.show_html(meaning, theme)
        self.method.show_html("<br>".join(map(escape, method)), theme)
