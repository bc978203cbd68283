"""Table-driven models, which run the real loop without torch."""

import threading
import zlib

import numpy as np

from specviz.decoding import tables
from specviz.decoding.run import start_run
from specviz.decoding.tables import logs
from specviz.exporting.report import report
from specviz.replay.replay import Replay
from specviz.trace.settings import Settings


class TableModel(tables.TableModel):
    """Also notes each pass, and checks that a real model could have made it."""

    def __init__(self, logits_after, context=None):
        super().__init__(logits_after, context)
        self.passes = []

    def extend(self, tokens, keep):
        assert 1 <= keep <= len(tokens)
        assert all(0 <= token < self.width for token in tokens)
        assert self.context is None or self.length + len(tokens) <= self.context
        self.passes.append(list(tokens))
        return super().extend(tokens, keep).astype(np.float32)

    def rewind(self, length):
        assert length <= self.length
        super().rewind(length)


class Words(tables.Words):
    def __init__(self, words=None):
        super().__init__(words or [f" t{token}" for token in range(256)])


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


def table_setup(target, draft, prompt=(0,), words=None, end=()):
    return tables.table_setup(target, draft, Words(words), prompt, end)


def start(target, draft, prompt=(0,), words=None, end=(), cancel=None, **options):
    """`draft` is a model, None, or the name of a drafter that needs no model."""
    text = Words(words).decode(prompt)
    name, draft = (draft, None) if isinstance(draft, str) else ("d", draft)
    settings = Settings(target="t", draft=name, prompt=text, **{"max_new_tokens": 12, **options})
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
