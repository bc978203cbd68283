"""The sweep: the target writes each prompt's text once, and every draft is scored along it."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from threading import Event as Flag
from typing import Protocol

import numpy as np
from msgspec.structs import replace

from specviz.analysis.prompts.prompt import Prompt
from specviz.analysis.sweep.scorers import (
    LiveScorer,
    LookupScorer,
    ModelScorer,
    Scorer,
    Stretch,
    method_for,
    timed_prefill,
)
from specviz.analysis.sweep.timing import Timing
from specviz.analysis.sweep.updates import Began, Failed, Method, Skipped, Swept, Update, Warned
from specviz.decoding.clock import perf_counter
from specviz.decoding.drafters import Kind
from specviz.decoding.interfaces import feed
from specviz.decoding.loop import Loop
from specviz.decoding.randomness import Draws
from specviz.decoding.run import kind_in, make_loop, make_text
from specviz.decoding.sampling import Prediction, Sampler
from specviz.decoding.setup import Setup
from specviz.decoding.text import Text
from specviz.errors import Cancelled, SpecvizError, first_line
from specviz.trace.settings import NO_DRAFT, Settings
from specviz.trace.shapes import parse_shape

STRETCH = 64
"""The most positions whose logits are held at once: 39 MB for a vocabulary of 152,000."""
_PHRASE, _REPEATED = 4, 0.4
"""A text repeats itself if this share of its runs of so many tokens have come before."""

_log = logging.getLogger(__name__)
Advance = Callable[[str, int, int], None]
"""Hears what is going on, the prompts done, and how many there are."""


class Entrant(Protocol):
    """One draft with the target, loaded."""

    @property
    def settings(self) -> Settings: ...

    def setup(self, settings: Settings) -> Setup: ...


def sweep(
    lanes: Mapping[str, Entrant | SpecvizError],
    prompts: Sequence[Prompt],
    ks: Sequence[int],
    advance: Advance,
    cancel: Flag,
) -> Iterator[Update]:
    """`lanes` differ only in their drafts, and go by their names. A cancel raises `Cancelled`."""
    yield from (Failed(name, str(lane)) for name, lane in lanes.items() if isinstance(lane, SpecvizError))
    going = {name: lane for name, lane in lanes.items() if not isinstance(lane, SpecvizError)}
    shapes = [parse_shape(lane.settings.tree) for lane in going.values() if lane.settings.draft != NO_DRAFT]
    timing = Timing(max((shape.nodes if shape else max(ks) for shape in shapes), default=0))
    began, warned = False, set[str]()
    for done, prompt in enumerate(prompts):
        if not going:
            return
        if cancel.is_set():
            raise Cancelled

        def tell(doing: str, done: int = done) -> None:
            advance(f"Prompt {done + 1} of {len(prompts)}: {doing}", done, len(prompts))

        turn = _Turn(dict(going), prompt, ks, timing, tell, cancel)
        try:
            setups = {name: lane.setup(prompt.asked_with(lane.settings)) for name, lane in going.items()}
            warnings = dict.fromkeys(warning for setup in setups.values() for warning in setup.warnings)
            yield from (Warned(warning) for warning in warnings if warning not in warned)
            warned.update(warnings)
            result: Swept | Skipped = turn.run(setups)
        except Cancelled:
            raise
        except Exception as error:
            result = Skipped(prompt, _reason(error))
        # The next prompt must not find these caches still in memory.
        setups = {}
        for name, reason in turn.failures.items():
            del going[name]
            yield Failed(name, reason)
        if turn.began and not began:
            began = True
            yield turn.began
        if costs := timing.costs(list(going)):
            yield costs
        if going:
            yield result


@dataclass
class _Turn:
    """One prompt. The target's faults skip the prompt; a draft's end that draft."""

    lanes: Mapping[str, Entrant]
    prompt: Prompt
    ks: Sequence[int]
    timing: Timing
    tell: Callable[[str], None]
    cancel: Flag
    began: Began | None = None
    failures: dict[str, str] = field(default_factory=dict)
    _scorers: dict[str, Scorer] = field(default_factory=dict)
    _step: float = 0
    """The time of a plain step, just after the prompt was read."""

    def run(self, setups: Mapping[str, Setup]) -> Swept:
        settings, setup = next(iter(self.lanes.values())).settings, next(iter(setups.values()))
        text, scorers = make_text(settings, setup), self._scorers
        kinds = {name: kind_in(self.lanes[name].settings, each) for name, each in setups.items()}
        methods = {name: method_for(kind, setup.dtype) for name, kind in kinds.items()}
        self.began = Began(
            methods,
            setup.device,
            setup.dtype,
            {name: kind.settings for name, kind in kinds.items()},
            {name: each.traits for name, each in setups.items()},
            {name: each.checkpoint for name, each in setups.items()},
        )

        self.tell("the models read it")
        prefill = timed_prefill(setup.target.model, setup.prompt_ids, self.cancel)
        for name in self.lanes:
            with self._blaming(name):
                scorers[name] = self._scorer(name, setups[name], kinds[name], methods[name])
        for stretch in self._write(settings, setup, text, keep="estimate" in methods.values()):
            for name in self._sound():
                with self._blaming(name):
                    scorers[name].follow(stretch)
        tallies = {}
        for name in self._sound():
            with self._blaming(name):
                tallies[name] = scorers[name].tallies(text.tokens)
        new = text.tokens[len(setup.prompt_ids) :]
        steps = {name: scorer.reading / self._step for name, scorer in scorers.items()}
        return Swept(self.prompt, np.array(new, np.int32), tallies, prefill / self._step, steps, repeats(new))

    def _scorer(self, name: str, setup: Setup, kind: Kind, method: Method) -> Scorer:
        lane = self.lanes[name]
        settings = self.prompt.asked_with(lane.settings)
        loop = make_loop(settings, setup, self.cancel)

        def start(k: int) -> Loop:
            self.tell(f"running {name} live at k = {k}")
            return make_loop(replace(settings, k=k), lane.setup(settings), self.cancel)

        if setup.draft and (setup.draft.info.parameters or -1) == setup.target.info.parameters:
            self.timing.twins.add(name)
        if method == "live":
            return LiveScorer(name, loop, self.ks, self.timing, start)
        scorer = {"in one pass": ModelScorer, "at each token": LookupScorer}.get(kind.scoring, Scorer)
        return scorer(name, loop, self.ks, self.timing)

    def _write(self, settings: Settings, setup: Setup, text: Text, *, keep: bool) -> Iterator[Stretch]:
        """Plain decoding, pass for pass as the loop does it."""
        target, tokens = setup.target.model, text.tokens
        sampler = Sampler(settings, "target", setup.processors)
        probes = {n: partial(self._probe, n) for n, s in self._scorers.items() if isinstance(s, ModelScorer)}
        predictions: list[Prediction] = []
        while not text.ending:
            start = len(tokens)
            while not text.ending and len(tokens) - start < STRETCH:
                if (written := len(tokens) - len(setup.prompt_ids)) % 8 == 0:
                    self.tell(f"the target writes token {written + 1} of at most {settings.max_new_tokens}")
                started = perf_counter()
                logits = feed(target, tokens, 1, self.cancel)[0]
                passed = perf_counter()
                prediction = sampler.predict(logits, tokens)
                text.commit([prediction.sample(Draws(settings.seed, 0, len(tokens)).target(0))])
                target.rewind(len(tokens) - 1)
                target.take_states()
                ended = perf_counter()
                self.timing.plain_step(target, probes, ended - started, ended - passed)
                predictions += [prediction] * keep
            step = self.timing.settle()
            self._step = self._step or step
            yield Stretch(tokens, start, predictions)
            predictions.clear()

    def _probe(self, name: str) -> Sequence[tuple[str, float]]:
        if name not in self.failures:
            with self._blaming(name):
                return self._scorers[name].time_passes()
        return ()

    def _sound(self) -> list[str]:
        return [name for name in self.lanes if name not in self.failures]

    @contextmanager
    def _blaming(self, name: str) -> Iterator[None]:
        try:
            yield
        except Cancelled:
            raise
        except Exception as error:
            self.failures[name] = _reason(error)


def repeats(tokens: Sequence[int]) -> bool:
    phrases = [tuple(tokens[at : at + _PHRASE]) for at in range(len(tokens) - _PHRASE + 1)]
    return len(phrases) > _PHRASE and len(phrases) - len(set(phrases)) >= _REPEATED * len(phrases)


def _reason(error: Exception) -> str:
    """A plugin or a model's own code can raise anything, and the finished prompts must survive it."""
    if isinstance(error, SpecvizError):
        return str(error)
    _log.debug("A part of the sweep failed", exc_info=True)
    return f"It failed ({type(error).__name__}: {first_line(error)})."
