"""Sweeps thousands of quick prompts in the window, on table-driven models, and prints the figures as JSON."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from PySide6.QtCore import QEventLoop, Qt, QTimer

from specviz.bench.figures import Figure, print_for_parent
from specviz.decoding.setup import Setup
from specviz.decoding.tables import TableModel, Words, table_setup
from specviz.prompts.prompt import Prompt
from specviz.prompts.sets import PromptSet
from specviz.sweeping import planned
from specviz.trace.settings import LOOKUP, Settings
from specviz_app.bench.sizes import Sizes, from_parent
from specviz_app.tabs.sweep.page import SweepPage
from specviz_app.ui.page import Work
from specviz_app.window.pages import SWEEP
from specviz_app.window.startup import Desktop
from specviz_app.window.window import Window

_WORDS = 64
_TARGET, _NOISE = np.random.default_rng(0).normal(size=(2, _WORDS, _WORDS))


@dataclass(frozen=True)
class _Lane:
    settings: Settings
    chat: bool = False

    def setup(self, settings: Settings) -> Setup:
        target = TableModel(lambda prefix: _TARGET[sum(prefix) % _WORDS])
        draft = TableModel(lambda prefix: _TARGET[(at := sum(prefix) % _WORDS)] + 0.2 * _NOISE[at])
        words, prompt = Words([f" w{n}" for n in range(_WORDS)]), divmod(int(settings.prompt), _WORDS)
        return table_setup(target, None if settings.draft == LOOKUP else draft, words, prompt, ())


def _sweep(window: Window, page: SweepPage, count: int) -> tuple[float, float]:
    """The seconds that it takes, and the longest stall."""
    loop, ticks = QEventLoop(), [perf_counter()]

    def tick() -> None:
        ticks.append(perf_counter())
        if not page.work.running:
            loop.quit()

    timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    prompts = PromptSet(tuple(Prompt(str(n), f"kind {n % 13}") for n in range(count)))
    settings = Settings(target="tables", prompt="", max_new_tokens=16)
    page.work.start(planned(settings, ["table", LOOKUP], range(1, 9), prompts))
    timer.start()
    loop.exec()
    assert page.results
    assert len(page.results.swept) == count
    return ticks[-1] - ticks[0], float(np.diff(ticks).max())


def main(sizes: Sizes) -> None:
    window = Desktop().open([])
    page = window.pages.open(SWEEP)
    assert isinstance(page, SweepPage)
    # The dearest view: a row for each prompt and draft, sorted by a figure.
    page.view.tabs.setCurrentIndex(2)
    page.view.by_prompt.sortByColumn(3, Qt.SortOrder.DescendingOrder)
    perform = window.perform

    def on_tables(lanes: Sequence[Settings], work: Work, *replies: Any) -> None:
        tables: Any = [_Lane(lane) for lane in lanes]
        perform([], lambda _, report, cancel: work(tables, report, cancel), *replies)

    vars(window)["perform"] = on_tables
    shorter = sizes.long_sweep // 10
    # The first sweep only warms up.
    _sweep(window, page, min(20, shorter))
    before, _ = _sweep(window, page, shorter)
    many, stall = _sweep(window, page, sizes.long_sweep)
    after, _ = _sweep(window, page, shorter)
    few = (before + after) / 2
    name = f"A sweep of {sizes.long_sweep:,} quick prompts / {shorter}"
    detail = f"{many:.1f} s / {few:.1f} s"
    print_for_parent(
        [
            Figure("long_sweep", name, many / few, "×", ("at most", 12), detail),
            Figure("stall_sweeping", "Longest stall, sweeping those", 1000 * stall, "ms", ("at most", 100)),
        ]
    )
    os._exit(0)


if __name__ == "__main__":
    main(from_parent())
