"""For each of a few runs, the exact chance of each token that it writes, beside the target's p."""

from PySide6.QtCore import QRectF

from specviz.lessons.written import Written, WrittenBy
from specviz.replay.prose.wording import probability_text
from specviz_app.lessons.illustration import WIDTH, Illustration, Parts, columns, key, strip
from specviz_app.views.ink import LEFT, Ink, inset

_BASE, _FULL, _BOTTOM = 318, 228, 398


class WrittenFigure(Illustration[Written]):
    def __init__(self) -> None:
        super().__init__("What each run writes, beside the target's p")

    def _lanes(self) -> list[QRectF]:
        return columns(QRectF(0, 0, WIDTH, _BOTTOM), len(self.picture.runs), 20)

    def parts(self) -> Parts:
        lanes = self._lanes()
        bodies = [strip(lane, 62, _BOTTOM - 62) for lane in lanes]
        return {"first": lanes[:1], "others": bodies[1:], "last": bodies[-1:]}

    def draw(self, ink: Ink) -> None:
        runs = self.picture.runs
        tallest = max(max(*run.models.target, *run.models.draft, *run.written) for run in runs)
        for lane, run in zip(self._lanes(), runs, strict=True):
            ink.box(lane, None, self.theme.colour("line"), radius=8)
            self._lane(ink, inset(lane, 12), run, _FULL / tallest)
        names = [
            ("draft", "the draft guesses (q)"),
            ("target", "the target alone (p)"),
            ("text", "the run writes"),
        ]
        key(ink, QRectF(12, _BOTTOM + 4, WIDTH, 28), names, 18)

    def _lane(self, ink: Ink, lane: QRectF, run: WrittenBy, unit: float) -> None:
        ink.text(strip(lane, 6, 30), run.title, "text", 23, LEFT, bold=True, smallest=15)
        ink.text(strip(lane, 36, 24), run.caption, "muted", 16, LEFT, smallest=12)
        models = run.models
        for token, slot in enumerate(columns(lane, len(models.labels), 18)):
            values = {
                "draft": models.draft[token],
                "target": models.target[token],
                "text": run.written[token],
            }
            for third, (role, value) in zip(columns(slot, 3, 2), values.items(), strict=True):
                bar = strip(third, _BASE - value * unit, value * unit)
                ink.box(bar, self.theme.colour(role), radius=0)
                ink.text(inset(strip(bar, -24, 22), -1), probability_text(value), role, 18, smallest=9)
            ink.text(strip(slot, _BASE + 3, 28), models.labels[token], "text", 20, mono=True, smallest=11)
        ink.line(lane.left(), _BASE, lane.right(), _BASE, "muted", 1.5)
        verdict = f"✕ lossy: {run.distance:.0%} of the probability has moved"
        if run.lossless:
            verdict = "✓ exactly p" if run.exact else "✓ no loss found in a sample"
        role = "accepted" if run.lossless else "rejected"
        ink.text(strip(lane, _BASE + 38, 34), verdict, role, 23, bold=True, smallest=15)
