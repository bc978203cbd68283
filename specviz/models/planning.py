"""Every check of a run that needs no weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
import transformers

from specviz.decoding.run import Setup
from specviz.decoding.text import check_fits
from specviz.errors import SpecvizError
from specviz.models import devices
from specviz.models.hub import Source
from specviz.models.loading import Blueprint, LoadedModel
from specviz.trace.settings import Settings, layers_of


@dataclass(frozen=True)
class Plan:
    """A run that has passed those checks."""

    settings: Settings
    blueprints: Sequence[Blueprint]
    """The target's, then the draft's if it is a model of its own."""
    device: torch.device
    dtype: torch.dtype
    warning: str | None

    @property
    def chat(self) -> bool:
        return self.blueprints[0].tokenizer.has_chat_template and not self.settings.raw

    @property
    def prompt_ids(self) -> list[int]:
        return self.encode(self.settings.prompt)

    def encode(self, prompt: str) -> list[int]:
        target = self.blueprints[0]
        prompt_ids = target.tokenizer.encode(prompt, chat=self.chat)
        check_fits(len(prompt_ids), target.context)
        if max(prompt_ids) >= target.width:
            raise SpecvizError(
                f"The prompt holds the token {target.tokenizer.label(max(prompt_ids))!r}, for which "
                f"{target.source.name} has no weights. Take it out of the prompt."
            )
        return prompt_ids

    def setup(self, models: Sequence[LoadedModel], prompt: str | None = None) -> Setup:
        target, *drafts = models
        draft = drafts[0].player() if drafts else None
        if layers := layers_of(self.settings.draft):
            draft = target.first_layers(layers)
        return Setup(
            target=target.player(),
            draft=draft,
            vocabulary=self.blueprints[0].tokenizer,
            prompt_ids=self.prompt_ids if prompt is None else self.encode(prompt),
            end_tokens=target.end_tokens,
            device=str(self.device),
            dtype=devices.dtype_name(self.dtype),
            chat=self.chat,
            libraries={"torch": str(torch.__version__), "transformers": transformers.__version__},
            time_plain_passes=True,
        )


class Planner:
    """Plans lanes that will be loaded together, and so share the memory and one dtype."""

    def __init__(self, read: Callable[[Source], Blueprint], room: Callable[[torch.device], int]) -> None:
        self._read, self._room = read, room
        self._planned: list[Plan] = []

    def add(self, settings: Settings, sources: Sequence[Source], *, check_prompt: bool) -> Plan:
        device = devices.choose_device(settings.device)
        target, *drafts = blueprints = [self._read(source) for source in sources]
        for draft in drafts:
            target.tokenizer.check_matches(draft.tokenizer)
        if layers := layers_of(settings.draft):
            target.check_layers(layers)
        together = {*blueprints, *(blueprint for plan in self._planned for blueprint in plan.blueprints)}
        parameters = sum(blueprint.parameters for blueprint in together)
        dtype = devices.choose_dtype(settings.dtype, device, parameters, self._room(device))
        plan = Plan(settings, blueprints, device, dtype, devices.unused_gpu_warning(device))
        if check_prompt:
            plan.encode(settings.prompt)
        self._planned.append(plan)
        return plan

    def settled(self, plan: Plan) -> Plan:
        """With the dtype that was chosen last, when all the lanes' weights had been counted."""
        return replace(plan, dtype=self._planned[-1].dtype)
