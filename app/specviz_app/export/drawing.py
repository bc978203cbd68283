"""Draws an export one step at a time, so that its caller can show progress and cancel."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import partial

from PySide6.QtCore import QSize
from PySide6.QtGui import QImage, QPainter

from specviz.exporting.request import Request, caption, suffix_of
from specviz.replay.frame import Frame, frame_at
from specviz.replay.replay import Replay
from specviz.scene.core.canvas import Scene
from specviz.scene.core.motion import Drawn, between, natural_seconds, still
from specviz.scene.core.svg import svg
from specviz.scene.sheet import PHONE, Sheet
from specviz_app.export.formats import PNG_SCALE, XML_DECLARATION, Pdf, blank, png
from specviz_app.export.web import WebPage
from specviz_app.ui.views.painter import measure_at, paint_scene
from specviz_app.ui.views.theme import Theme

_LAST_FRAME_BEATS, _GIF_TICK, _MOVING_SHARE = 2, 0.05, 0.7


def drawn(replay: Replay, request: Request) -> Generator[bytes, None, None]:
    """A chunk of the file, often empty, for each step; then the rest of it."""
    suffix, title, theme = suffix_of(request.path), caption(replay.header), Theme(request.dark)
    sheet = Sheet(replay, request, measure_at(1))
    size = QSize(int(sheet.width), int(sheet.height))
    frames = (frame_at(replay, step, request.selection) for step in request.steps)
    if suffix == ".gif":
        yield from _gif(sheet, size, frames, request, title)
    elif suffix == ".html":
        page = WebPage(replay, request.dark, [sheet, Sheet(replay, request, measure_at(1), PHONE)])
        for frame in frames:
            page.add_step(frame)
            yield b""
        yield page.content()
    elif suffix == ".pdf":
        with closing(Pdf(title)) as pdf:
            for frame in frames:
                paint_scene(pdf.new_page(size, theme.colour("window")), still(sheet.scene(frame)), theme)
                yield b""
            yield pdf.close()
    elif suffix == ".svg":
        yield (
            XML_DECLARATION + svg(sheet.scene(next(frames)), sheet.width, sheet.height, title, theme.dark)
        ).encode()
    else:
        yield png(_image(size, request.scale or PNG_SCALE, theme, still(sheet.scene(next(frames)))), title)


def _image(size: QSize, scale: float, theme: Theme, scene: Iterable[Drawn]) -> QImage:
    pixels = blank(size, scale, theme.colour("window"))
    with QPainter(pixels) as painter:
        paint_scene(painter, scene, theme)
    return pixels.convertToFormat(QImage.Format.Format_RGB32)


def _gif(sheet: Sheet, size: QSize, frames: Iterable[Frame], request: Request, title: str) -> Iterator[bytes]:
    """Each step's time holds its transition, and then its still."""
    from specviz_app.export.gif import Gif

    gif, picture = Gif(title, request.dark), partial(_image, size, request.scale or 1, Theme(request.dark))
    before: Scene | None = None
    for frame in frames:
        scene, chunks = sheet.scene(frame), []
        ticks = (
            int(min(natural_seconds(frame.event), _MOVING_SHARE * request.seconds) / _GIF_TICK)
            if before
            else 0
        )
        for tick in range(ticks):
            chunks.append(
                gif.frame(picture(between(before or {}, scene, (tick + 1) / (ticks + 1))), _GIF_TICK)
            )
        beats = _LAST_FRAME_BEATS if frame.cursor == request.steps[-1] else 1
        yield b"".join(
            [*chunks, gif.frame(picture(still(scene)), request.seconds * beats - ticks * _GIF_TICK)]
        )
        before = scene
    yield gif.END
