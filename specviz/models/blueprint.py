"""What can be known of a model without its weights, and whether it is a kind that can run."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from transformers import (
    CONFIG_MAPPING,
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_MASKED_LM_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
)
from transformers.quantizers.auto import AutoHfQuantizer

from specviz.errors import SpecvizError, first_line
from specviz.models import refusals
from specviz.models.devices import memory_guard
from specviz.models.folders import CONFIG, own_code, read_json
from specviz.models.footprint import Footprint
from specviz.models.hub import Source
from specviz.models.layers import stack_path
from specviz.models.tokenizer import Tokenizer, came_with_a_model
from specviz.trace.settings import LAYERS

_CONTEXT_NAMES = ("max_position_embeddings", "max_seq_len", "max_target_positions")
_ADVICE = "Choose a decoder-only model, such as one of the Llama, Qwen, Gemma or GPT-2 families."


@contextmanager
def explained(problem: str) -> Iterator[None]:
    """transformers raises many kinds of exception; `problem` has a `{}` for the gist of one."""
    try:
        with memory_guard():
            yield
    except SpecvizError:
        raise
    except Exception as error:
        before, _, after = problem.rpartition("{}")
        raise SpecvizError(before + first_line(error) + after) from error


def read_config(source: Source) -> Any:
    """The config of a causal language model, less the entries that would get round an opt-in."""
    name, trusted = source.name, source.runs_code
    with explained(f"Cannot read the config of “{name}”: {{}}. Choose another model."):
        kind = read_json(source.folder / CONFIG).get("model_type")
        known = isinstance(kind, str) and kind in CONFIG_MAPPING
        # Code that an earlier run was allowed to import may have registered its classes with transformers.
        if not trusted and (not known or came_with_a_model(CONFIG_MAPPING[kind])):  # type: ignore[index]
            if own_code(source.folder):
                raise refusals.needs_code(name)
            raise SpecvizError(
                f"“{name}” is not a causal language model that transformers {transformers.__version__} "
                f"knows: its model type is {kind!r}. Update transformers, or choose another model."
            )
        config = AutoConfig.from_pretrained(source.folder, trust_remote_code=trusted)
        _check_kind(source, config)
        # The first may name a pickle in place of the weights; the others, kernels to fetch from the hub.
        vars(config).pop("transformers_weights", None)
        if not trusted:
            config._attn_implementation = config._experts_implementation = None
    return config


def _check_kind(source: Source, config: Any) -> None:
    name, kind = source.name, config.model_type
    if getattr(config, "is_encoder_decoder", False):
        raise SpecvizError(
            f"“{name}” is an encoder-decoder ({kind}): it writes a new text from an input, and does not "
            f"continue one. {_ADVICE}"
        )
    # BERT and its kin have a causal head class too, but it looks both ways unless trained as a decoder.
    causal = getattr(config, "is_decoder", False) or getattr(config, "causal", False)
    if type(config) in MODEL_FOR_MASKED_LM_MAPPING and not causal:
        raise SpecvizError(
            f"“{name}” is an encoder ({kind}): it reads a whole text at once, and does not predict the next "
            f"token. {_ADVICE}"
        )
    brings_class = "AutoModelForCausalLM" in (getattr(config, "auto_map", None) or ())
    if source.runs_code and brings_class:
        return
    known = type(config) in MODEL_FOR_CAUSAL_LM_MAPPING
    if not known or came_with_a_model(MODEL_FOR_CAUSAL_LM_MAPPING[type(config)]):
        if brings_class:
            raise refusals.needs_code(name)
        raise SpecvizError(f"“{name}” is not a causal language model: its type is {kind}. {_ADVICE}")


class Blueprint:
    """A model before its weights: enough to check a pair, a prompt and the memory."""

    def __init__(self, source: Source) -> None:
        self.source, name, config = source, source.name, read_config(source)
        if quantization := getattr(config, "quantization_config", None):
            with explained(
                f"“{name}” is quantized in a way that cannot run here ({{}}). Choose the original."
            ):
                quantizer = AutoHfQuantizer.from_config(quantization, pre_quantized=True)
                quantizer.validate_environment(device_map=None, weights_only=True)
        with explained(f"Cannot build “{name}” from its config: {{}}. Choose another model."):
            with torch.device("meta"):
                shell = AutoModelForCausalLM.from_config(config, trust_remote_code=source.runs_code)  # type: ignore[no-untyped-call]
            text = shell.config.get_text_config(decoder=True)
            self.width: int = text.vocab_size
            self.footprint = Footprint.of(shell)
        self.parameters = self.footprint.parameters
        contexts = (getattr(text, each, None) for each in _CONTEXT_NAMES)
        self.context = next((size for size in contexts if isinstance(size, int) and size > 0), None)
        self.tokenizer = Tokenizer(source)
        self.stack = stack_path(shell)
        layers = shell.get_submodule(self.stack) if self.stack else ()
        self.layer_parameters = [sum(each.numel() for each in layer.parameters()) for layer in layers]

    def check_layers(self, count: int) -> None:
        name, layers = self.source.name, len(self.layer_parameters)
        if not layers:
            raise SpecvizError(f"“{name}” has no list of layers to cut short. Choose another draft.")
        if count >= layers:
            advice = f"{LAYERS}{layers - 1} or fewer" if layers > 1 else "another draft"
            raise SpecvizError(
                f"The draft {LAYERS}{count} must stop short of the target's last layer, and “{name}” has "
                f"only {layers}. Choose {advice}."
            )
