"""A draft model: a small one, or the first layers of the target."""

from collections.abc import Callable, Iterator, Sequence
from threading import Event as Flag

import numpy as np

from specviz.decoding.interfaces import CachedModel, Floats, feed
from specviz.decoding.randomness import Noise
from specviz.decoding.sampling import Proposal, Sampler


class ModelDrafter:
    """A small model that guesses one token a pass."""

    def __init__(self, model: CachedModel, sampler: Sampler, target_width: int) -> None:
        self.model: CachedModel = model if model.width == target_width else _Refitted(model, target_width)
        self._sampler = sampler

    def room(self, length: int) -> int | None:
        # The last proposal is never fed to the draft, so it needs no position.
        return None if self.model.context is None else max(0, self.model.context - length + 1)

    def propose(
        self, text: Sequence[int], count: int, noise: Callable[[int], Noise], cancel: Flag
    ) -> Iterator[Proposal]:
        tokens = list(text)
        for node in range(count):
            prediction = self._sampler.predict(feed(self.model, tokens, 1, cancel)[0], tokens)
            tokens.append(prediction.sample(noise(node)))
            yield Proposal(tokens[-1], prediction)


class _Refitted:
    """A draft whose logits are cut or padded to the target's width (Qwen pads its sizes differently)."""

    def __init__(self, model: CachedModel, width: int) -> None:
        self._model = model
        self.width = width
        self.context = model.context

    @property
    def length(self) -> int:
        return self._model.length

    def extend(self, tokens: Sequence[int], keep: int) -> Floats:
        # Any stand-in will do for an id that the draft lacks: a worse guess costs time only.
        logits = self._model.extend([token if token < self._model.width else 0 for token in tokens], keep)
        fitted = np.full((keep, self.width), -np.inf, dtype=logits.dtype)
        fitted[:, : self._model.width] = logits[:, : self.width]
        return fitted

    def rewind(self, length: int) -> None:
        self._model.rewind(length)
