"""From settings to a run on real models. Internal; importing this does not import torch."""

import gc
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from specviz.decoding.drafters import kind_of
from specviz.decoding.rules import rule_for
from specviz.decoding.run import Run, check_tree, start_run
from specviz.decoding.setup import Setup
from specviz.engines.servers import run as served
from specviz.engines.servers.pool import Servers, checked_lane
from specviz.engines.servers.targets import is_gguf, is_served, needs_own_engine
from specviz.engines.torch.finding.downloads import Downloader
from specviz.engines.torch.finding.folders import is_head
from specviz.engines.torch.finding.hub import Source, download_sizes, locate, model_files
from specviz.engines.torch.loading.preload import preload_torch
from specviz.errors import Cancelled, SpecvizError, first_line
from specviz.installation import import_advice, require_engine
from specviz.plugins.loading import load_installed_plugins, plugin_files
from specviz.plugins.registry import check_parameters
from specviz.progress import Progress, Report
from specviz.replay.costs import PassCosts
from specviz.sweep.pass_costs import measure_pass_costs
from specviz.trace.claims import Claim, check_not_an_input
from specviz.trace.files import check_writable
from specviz.trace.settings import Settings, checked, checked_but_for_prompt

if TYPE_CHECKING:
    from specviz.engines.torch.loading.planning import Plan
    from specviz.engines.torch.loading.pool import Pool
    from specviz.engines.torch.loading.weights import LoadedModel

_In = TypeVar("_In")
_Out = TypeVar("_Out")


@dataclass(frozen=True)
class Found:
    """A lane whose settings are valid and whose models exist: the target, then the draft if it is one."""

    settings: Settings
    sources: Sequence[Source]


@dataclass(frozen=True)
class LoadedLane:
    """The loaded models of one lane."""

    plan: "Plan"
    models: Sequence["LoadedModel"]

    @property
    def settings(self) -> Settings:
        return self.plan.settings

    @property
    def chat(self) -> bool:
        return self.plan.chat

    def setup(self, settings: Settings | None = None) -> Setup:
        """Empty caches and the prompt's ids. `settings` may have another prompt, conversation or k."""
        return self.plan.setup(self.models, settings or self.settings)

    def start(self, cancel: threading.Event | None = None) -> Run:
        return start_run(self.settings, self.setup(), cancel or threading.Event())

    def measure_pass_costs(self, report: Report, cancel: threading.Event) -> PassCosts:
        plan, target = self.plan, self.models[0]
        title = " · ".join(
            [target.info.name, str(plan.device), str(plan.dtype).removeprefix("torch."), target.info.path]
        )

        def advance(done: int, total: int) -> None:
            if cancel.is_set():
                raise Cancelled
            report(Progress("Timing the target's passes…", done, total))

        return measure_pass_costs(target.new_cache(), title, plan.settings.k + 1, advance)


def for_each(lanes: Sequence[_In | SpecvizError], step: Callable[[_In], _Out]) -> list[_Out | SpecvizError]:
    """Take each lane one step on. One that fails keeps its reason, and the others go on."""
    results: list[_Out | SpecvizError] = []
    for lane in lanes:
        try:
            results.append(lane if isinstance(lane, SpecvizError) else step(lane))
        except Cancelled:
            raise
        except SpecvizError as error:
            # Its traceback would keep the frames' models alive.
            results.append(SpecvizError(str(error)))
    return results


def succeeded(lanes: Sequence[_In | SpecvizError]) -> list[_In]:
    """The lanes that have not failed. If all have, the first one's reason is raised."""
    going = [lane for lane in lanes if not isinstance(lane, SpecvizError)]
    if not going:
        raise SpecvizError(str(lanes[0]))
    return going


def warnings_of(lanes: Sequence[LoadedLane | SpecvizError]) -> list[str]:
    """Every lane's, once each."""
    return list(dict.fromkeys(warning for lane in succeeded(lanes) for warning in lane.plan.warnings))


