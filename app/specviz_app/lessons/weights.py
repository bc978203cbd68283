"""The weights being read, layer by layer; and the measured cost of a pass against its positions."""

from math import ceil

from PySide6.QtCore import QPointF, QRectF, QVariantAnimation
from PySide6.QtGui import QHideEvent

from specviz.lessons.weights import PassCost, Weights
from specviz.models.progress import size_text
from specviz.replay.prose.wording import counted, duration_text
from specviz_app.lessons.illustration import WIDTH, Illustration, Parts, arrow, columns, key, strip
from specviz_app.views.ink import LEFT, RIGHT, Ink, inset
from specviz_app.views.theme import Theme

_LANES = (QRectF(0, 36, WIDTH, 190), QRectF(0, 238, WIDTH, 190))
_FIGURES = dict(zip(("reads", "bytes", "time"), columns(QRectF(752, 0, 468, 428), 3, 6), strict=True))
_LAYERS_LEFT, _LAYERS_WIDTH = 96, 540
_SLOWEST_MS = 4500


class WeightsFigure(Illustration[Weights]):
    def __init__(self) -> None:
        super().__init__("The weights, read layer by layer")
        self.progress = 1.0
        self._animation = QVariantAnimation(self, startValue=0.0, endValue=1.0, duration=_SLOWEST_MS)
        self._animation.valueChanged.connect(self._advance)

    def play(self) -> None:
        self._finish()
        if self.theme.motion and self.isVisible():
            self._advance(0.0)
            self._animation.start()

    def set_theme(self, theme: Theme) -> None:
        super().set_theme(theme)
        if not theme.motion:
            self._finish()

    def hideEvent(self, event: QHideEvent) -> None:
        self._finish()

    def _finish(self) -> None:
        self._animation.stop()
        self._advance(1.0)

    def _advance(self, progress: float) -> None:
        self.progress = progress
        self.update()

    def parts(self) -> Parts:
        lower = {name: [strip(rect, _LANES[1].top(), _LANES[1].height())] for name, rect in _FIGURES.items()}
        return {"one": [_LANES[0]], "many": [_LANES[1]], **lower}

    def draw(self, ink: Ink) -> None:
        for rect, name in zip(_FIGURES.values(), ("Weights read", "Per position", "Time"), strict=True):
            ink.text(strip(rect, 0, 32), name, "muted", 18, bold=True)
        costs = [self.picture.cost(1), self.picture.cost(self.picture.positions)]
        slowest = max(cost.seconds for cost in costs)
        for lane, cost in zip(_LANES, costs, strict=True):
            self._lane(ink, lane, cost, min(1.0, self.progress * slowest / cost.seconds))

    def _lane(self, ink: Ink, lane: QRectF, cost: PassCost, done: float) -> None:
        theme, measured = self.theme, self.picture.measured
        ink.box(lane, None, theme.colour("line"), radius=8)
        title = f"One pass over {counted(cost.positions, 'position')}"
        ink.text(QRectF(14, lane.top() + 6, 700, 32), title, "text", 21, LEFT, bold=True)
        stack = QRectF(_LAYERS_LEFT, lane.top() + 44, _LAYERS_WIDTH, 110)
        layers, reading = columns(stack, measured.layers, 4), int(done * measured.layers)
        for index, layer in enumerate(layers):
            strength = 1 if index == reading else 0.45 if index < reading else 0.1
            ink.box(layer, theme.tint("target", strength), radius=3)
        note = f"reading the weights of layer {reading + 1} of {measured.layers}"
        if done == 1:
            note = f"all {measured.layers} layers of weights, each read once"
        ink.text(strip(stack, 114, 28), note, "target", 18, bold=True)

        y = stack.center().y()
        self._dots(ink, QPointF(38, y), cost.positions, "muted")
        ink.text(QRectF(4, stack.bottom() + 4, 70, 28), "in", "muted", 16)
        ink.text(QRectF(stack.right() + 4, stack.bottom() + 4, 108, 28), "predictions", "muted", 16)
        arrow(ink, QPointF(70, y), QPointF(stack.left() - 6, y), "muted")
        arrow(ink, QPointF(stack.right() + 6, y), QPointF(stack.right() + 26, y), "muted")
        x = stack.right() + 60 if done == 1 else layers[reading].center().x()
        self._dots(ink, QPointF(x, y), cost.positions, "text")

        values = size_text(measured.read_bytes), size_text(cost.bytes_each), duration_text(cost.seconds)
        for rect, value in zip(_FIGURES.values(), values, strict=True):
            ink.text(strip(rect, lane.top(), lane.height()), value, "text", 32, bold=True, smallest=22)

    def _dots(self, ink: Ink, centre: QPointF, count: int, role: str) -> None:
        across = ceil(count / 8)
        down = ceil(count / across)
        step = min(21, 108 / down)
        for index in range(count):
            column, row = divmod(index, down)
            dot = QRectF((column - across / 2) * step, (row - down / 2) * step, step, step).translated(centre)
            ink.box(dot, self.theme.colour(role), self.theme.colour("panel"), width=2, radius=step / 2)


class CostsFigure(Illustration[Weights]):
    _TOP, _ROW, _FEW = 44, 55, 4

    def __init__(self) -> None:
        super().__init__("The measured time of a pass, against its positions")

    def parts(self) -> Parts:
        few = QRectF(0, self._TOP - 2, WIDTH, self._FEW * self._ROW)
        return {
            "few": [few],
            "many": [strip(few, few.height(), (len(self.picture.charted) - self._FEW) * self._ROW)],
        }

    def draw(self, ink: Ink) -> None:
        costs = self.picture.charted
        key(
            ink,
            QRectF(190, 0, 1000, 34),
            [("muted", "a pass for each position"), ("target", "all in one pass")],
            19,
        )
        longest = max(max(cost.seconds, cost.seconds_apart) for cost in costs)
        for index, cost in enumerate(costs):
            row = QRectF(0, self._TOP + index * self._ROW, 176, self._ROW - 6)
            ink.text(row, counted(cost.positions, "position"), "text", 20, RIGHT, bold=True)
            for role, seconds, top in (("muted", cost.seconds_apart, 1), ("target", cost.seconds, 25)):
                bar = QRectF(190, row.top() + top, 920 * seconds / longest, 22)
                ink.box(bar, self.theme.tint(role, 0.5 if role == "muted" else 1), radius=2)
                text = duration_text(seconds)
                if role == "target" and cost.positions > 1:
                    text += f"  ({seconds / costs[0].seconds:.1f}× the time of one position)"
                label = inset(QRectF(bar.right(), bar.top(), WIDTH - bar.right(), 22), 8)
                ink.text(label, text, role, 18, LEFT, bold=role == "target")
