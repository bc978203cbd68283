"""The window's part of `specviz bench`. Each measurement runs in a fresh process."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

import msgspec

from specviz.bench.figures import Figure
from specviz.errors import SpecvizError
from specviz.progress import Progress, Report
from specviz.trace.settings import Settings
from specviz_app.bench.sizes import Sizes
from specviz_app.ui.display import display_problem
from specviz_resources import SAMPLED_RECORDING

SIZES = Sizes()
_BARE = (
    "import pyqtgraph as pg; app = pg.mkQApp(); window = pg.PlotWidget(); "
    "window.resize(1440, 900); window.show()"
)
_OURS = (
    "import specviz_app.command, specviz_app.window.startup as s; desktop = s.Desktop(); "
    "app, window = desktop.app, desktop.open([])"
)
_UNTIL_PAINTED = """
while not window.windowHandle().isExposed():
    app.processEvents()
window.repaint()
import os
os._exit(0)
"""


def bench_window(settings: Settings, repeats: int, report: Report) -> list[Figure]:
    with tempfile.TemporaryDirectory() as home:
        environment = {**os.environ, "SPECVIZ_HOME": home}
        if display_problem():
            environment["QT_QPA_PLATFORM"] = "offscreen"

        def python(*arguments: str) -> bytes:
            ended = subprocess.run([sys.executable, "-P", *arguments], env=environment, capture_output=True)
            if ended.returncode:
                reason = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
                raise SpecvizError(f"The window's benchmark failed: {reason} (`--only engine` skips it.)")
            return ended.stdout

        def by_turns(*commands: tuple[str, ...]) -> list[float]:
            times: dict[tuple[str, ...], list[float]] = {command: [] for command in commands}
            for command in commands * SIZES.launches:
                started = perf_counter()
                python(*command)
                times[command].append(perf_counter() - started)
            return [median(each) for each in times.values()]

        report(Progress("Timing the window's start…", 0, 3, log=True))
        bare, ours = by_turns(*(("-c", code + _UNTIL_PAINTED) for code in (_BARE, _OURS)))
        detail = f"{ours:.2f} s / {bare:.2f} s" + ", offscreen" * (
            environment.get("QT_QPA_PLATFORM") == "offscreen"
        )
        figures = [
            Figure(
                "start_up", "Start-up / a bare pyqtgraph window's", ours / bare, "×", ("at most", 2), detail
            )
        ]

        export = ("-m", "specviz_app", "export", str(SAMPLED_RECORDING), "--out")
        page, picture = by_turns(*((*export, str(Path(home, name))) for name in ("run.html", "run.png")))
        name, detail = "Exporting 64 tokens as a page / one PNG", f"{page:.2f} s / {picture:.2f} s"
        figures.append(Figure("page_export", name, page / picture, "×", ("at most", 2), detail))

        report(Progress("Timing long traces and transitions…", 1, 3, log=True))
        for module in ("long_trace", "motion", "long_sweep"):
            printed = python("-m", f"specviz_app.bench.{module}", msgspec.json.encode(SIZES).decode())
            figures += msgspec.json.decode(printed, type=list[Figure])
        report(Progress("Timing live runs with and without the window…", 2, 3, log=True))
        live = python("-m", "specviz_app.bench.live", msgspec.json.encode(settings).decode(), str(repeats))
        return figures + msgspec.json.decode(live, type=list[Figure])
