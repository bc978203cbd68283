"""Loads one model: first what can be known without its weights, then the weights."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace
from transformers import AutoConfig, AutoModelForCausalLM

from specviz.decoding.interfaces import BatchableModel
from specviz.decoding.run import Player
from specviz.errors import SpecvizError, first_line
from specviz.models.cached import TransformersModel
from specviz.models.devices import memory_guard
from specviz.models.hub import Source
from specviz.models.layers import layer_count, stack_path, truncated
from specviz.models.tokenizer import Tokenizer
from specviz.models.tuned.packing import linear_bytes
from specviz.models.tuned.traced import TracedModel
from specviz.models.tuned.tuning import Tuning, load_tuned, traced
from specviz.trace.header import ModelInfo
from specviz.trace.settings import LAYERS

_log = logging.getLogger(__name__)


@contextmanager
def _explained(problem: str) -> Iterator[None]:
    """transformers raises many kinds of exception; `problem` has a `{}` for the gist of one."""
    try:
        with memory_guard():
            yield
    except SpecvizError:
        raise
    except Exception as error:
        before, _, after = problem.rpartition("{}")
        raise SpecvizError(before + first_line(error) + after) from error


class Blueprint:
    """A model before its weights: enough to check a pair, a prompt and the memory."""

    def __init__(self, source: Source) -> None:
        self.source = source
        with _explained(f"“{source.name}” is not a causal language model that transformers knows: {{}}."):
            config = AutoConfig.from_pretrained(source.folder, trust_remote_code=False)
            with torch.device("meta"):
                shell = AutoModelForCausalLM.from_config(config, trust_remote_code=False)  # type: ignore[no-untyped-call]
        self.parameters: int = shell.num_parameters()
        self.width: int = config.get_text_config(decoder=True).vocab_size
        context = getattr(config.get_text_config(decoder=True), "max_position_embeddings", None)
        self.context: int | None = context if context and context > 0 else None
        self.tokenizer = Tokenizer(source)
        self._layers = layer_count(config)
        self.stack = stack_path(shell)
        layers = shell.get_submodule(self.stack) if self.stack else ()
        self.layer_parameters = [sum(p.numel() for p in layer.parameters()) for layer in layers]

    def check_layers(self, count: int) -> None:
        name = self.source.name
        if self._layers is None or self.stack is None:
            raise SpecvizError(f"“{name}” has no list of layers to cut short. Choose another draft.")
        if count >= self._layers:
            advice = f"{LAYERS}1 to {LAYERS}{self._layers - 1}" if self._layers > 1 else "another draft"
            raise SpecvizError(
                f"The draft {LAYERS}{count} needs a target with more than {count} layers, and “{name}” has "
                f"{self._layers}. Choose {advice}."
            )


def read_module(source: Source, device: torch.device, dtype: torch.dtype) -> Any:
    """The model as transformers gives it."""
    with _explained(f"Cannot load “{source.name}”: {{}}. Download it again, or choose another model."):
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            source.folder,
            dtype=dtype,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
        module, loading = loaded
        if loading["missing_keys"]:
            # transformers would fill them with random numbers and carry on.
            raise ValueError(f"its weights lack {min(loading['missing_keys'])}")
        return module.to(device).eval().requires_grad_(False)


class LoadedModel:
    def __init__(
        self,
        blueprint: Blueprint,
        device: torch.device,
        dtype: torch.dtype,
        tune: bool,
        advance: Callable[[int, int], None],
    ) -> None:
        source, self._blueprint = blueprint.source, blueprint
        self._drafts: dict[int, tuple[Any, Tuning, ModelInfo]] = {}
        read = partial(read_module, source, device)
        self._module: Any = None
        self._tuning = Tuning("stock, as asked" if not tune else f"stock, as always on {device.type}")
        if tune and device.type == "cpu":
            try:
                with memory_guard():
                    self._module, self._tuning = load_tuned(read, source.folder, dtype, advance)
                    _prove_rewind(self._module, self.new_cache())
            except SpecvizError:
                raise
            except Exception as error:
                _log.debug("The tuned path failed", exc_info=True)
                self._module, self._tuning = None, Tuning(f"stock, as tuning failed: {first_line(error)}")
        if self._module is None:
            self._module = read(dtype)
            with _explained(f"The cache of “{source.name}” cannot be rewound ({{}}). Choose another model."):
                _prove_rewind(self._module, self.new_cache())

        packed = self._tuning.packing.packed_bytes if self._tuning.packing else 0
        self.size = packed + sum(parameter.nbytes for parameter in self._module.parameters())
        self.read_bytes = packed + linear_bytes(self._module)
        """What every pass has to read: the weights of the linear layers, as they are stored."""
        self.info = ModelInfo(
            name=source.name,
            revision=source.revision,
            parameters=blueprint.parameters,
            context=blueprint.context,
            tuned=bool(self._tuning.packing or self._tuning.recording),
            path=self._tuning.description,
            weight_bytes=self.size,
        )

    @property
    def end_tokens(self) -> frozenset[int]:
        ids = self._module.generation_config.eos_token_id
        if ids is None:
            ids = getattr(self._module.config.get_text_config(decoder=True), "eos_token_id", None)
        return frozenset([ids] if isinstance(ids, int) else ids or ())

    def new_cache(self) -> BatchableModel:
        return _new_cache(self._module, self._tuning, self._blueprint.context)

    def player(self) -> Player:
        return Player(self.new_cache(), self.info)

    def first_layers(self, count: int) -> Player:
        """The first layers, then the final norm and the head, on this model's own weights."""
        if count not in self._drafts:
            self._drafts[count] = self._cut(count)
        module, tuning, info = self._drafts[count]
        return Player(_new_cache(module, tuning, info.context), info)

    def _cut(self, count: int) -> tuple[Any, Tuning, ModelInfo]:
        blueprint, tuning = self._blueprint, self._tuning
        blueprint.check_layers(count)
        with _explained(f"“{self.info.name}” cannot stop after {count} layers ({{}}). Choose another draft."):
            module = truncated(self._module, str(blueprint.stack), count)
            if tuning.recording:
                tuning = traced(module, tuning.packing)
            _prove_rewind(module, _new_cache(module, tuning, blueprint.context))
        info = replace(
            self.info,
            name=f"{LAYERS}{count}",
            kind="layers",
            parameters=blueprint.parameters - sum(blueprint.layer_parameters[count:]),
            tuned=bool(tuning.packing or tuning.recording),
            path=tuning.description,
            weight_bytes=0,
        )
        return module, tuning, info


def _new_cache(module: Any, tuning: Tuning, context: int | None) -> BatchableModel:
    return TracedModel(tuning.recording, context) if tuning.recording else TransformersModel(module, context)


def _prove_rewind(module: Any, model: BatchableModel) -> None:
    """A cache can claim to be croppable and still be wrong. These passes are also the warm-up."""
    kept = [token % model.width for token in (5, 11, 7, 13)]
    model.extend(kept[:2], 1)
    model.extend([kept[2], 1, 2], 1)
    model.rewind(3)
    rewound = model.extend(kept[3:], 1)[0]
    with torch.inference_mode():
        ids = torch.tensor([kept], device=module.device)
        uncached = module(input_ids=ids, use_cache=False).logits[0, -1].float().cpu().numpy()
    # NaN logits are left for the run to report, with better advice.
    finite = np.isfinite(uncached)
    share = max(2e-3, 32 * torch.finfo(module.dtype).eps)
    error = np.abs(rewound[finite] - uncached[finite]).max(initial=0)
    if model.length != len(kept) or error > share * np.abs(uncached[finite]).max(initial=0):
        raise ValueError("after a rewind, its logits differ from those of an uncached pass")
