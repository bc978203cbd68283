"""A slide's picture: its view, under its highlights and covers, and the moments that lead up to it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from specviz.lessons.figures.board import Board
from specviz.lessons.figures.cache import cache_scene
from specviz.lessons.figures.drafts import drafts_scene, heads_scene
from specviz.lessons.figures.matrix import matrix_scene
from specviz.lessons.figures.outcomes import outcomes_scene, pipeline_scene
from specviz.lessons.figures.overlap import overlap_scene
from specviz.lessons.figures.panels import STAGE_PARTS, panels_scene
from specviz.lessons.figures.payoff import payoff_scene
from specviz.lessons.figures.race import race_scene
from specviz.lessons.figures.roofline import roofline_scene
from specviz.lessons.figures.tree import tree_scene
from specviz.lessons.figures.weights import costs_scene, weights_scene
from specviz.lessons.figures.words import height_of, words
from specviz.lessons.figures.written import written_scene
from specviz.lessons.lesson import Slide
from specviz.lessons.live import Live, Readings
from specviz.replay.frame import Frame
from specviz.scene.core.canvas import CENTRE, Measure, Rect, Scene
from specviz.scene.core.motion import natural_seconds
from specviz.scene.stage.grid import NARROW

FIGURES: dict[str, Callable[[Board, Rect, Any], None]] = {
    "weights": weights_scene,
    "costs": costs_scene,
    "matrix": matrix_scene,
    "outcomes": outcomes_scene,
    "pipeline": pipeline_scene,
    "bars": overlap_scene,
    "race": race_scene,
    "distributions": written_scene,
    "payoff": payoff_scene,
    "roofline": roofline_scene,
    "cache": cache_scene,
    "mask": tree_scene,
    "drafts": drafts_scene,
    "heads": heads_scene,
}
"""Each draws the slide's picture, or else its frame. The other views are the stepper's own."""
_PLAYS = {"weights": 3.0, "race": 3.0, "heads": 2.4}
"""The seconds in which a figure's steady items play."""
_TURNING, _SLACK = 0.55, 7


class Beat(NamedTuple):
    scene: Scene
    seconds: float
    """On the way to it."""


@dataclass(frozen=True)
class Picture:
    board: Board
    """At rest, before its readings are applied."""
    lead_up: tuple[Beat, ...]
    seconds: float
    height: float


def readings_of(picture: object) -> Readings:
    return picture.readings() if isinstance(picture, Live) else {}


def lay_out(slide: Slide, rect: Rect, measure: Measure) -> Picture:
    """Under `NARROW` wide, it takes the height that it needs."""
    board, height = _board(slide, slide.frame, rect, measure)
    view, lead_up, seconds = next(iter(slide.views), ""), [], _TURNING
    if slide.frame and (
        frames := [f for f in slide.lead_up if view != "mask" or _same_round(f, slide.frame)]
    ):
        times = [_TURNING * 0.7, *(natural_seconds(frame.event) for frame in frames[1:])]
        scenes = [_board(slide, frame, rect, measure, height)[0].scene for frame in frames]
        lead_up, seconds = list(map(Beat, scenes, times)), natural_seconds(slide.frame.event)
    _highlight(board, slide)
    resting = {key: item for key, item in board.scene.items() if not item.steady}
    if view in _PLAYS and len(resting) < len(board.scene):
        lead_up, seconds = [Beat(resting, _TURNING)], _PLAYS[view]
    return Picture(board, tuple(lead_up), seconds, height)


def _same_round(frame: Frame, last: Frame) -> bool:
    return frame.round.index == last.round.index


