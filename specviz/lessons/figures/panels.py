"""The stepper's own scenes, as large as the room allows, and where their parts are."""

from functools import cache

from specviz.lessons.figures.board import Board, left_of, right_of
from specviz.lessons.figures.race import marked_text
from specviz.lessons.lesson import Slide
from specviz.replay.frame import Frame
from specviz.replay.prose.evidence import reasoning
from specviz.scene.aside import EVIDENCE_HEIGHT, evidence_scene
from specviz.scene.bars import bars_scene
from specviz.scene.core.canvas import LEFT, Measure, Rect
from specviz.scene.stage.layout import StageOptions, stage_grid, stage_heights, stage_scene
from specviz.scene.timeline import GUTTER, following, natural_width, speed_text, timeline_scene

STAGE_PARTS = ("guesses", "scores", "verdicts", "extra", "caches")
"""They overlap, so the stage leaves them out by name."""
_TEXT, _CHART, _ASIDE, _TIMELINE, _GAP, _ROUNDS_IN_VIEW = 70, 320, 310, 118, 10, 12


@cache
def _zoomed(measure: Measure, zoom: float) -> Measure:
    return lambda text, size, bold: measure(text, size * zoom, bold) / zoom


def _options(slide: Slide) -> StageOptions:
    omit = [part for part in (*slide.hide, *slide.omit) if part in STAGE_PARTS]
    return StageOptions(slide.detail, "text" in slide.views, slide.narrate, omit=omit, clickable=False)


def _spare(slide: Slide) -> float:
    """The stage keeps a row for the caches. Where they are left out, it may hang below the picture."""
    assert slide.frame
    return 24 * len(slide.frame.round.caches) * ("caches" in slide.omit)


def _zoom(rect: Rect, slide: Slide) -> float:
    """By the slide's last frame, so that it holds while the others play."""
    assert slide.frame
    views, state = slide.views, slide.frame.round
    width, height = 640.0, _TIMELINE * ("timeline" in views) + _CHART * ("probabilities" in views) * 1.0
    if "round" in views:
        least, most = (h - _spare(slide) for h in stage_heights(slide.frame, rect.w, _options(slide)))
        share = 0.9 if state.branches else 0.5 if slide.detail else 0.2
        height = max(height, least + share * (most - least) + _TIMELINE * ("timeline" in views))
        depths = max((guess.depth for guess in state.nodes), default=0) + 2
        width = max(620, 140 + 200 * state.branches + 88 * min(10, depths)) + _ASIDE * (
            "probabilities" in views
        )
    elif "text" in views:
        height += _TEXT
    return max(0.6, int(16 * min(rect.w / width, rect.h / height, 1.5 if "round" in views else 2)) / 16)


def panels_scene(board: Board, rect: Rect, slide: Slide, frame: Frame) -> None:
    zoom = 1.0 if board.narrow else _zoom(rect, slide)
    inner = Board(_zoomed(board.measure, zoom), board.narrow, board.omitted)
    _panels(inner, Rect(0, 0, rect.w / zoom, rect.h / zoom), slide, frame)

    def placed(each: Rect) -> Rect:
        return Rect(*(length * zoom for length in each)).moved(rect.x, rect.y)

    for key, item in inner.scene.items():
        lengths = {name: getattr(item, name) * zoom for name in ("weight", "radius", "size", "span")}
        source = item.source and placed(item.source)
        board.scene[key] = item._replace(rect=placed(item.rect), source=source, place=None, **lengths)
    for name, rects in inner.parts.items():
        board.part(name, *map(placed, rects))