def find_lanes(lanes: Sequence[Settings], cancel: threading.Event) -> list[Found | SpecvizError]:
    """Check lanes that share a target, and find their models. Nothing is downloaded yet."""
    if any(map(is_served, lanes)):
        raise needs_own_engine("This")
    require_engine()
    load_installed_plugins()
    located = cache(partial(locate, cancel=cancel))

    def where(name: str, settings: Settings) -> Source:
        return located(name, trust_remote_code=settings.trust_remote_code, allow_pickle=settings.allow_pickle)

    def check(settings: Settings) -> Settings:
        settings = checked_but_for_prompt(settings)
        check_tree(kind_of(settings), type(rule_for(settings)))
        return settings

    def find(settings: Settings) -> Found:
        names = filter(None, [settings.target, kind_of(settings).source])
        return Found(settings, [where(name, settings) for name in names])

    valid = for_each(lanes, check)
    first = succeeded(valid)[0]
    check_parameters(lanes)
    # A fault of the target is every lane's, so it is raised.
    where(first.target, first)
    return for_each(valid, find)


def input_files(lanes: Sequence[Settings]) -> list[Path]:
    """The plugins, and the files of these lanes' models that are on this machine."""
    names = {name for lane in lanes for name in (lane.target, lane.draft)}
    ggufs = [Path(name).expanduser() for name in names if is_gguf(name)]
    return [*plugin_files(), *ggufs, *(file for name in names for file in model_files(name))]


def claim_output(path: Path, lanes: Sequence[Settings], *inputs: Path | None) -> Claim:
    """Every check of a file to be written that can come before the work."""
    check_not_an_input(path, [*inputs, *input_files(lanes)])
    with ExitStack() as on_failure:
        claim = on_failure.enter_context(Claim(path))
        check_writable(path)
        on_failure.pop_all()
    return claim


def check_served_lanes(lanes: Sequence[Settings]) -> list[Settings | SpecvizError]:
    """As `find_lanes`, for a GGUF or URL target."""
    require_engine(served=True)
    valid = for_each(lanes, checked_lane)
    succeeded(valid)
    return valid


def missing_downloads(lanes: Sequence[Found | SpecvizError]) -> dict[str, int]:
    return download_sizes(source for lane in succeeded(lanes) for source in lane.sources)


def _silent(progress: Progress) -> None:
    pass


