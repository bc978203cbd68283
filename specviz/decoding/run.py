"""Puts a run together from settings and models, real or table-driven."""

from collections.abc import Collection, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event as Flag

import numpy as np
from msgspec.structs import replace

from specviz._version import __version__
from specviz.decoding.drafters import Drafter, ModelDrafter, NoDrafter
from specviz.decoding.interfaces import CachedModel, Vocabulary
from specviz.decoding.loop import Loop
from specviz.decoding.recorder import Recorder
from specviz.decoding.rules import rule_for
from specviz.decoding.sampling import Sampler
from specviz.decoding.text import Text
from specviz.trace.events import Event
from specviz.trace.header import Header, ModelInfo
from specviz.trace.settings import NO_DRAFT, Settings


@dataclass(frozen=True)
class Player:
    """A model with an empty cache, and how a trace names it."""

    model: CachedModel
    info: ModelInfo


@dataclass(frozen=True)
class Setup:
    target: Player
    draft: Player | None
    vocabulary: Vocabulary
    prompt_ids: Sequence[int]
    end_tokens: Collection[int]
    device: str
    dtype: str
    chat: bool = False
    libraries: Mapping[str, str] = field(default_factory=dict)
    time_plain_passes: bool = False


@dataclass(frozen=True)
class Run:
    """A run that computes its next event when asked for it."""

    header: Header
    events: Generator[Event, None, None]


def make_loop(settings: Settings, setup: Setup, cancel: Flag) -> Loop:
    target, draft = setup.target, setup.draft
    rule = rule_for(settings)
    drafter: Drafter = NoDrafter()
    if draft:
        drafter = ModelDrafter(draft.model, Sampler(settings, "draft"), target.model.width)
    text = Text(setup.prompt_ids, settings, setup.vocabulary, setup.end_tokens, target.model.context)
    return Loop(settings, target.model, drafter, rule, text, cancel)


def start_run(settings: Settings, setup: Setup, cancel: Flag) -> Run:
    target, draft, loop = setup.target, setup.draft, make_loop(settings, setup, cancel)
    recorder = Recorder(loop, setup.vocabulary, time_plain_passes=setup.time_plain_passes and bool(draft))
    header = Header(
        # The settings may name folders, and a trace holds no local paths.
        settings=replace(settings, target=target.info.name, draft=draft.info.name if draft else NO_DRAFT),
        rule=loop.rule.info,
        target=target.info,
        draft=draft.info if draft else None,
        device=setup.device,
        dtype=setup.dtype,
        libraries={"specviz": __version__, "numpy": np.__version__, **setup.libraries},
        chat=setup.chat,
        prompt_ids=tuple(setup.prompt_ids),
        labels=recorder.new_labels(setup.prompt_ids),
    )
    return Run(header, recorder.events())