def _panels(board: Board, rect: Rect, slide: Slide, frame: Frame) -> None:
    assert slide.frame
    views, narrow = slide.views, board.narrow
    tall = 36 + 34 * (1 + bool(frame.replay.header.draft) * (1 + slide.detail)) + 14 * slide.detail
    timeline = (
        rect.inset(0, (rect.h - tall) / 2) if views == ("timeline",) else rect.below(rect.bottom - tall)
    )
    middle = rect.row(0, rect.h - (tall + _GAP) * ("timeline" in views))
    end, chart = rect.y, middle
    if "round" in views:
        area = left_of(middle, middle.w - (_ASIDE + _GAP) * ("probabilities" in views and not narrow))
        if narrow:
            area = area._replace(h=stage_heights(slide.frame, area.w, _options(slide))[1])
        else:
            area = area._replace(h=area.h + _spare(slide))
        _round(board, area, slide, frame)
        end, chart = area.bottom - _spare(slide) + _GAP, right_of(middle, area.w + _GAP)
    elif "text" in views:
        area = middle.row(0, _TEXT) if "probabilities" in views else middle
        scene, bottom = marked_text(board, area.inset(4), frame, 17 if narrow else 30)
        board.scene.update(scene)
        board.part("text", area._replace(h=bottom + 4 - area.y) if narrow else area)
        end = (bottom if narrow else area.bottom) + _GAP
        chart = middle.below(end)
    if "probabilities" in views:
        chart = rect.row(end, _CHART) if narrow else chart
        bars, evidence = (
            chart.row(0, chart.h - EVIDENCE_HEIGHT - 4),
            chart.below(chart.bottom - EVIDENCE_HEIGHT),
        )
        bars_scene(board, bars, frame, detail=True)
        evidence_scene(board, evidence, reasoning(frame.replay, frame.column))
        board.part("chart", bars)
        board.part("evidence", evidence)
        end = chart.bottom + _GAP
    if "timeline" in views:
        _timeline(board, rect.row(end, tall) if narrow else timeline, frame, slide.frame, slide.detail)


def _round(board: Board, rect: Rect, slide: Slide, frame: Frame) -> None:
    stage_scene(board, rect, frame, options := _options(slide))
    grid = stage_grid(rect, frame, options)
    rows, depth = grid.rows, frame.column.depth if frame.column.context else frame.selected
    width = grid.mask.x - rect.x - 8 if grid.mask else rect.w

    def down(first: str, last: str) -> Rect:
        above = 17 * (grid.narrow and first != "outputs")
        return Rect(rect.x, rows[first].y - above, width, rows[last].bottom - rows[first].y + above)

    cell = grid.cell("guesses", min(max(depth + 1, grid.shown.start), grid.shown[-1]))
    heading = board.scene["heading/draft"].rect.bottom
    board.part("text", Rect(rect.x, heading + 4, rect.w, 32 if len(_text_lines(board)) < 2 else 60))
    board.part("guesses", down("drafting", "guesses"))
    board.part("scores", down("outputs", "answers"))
    board.part("verdicts", down("target", "target"))
    board.part("extra", down("answers", "extra"))
    board.part("caches", down("caches", "caches")._replace(w=rect.w))
    board.part("position", cell._replace(h=rows["extra"].bottom - cell.y))


def _text_lines(board: Board) -> set[float]:
    return {item.rect.y for key, item in board.scene.items() if key.startswith("text/")}


def _timeline(board: Board, rect: Rect, frame: Frame, last: Frame, detail: bool) -> None:
    replay, now = frame.replay, last.replay.clock[last.cursor]
    board.part("timeline", rect)
    headline, more = speed_text(frame, detail)
    text = (
        headline if frame.speed else more if not board.narrow else "Each box is a pass, as wide as its time"
    )
    board.label("timeline/speed", rect.row(2, 22).inset(4), text, "text", 15, LEFT, bold=True)
    span = following(now, 0, natural_width(replay) * (0.45 if board.narrow else 1))
    if last.metrics.rounds <= _ROUNDS_IN_VIEW:
        # The race with plain decoding starts after the prompt, and its caption needs room at the right.
        start = replay.clock[replay.rounds[0].start] if last.speed else 0
        span = (
            start,
            start + max(1e-3, now - start) * (1.6 if last.speed else 1.42 if board.narrow else 1.18),
        )
    gutter = 56 if board.narrow and not replay.header.draft else GUTTER
    timeline_scene(
        board, Rect(rect.x + gutter + 4, rect.y + 30, rect.w - gutter - 8, rect.h - 32), frame, span, detail
    )
    for key in ("timeline/target",) if gutter < GUTTER else ():
        board.scene[key] = (name := board.scene[key])._replace(
            rect=name.rect._replace(x=rect.x + 4, w=gutter - 4)
        )
