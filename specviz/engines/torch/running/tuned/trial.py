"""Holds a fixed-shape pass against the stock one: it must give the same logits, and be no slower."""

from functools import cached_property
from typing import Any

import numpy as np
import torch

from specviz.decoding.interfaces import CachedModel, Floats
from specviz.engines.torch.running import rope
from specviz.engines.torch.running.cached import TransformersModel
from specviz.engines.torch.running.fixed.network import Unsuited
from specviz.engines.torch.running.rounding import logit_errors, rounding_otherwise
from specviz.engines.torch.running.tuned import checks

_SHORT_TEXT, _LONG_TEXT = 6, 56
"""In half precision, a wrong rotation shows above the rounding only between tokens that are far apart."""
_LATER_POSITIONS = 8
"""Room in the context for the passes that follow that text."""
_OVER_ROUNDING = 2.5
"""On SmolLM2, correct passes differ by about the rounding. Rotations a tenth off differ by four times it."""


class Trial:
    def __init__(self, module: Any) -> None:
        self._module = module
        self._stock = TransformersModel(module, None)
        self._eps = torch.finfo(module.dtype).eps
        self._half = module.dtype.itemsize == 2
        length = _LONG_TEXT if self._half else _SHORT_TEXT
        if context := rope.context(module.config):
            length = max(_SHORT_TEXT, min(length, context - _LATER_POSITIONS))
        # A vocabulary's ends hold unused tokens, which all look alike.
        width = self._stock.width
        self._tokens: list[int] = (
            np.random.default_rng(0).integers(width // 16, width * 5 // 8, length).tolist()
        )

    def prove(self, ours: CachedModel) -> None:
        """Raise `Unsuited` if the pass gives other logits, or is slower."""
        if not self._agrees(self._exercise(ours)):
            raise Unsuited("it gave other logits")
        # A large model's pass is all reading, so there the two tie. Ours still seldom copies its cache.
        if not checks.is_faster(lambda: ours.extend([0], 1), lambda: self._stock.extend([0], 1), 1.15):
            raise Unsuited("it is slower")

    def _agrees(self, logits: Floats) -> bool:
        """No logit may be far off. In half precision that is a loose test, so most must be close too."""
        ours = torch.from_numpy(logits)
        stock = torch.from_numpy(self._expected)
        if not checks.agrees(ours, stock, self._module.dtype, max(1e-4, 32 * self._eps)):
            return False
        if not self._half:
            return True
        error = self._typical_error(logits)
        return error <= 3 * self._eps or error <= _OVER_ROUNDING * self._rounding

    @cached_property
    def _expected(self) -> Floats:
        return self._exercise(self._stock)

    @cached_property
    def _rounding(self) -> float:
        """The typical error that rounding alone causes in this model."""
        with rounding_otherwise(self._module):
            logits = self._exercise(TransformersModel(self._module, None))
        return self._typical_error(logits)

    def _typical_error(self, logits: Floats) -> float:
        return float(np.median(logit_errors(logits, self._expected, self._eps)))

    def _exercise(self, model: CachedModel) -> Floats:
        """Return the logits of passes of several lengths, with a rewind between them."""
        tokens = self._tokens
        logits = [model.extend(tokens, len(tokens) // 2), model.extend(tokens[1:6], 5)]
        model.rewind(len(tokens) + 1)
        logits.append(model.extend(tokens[:1], 1))
        return np.concatenate(logits)
