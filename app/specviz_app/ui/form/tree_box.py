"""Chooses a chain or a tree."""

from contextlib import suppress

from PySide6.QtWidgets import QComboBox, QSpinBox

from specviz.errors import SpecvizError
from specviz.trace.shapes import parse_shape

_CHAIN = "none"


class TreeBox(QComboBox):
    def __init__(self, k: QSpinBox) -> None:
        """A tree whose widths are given sets `k` to its depth."""
        super().__init__(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self._k = k
        self.setAccessibleName("Tree")
        self.setToolTip(
            "Several guesses for one place. Type the children at each depth, as in 3,2,2; or auto:N, for the "
            "N likeliest guesses, at most k deep."
        )
        self.addItems([_CHAIN, "2,2", "3,2,1", "3,2,2", "auto:8", "auto:16"])
        self.currentTextChanged.connect(self._set_depth)

    @property
    def shape(self) -> str:
        text = self.currentText().strip()
        return "" if text.lower() == _CHAIN else text

    def choose(self, shape: str) -> None:
        self.setCurrentText(shape or _CHAIN)
        self._set_depth()

    def _set_depth(self) -> None:
        widths: tuple[int, ...] = ()
        with suppress(SpecvizError):
            if shape := parse_shape(self.shape):
                widths = shape.widths
        self._k.setEnabled(not widths)
        if widths:
            self._k.setValue(len(widths))
