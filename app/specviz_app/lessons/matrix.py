"""One pass as a matrix: the causal mask, and the [positions × vocabulary] output."""

from PySide6.QtCore import QRectF

from specviz.lessons.verification import Matrix, MatrixRow
from specviz.replay.prose.wording import counted, probability_text
from specviz_app.lessons.illustration import HEIGHT, WIDTH, Illustration, Parts, chip, columns, strip
from specviz_app.views.ink import Ink, inset

_TOP, _NAMES, _TOPS = 72, 122, 128


class MatrixFigure(Illustration[Matrix]):
    def __init__(self) -> None:
        super().__init__("The causal mask, and the output of one pass")

    def _areas(self) -> tuple[QRectF, QRectF, QRectF, QRectF]:
        mask = QRectF(0, 0, min(380, 72 * len(self.picture.inputs)), HEIGHT)
        names, tops = QRectF(mask.right() + 16, 0, _NAMES, HEIGHT), QRectF(WIDTH - _TOPS, 0, _TOPS, HEIGHT)
        return mask, names, QRectF(names.right() + 16, 0, tops.left() - names.right() - 32, HEIGHT), tops

    def _row(self, area: QRectF, index: int) -> QRectF:
        height = (HEIGHT - _TOP) / max(3, len(self.picture.rows))
        return strip(area, _TOP + index * height, height - 6)

    def parts(self) -> Parts:
        (mask, _, output, tops), whole = self._areas(), QRectF(0, 0, WIDTH, HEIGHT)
        rows = {"row": self.picture.selected, "last row": len(self.picture.rows) - 1}
        return {"mask": [mask], "output": [output], "tops": [tops]} | {
            name: [self._row(whole, index)] for name, index in rows.items()
        }

    def draw(self, ink: Ink) -> None:
        picture, (mask, names, output, tops) = self.picture, self._areas()
        shape = f"Output: {counted(len(picture.rows), 'position')} × the vocabulary"
        for area, title in ((mask, "Causal mask: what a row sees"), (names, "Position"), (output, shape)):
            ink.text(strip(area, 2, 30), title, "text", 19, bold=True, smallest=14)
        ink.text(strip(tops, 2, 30), "Top choice", "target", 19, bold=True)
        given = len(picture.inputs) - picture.guesses
        for index, cell in enumerate(columns(strip(mask, 40, 28), len(picture.inputs))):
            role = "text" if index < given else "draft"
            ink.text(cell, picture.inputs[index], role, 16, smallest=10, keep_end=True)
        words = [*picture.vocabulary, *["other"] * any(row.rest for row in picture.rows)]
        for cell, word in zip(columns(strip(output, 40, 28), len(words), 4), words, strict=True):
            ink.text(inset(cell, -1), word, "text", 17, smallest=10)

        for index, row in enumerate(picture.rows):
            name = inset(self._row(names, index), 2, 10)
            chip(ink, name, picture.inputs[row.sees - 1], "draft" if index else "muted", 21)
            for seen, cell in enumerate(columns(self._row(mask, index), len(picture.inputs), 4)):
                sees = seen < row.sees
                ink.box(cell, self.theme.tint("muted", 0.1 if sees else 0.85), radius=3)
                ink.text(cell, "sees" if sees else "blind", "text" if sees else "panel", 16, smallest=11)
            self._scores(ink, columns(self._row(output, index), len(words), 4), row)
            if row.top is not None:
                chip(ink, inset(self._row(tops, index), 2, 10), picture.vocabulary[row.top], "target", 21)

    def _scores(self, ink: Ink, cells: list[QRectF], row: MatrixRow) -> None:
        for column, (cell, probability) in enumerate(zip(cells, (*row.probs, row.rest), strict=False)):
            strength = 0.05 + 0.55 * (probability or 0)
            top = column == row.top
            outline = self.theme.colour("target") if top else None
            ink.box(cell, self.theme.tint("target", round(strength, 2)), outline, width=2.5, radius=3)
            text = "" if probability is None else probability_text(probability)
            ink.text(cell, text, "text" if probability else "muted", 19, bold=top, smallest=13)
