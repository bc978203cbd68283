"""Loads one model: first what can be known without its weights, then the weights."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from specviz.decoding.interfaces import BatchableModel
from specviz.decoding.run import Player
from specviz.errors import SpecvizError, first_line
from specviz.models.cached import TransformersModel
from specviz.models.devices import memory_guard
from specviz.models.hub import Source
from specviz.models.tokenizer import Tokenizer
from specviz.models.tuned.packing import linear_bytes
from specviz.models.tuned.traced import TracedModel
from specviz.models.tuned.tuning import Tuning, load_tuned
from specviz.trace.header import ModelInfo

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
        source, self._context = blueprint.source, blueprint.context
        read = partial(read_module, source, device)
        self._module: Any = None
        self._tuning = Tuning("stock, as asked" if not tune else f"stock, as always on {device.type}")
        if tune and device.type == "cpu":
            try:
                with memory_guard():
                    self._module, self._tuning = load_tuned(read, source.folder, dtype, advance)
                    self._prove_rewind()
            except SpecvizError:
                raise
            except Exception as error:
                _log.debug("The tuned path failed", exc_info=True)
                self._module, self._tuning = None, Tuning(f"stock, as tuning failed: {first_line(error)}")
        if self._module is None:
            self._module = read(dtype)
            with _explained(f"The cache of “{source.name}” cannot be rewound ({{}}). Choose another model."):
                self._prove_rewind()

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
        )

    @property
    def end_tokens(self) -> frozenset[int]:
        ids = self._module.generation_config.eos_token_id
        if ids is None:
            ids = getattr(self._module.config.get_text_config(decoder=True), "eos_token_id", None)
        return frozenset([ids] if isinstance(ids, int) else ids or ())

    def new_cache(self) -> BatchableModel:
        if self._tuning.recording:
            return TracedModel(self._tuning.recording, self._context)
        return TransformersModel(self._module, self._context)

    def player(self) -> Player:
        return Player(self.new_cache(), self.info)

    def _prove_rewind(self) -> None:
        """A cache can claim to be croppable and still be wrong. These passes are also the warm-up."""
        model = self.new_cache()
        kept = [token % model.width for token in (5, 11, 7, 13)]
        model.extend(kept[:2], 1)
        model.extend([kept[2], 1, 2], 1)
        model.rewind(3)
        rewound = model.extend(kept[3:], 1)[0]
        with torch.inference_mode():
            ids = torch.tensor([kept], device=self._module.device)
            uncached = self._module(input_ids=ids, use_cache=False).logits[0, -1].float().cpu().numpy()
        # NaN logits are left for the run to report, with better advice.
        finite = np.isfinite(uncached)
        share = max(2e-3, 32 * torch.finfo(self._module.dtype).eps)
        error = np.abs(rewound[finite] - uncached[finite]).max(initial=0)
        if model.length != len(kept) or error > share * np.abs(uncached[finite]).max(initial=0):
            raise ValueError("after a rewind, its logits differ from those of an uncached pass")
