"""Lessons as one offline web page. It holds each picture's scenes, wide and for a phone, as data."""

from collections.abc import Generator
from hashlib import blake2b
from itertools import pairwise

from specviz.lessons.figures.board import SMALLEST
from specviz.lessons.figures.picture import lay_out
from specviz.lessons.figures.slide import ALTERED, heading, may_go_stale
from specviz.lessons.lesson import Lesson, Slide
from specviz.lessons.live import Live
from specviz.lessons.template import Wording, plain
from specviz.replay.lanes.moments import Moment, following, lanes_at
from specviz.replay.lanes.story import narrate_opening
from specviz.replay.replay import Replay
from specviz.scene.core.canvas import Canvas, Rect
from specviz.scene.core.colours import ROLES
from specviz.scene.core.svg import xml_text
from specviz.scene.lanes.race import opening_scene
from specviz.trace.files import read_trace
from specviz_app.export.lessons import LessonRequest
from specviz_app.export.packing import WEB, Packer, filled, script
from specviz_app.ui.views.painter import measure_at
from specviz_resources import FIRST_PLAIN, FIRST_RECORDING

LAYOUTS = Rect(0, 0, 1320, 522), Rect(0, 0, 388, 522)
"""A picture's room on a wide screen, and on a phone, where it takes the height that it needs."""
_OPENING = Rect(0, 0, 1320, 520), Rect(0, 0, 388, 660)
_TO_READ = 1.2
_SHADES = [f"{role}{shade}" for role in (*ROLES, "bonus", "residual") for shade in ("", "/16", "/35", "/ink")]


def lesson_page(request: LessonRequest) -> Generator[bytes, None, None]:
    """An empty chunk for each slide; then the file."""
    packer, lessons, titles = Packer(request.dark, _SHADES), [], request.numbered()
    for name, lesson in request.lessons.items():
        slides = []
        for slide in lesson.slides:
            slides.append(_slide(packer, slide, request.notes))
            yield b""
        lessons.append({"name": name, "title": titles[name], "quiz": _quiz(lesson), "slides": slides})
    opening = _opening(packer) if request.course else None
    yield filled(
        WEB / "lesson.html",
        request.dark,
        title=xml_text(request.title),
        drawings=packer.packed(
            title=request.title, lessons=lessons, opening=opening, altered=ALTERED, smallest=SMALLEST
        ),
        formulas=script("formulas.js"),
        lesson=script("lesson.js"),
    )


def _quiz(lesson: Lesson) -> str:
    """The name under which a browser keeps the score. It changes with the questions."""
    asked = [(slide.step, plain(slide.title), slide.question) for slide in lesson.slides if slide.asking]
    return blake2b(ascii((lesson.title, asked)).encode(), digest_size=8).hexdigest()


def _spans(wording: Wording) -> list[tuple[str, bool, str]]:
    return [(span.text, span.bold, span.role) for span in wording]


def _slide(packer: Packer, slide: Slide, notes: bool) -> dict[str, object]:
    live = slide.picture if isinstance(slide.picture, Live) else None
    return {
        "step": slide.step,
        "heading": _spans(heading(slide)),
        "text": _spans(slide.text),
        "points": list(map(_spans, slide.points)),
        "question": slide.question,
        "source": slide.source,
        "notes": slide.notes * notes,
        "goesStale": may_go_stale(slide),
        "formula": live and live.formula,
        "state": live and live.state(),
        "layouts": [_layout(packer, slide, rect) for rect in LAYOUTS if slide.views or slide.image],
    }


def _layout(packer: Packer, slide: Slide, rect: Rect) -> dict[str, object]:
    picture = lay_out(slide, rect, measure_at(1))
    board = picture.board
    beats = [*picture.lead_up, (board.scene, picture.seconds)]
    return {
        "width": rect.w,
        "height": picture.height,
        "beats": [(packer.add(scene), seconds) for scene, seconds in beats],
        "bindings": {packer.key(key): binding for key, binding in board.bindings.items()},
        "controls": board.controls,
    }


def _opening(packer: Packer) -> dict[str, object]:
    """The race at each moment at which a lane ends a round."""
    replays = [
        Replay(trace.header, trace.events) for trace in map(read_trace, (FIRST_PLAIN, FIRST_RECORDING))
    ]
    moments = [Moment(True, 0)]
    while moment := following(replays, moments[-1]):
        moments.append(moment)
    times, layouts = [_TO_READ, *(later.at - earlier.at for earlier, later in pairwise(moments))], []
    for rect in _OPENING:
        beats = []
        for moment, seconds in zip(moments, times, strict=True):
            canvas, (plain_lane, drafted) = Canvas(measure_at(1)), lanes_at(replays, moment)
            opening_scene(canvas, rect.inset(4, 2), plain_lane, drafted, moment.at)
            beats.append((packer.add(canvas.scene), seconds))
        layouts.append({"width": rect.w, "height": rect.h, "beats": beats, "bindings": {}, "controls": []})
    return {"layouts": layouts, "said": narrate_opening(plain_lane, drafted)}
