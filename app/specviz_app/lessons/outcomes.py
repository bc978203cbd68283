"""The outcomes that one pass holds, as a tree; and the same round beside a branch predictor."""

from PySide6.QtCore import QPointF, QRectF

from specviz.lessons.verification import Outcomes
from specviz.replay.prose.wording import counted
from specviz.scene.colours import MARKS
from specviz_app.lessons.illustration import (
    HEIGHT,
    WIDTH,
    Illustration,
    Parts,
    arrow,
    chip,
    columns,
    key,
    strip,
)
from specviz_app.views.ink import LEFT, Ink, inset

_GUTTER, _GAP = 150, 76
_GUESSES, _TOPS = QRectF(0, 44, WIDTH, 62), QRectF(0, 128, WIDTH, 62)
_LEAVES = QRectF(0, 276, WIDTH, 116)


class OutcomesFigure(Illustration[Outcomes]):
    def __init__(self) -> None:
        super().__init__("Every outcome of one round")

    def _columns(self) -> list[QRectF]:
        return columns(QRectF(_GUTTER, 0, WIDTH - _GUTTER - 18, HEIGHT), len(self.picture.guesses) + 1, _GAP)

    def parts(self) -> Parts:
        return {
            "guesses": [_GUESSES],
            "tops": [_TOPS],
            "outcomes": [QRectF(0, 204, WIDTH, HEIGHT - 204)],
            "position": [strip(self._columns()[self.picture.selected], 0, 200)],
        }

    def draw(self, ink: Ink) -> None:
        rows = ((_GUESSES, "Draft", "guessed", "draft"), (_TOPS, "Target", "top choice", "target"))
        for row, name, note, role in (*rows, (_LEAVES, "Outcome", "new tokens", "text")):
            middle = QRectF(8, row.center().y() - 26, _GUTTER - 20, 28)
            ink.text(middle, name, role, 21, LEFT, bold=True)
            ink.text(strip(middle, 27, 24), note, "muted", 17, LEFT)
        for index, column in enumerate(self._columns()):
            self._card(ink, strip(column, 0, 200), index)
            self._branches(ink, column, index)
            self._leaf(ink, inset(strip(column, _LEAVES.top(), _LEAVES.height()), -16), index)
        names = [
            ("accepted", "a guess that is kept"),
            ("correction", "correction: the target's own choice"),
            ("bonus", "bonus: its choice after the last guess"),
        ]
        key(ink, QRectF(_GUTTER - 16, 400, WIDTH, 28), names, 17)

    def _card(self, ink: Ink, card: QRectF, index: int) -> None:
        picture = self.picture
        unused = picture.taken is not None and index > picture.taken
        ink.box(card, None, self.theme.colour("line"), dashed=unused, width=1.5, radius=8)
        prefix = picture.prefixes[index]
        ink.text(inset(strip(card, 8, 30), 6), f"after {prefix}", "muted", 19, smallest=13, keep_end=True)
        guess, top = (inset(strip(card, row.top(), row.height()), 16, 5) for row in (_GUESSES, _TOPS))
        if index == len(picture.guesses):
            ink.text(guess, "no guess", "muted", 18, smallest=13)
        else:
            fate = picture.fates[index]
            chip(ink, guess, picture.guesses[index], "draft" if fate == "pending" else fate, 28)
            sign = {"accepted": "=", "rejected": "≠"}.get(fate, "")
            ink.text(strip(card, _GUESSES.bottom() - 4, 30), sign, fate, 26, bold=True)
        scored = bool(picture.tops)
        chip(
            ink, top, picture.tops[index] if scored else "", "target" if scored and not unused else "line", 28
        )

    def _branches(self, ink: Ink, column: QRectF, index: int) -> None:
        taken, last = self.picture.taken, index == len(self.picture.guesses)
        x, lit = column.center().x(), taken == index
        role = ("bonus" if last else "rejected") if lit else "muted"
        arrow(ink, QPointF(x, 206), QPointF(x, _LEAVES.top() - 6), role, 5 if lit else 1.5)
        label = QRectF(x + 12, 218, column.width() / 2 + (0 if last else 60), 30)
        ink.text(label, "always" if last else "if not", role, 18, LEFT, bold=lit, smallest=12)
        if not last:
            lit = taken is not None and index < taken
            role, right = "accepted" if lit else "muted", column.right()
            arrow(ink, QPointF(right + 6, 117), QPointF(right + _GAP - 6, 117), role, 5 if lit else 1.5)
            ink.text(QRectF(right, 58, _GAP, 24), "if", role, 18, bold=lit)
            ink.text(QRectF(right, 80, _GAP, 24), "same", role, 18, bold=lit)

    def _leaf(self, ink: Ink, leaf: QRectF, index: int) -> None:
        picture, theme = self.picture, self.theme
        taken, own = picture.taken == index, "bonus" if index == len(picture.guesses) else "correction"
        ink.box(leaf, None, theme.colour("text" if taken else "line"), width=3.5 if taken else 1.5, radius=8)
        width = min(leaf.width() - 16, 84 * (index + 1))
        cells = columns(QRectF(leaf.center().x() - width / 2, leaf.top() + 14, width, 52), index + 1, 4)
        for cell, guess in zip(cells[:-1], picture.guesses, strict=False):
            chip(ink, cell, guess, "accepted", 24)
        if taken:
            chip(ink, cells[-1], picture.extra, own, 24)
        else:
            ink.box(cells[-1], None, theme.colour(own), dashed=True, width=1.5)
            ink.text(cells[-1], MARKS[own], own, 24, bold=True)
        count = counted(index + 1 if picture.extra or not taken else index, "token")
        caption = f"this one: {count}" if taken else count
        ink.text(
            inset(strip(leaf, 74, 32), 6), caption, "text" if taken else "muted", 19, bold=taken, smallest=12
        )


