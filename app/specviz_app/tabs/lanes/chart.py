"""The panel that sets the target's p against each draft's q, at the selected position."""

from collections.abc import Sequence
from functools import partial

from specviz.replay.lanes.differences import SharedText
from specviz.replay.lanes.moments import Lane
from specviz.replay.lanes.scores import ChartRow, position_chart
from specviz.scene.lanes.position import least_height, position_scene
from specviz_app.ui.views.scene_view import MARGIN, SceneView
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Line, Panel

_TOKENS = 4


class LaneChartPanel(Panel):
    def __init__(self) -> None:
        super().__init__("Probabilities in each lane")
        self.view = SceneView("p against each draft's q")
        self.rows: list[ChartRow] = []
        self._note = Line(size=12, role="muted", stretches=True)
        self.header.addWidget(self.title)
        self.header.addWidget(self._note, 1)
        self.body.addWidget(self.view, 1)

    def show_position(self, lanes: Sequence[Lane], text: SharedText, position: int, theme: Theme) -> None:
        labels, self.rows = position_chart(lanes, text, position, _TOKENS)
        self.title.show_text(f"TOKEN {position + 1}" if self.rows else "PROBABILITIES", theme)
        note = "each guess is boxed"
        if any(lane.replay and lane.replay.header.settings.temperature == 0 for lane in lanes):
            note = f"softmax of the raw logits; {note}"
        self._note.show_text(note if labels else "", theme)
        self.view.setMinimumHeight(theme.px(least_height(self.rows) + 2 * MARGIN))
        words = ". ".join([", ".join(labels), *map(_spoken, self.rows)])
        self.view.show_scene(partial(position_scene, labels=labels, rows=self.rows), theme, words=words)


def _spoken(row: ChartRow) -> str:
    shares = ", ".join(share.text for share in row.shares)
    return f"{row.name}: {row.note or shares}"
