"""The views that a step may ask for, with the parts of each that it may highlight, hide or omit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from specviz.errors import SpecvizError
from specviz.lessons.format import Scene, listed, unknown
from specviz.lessons.overlap import overlap
from specviz.lessons.payoff import payoff
from specviz.lessons.race import race
from specviz.lessons.stage import Stage
from specviz.lessons.verification import matrix, outcomes
from specviz.lessons.weights import weights
from specviz.lessons.written import written


class Picture(Protocol):
    """All that a figure draws."""

    def facts(self) -> dict[str, str]: ...


@dataclass(frozen=True)
class View:
    parts: tuple[str, ...]
    picture: Callable[[Stage], Picture] | None = None
    """None for the stepper's own views, which draw a frame and may share the screen."""
    measured: bool = False


VIEWS = {
    "text": View(("text",)),
    "round": View(("guesses", "scores", "verdicts", "extra", "caches", "position")),
    "probabilities": View(("chart", "evidence")),
    "timeline": View(("timeline",)),
    "weights": View(("one", "many", "reads", "bytes", "time"), weights, measured=True),
    "costs": View(("few", "many"), weights, measured=True),
    "matrix": View(("mask", "output", "row", "last row", "tops"), matrix),
    "outcomes": View(("guesses", "tops", "outcomes", "position"), outcomes),
    "pipeline": View(("processor", "decoder", "flush"), outcomes),
    "bars": View(("models", "chances", "kept", "residual", "written"), overlap),
    "race": View(("first", "others", "texts", "passes"), race),
    "distributions": View(("first", "others", "last"), written),
    "payoff": View(("alpha", "k", "draft_cost", "batch", "formula", "chart"), payoff, measured=True),
}


def views_of(scene: Scene) -> dict[str, View]:
    """The scene's views, once they are known to go together and to have the parts that it names."""
    for name in listed(scene.view):
        if name not in VIEWS:
            raise unknown("view", name, VIEWS)
    views = {name: VIEWS[name] for name in listed(scene.view)}
    if len(views) > 1 and (alone := next((name for name in views if views[name].picture), None)):
        raise SpecvizError(f"the view “{alone}” fills the screen. Give the others a step of their own.")
    if views and scene.points:
        raise SpecvizError("“points” take the place of a view. Give them a step of their own.")
    parts = [part for view in views.values() for part in view.parts]
    for part in (*listed(scene.highlight), *listed(scene.hide), *listed(scene.omit)):
        if part not in parts:
            raise unknown("part", part, parts)
    return views
