"""Table-driven models, which run the real loop without torch."""

import threading
import zlib

import numpy as np

from specviz.decoding.run import Player, Setup, start_run
from specviz.replay.replay import Replay
from specviz.replay.report import report
from specviz.trace.header import ModelInfo
from specviz.trace.settings import Settings


class TableModel:
    """Answers from its cache alone, so a wrong rewind gives wrong logits."""

    def __init__(self, logits_after, context=None):
        self.logits_after = logits_after
        self.context = context
        self.width = len(logits_after([0]))
        self.cache = []
        self.passes = []

    @property
    def length(self):
        return len(self.cache)

    def extend(self, tokens, keep):
        assert 1 <= keep <= len(tokens)
        assert all(0 <= token < self.width for token in tokens)
        self.cache += tokens
        assert self.context is None or self.length <= self.context
        self.passes.append(list(tokens))
        ends = range(self.length - keep + 1, self.length + 1)
        return np.array([self.logits_after(self.cache[:end]) for end in ends], dtype=np.float32)

    def rewind(self, length):
        assert length <= self.length
        del self.cache[length:]


class Words:
    def __init__(self, words=None):
        self.words = words

    def label(self, token):
        return self.words[token] if self.words else f" t{token}"

    def decode(self, tokens):
        return "".join(map(self.label, tokens))


def logs(probs):
    with np.errstate(divide="ignore"):
        return np.log(np.asarray(probs, dtype=float))


def constant(probs):
    return TableModel(lambda _: logs(probs))


def markov(matrix):
    return TableModel(lambda prefix: logs(matrix[prefix[-1]]))


def scripted(text, width=32, context=None):
    """Prefers `text[i]` at position i, whatever came before."""

    def logits_after(prefix):
        logits = np.zeros(width)
        logits[text[min(len(prefix), len(text) - 1)]] = 4
        return logits

    return TableModel(logits_after, context)


def hashed(noise=0.0, width=12, context=None):
    """Logits that depend on the whole prefix. With noise, an imperfect draft for `hashed()`."""

    def logits_after(prefix):
        generator = np.random.default_rng(zlib.crc32(bytes(prefix)))
        return 2 * generator.normal(size=width) + noise * generator.normal(size=width)

    return TableModel(logits_after, context)


def player(model, name):
    return model and Player(model, ModelInfo(name=name, context=model.context, table_driven=True))


def table_setup(target, draft, prompt=(0,), words=None, end=()):
    players = player(target, "table-target"), player(draft, "table-draft")
    return Setup(*players, Words(words), prompt, end, device="cpu", dtype="float32")


def start(target, draft, prompt=(0,), words=None, end=(), cancel=None, **options):
    text = Words(words).decode(prompt)
    settings = Settings(target="t", draft="d", prompt=text, **{"max_new_tokens": 12, **options})
    return start_run(settings, table_setup(target, draft, prompt, words, end), cancel or threading.Event())


def replayed(*arguments, **options):
    run = start(*arguments, **options)
    return Replay(run.header, run.events)


def result(*arguments, **options):
    return report(replayed(*arguments, **options))


WEATHER = ["The", " weather", " is", " nice", " today", " not", " good", "."]


def weather(**options):
    """The draft says "is nice today"; the target says "is not good."."""
    target, draft = scripted([0, 1, 2, 5, 6, 7], 8), scripted([0, 1, 2, 3, 4, 7], 8)
    return replayed(target, draft, (0, 1), WEATHER, **{"k": 3, "max_new_tokens": 4, **options})
