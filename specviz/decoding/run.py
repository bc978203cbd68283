"""Puts a run together from settings and models, real or table-driven."""

import threading
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np
from msgspec.structs import replace

from specviz._version import __version__
from specviz.decoding.drafters import Kind, NoDraft, kind_of
from specviz.decoding.drafters.adaptive import Adaptive
from specviz.decoding.loop import Loop
from specviz.decoding.recorder import Recorder
from specviz.decoding.rules import rule_for
from specviz.decoding.rules.base import Rule, takes_trees
from specviz.decoding.sampling import Sampler
from specviz.decoding.setup import Setup
from specviz.decoding.text import Text
from specviz.errors import SpecvizError
from specviz.trace.events import Event
from specviz.trace.header import Header, RuleInfo
from specviz.trace.settings import NO_DRAFT, Settings, untrusting


@dataclass(frozen=True)
class Run:
    """A run that computes its next event when asked for it."""

    header: Header
    events: Generator[Event, None, None]


def kind_in(settings: Settings, setup: Setup) -> Kind:
    """The run's kind of draft. It is plain decoding if the kind needs a model that the setup lacks."""
    kind = kind_of(settings, setup.checkpoint)
    return NoDraft(settings) if kind.source and not setup.draft else kind


def check_tree(kind: Kind, rule: type[Rule]) -> None:
    settings = kind.settings
    if settings.tree and kind.why_no_tree:
        raise SpecvizError(
            f"The draft “{settings.draft}” cannot branch: {kind.why_no_tree}. Run it without a tree."
        )
    if kind.branches and not takes_trees(rule):
        raise SpecvizError(
            f"The rule “{settings.rule}” judges a chain of guesses, and has no form for a tree. Choose "
            "rejection, match or coupled."
        )


def make_text(settings: Settings, setup: Setup) -> Text:
    context = setup.target.model.context
    return Text(setup.prompt_ids, settings, setup.vocabulary, setup.end_tokens, context, setup.when_full)


def make_loop(settings: Settings, setup: Setup, cancel: threading.Event) -> Loop:
    kind = kind_in(settings, setup)
    rule = rule_for(settings)
    check_tree(kind, type(rule))
    text = make_text(settings, setup)
    sampler = Sampler(settings, "target", setup.processors)
    drafter = kind.proposer(setup)
    if settings.min_confidence:
        drafter = Adaptive(drafter, settings.min_confidence)
    return Loop(settings, setup.target.model, drafter, rule, text, cancel, sampler, setup.warnings)


def start_run(settings: Settings, setup: Setup, cancel: threading.Event) -> Run:
    loop = make_loop(settings, setup, cancel)
    timed = setup.time_plain_passes and not isinstance(kind_in(settings, setup), NoDraft)
    recorder = Recorder(loop, setup.vocabulary, time_plain_passes=timed)
    header = make_header(settings, setup, loop.rule.info, recorder.new_labels(setup.prompt_ids))
    return Run(header, recorder.events())


def make_header(settings: Settings, setup: Setup, rule: RuleInfo, labels: dict[int, str]) -> Header:
    kind = kind_in(settings, setup)
    draft = kind.info(setup)
    # The settings may name folders, and a trace holds no local paths.
    parameters = settings.parameters and {
        name: _without_folders(value) for name, value in settings.parameters.items()
    }
    named = replace(
        settings,
        target=setup.target.info.name,
        draft=draft.name if draft else NO_DRAFT,
        tree=settings.tree if draft else "",
        parameters=parameters,
    )
    return Header(
        version=2 if kind.branches else kind.format_version,
        settings=untrusting(named),
        rule=rule,
        target=setup.target.info,
        draft=draft,
        device=setup.device,
        dtype=setup.dtype,
        libraries={"specviz": __version__, "numpy": np.__version__, **setup.libraries},
        chat=setup.chat,
        prompt_ids=tuple(setup.prompt_ids),
        labels=labels,
    )


def _without_folders(value: str | float) -> str | float:
    return PurePath(value).name if isinstance(value, str) and PurePath(value).is_absolute() else value
