"""The dialog that charts the cost of a pass on this machine."""

from functools import partial

from PySide6.QtWidgets import QDialog, QHBoxLayout, QVBoxLayout, QWidget

from specviz.replay.costs import PassCosts
from specviz.scene.costs import CostChart, by_batch, by_positions, cost_scene
from specviz_app.ui.views.scene_view import SceneView
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Line, Panel


class CostPanel(Panel):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._name = name
        self.view = SceneView(name)
        self.header.addWidget(self.title)
        self.body.addWidget(self.view, 1)

    def show_chart(self, chart: CostChart, theme: Theme) -> None:
        self.title.show_text(self._name, theme)
        self.view.show_scene(partial(cost_scene, chart=chart), theme, words=chart.verdict)


class CostsDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("The cost of a pass, measured on this machine")
        self.resize(1060, 540)
        self.setMinimumSize(640, 360)
        self.costs: PassCosts | None = None
        self.positions = CostPanel("ONE USER")
        self.batch = CostPanel("MANY USERS AT ONCE")
        self._caption = Line(size=13, role="muted")
        charts = QHBoxLayout()
        charts.addWidget(self.positions, 1)
        charts.addWidget(self.batch, 1)
        column = QVBoxLayout(self)
        column.addLayout(charts, 1)
        column.addWidget(self._caption)

    def show_costs(self, costs: PassCosts, theme: Theme) -> None:
        self.costs = costs
        # A dialog does not grow with the window.
        theme = Theme(theme.dark)
        self._caption.show_text(f"Best of three passes · {costs.title}", theme)
        self.positions.show_chart(by_positions(costs), theme)
        self.batch.show_chart(by_batch(costs), theme)
