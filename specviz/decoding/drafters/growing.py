"""Grows a chain or a tree from anything that gives logits, one depth a pass."""

import threading
from collections.abc import Iterator, Sequence

import numpy as np

from specviz.decoding.drafters.base import Ask, Guesses, Outcome, Proposer
from specviz.decoding.interfaces import Branches, CachedModel, Floats, feed
from specviz.decoding.passes import keep_nodes, predict
from specviz.decoding.sampling import ROOT, Proposal, Sampler
from specviz.decoding.setup import Setup
from specviz.decoding.tree import Tree, by_depth, siblings
from specviz.trace.settings import Settings
from specviz.trace.shapes import parse_shape


class Growing(Proposer):
    def __init__(self, cache: CachedModel, settings: Settings, setup: Setup) -> None:
        width = setup.target.model.width
        self._cache = cache if cache.width == width else _Refitted(cache, width)
        self._sampler = Sampler(settings, "draft", setup.processors)
        self._shape = parse_shape(settings.tree)
        self.model, self.branches = self._cache, bool(self._shape)

    def room(self, length: int) -> int | None:
        # The last guess is never fed to the draft, so it needs no position.
        return None if self._cache.context is None else max(0, self._cache.context - length + 1)

    def read(self, tokens: Sequence[int], states: Floats | None, cancel: threading.Event) -> None:
        if tokens and len(tokens) < (self._cache.context or len(tokens) + 1):
            feed(self._cache, tokens, 1, cancel)
            self._cache.rewind(len(tokens))

    def propose(self, ask: Ask) -> Iterator[Guesses]:
        if self._shape and not self._shape.widths:
            yield self._likeliest(ask, self._shape.nodes)
            return
        tree, tips = Tree(), range(ROOT, 0)
        for depth in range(ask.depth):
            predictions = predict(self._cache, self._sampler, ask.text, tree, len(tips), ask.cancel)
            count = self._shape.widths[depth] if self._shape else 1
            level: list[Proposal] = []
            for tip, prediction in zip(tips, predictions, strict=True):
                level += siblings(prediction, count, tip, ask.noise(depth, tree.branch(tip)))
            tips = tree.add(level)
            yield Guesses(level)

    def hear(self, outcome: Outcome) -> None:
        keep_nodes(self._cache, outcome.trunk, outcome.cached_path)

    def _likeliest(self, ask: Ask, size: int) -> Guesses:
        """A node is never likelier than its parent, so only those among the best so far need a pass."""
        tree, tips, chances, passes = Tree(), range(ROOT, 0), {ROOT: 1.0}, 0
        kept: list[int] = []
        while tips and passes < ask.depth:
            predictions = predict(self._cache, self._sampler, ask.text, tree, len(tips), ask.cancel)
            found = [
                (chances[tip] * float(each.likelihoods[token]), tip, each, token)
                for tip, each in zip(tips, predictions, strict=True)
                for token in each.likeliest(size)
            ]
            rivals = [*(chances[node] for node in kept), *(chance for chance, *_ in found)]
            best = sorted(sorted(range(len(rivals)), key=lambda at: -rivals[at])[:size])
            new = [found[at - len(kept)] for at in best if at >= len(kept)]
            tips = tree.add(Proposal(token, each.picking(token), parent=tip) for _, tip, each, token in new)
            chances |= {node: chance for node, (chance, *_) in zip(tips, new, strict=True)}
            kept, passes = [*(kept[at] for at in best if at < len(kept)), *tips], passes + 1
        keep_nodes(self._cache, len(ask.text), kept)
        return Guesses([guess for level in by_depth(tree, kept) for guess in level], passes)


class _Refitted(CachedModel):
    """A draft whose logits are cut or padded to the target's width (Qwen pads its sizes differently)."""

    def __init__(self, model: CachedModel, width: int) -> None:
        self._model, self.width, self.context = model, width, model.context

    @property
    def length(self) -> int:
        return self._model.length

    def extend(self, tokens: Sequence[int], keep: int) -> Floats:
        return self._fitted(self._model.extend(self._known(tokens), keep))

    def extend_tree(self, tokens: Sequence[int], keep: int, branches: Branches) -> Floats:
        return self._fitted(self._model.extend_tree(self._known(tokens), keep, branches))

    def move(self, slots: Sequence[int], to: int) -> None:
        self._model.move(slots, to)

    def rewind(self, length: int) -> None:
        self._model.rewind(length)

    def _known(self, tokens: Sequence[int]) -> list[int]:
        """Any stand-in will do for an id that the draft lacks: a worse guess costs time only."""
        return [token if token < self._model.width else 0 for token in tokens]

    def _fitted(self, logits: Floats) -> Floats:
        fitted = np.full((len(logits), self.width), -np.inf, dtype=logits.dtype)
        fitted[:, : self._model.width] = logits[:, : self.width]
        return fitted
