"""The exporter behind `specviz export`. Importing this does not import Qt."""

import os
import sys
import threading
from contextlib import closing
from typing import TYPE_CHECKING

from specviz.errors import Cancelled, SpecvizError
from specviz.exporting.request import Request
from specviz.progress import Report
from specviz.replay.replay import Replay
from specviz_app.export.job import Job, export_job, needs_qt
from specviz_app.ui.display import NO_FONTS, drawing_problem, has_fonts

if TYPE_CHECKING:
    from specviz_app.export.lessons import LessonRequest


def export(replay: Replay, request: Request, report: Report, cancel: threading.Event) -> None:
    if needs_qt(request):
        start_qt()
    _finish(export_job(replay, request), report, cancel)


def export_lessons(request: "LessonRequest", report: Report, cancel: threading.Event) -> None:
    from specviz_app.export.lessons import lessons_job

    start_qt()
    _finish(lessons_job(request), report, cancel)


def _finish(job: Job, report: Report, cancel: threading.Event) -> None:
    with closing(job):
        for progress in job:
            if cancel.is_set():
                raise Cancelled
            report(progress)


def start_qt() -> None:
    if problem := drawing_problem():
        raise SpecvizError(problem)
    from PySide6.QtCore import QCoreApplication
    from PySide6.QtWidgets import QApplication

    if QCoreApplication.instance() is None:
        # Elsewhere the native platform needs no display, and is the one that finds the system's fonts.
        if sys.platform not in ("win32", "darwin"):
            os.environ["QT_QPA_PLATFORM"] = "offscreen"
            # A desktop's theme plugin would try to reach the display.
            os.environ.pop("QT_QPA_PLATFORMTHEME", None)
        QApplication(["specviz"]).setStyle("Fusion")
    if not has_fonts():
        raise SpecvizError(NO_FONTS)