def _board(
    slide: Slide, frame: Frame | None, rect: Rect, measure: Measure, height: float = 0
) -> tuple[Board, float]:
    narrow, view = rect.w < NARROW, next(iter(slide.views), "")
    drawn, area = (
        Board(measure, narrow, slide.omit, slide.highlight or slide.hide),
        rect.inset(8, 10) if narrow else rect.inset(18, 14),
    )
    if view in FIGURES:
        FIGURES[view](drawn, area, slide.picture or frame)
    elif frame:
        panels_scene(drawn, area, slide, frame)
    else:
        (_image if slide.image else _points)(drawn, area, slide)
    at = drawn.resolved(readings_of(slide.picture))
    _cover(drawn, slide, at)
    if narrow:
        parts = [each for name in (*slide.hide, *slide.highlight) for each in drawn.parts[name]]
        rects = [*(at[key].rect for key in drawn.scene if key in at and not at[key].passing), *parts]
        rect = rect._replace(h=height or max((each.bottom for each in rects), default=rect.y) + 12 - rect.y)
    # One figure's items must not turn into another's.
    board, prefix = Board(measure, narrow), f"{view}:" * (view in FIGURES)
    board.box("panel", rect, "panel", "line", radius=10)
    board.scene |= {prefix + key: item for key, item in drawn.scene.items()}
    board.bindings = {prefix + key: each for key, each in drawn.bindings.items() if key in drawn.scene}
    board.parts, board.controls = drawn.parts, drawn.controls
    return board, rect.h


def _cover(board: Board, slide: Slide, at: Scene) -> None:
    """What is hidden is not in the scene at all, so no screen reader, page or deck gives it away."""
    by_name = STAGE_PARTS if "round" in slide.views else ()
    covers = [
        rect for part in (*slide.hide, *slide.omit) if part not in by_name for rect in board.parts[part]
    ]

    def covered(rect: Rect) -> bool:
        return any(
            cover.holds(rect.middle, rect.y + rect.h / 2)
            and rect.w <= cover.w + 2 * _SLACK
            and rect.h <= cover.h + _SLACK
            for cover in covers
        )

    board.scene = {key: item for key, item in board.scene.items() if not covered(at[key].rect)}
    board.controls = [control for control in board.controls if not covered(control.rect)]
    for part in (part for part in slide.hide if part not in slide.omit):
        for number, rect in enumerate(board.parts[part]):
            look: dict[str, Any] = {
                "fill": "muted/10",
                "line": "muted",
                "dashed": True,
                "radius": 8,
                "bold": True,
            }
            board.label(f"cover/{part}/{number}", rect, "?", "muted", min(64, int(0.7 * rect.h)), **look)


def _highlight(board: Board, slide: Slide) -> None:
    for part in (part for part in slide.highlight if part not in slide.omit):
        for number, rect in enumerate(board.parts[part]):
            ring, weight = rect.inset(-4 if board.narrow else -7, -3), 2 if board.narrow else 3
            board.frame(f"highlight/{part}/{number}", ring, "text", weight=weight, when=(0.4, 1))


def _points(board: Board, rect: Rect, slide: Slide) -> None:
    points, narrow = slide.points, board.narrow
    area, size = rect.inset(4 if narrow else 56), 18 if narrow else 34 if len(points) <= 3 else 30

    def heights() -> list[float]:
        return [height_of(point, area.w, size, board.measure) for point in points]

    while not narrow and sum(heights()) + 0.7 * size * (len(points) - 1) > area.h:
        size -= 1
    gap = size if narrow else min(1.6 * size, (area.h - sum(heights())) / max(1, len(points) - 1))
    y = area.y + (0 if narrow else (area.h - sum(heights()) - gap * (len(points) - 1)) / 2)
    for number, (point, height) in enumerate(zip(points, heights(), strict=True)):
        y = words(board, f"point/{number}", Rect(area.x, y, area.w, height), point, size) + gap


def _image(board: Board, rect: Rect, slide: Slide) -> None:
    assert slide.image
    image, size = slide.image, 15 if board.narrow else 21
    foot = height_of(slide.caption, rect.w, size, board.measure) + 8 if slide.caption else 0
    zoom = min(rect.w / image.width, (520 if board.narrow else rect.h - foot) / image.height, 4)
    width, height = image.width * zoom, image.height * zoom
    top = rect.y if board.narrow else rect.y + (rect.h - foot - height) / 2
    board.box(f"image/{slide.step}", Rect(rect.middle - width / 2, top, width, height), image=image.address)
    words(
        board, "caption", Rect(rect.x, top + height + 8, rect.w, foot), slide.caption, size, "muted", CENTRE
    )
