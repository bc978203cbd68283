"""Sweeps on table-driven models, and the live runs to compare them with."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from specviz.analysis.prompts.prompt import Prompt
from specviz.analysis.sweep.results import Results
from specviz.analysis.sweep.runner import sweep
from specviz.decoding.run import start_run
from specviz.decoding.text import check_fits
from specviz.replay.replay import Replay
from specviz.trace.settings import Settings
from support.tables import hashed, table_setup


@dataclass
class TableLane:
    """A prompt is its token ids, with spaces between."""

    settings: Settings
    target: Callable
    draft: Callable | None
    end: tuple = ()

    def setup(self, settings):
        ids, target = [int(word) for word in settings.prompt.split()], self.target()
        check_fits(len(ids), target.context)
        return table_setup(target, self.draft() if self.draft else None, ids, end=self.end)


def table_lanes(drafts, target=hashed, end=(), **options):
    """`drafts` maps a name to what makes its model, or to None."""
    settings = Settings(target="t", draft="none", prompt="", **{"max_new_tokens": 20, **options})
    return {
        name: TableLane(replace(settings, draft=name), target, make, end) for name, make in drafts.items()
    }


def swept(lanes, prompts, ks):
    prompts = [Prompt(prompt) if isinstance(prompt, str) else prompt for prompt in prompts]
    results = Results(next(iter(lanes.values())).settings, list(lanes), ks, len(prompts))
    for update in sweep(lanes, prompts, ks, lambda *_: None, threading.Event()):
        results.add(update)
    return results


def live(lane, prompt, k, **options):
    settings = replace(lane.settings, prompt=prompt, k=k, **options)
    run = start_run(settings, lane.setup(settings), threading.Event())
    replay = Replay(run.header, run.events)
    assert replay.stopped.reason != "error", replay.stopped.message
    return replay


def assert_equals_live_runs(lanes, prompts, ks):
    results = swept(lanes, prompts, ks)
    assert len(results.rows()) == len(lanes) * len(ks), results.notes()
    for row in results.rows():
        runs = [live(lanes[row.draft], prompt, row.k) for prompt in prompts]
        each = row.each
        counts = zip(each.rounds, each.tokens, each.drafted, each.accepted, each.judged, strict=True)
        figures = [run.metrics for run in runs]
        expected = [(m.rounds, m.tokens, m.drafted, m.accepted, m.accepted + m.rejections) for m in figures]
        assert list(counts) == expected, (row.draft, row.k)
        if row.method == "exact":
            assert [one.token_ids.tolist() for one in results.swept] == [
                [t.id for t in r.tokens] for r in runs
            ]
    return results
