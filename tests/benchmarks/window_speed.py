"""Measures the window: start-up against a bare one, and its longest stalls during a live run.

Not a test. Run it on an idle machine with a display: python tests/benchmarks/window_speed.py
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

BARE = """
import os, pyqtgraph as pg
app = pg.mkQApp()
window = pg.PlotWidget()
window.resize(1440, 900)
window.show()
"""
OURS = """
import os, specviz_app.command
from specviz_app.startup import Desktop
desktop = Desktop()
app, window = desktop.app, desktop.open([])
"""
UNTIL_PAINTED = """
while not window.windowHandle().isExposed():
    app.processEvents()
window.repaint()
os._exit(0)
"""


def start_up(repeats=9):
    times = {BARE: [], OURS: []}
    for _ in range(repeats):
        for code, seconds in times.items():
            started = time.perf_counter()
            subprocess.run([sys.executable, "-P", "-c", code + UNTIL_PAINTED], check=True)
            seconds.append(time.perf_counter() - started)
    bare, ours = (statistics.median(seconds) for seconds in times.values())
    print(f"start-up: {ours:.2f} s against a bare window's {bare:.2f} s: {ours / bare:.2f}x")


def stalls():
    """The longest gap between ticks of a 5 ms timer, while loading and while decoding."""
    from msgspec.structs import replace
    from PySide6.QtCore import Qt, QTimer

    from specviz_app.presets import default_settings
    from specviz_app.startup import Desktop

    desktop = Desktop()
    window = desktop.open([])
    session, gaps, last = window.session, {"loading": [], "decoding": []}, [None]

    def tick():
        now = time.perf_counter()
        if last[0]:
            gaps["loading" if session.starting else "decoding"].append(now - last[0])
        last[0] = now
        if not session.starting and not window.playback.live:
            desktop.app.exit()

    def begin():
        session.start(replace(default_settings(), max_new_tokens=48), may_download=True)
        timer.start()

    timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    session.started.connect(window.playback.run)
    session.failed.connect(print)
    QTimer.singleShot(500, begin)
    desktop.app.exec()
    for phase, seconds in gaps.items():
        longest = ", ".join(f"{gap * 1000:.0f}" for gap in sorted(seconds)[:-6:-1])
        print(f"{phase}: {sum(seconds):.1f} s, longest stalls {longest} ms")
    session.shut_down()
    session.wait(10_000)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["SPECVIZ_HOME"] = home
        for name in sys.argv[1:] or ["start_up", "stalls"]:
            {"start_up": start_up, "stalls": stalls}[name]()
