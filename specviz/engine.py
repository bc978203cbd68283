"""From settings to a run on real models. Internal; importing this does not import torch."""

import gc
from collections.abc import Callable, Sequence
from functools import cached_property
from threading import Event as Flag
from typing import TYPE_CHECKING

from specviz.analysis.pass_costs import measure_pass_costs
from specviz.decoding.rules import rule_for
from specviz.decoding.run import Run, start_run
from specviz.errors import Cancelled
from specviz.models.hub import Downloader, Source, locate
from specviz.models.preload import preload_torch
from specviz.models.progress import Progress, Report
from specviz.replay.costs import PassCosts
from specviz.trace.settings import NO_DRAFT, Settings, checked

if TYPE_CHECKING:
    from specviz.models.loading import LoadedModel
    from specviz.models.pool import Plan, Pool


def find_models(settings: Settings, cancel: Flag) -> list[Source]:
    """Check the settings and find the target, then the draft. Nothing is downloaded yet."""
    settings = checked(settings)
    rule_for(settings)
    names = [settings.target] if settings.draft == NO_DRAFT else [settings.target, settings.draft]
    return [locate(name, cancel) for name in names]


class Engine:
    """Owns the loaded models. Use it from one thread: `find_models`, then `prepare`, then `start`."""

    def __init__(self, *, quiet: bool = False, collect_garbage: Callable[[], object] = gc.collect) -> None:
        self._quiet = quiet
        self._collect_garbage = collect_garbage

    @cached_property
    def _pool(self) -> "Pool":
        preload_torch()
        from specviz.models.pool import Pool, silence_transformers

        if self._quiet:
            silence_transformers()
        return Pool(self._collect_garbage)

    def prepare(self, settings: Settings, sources: Sequence[Source], report: Report, cancel: Flag) -> "Plan":
        """Check the pair and the prompt, and only then download weights. An earlier run is unharmed."""
        downloader = Downloader(sources, report, cancel)
        downloader.fetch(weights=False)
        report(Progress("Starting the engine and checking the models…"))
        plan = self._pool.plan(checked(settings), sources)
        downloader.fetch(weights=True)
        if cancel.is_set():
            raise Cancelled
        return plan

    def holds(self, plan: "Plan") -> bool:
        """Whether the plan's models, and no others, are loaded."""
        return self._pool.holds(plan)

    def load(self, plan: "Plan", report: Report, cancel: Flag) -> list["LoadedModel"]:
        """Load what the plan needs, and release every other model."""
        return self._pool.load(plan, report, cancel)

    def start(self, plan: "Plan", report: Report, cancel: Flag) -> Run:
        return start_run(plan.settings, plan.setup(self.load(plan, report, cancel)), cancel)

    def measure_pass_costs(self, plan: "Plan", report: Report, cancel: Flag) -> PassCosts:
        target = self.load(plan, report, cancel)[0]
        title = " · ".join(
            [target.info.name, str(plan.device), str(plan.dtype).removeprefix("torch."), target.info.path]
        )

        def advance(done: int, total: int) -> None:
            if cancel.is_set():
                raise Cancelled
            report(Progress("Timing the target's passes…", done, total))

        return measure_pass_costs(target.new_cache(), title, plan.settings.k + 1, advance)