_SIDES = columns(QRectF(170, 0, WIDTH - 170, HEIGHT), 2, 20)
_LIKENESS = (
    ("Guess", "A predictor guesses each branch.", "The draft guesses each token."),
    ("Work ahead", "The pipeline runs on past the guess.", "One target pass reads past the guess."),
    ("If right", "The work counts: time is saved.", "The token counts: a pass is saved."),
    ("If wrong", "The pipeline is flushed.", "Later guesses go; the caches rewind."),
    ("The result", "Always the program's own.", "Always the target's own."),
)
_FIRST, _LINE = 170, 52


class PipelineFigure(Illustration[Outcomes]):
    def __init__(self) -> None:
        super().__init__("A branch predictor beside speculative decoding")

    def parts(self) -> Parts:
        wrong = QRectF(0, _FIRST + 3 * _LINE, WIDTH, _LINE)
        return {"processor": _SIDES[:1], "decoder": _SIDES[1:], "flush": [QRectF(0, 40, WIDTH, 122), wrong]}

    def draw(self, ink: Ink) -> None:
        picture = self.picture
        ink.text(QRectF(8, 52, 150, 56), "This round", "muted", 20, LEFT, bold=True)
        branches = [f"if #{number + 1}" for number in range(len(picture.guesses))]
        missed = "rejected" in picture.fates
        self._side(ink, _SIDES[0], "A processor (a sketch)", branches, "else" if missed else "", "flushed")
        self._side(ink, _SIDES[1], "Speculative decoding", list(picture.guesses), picture.extra, "dropped")
        for index, (name, *sides) in enumerate(_LIKENESS):
            y = _FIRST + index * _LINE
            ink.line(0, y, WIDTH, y, "line", 1)
            ink.text(QRectF(8, y, 160, _LINE), name, "muted", 20, LEFT, bold=True)
            for side, text in zip(_SIDES, sides, strict=True):
                ink.text(inset(strip(side, y, _LINE), 8), text, "text", 22, LEFT)

    def _side(self, ink: Ink, side: QRectF, title: str, guesses: list[str], extra: str, lost: str) -> None:
        fates, taken = self.picture.fates, self.picture.taken
        ink.text(inset(strip(side, 2, 34), 8), title, "text", 23, LEFT, bold=True)
        cells = columns(inset(strip(side, 52, 56), 8), len(guesses) + 1, 8)
        for cell, guess, fate in zip(cells, guesses, fates, strict=False):
            chip(ink, cell, guess, fate, 24)
        if taken is None:
            return
        if extra:
            chip(ink, cells[-1], extra, "bonus" if taken == len(guesses) else "correction", 24)
        if taken < len(guesses):
            span = cells[taken].united(cells[-2])
            ink.line(span.left(), span.bottom() + 10, span.right(), span.bottom() + 10, "rejected", 4)
            ink.text(strip(span, 72, 30), lost, "rejected", 20, bold=True, smallest=13)
