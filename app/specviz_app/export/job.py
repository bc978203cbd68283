"""An export in short turns. Only the last turn replaces the file, so a cancel or a failure leaves it be.

Importing this does not import Qt.
"""

import json
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from specviz.exporting.chrome import chrome_trace
from specviz.exporting.request import Chunks, Request, check_request
from specviz.progress import Progress
from specviz.replay.replay import Replay
from specviz.trace.files import check_writable, write_atomically

Job = Generator[Progress, None, None]
"""A job must run on the GUI thread. Closing it cancels it."""


def export_job(replay: Replay, request: Request) -> Job:
    check_request(replay, request)
    check_writable(request.path)
    if request.has_pictures:
        # A Chrome trace must be written even where Qt does not load.
        from specviz_app.export.drawing import draw_run

        yield from write_when_drawn(request.path, draw_run(replay, request), len(request.steps), "steps")
    else:
        write_atomically(request.path, [json.dumps(chrome_trace(replay, request.steps)).encode()])


def write_when_drawn(path: Path, drawing: Chunks, total: int, unit: str) -> Job:
    """Take one chunk in each turn, and then write them all. `unit` names what `total` counts."""
    chunks = []
    with closing(drawing):
        for chunk in drawing:
            chunks.append(chunk)
            done = min(len(chunks), total)
            yield Progress(f"Exporting: {done} of {total} {unit} drawn", done, total)
    write_atomically(path, chunks)
