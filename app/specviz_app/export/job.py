"""An export in short turns. The file is replaced only in the last, so a cancel or a failure leaves it be."""

import json
from collections.abc import Generator
from contextlib import closing

from specviz.exporting.chrome import chrome_trace
from specviz.exporting.request import Request, check_request, suffix_of
from specviz.progress import Progress
from specviz.replay.replay import Replay
from specviz.trace.files import check_writable, write_atomically

Job = Generator[Progress, None, None]


def needs_qt(request: Request) -> bool:
    return suffix_of(request.path) != ".json"


def export_job(replay: Replay, request: Request) -> Job:
    """Run it on the GUI thread. Close it to cancel."""
    check_request(replay, request)
    check_writable(request.path)
    chunks, total = [], len(request.steps)
    if needs_qt(request):
        from specviz_app.export.drawing import drawn

        with closing(drawn(replay, request)) as drawing:
            for chunk in drawing:
                chunks.append(chunk)
                done = min(len(chunks), total)
                yield Progress(f"Exporting: {done} of {total} steps drawn", done, total)
    else:
        chunks.append(json.dumps(chrome_trace(replay, request.steps)).encode())
    write_atomically(request.path, chunks)
