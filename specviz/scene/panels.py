"""The panels that show one step of a run, and where each goes.

The window, its View menu, the exports and the lessons all read `PANELS`. To add a panel, write a function
that draws its scene, and add an entry at the end. Preferences, lessons and `--view` store the entries' names.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from specviz.replay.frame import Frame
from specviz.scene.aside import answer_scene, figures_scene
from specviz.scene.bars import bars_scene
from specviz.scene.core.canvas import Canvas, Rect
from specviz.scene.stage.layout import StageOptions, stage_scene
from specviz.scene.text import keyed_text_scene
from specviz.scene.timeline import TimeSpan, titled_timeline_scene


class Slot(IntEnum):
    """Where a panel goes. Those in the `BESIDE` slot share a column at the right of the centre."""

    ABOVE = 0
    CENTRE = 1
    BESIDE = 2
    BELOW = 3


@dataclass(frozen=True)
class PanelOptions:
    detail: bool = False
    logits: bool = False
    narrow: bool = False
    """Whether the whole picture is as narrow as a phone."""
    stage: StageOptions = field(default_factory=StageOptions)
    span: TimeSpan = (0, 1)
    """The seconds that the timeline has in view."""


@dataclass(frozen=True)
class PanelSpec:
    menu_text: str
    """Its title. An ampersand comes before the letter that chooses it in a menu."""
    slot: Slot
    draw: Callable[[Canvas, Rect, Frame, PanelOptions], None]
    height: float = 240
    """Its height where it has a band to itself. The text and the round measure theirs."""
    width: float = 480
    """The width of an export that holds nothing else."""
    parts: tuple[str, ...] = ()
    """What a lesson may highlight, hide or omit. A panel with no parts is one part, of its own name."""
    detail_only: bool = False
    """Whether it is left out of the plain picture of all the panels."""
    stands_alone: bool = True
    """Whether it can be the only panel on show, and so the view of an export or of a lesson's step."""
    comes_with: str = ""
    """The panel that it is shown and hidden with, if it cannot be chosen by itself."""

    @property
    def title(self) -> str:
        return self.menu_text.replace("&", "")


PANELS = {
    "text": PanelSpec(
        "&Text",
        Slot.ABOVE,
        lambda canvas, rect, frame, options: keyed_text_scene(canvas, rect, frame),
        width=1000,
        detail_only=True,
    ),
    "round": PanelSpec(
        "&Round",
        Slot.CENTRE,
        lambda canvas, rect, frame, options: stage_scene(canvas, rect, frame, options.stage),
        width=880,
        parts=("guesses", "scores", "verdicts", "extra", "caches", "position"),
    ),
    "probabilities": PanelSpec(
        "&Probabilities",
        Slot.BESIDE,
        lambda canvas, rect, frame, options: bars_scene(
            canvas, rect, frame, detail=options.detail or options.logits, logits=options.logits
        ),
        height=250,
        parts=("chart", "evidence"),
    ),
    "answer": PanelSpec(
        "This step's question",
        Slot.BESIDE,
        lambda canvas, rect, frame, options: answer_scene(canvas, rect, frame, options.detail),
        stands_alone=False,
        comes_with="probabilities",
    ),
    "timeline": PanelSpec(
        "Time&line",
        Slot.BELOW,
        lambda canvas, rect, frame, options: titled_timeline_scene(
            canvas, rect, frame, options.span, detail=options.detail, narrow=options.narrow
        ),
        height=108,
        width=1280,
    ),
    "figures": PanelSpec(
        "Acceptance &figures",
        Slot.BELOW,
        lambda canvas, rect, frame, options: figures_scene(canvas, rect, frame, narrow=options.narrow),
        height=36,
        detail_only=True,
        stands_alone=False,
    ),
}

ALL = "all"
"""The view of an export that holds every panel."""
CHOICES = {name: panel for name, panel in PANELS.items() if not panel.comes_with}
"""The panels that the View menu shows and hides."""
VIEWS = {name: panel for name, panel in PANELS.items() if panel.stands_alone}
"""The panels that an export or a lesson may ask for by name."""
EXPORT_VIEWS = {ALL: "All views"} | {name: panel.title for name, panel in VIEWS.items()}


def parts_of(name: str) -> tuple[str, ...]:
    return PANELS[name].parts or (name,)


def in_slot(slot: Slot, names: Iterable[str] = PANELS) -> list[str]:
    return [name for name in names if PANELS[name].slot == slot]


def panels_shown(chosen: Collection[str], *, detail: bool) -> list[str]:
    """The panels on show, from the top down, when the user has chosen these."""
    names = []
    for name, panel in PANELS.items():
        if (panel.comes_with or name) not in chosen:
            continue
        # The plain stage shows the end of the text itself. Without the stage, the text needs its panel.
        replaces_stage = name == "text" and "round" not in chosen
        if detail or replaces_stage or not panel.detail_only:
            names.append(name)
    return sorted(names, key=lambda name: PANELS[name].slot)


def stack(rect: Rect, heights: Mapping[str, float], gap: float) -> dict[str, Rect]:
    """Puts the panels one under another from the top of `rect`, as on a phone."""
    placed = {}
    top = 0.0
    for name, height in heights.items():
        placed[name] = rect.row(top, height)
        top += height + gap
    return placed


def lay_out(rect: Rect, heights: Mapping[str, float], gap: float, beside_width: float) -> dict[str, Rect]:
    """Places the panels that `heights` names.

    Those above and below get a band of their height. The centre and the column beside it get all that is
    left, whatever their heights. If there are none of those, the last band above gets it.
    """
    above = {name: heights[name] for name in in_slot(Slot.ABOVE, heights)}
    below = {name: heights[name] for name in in_slot(Slot.BELOW, heights)}
    centre = in_slot(Slot.CENTRE, heights)
    beside = in_slot(Slot.BESIDE, heights)
    if above and not centre and not beside:
        centre = [above.popitem()[0]]

    taken_above = sum(height + gap for height in above.values())
    taken_below = sum(height + gap for height in below.values())
    middle = rect.row(taken_above, rect.h - taken_above - taken_below)
    column = middle
    if centre and beside:
        column = Rect(middle.right - beside_width, middle.y, beside_width, middle.h)
        middle = middle._replace(w=middle.w - beside_width - gap)
    return {
        **stack(rect, above, gap),
        **_share(middle, centre, gap),
        **_share(column, beside, gap),
        **stack(rect.below(middle.bottom + gap), below, gap),
    }


def _share(column: Rect, names: list[str], gap: float) -> dict[str, Rect]:
    """Each panel gets an equal part of the column's height, and the last pays for the gaps."""
    if not names:
        return {}
    heights: dict[str, float] = {name: round(column.h / len(names)) for name in names[:-1]}
    heights[names[-1]] = column.h - sum(height + gap for height in heights.values())
    return stack(column, heights, gap)
