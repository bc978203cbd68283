"""What a figure declares about itself, so that a lesson can ask for it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from specviz.lessons.board import Board
from specviz.lessons.material import Material
from specviz.scene.core.canvas import Rect


class FigureData(Protocol):
    """Holds all that a figure draws. An attribute `source`, if it has one, says where that comes from."""

    def facts(self) -> dict[str, str]:
        """Returns the placeholders that the step's text may use."""


@dataclass(frozen=True)
class View:
    parts: tuple[str, ...]
    """The names that a step may highlight, hide or omit. Lesson files rely on them."""
    draw: Callable[[Board, Rect, Any], None] | None = None
    """Draws what `read` gives, or else the step's frame. The stepper's panels have none."""
    read: Callable[[Material], FigureData] | None = None
    check: Callable[[Material], None] | None = None
    """Raises an error if the view cannot draw the step's frame."""
    measured: bool = False
    """Whether it shows the bundled measurements, so that the slide must credit them."""
    plays_for: float = 0
    """The seconds over which its steady items play."""
    one_round: bool = False
    """Whether it can draw only frames of the step's own round."""

    @property
    def is_panel(self) -> bool:
        """A panel may share the screen with other panels. Any other view fills it."""
        return self.draw is None
