"""Puts a run together from settings and models, real or table-driven."""

from collections.abc import Collection, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event as Flag

import numpy as np
from msgspec.structs import replace

from specviz._version import __version__
from specviz.decoding.drafters import DRAFTERS, Drafter, ModelDrafter, NoDrafter
from specviz.decoding.drafters.adaptive import Adaptive
from specviz.decoding.drafters.guessing import GuessingDrafter
from specviz.decoding.interfaces import CachedModel, Processors, Vocabulary
from specviz.decoding.loop import Loop
from specviz.decoding.recorder import Recorder
from specviz.decoding.rules import rule_for
from specviz.decoding.sampling import Sampler
from specviz.decoding.text import Text
from specviz.decoding.traits import Traits
from specviz.trace.events import Event
from specviz.trace.header import Header, ModelInfo, RuleInfo
from specviz.trace.settings import LOOKUP, NO_DRAFT, Settings, untrusting


@dataclass(frozen=True)
class NamedModel:
    """A model with an empty cache, and how a trace names it."""

    model: CachedModel
    info: ModelInfo


@dataclass(frozen=True)
class Setup:
    target: NamedModel
    draft: NamedModel | None
    vocabulary: Vocabulary
    prompt_ids: Sequence[int]
    end_tokens: Collection[int]
    device: str
    dtype: str
    chat: bool = False
    libraries: Mapping[str, str] = field(default_factory=dict)
    time_plain_passes: bool = False
    processors: Processors | None = None
    warnings: Sequence[str] = ()
    """The run begins with a note for each."""
    traits: Traits = field(default_factory=Traits)
    when_full: str | None = None
    """What to say when the target's context is full, if it ends before the one in its config."""


@dataclass(frozen=True)
class Run:
    """A run that computes its next event when asked for it."""

    header: Header
    events: Generator[Event, None, None]


def make_drafter(settings: Settings, setup: Setup) -> Drafter:
    width = setup.target.model.width
    drafter: Drafter
    if setup.draft:
        drafter = ModelDrafter(setup.draft.model, Sampler(settings, "draft", setup.processors), width)
    elif settings.draft in DRAFTERS:
        drafter = GuessingDrafter(DRAFTERS[settings.draft](settings), width)
    else:
        return NoDrafter()
    return Adaptive(drafter, settings.min_confidence) if settings.min_confidence else drafter


def make_text(settings: Settings, setup: Setup) -> Text:
    context = setup.target.model.context
    return Text(setup.prompt_ids, settings, setup.vocabulary, setup.end_tokens, context, setup.when_full)


def make_loop(settings: Settings, setup: Setup, cancel: Flag) -> Loop:
    target, rule = setup.target.model, rule_for(settings)
    text, sampler = make_text(settings, setup), Sampler(settings, "target", setup.processors)
    return Loop(settings, target, make_drafter(settings, setup), rule, text, cancel, sampler, setup.warnings)


def start_run(settings: Settings, setup: Setup, cancel: Flag) -> Run:
    loop = make_loop(settings, setup, cancel)
    timed = setup.time_plain_passes and not isinstance(loop.drafter, NoDrafter)
    recorder = Recorder(loop, setup.vocabulary, time_plain_passes=timed)
    header = make_header(settings, setup, loop.rule.info, recorder.new_labels(setup.prompt_ids))
    return Run(header, recorder.events())


def make_header(settings: Settings, setup: Setup, rule: RuleInfo, labels: dict[int, str]) -> Header:
    draft = _draft_info(settings, setup)
    # The settings may name folders, and a trace holds no local paths.
    named = replace(settings, target=setup.target.info.name, draft=draft.name if draft else NO_DRAFT)
    return Header(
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


def _draft_info(settings: Settings, setup: Setup) -> ModelInfo | None:
    if setup.draft or settings.draft not in DRAFTERS:
        return setup.draft.info if setup.draft else None
    if settings.draft == LOOKUP:
        return ModelInfo(name=LOOKUP, kind="lookup", weight_bytes=0)
    return ModelInfo(name=settings.draft, kind="plugin")
