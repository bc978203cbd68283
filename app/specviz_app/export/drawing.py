"""Draws a run in any format that has pictures, one step at a time."""

from contextlib import closing

from PySide6.QtCore import QSize

from specviz.exporting.request import Chunks, Request, suffix_of
from specviz.exporting.run_page import run_page
from specviz.replay.prose.caption import caption
from specviz.replay.replay import Replay
from specviz.scene.core.canvas import Scene
from specviz.scene.core.motion import between, natural_seconds, still
from specviz_app.export.formats import Pdf, scene_file, scene_image
from specviz_app.ui.views.painter import measure_at, paint_scene
from specviz_app.ui.views.theme import Theme

_GIF_TICK = 0.05
"""A GIF shows each frame of a transition for this many seconds."""
_MOVING_SHARE = 0.7
"""A transition takes at most this share of its step's time."""
_LAST_STEP_HOLD = 2
"""A GIF shows its last step this many times as long as the others."""


def draw_run(replay: Replay, request: Request) -> Chunks:
    match suffix_of(request.path):
        case ".html":
            return run_page(replay, request, measure_at(1))
        case ".gif":
            return _gif(replay, request)
        case ".pdf":
            return _pdf(replay, request)
        case _:
            return _one_picture(replay, request)


def _one_picture(replay: Replay, request: Request) -> Chunks:
    sheet = request.sheet(replay, measure_at(1))
    (frame,) = request.frames(replay)
    yield scene_file(
        suffix_of(request.path),
        sheet.scene(frame),
        sheet.width,
        sheet.height,
        title=caption(replay.header),
        dark=request.dark,
        scale=request.scale,
    )


def _pdf(replay: Replay, request: Request) -> Chunks:
    sheet = request.sheet(replay, measure_at(1))
    size = QSize(int(sheet.width), int(sheet.height))
    theme = Theme(request.dark)
    with closing(Pdf(caption(replay.header))) as pdf:
        for frame in request.frames(replay):
            painter = pdf.new_page(size, theme.colour("window"))
            paint_scene(painter, still(sheet.scene(frame)), theme)
            yield b""
        yield pdf.close()


def _gif(replay: Replay, request: Request) -> Chunks:
    """Each step's time holds its transition, and then its still picture."""
    # Only a GIF needs Pillow, which takes a while to import.
    from specviz_app.export.gif import Gif

    sheet = request.sheet(replay, measure_at(1))
    size = QSize(int(sheet.width), int(sheet.height))
    scale = request.scale or 1
    theme = Theme(request.dark)
    gif = Gif(caption(replay.header), request.dark)
    before: Scene | None = None
    for frame in request.frames(replay):
        scene = sheet.scene(frame)
        seconds_left = request.seconds
        if frame.cursor == request.steps[-1]:
            seconds_left *= _LAST_STEP_HOLD
        chunks = []
        if before is not None:
            moving_seconds = min(natural_seconds(frame.event), _MOVING_SHARE * request.seconds)
            ticks = int(moving_seconds / _GIF_TICK)
            for tick in range(1, ticks + 1):
                moment = between(before, scene, tick / (ticks + 1))
                chunks.append(gif.frame(scene_image(moment, size, scale, theme), _GIF_TICK))
            seconds_left -= ticks * _GIF_TICK
        chunks.append(gif.frame(scene_image(still(scene), size, scale, theme), seconds_left))
        yield b"".join(chunks)
        before = scene
    yield gif.END