class Engine:
    """Owns the loaded models. Use it from one thread.

    `lanes` is `find_lanes`, `plan` and `load`. A caller that has to ask or warn in between calls those.
    """

    def __init__(self, *, quiet: bool = False, collect_garbage: Callable[[], object] = gc.collect) -> None:
        self._quiet = quiet
        self._collect_garbage = collect_garbage
        self.servers = Servers()

    @cached_property
    def _pool(self) -> "Pool":
        preload_torch()
        try:
            from specviz.engines.torch.loading.pool import Pool, silence_transformers
        except (ImportError, OSError) as error:
            raise SpecvizError(
                f"Running models needs torch and transformers ({first_line(error)}). {import_advice(error)} "
                "Recordings, lessons, the audit and export work without them."
            ) from error

        if self._quiet:
            silence_transformers()
        return Pool(self._collect_garbage)

    def plan(
        self,
        lanes: Sequence[Found | SpecvizError],
        report: Report,
        cancel: threading.Event,
        *,
        prompts: bool = True,
    ) -> list["Plan | SpecvizError"]:
        """Check each pair and its prompt, and only then download weights. An earlier run is unharmed."""
        report(Progress("Starting the engine and checking the models…"))
        pool, sources = self._pool, [source for lane in succeeded(lanes) for source in lane.sources]
        warnings: list[str] = []
        # A warning stays beside the download's progress, while there is still time to cancel.
        downloader = Downloader(
            sources,
            lambda update: report(replace(update, message=" ⚠ ".join([update.message, *warnings]))),
            cancel,
        )
        planner = pool.planner()

        def check(lane: Found) -> "Plan":
            downloader.fetch(lane.sources, weights=False)
            # A head is small, and its tensors are checked before the target's are fetched.
            downloader.fetch([source for source in lane.sources[1:] if is_head(source.folder)], weights=True)
            plan = planner.add(lane.settings, lane.sources, check_prompt=prompts)
            warnings.extend(warning for warning in plan.warnings if warning not in warnings)
            return plan

        def fetch(plan: "Plan") -> "Plan":
            downloader.fetch([blueprint.source for blueprint in plan.blueprints], weights=True)
            return planner.settled(plan)

        plans = for_each(for_each(lanes, check), fetch)
        succeeded(plans)
        if cancel.is_set():
            raise Cancelled
        return plans

    def holds(self, plans: Sequence["Plan | SpecvizError"]) -> bool:
        """Whether all the models of these plans are loaded already."""
        return self._pool.holds(succeeded(plans))

    def load(
        self,
        plans: Sequence["Plan | SpecvizError"],
        report: Report,
        cancel: threading.Event,
        *,
        release: bool = True,
    ) -> list[LoadedLane | SpecvizError]:
        """Load what the plans need. With `release`, every other model goes first."""
        going = succeeded(plans)
        if release:
            self.servers.release()
            self._pool.release_all_but(going)
        self._pool.load_target(going[0], report, cancel)
        return for_each(plans, lambda plan: LoadedLane(plan, self._pool.load(plan, report, cancel)))

    def lanes(
        self,
        lanes: Sequence[Settings],
        report: Report = _silent,
        cancel: threading.Event | None = None,
        *,
        prompts: bool = False,
    ) -> list[LoadedLane | SpecvizError]:
        """One target and each lane's draft. Raises if no lane can run. `prompts` has theirs checked first."""
        cancel = cancel or threading.Event()
        if not lanes:
            # The work starts servers of its own, which need the room.
            self.release()
            return []
        return self.load(
            self.plan(find_lanes(lanes, cancel), report, cancel, prompts=prompts), report, cancel
        )

    def lane(
        self, settings: Settings, report: Report = _silent, cancel: threading.Event | None = None
    ) -> LoadedLane:
        return succeeded(self.lanes([checked(settings)], report, cancel, prompts=True))[0]

    def start(self, settings: Settings, cancel: threading.Event | None = None) -> Run:
        """A run in whichever engine its target needs."""
        cancel = cancel or threading.Event()
        settings = checked(settings)
        if is_served(settings):
            return self.serve(succeeded(check_served_lanes([settings]))[0], _silent, cancel, cancel)[0]
        return self.lane(settings, cancel=cancel).start(cancel)

    def serve(
        self, settings: Settings, report: Report, cancel: threading.Event, stop: threading.Event
    ) -> tuple[Run, list[str]]:
        """A checked lane's run, and its warnings. `cancel` ends the loading, and `stop` the run."""
        self._make_room_for(settings)
        server = self.servers.server(settings, lambda *told: report(Progress(*told)), cancel)
        return served.start_run(server, settings, cancel, stop), served.warnings_of(server, settings)

    def serve_in_turn(
        self, lanes: Sequence[Settings | SpecvizError], report: Report, cancel: threading.Event
    ) -> list[Run | SpecvizError]:
        """Checked lanes' runs, each decoded to its end before the next begins."""
        numbers = count(1)

        def finished(settings: Settings) -> Run:
            lane = f"Lane {next(numbers)} of {len(succeeded(lanes))}"
            self._make_room_for(settings)
            return self.servers.finished(
                settings, lambda text, *done: report(Progress(f"{lane}: {text}", *done)), cancel
            )

        return for_each(lanes, finished)

    def _make_room_for(self, settings: Settings) -> None:
        if not self.servers.holds([settings]):
            self.release()

    def release(self) -> None:
        self.servers.release()
        if "_pool" in vars(self):
            self._pool.release_all_but([])
