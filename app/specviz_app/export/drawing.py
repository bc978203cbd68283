"""Draws an export one step at a time, so that its caller can show progress and cancel."""

from collections.abc import Generator
from contextlib import closing

from specviz.replay.export.request import Request, caption, suffix_of
from specviz.replay.replay import Replay
from specviz_app.export.gif import Gif
from specviz_app.export.pictures import PNG_SCALE, Pdf, image, still
from specviz_app.export.sheet import Sheet
from specviz_app.export.svg import Kept, svg_pieces
from specviz_app.export.web import WebPage

_LAST_FRAME_BEATS = 2


def drawn(replay: Replay, request: Request) -> Generator[bytes, None, None]:
    """A chunk of the file, often empty, for each step; then the rest of it."""
    sheet = Sheet(replay, request)
    try:
        yield from _chunks(sheet, replay, request)
    finally:
        sheet.hide()
        sheet.deleteLater()


def _chunks(sheet: Sheet, replay: Replay, request: Request) -> Generator[bytes, None, None]:
    suffix, title, background = suffix_of(request.path), caption(replay.header), sheet.theme.colour("window")
    frames = map(sheet.advance, request.steps)
    if suffix == ".gif":
        gif = Gif(title)
        for frame in frames:
            beats = _LAST_FRAME_BEATS if frame.cursor == request.steps[-1] else 1
            yield gif.frame(image(sheet, background, request.scale or 1), request.seconds * beats)
        yield gif.END
    elif suffix == ".html":
        page, kept = WebPage(replay, sheet.theme), Kept()
        for frame in frames:
            kept = {widget: drawing for widget, drawing in kept.items() if widget not in sheet.changed}
            page.add_step(frame, svg_pieces(sheet, background, title, kept))
            yield b""
        yield page.content()
    elif suffix == ".pdf":
        with closing(Pdf(title)) as pdf:
            for _ in frames:
                pdf.add_page(sheet, background)
                yield b""
            yield pdf.close()
    else:
        next(frames)
        yield still(sheet, suffix, background, title, request.scale or PNG_SCALE)
