"""All that decoding knows of a model and of a tokenizer."""

from collections.abc import Sequence
from threading import Event as Flag
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from specviz.errors import Cancelled

Floats = NDArray[np.floating[Any]]

CHUNK = 128
"""The most positions in one pass, which bounds how long a cancel waits during prefill."""


class CachedModel(Protocol):
    """A causal model with its KV cache."""

    @property
    def length(self) -> int:
        """Positions in the cache."""

    @property
    def context(self) -> int | None:
        """The most positions it can hold."""

    @property
    def width(self) -> int:
        """Logits per position."""

    def extend(self, tokens: Sequence[int], keep: int) -> Floats:
        """One pass: add the tokens to the cache and return the logits after the last `keep` of them."""

    def rewind(self, length: int) -> None:
        """Cut the cache back to `length` positions."""


class BatchableModel(CachedModel, Protocol):
    def batched(self, size: int, room: int) -> CachedModel:
        """For timing: `size` copies of this sequence, fed alike, with room for `room` more positions."""


class Vocabulary(Protocol):
    def decode(self, tokens: Sequence[int]) -> str:
        """The tokens as text, without special tokens."""

    def label(self, token: int) -> str:
        """The token on its own."""

    def encode_after(self, tokens: Sequence[int], text: str) -> list[int]:
        """The ids that spell `text` when they follow `tokens`."""


class Processors(Protocol):
    """What a checkpoint does to its logits, beyond the sampling options."""

    def scores(self, logits: Floats, prefix: Sequence[int]) -> Floats:
        """The logits after penalties and bans, the repetition penalty among them."""

    def filtered(self, scores: Floats, temperature: float) -> Floats | None:
        """The scores to sample from; or None if top-k, top-p and min-p are the only filters."""


def feed(model: CachedModel, tokens: Sequence[int], keep: int, cancel: Flag) -> Floats:
    """Feed a model whatever its cache lacks of `tokens`, and return the last `keep` rows of logits."""
    while True:
        if cancel.is_set():
            raise Cancelled
        lacking = tokens[model.length :]
        if len(lacking) <= max(CHUNK, keep):
            return model.extend(lacking, keep)
        model.extend(lacking[: min(CHUNK, len(lacking) - keep)], 1)
