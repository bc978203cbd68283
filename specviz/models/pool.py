"""Keeps the current pair loaded between runs, and lets go of the rest."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event as Flag

import torch
import transformers

from specviz.decoding.run import Setup
from specviz.decoding.text import check_fits
from specviz.errors import Cancelled, SpecvizError
from specviz.models import devices
from specviz.models.hub import Source
from specviz.models.loading import Blueprint, LoadedModel
from specviz.models.progress import Progress, Report
from specviz.trace.settings import Settings

_Identity = tuple[Path, int]
_Key = tuple[Blueprint, torch.device, torch.dtype, bool]


@dataclass(frozen=True)
class Plan:
    """A run that has passed every check that needs no weights."""

    settings: Settings
    blueprints: Sequence[Blueprint]
    """The target's, then the draft's if there is one."""
    prompt_ids: Sequence[int]
    chat: bool
    device: torch.device
    dtype: torch.dtype
    warning: str | None

    def setup(self, models: Sequence[LoadedModel]) -> Setup:
        target, *drafts = models
        return Setup(
            target=target.player(),
            draft=drafts[0].player() if drafts else None,
            vocabulary=self.blueprints[0].tokenizer,
            prompt_ids=self.prompt_ids,
            end_tokens=target.end_tokens,
            device=str(self.device),
            dtype=devices.dtype_name(self.dtype),
            chat=self.chat,
            libraries={"torch": str(torch.__version__), "transformers": transformers.__version__},
            time_plain_passes=True,
        )


def silence_transformers() -> None:
    """For our own programs, whose messages say all there is to say."""
    transformers.logging.set_verbosity(logging.CRITICAL)
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]


def _identity(source: Source) -> _Identity:
    """A hub snapshot never changes, but a user's folder may be saved over between runs."""
    files = () if source.revision else source.folder.iterdir()
    return source.folder, max((file.stat().st_mtime_ns for file in files if file.is_file()), default=0)


def _keys(plan: Plan) -> list[_Key]:
    return [(blueprint, plan.device, plan.dtype, not plan.settings.stock) for blueprint in plan.blueprints]


class Pool:
    def __init__(self, collect_garbage: Callable[[], object]) -> None:
        self._collect_garbage = collect_garbage
        self._blueprints: dict[_Identity, Blueprint] = {}
        self._loaded: dict[_Key, LoadedModel] = {}

    def plan(self, settings: Settings, sources: Sequence[Source]) -> Plan:
        device = devices.choose_device(settings.device)
        blueprints = self._read(sources)
        target = blueprints[0]
        for draft in blueprints[1:]:
            target.tokenizer.check_matches(draft.tokenizer)

        chat = target.tokenizer.has_chat_template and not settings.raw
        prompt_ids = target.tokenizer.encode(settings.prompt, chat=chat)
        check_fits(len(prompt_ids), target.context)
        if max(prompt_ids) >= target.width:
            raise SpecvizError(
                f"The prompt holds the token {target.tokenizer.label(max(prompt_ids))!r}, for which "
                f"{target.source.name} has no weights. Take it out of the prompt."
            )

        # What is loaded now will be either reused or released, so it counts as room.
        held = sum(model.size for key, model in self._loaded.items() if key[1] == device)
        parameters = sum(blueprint.parameters for blueprint in set(blueprints))
        dtype = devices.choose_dtype(settings.dtype, device, parameters, devices.free_bytes(device) + held)
        return Plan(settings, blueprints, prompt_ids, chat, device, dtype, devices.unused_gpu_warning(device))

    def holds(self, plan: Plan) -> bool:
        return set(_keys(plan)) == self._loaded.keys()

    def load(self, plan: Plan, report: Report, cancel: Flag) -> list[LoadedModel]:
        """The plan's models, the target first. Every other model is released."""
        keys = _keys(plan)
        if self._loaded.keys() - keys:
            self._loaded = {key: model for key, model in self._loaded.items() if key in keys}
            self._collect_garbage()
            devices.release_memory()

        def advance(message: str, done: int = 0, total: int = 0) -> None:
            if cancel.is_set():
                raise Cancelled
            report(Progress(message, done, total))

        for key in keys:
            if key not in self._loaded:
                name = key[0].source.name
                advance(f"Loading {name}…")
                self._loaded[key] = LoadedModel(*key, partial(advance, f"Tuning {name} for this CPU…"))
        advance("Ready.")
        return [self._loaded[key] for key in keys]

    def _read(self, sources: Sequence[Source]) -> list[Blueprint]:
        identities = [_identity(source) for source in sources]
        in_use = {key[0] for key in self._loaded}
        self._blueprints = {i: b for i, b in self._blueprints.items() if i in identities or b in in_use}
        for identity, source in zip(identities, sources, strict=True):
            if identity not in self._blueprints:
                self._blueprints[identity] = Blueprint(source)
        return [self._blueprints[identity] for identity in identities]
