"""Turns raw logits into the distribution that is sampled, judged and charted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from specviz.decoding.interfaces import Floats, Processors
from specviz.decoding.randomness import Noise, contenders, highest
from specviz.errors import SpecvizError
from specviz.trace.events import Copy, Model
from specviz.trace.settings import Settings

ROOT = -1
"""The parent of a guess that follows the text."""


def softmax(scores: Floats, temperature: float = 1.0) -> Floats:
    # In place: at 152,000 tokens, each temporary array costs as much as the arithmetic.
    weights = scores.astype(np.float64)
    weights -= scores.max()
    with np.errstate(over="ignore"):
        weights /= temperature
    np.exp(weights, out=weights)
    weights /= weights.sum()
    return weights


def excess(target_probs: Floats, draft_probs: Floats) -> Floats:
    """max(0, p − q): the residual before it is normalised."""
    return np.maximum(target_probs - draft_probs, 0.0)


def normalised(weights: Floats) -> Floats:
    return weights / float(weights.sum())


def _top_k(probs: Floats, count: int) -> Floats:
    floor = np.partition(probs, -count)[-count]
    return normalised(np.where(probs >= floor, probs, 0.0))


def _top_p(probs: Floats, mass: float) -> Floats:
    # Tokens under this bound hold less than 1 − mass between them, so they need no sorting.
    candidates = np.flatnonzero(probs >= (1 - mass) / len(probs) * 0.999)
    ranked = candidates[np.argsort(-probs[candidates], kind="stable")]
    nucleus = ranked[: np.searchsorted(np.cumsum(probs[ranked]), mass) + 1]
    kept = np.zeros_like(probs)
    kept[nucleus] = probs[nucleus]
    return normalised(kept)


class Sampler:
    """One model's sampling options, applied in the order that transformers uses."""

    def __init__(self, settings: Settings, model: Model, processors: Processors | None = None) -> None:
        own = settings.draft_temperature if model == "draft" else None
        self.temperature = settings.temperature if own is None else own
        self._settings = settings
        self._model = model
        self.processors = processors

    def predict(self, logits: Floats, prefix: Sequence[int]) -> "Prediction":
        scores = self.processors.scores(logits, prefix) if self.processors else logits
        if not np.isfinite(scores.max()):
            if np.isfinite(logits.max()):
                raise SpecvizError(
                    "The checkpoint's generation config bans every token here. Run without "
                    "--checkpoint-defaults."
                )
            raise SpecvizError(
                f"The {self._model} model gave NaN or infinite logits. Try the dtype float32 or bfloat16; "
                "if that fails too, its weights are damaged."
            )
        penalty = self._settings.repetition_penalty
        if penalty != 1 and not self.processors:
            seen = np.unique(prefix)
            scores = logits.copy()
            scores[seen] = np.where(scores[seen] < 0, scores[seen] * penalty, scores[seen] / penalty)
        return Prediction(self, logits, scores)

    def probs(self, scores: Floats) -> Floats:
        if self.temperature == 0:
            one_hot = np.zeros(len(scores))
            one_hot[scores.argmax()] = 1.0
            return one_hot
        if self.processors and (kept := self.processors.filtered(scores, self.temperature)) is not None:
            return softmax(kept)
        if not 0 < self._settings.top_k < len(scores):
            return self._filtered(scores)
        among, probs = contenders(scores, self._settings.top_k), np.zeros(len(scores))
        probs[among] = self._filtered(scores[among])
        return probs

    def _filtered(self, scores: Floats) -> Floats:
        settings = self._settings
        probs = softmax(scores, self.temperature)
        if 0 < settings.top_k < len(probs):
            probs = _top_k(probs, settings.top_k)
        if settings.top_p < 1:
            probs = _top_p(probs, settings.top_p)
        if settings.min_p > 0:
            probs = normalised(np.where(probs >= settings.min_p * probs.max(), probs, 0.0))
        return probs


_GREEDY = Sampler(Settings(target="", draft="", prompt="", temperature=0), "draft")


@dataclass(frozen=True, eq=False)
class Prediction:
    """A model's output after one prefix. Probabilities are worked out only if something asks."""

    sampler: Sampler
    logits: Floats
    scores: Floats
    """The logits after penalties and bans."""
    pick: int | None = None
    """Set if this token was picked outright, so that all the mass is on it."""
    ruled_out: tuple[int, ...] = ()
    """The tokens that were drawn before, without replacement."""

    @staticmethod
    def certain(token: int, width: int) -> "Prediction":
        """All the mass on one token, at any temperature: the q of a drafter that has no distribution."""
        logits = np.full(width, -np.inf, dtype=np.float32)
        logits[token] = 0
        return Prediction(_GREEDY, logits, logits)

    @property
    def greedy(self) -> bool:
        return self.sampler.temperature == 0 or self.pick is not None

    @property
    def best(self) -> int:
        return int(self.scores.argmax()) if self.pick is None else self.pick

    @cached_property
    def probs(self) -> Floats:
        if self.pick is not None:
            probs: Floats = np.zeros(len(self.scores))
            probs[self.pick] = 1.0
        else:
            probs = self.sampler.probs(self.scores)
        if self.ruled_out:
            probs[list(self.ruled_out)] = 0
            probs = normalised(probs)
        # The same array is judged and then charted, so a rule must not change it.
        probs.flags.writeable = False
        return probs

    @cached_property
    def raw_probs(self) -> Floats:
        """The softmax of the logits, before any sampling option."""
        return softmax(self.logits)

    @cached_property
    def likelihoods(self) -> Floats:
        """How sure the model is of each token. A greedy q is one-hot, so the softmax stands in."""
        return softmax(self.scores) if self.greedy else self.probs

    def likeliest(self, count: int) -> list[int]:
        return highest(self.scores if self.greedy else np.where(self.probs > 0, self.scores, -np.inf), count)

    def picking(self, token: int) -> "Prediction":
        return Prediction(self.sampler, self.logits, self.scores, pick=token)

    def without(self, tokens: Sequence[int]) -> "Prediction":
        return Prediction(self.sampler, self.logits, self.scores, ruled_out=tuple(tokens)) if tokens else self

    def sample(self, noise: Noise) -> int:
        return self.best if self.greedy else noise.choose(self.probs)


@dataclass(frozen=True)
class Proposal:
    """A drafted token, with the prediction that it was sampled from."""

    token: int
    prediction: Prediction
    confidence: float | None = None
    copied: Copy | None = None
    typed: bool = False
    parent: int = ROOT
