"""Runs side by side: each one's text in the real text view, over the target passes that wrote it."""

from collections import Counter
from dataclasses import replace

from PySide6.QtCore import QRectF, Qt

from specviz.lessons.race import Entrant, Race
from specviz.replay.prose.wording import counted
from specviz.scene.colours import FATE_NAMES
from specviz_app.lessons.illustration import WIDTH, Illustration, Parts, columns, key, strip
from specviz_app.views.ink import LEFT, Ink, inset
from specviz_app.views.text import TokenText

_TEXT_TOP, _TEXT_HEIGHT, _PASSES_TOP, _BOTTOM = 62, 252, 318, 398
_LETTER, _LINE = 10.5, 34


def _fitting_scale(entrant: Entrant, area: QRectF) -> float:
    """The largest type at which the text is likely to need no scrolling."""
    replay = entrant.frame.replay
    prompt = "" if replay.header.chat else replay.header.settings.prompt
    lines = (prompt + "".join(token.piece or "" for token in replay.tokens)).split("\n")
    for scale in (2.6, 1.7, 1.55, 1.4, 1.25, 1.1):
        wrapped = sum(1 + int(len(line) * _LETTER * scale / area.width()) for line in lines)
        if wrapped * _LINE * scale + 8 < area.height() and (scale < 2 or wrapped == 1):
            return scale
    return 1.0


class RaceFigure(Illustration[Race]):
    def __init__(self) -> None:
        super().__init__("Runs side by side")
        self.texts: list[TokenText] = []

    def _lanes(self) -> list[QRectF]:
        return columns(QRectF(0, 0, WIDTH, _BOTTOM), len(self.picture.entrants), 20)

    def _text_area(self, lane: QRectF) -> QRectF:
        return inset(strip(lane, _TEXT_TOP, _TEXT_HEIGHT), 10)

    def arrange(self) -> None:
        entrants = self.picture.entrants
        while len(self.texts) < len(entrants):
            self.texts.append(TokenText())
            self.texts[-1].setParent(self)
            self.texts[-1].setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for index, text in enumerate(self.texts):
            text.setVisible(index < len(entrants))
        for text, lane, entrant in zip(self.texts, self._lanes(), entrants, strict=False):
            text.setAccessibleName(f"The text of {entrant.title}")
            scale = self.zoom * _fitting_scale(entrant, self._text_area(lane))
            # No column has this number, so no token is underlined as the selected one.
            text.show_frame(replace(entrant.frame, selected=-1), replace(self.theme, scale=scale))
            text.setGeometry(self.canvas().mapRect(self._text_area(lane)).toRect())

    def parts(self) -> Parts:
        lanes = self._lanes()
        return {
            "first": lanes[:1],
            "others": [strip(lane, _TEXT_TOP, _BOTTOM - _TEXT_TOP) for lane in lanes[1:]],
            "texts": [self._text_area(lane) for lane in lanes],
            "passes": [inset(strip(lane, _PASSES_TOP, _BOTTOM - _PASSES_TOP - 4), 6) for lane in lanes],
        }

    def draw(self, ink: Ink) -> None:
        most = max(entrant.frame.metrics.rounds for entrant in self.picture.entrants)
        for lane, entrant in zip(self._lanes(), self.picture.entrants, strict=True):
            ink.box(lane, None, self.theme.colour("line"), radius=8)
            self._lane(ink, inset(lane, 12), entrant, most)
        fates = {token.fate for entrant in self.picture.entrants for token in entrant.frame.replay.tokens}
        names = {**FATE_NAMES, "accepted": "accepted guess", "plain": "target alone"}
        entries: list[tuple[str, str]] = [(f, name) for f, name in names.items() if f in fates]
        if any(entrant.frame.replay.shifted for entrant in self.picture.entrants):
            entries.append(("shift", "bar: how far the chances moved from p"))
        key(ink, QRectF(12, _BOTTOM + 4, WIDTH, 28), entries if len(entries) > 1 else [], 17)

    def _lane(self, ink: Ink, lane: QRectF, entrant: Entrant, most: int) -> None:
        replay, totals = entrant.frame.replay, entrant.frame.metrics
        ink.text(strip(lane, 6, 30), entrant.title, "text", 23, LEFT, bold=True, smallest=15)
        role = "muted" if replay.header.rule.lossless else "rejected"
        ink.text(strip(lane, 36, 24), entrant.caption, role, 16, LEFT, smallest=13)
        gave = f"{counted(totals.rounds, 'target pass')} for {counted(totals.tokens, 'token')}"
        ink.text(strip(lane, _PASSES_TOP + 2, 30), gave, "target", 22, LEFT, bold=True, smallest=15)
        blocks = columns(strip(lane, _PASSES_TOP + 38, 32), max(8, most), 3 if most <= 40 else 0)
        for number, count in Counter(token.place.round for token in replay.tokens).items():
            ink.box(blocks[number], self.theme.colour("target"), radius=3 if most <= 40 else 0)
            room = blocks[number].width()
            text = f"+{counted(count, 'token')}" if room > 120 else f"+{count}" if room > 21 else ""
            ink.text(blocks[number], text, "panel", 17, bold=True, smallest=11)
