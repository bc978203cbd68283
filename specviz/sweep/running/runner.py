"""A sweep in specviz's own engine: the target writes each text once, and every draft is scored along it."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from msgspec.structs import replace

from specviz.decoding.clock import perf_counter
from specviz.decoding.drafters import Kind
from specviz.decoding.interfaces import feed
from specviz.decoding.loop import Loop
from specviz.decoding.randomness import Draws
from specviz.decoding.rules import rule_for
from specviz.decoding.run import kind_in, make_loop, make_text
from specviz.decoding.sampling import Prediction, Sampler
from specviz.decoding.setup import Setup
from specviz.decoding.text import Text
from specviz.errors import Cancelled, GpuFailure, SpecvizError
from specviz.sweep.recipes import DraftFacts, family_of
from specviz.sweep.running.agenda import (
    Advance,
    Agenda,
    Task,
    reason_of,
    repeats,
    this_machine,
    work_through,
)
from specviz.sweep.running.scorers import (
    LiveScorer,
    LookupScorer,
    ModelScorer,
    Scorer,
    Stretch,
    method_for,
    timed_prefill,
)
from specviz.sweep.running.timing import Timing
from specviz.sweep.updates import Began, DraftInfo, Failed, Score, Swept, Update, Warned
from specviz.trace.settings import NO_DRAFT, Settings, untrusting
from specviz.trace.shapes import parse_shape

STRETCH = 64
"""The most positions whose logits are held at once: 39 MB for a vocabulary of 152,000."""
REWRITTEN = 8
"""Of a saved answer, the target writes this many tokens again, to time a new draft's passes beside."""


class LoadedDraft(Protocol):
    """One draft with the target, loaded."""

    @property
    def settings(self) -> Settings: ...

    @property
    def chat(self) -> bool: ...

    def setup(self, settings: Settings) -> Setup: ...


def sweep(
    lanes: Mapping[str, LoadedDraft], agenda: Agenda, advance: Advance, cancel: threading.Event
) -> Iterator[Update]:
    """`lanes` differ only in their drafts, and go by their names."""
    shapes = [parse_shape(lane.settings.tree) for lane in lanes.values() if lane.settings.draft != NO_DRAFT]
    most = max((shape.nodes if shape else max(agenda.ks) for shape in shapes), default=0)
    timing, infos = Timing(most, agenda.timed), dict[str, DraftInfo]()

    def turn(task: Task, tell: Callable[[str], None]) -> Iterator[Update]:
        setups = {
            name: lanes[name].setup(task.prompt.asked_with(lanes[name].settings)) for name in task.drafts
        }
        yield from (Warned(warning) for setup in setups.values() for warning in setup.warnings)
        for name in task.drafts:
            if name not in infos:
                infos[name] = _info(lanes[name].settings, setups[name], agenda.ks)
        setup, rule = setups[task.drafts[0]], rule_for(lanes[task.drafts[0]].settings).info
        yield Began(
            drafts=dict(infos),
            rule=rule,
            device=setup.device,
            dtype=setup.dtype,
            machine=this_machine(),
            target=setup.target.info,
        )
        work = _Turn({name: lanes[name] for name in task.drafts}, task, agenda.ks, timing, tell, cancel)
        swept = work.run(setups)
        yield from (Failed(name, reason) for name, reason in work.failures.items())
        yield timing.update(agenda.drafts)
        if swept.scores:
            yield swept

    return work_through(agenda, turn, advance, cancel, chat=all(lane.chat for lane in lanes.values()))


def _info(settings: Settings, setup: Setup, ks: Sequence[int]) -> DraftInfo:
    kind, settings = kind_in(settings, setup), untrusting(settings)
    facts = DraftFacts(draft=settings.draft, family=family_of(kind), traits=setup.traits)
    return DraftInfo(
        method=method_for(kind, setup.dtype),
        settings=settings,
        recipes={k: facts.recipes(settings, k, rule_for(settings).info) for k in ks},
        model=kind.info(setup),
        host_bound=setup.traits.host_bound,
        facts=facts,
    )


@dataclass
class _Turn:
    """One prompt. The target's faults are raised; a draft's end that draft."""

    lanes: Mapping[str, LoadedDraft]
    task: Task
    ks: Sequence[int]
    timing: Timing
    tell: Callable[[str], None]
    cancel: threading.Event
    failures: dict[str, str] = field(default_factory=dict)
    _scorers: dict[str, Scorer] = field(default_factory=dict)
    _step: float = 0
    """The time of a plain step, just after the prompt was read."""

    def run(self, setups: Mapping[str, Setup]) -> Swept:
        settings, setup = next(iter(self.lanes.values())).settings, next(iter(setups.values()))
        text, scorers = make_text(settings, setup), self._scorers
        kinds = {name: kind_in(self.lanes[name].settings, each) for name, each in setups.items()}
        estimated = any(method_for(kind, setup.dtype) == "estimate" for kind in kinds.values())

        self.tell("the models read it")
        prefill = timed_prefill(setup.target.model, setup.prompt_ids, self.cancel)
        for name in self.lanes:
            with self._blaming(name):
                scorers[name] = self._scorer(name, setups[name], kinds[name])
        pieces: list[str] = []
        for stretch in self._stretches(settings, setup, text, pieces, keep=estimated):
            for name in self._going():
                with self._blaming(name):
                    scorers[name].follow(stretch)
        scores: dict[str, dict[int, Score]] = {}
        for name in self._going():
            with self._blaming(name):
                found, reading = scorers[name].scores(text.tokens), scorers[name].reading / self._step
                scores[name] = {k: replace(score, prefill=round(reading, 4)) for k, score in found.items()}
        new = tuple(text.tokens[len(setup.prompt_ids) :])
        return Swept(
            number=self.task.number,
            prompt=self.task.prompt,
            prompt_tokens=len(setup.prompt_ids),
            token_ids=new,
            pieces=tuple(pieces),
            answer=text.final(),
            scores=scores,
            prefill=prefill / self._step,
            repeats=repeats(new),
        )

    def _scorer(self, name: str, setup: Setup, kind: Kind) -> Scorer:
        lane = self.lanes[name]
        settings = self.task.prompt.asked_with(lane.settings)
        parts = name, make_loop(settings, setup, self.cancel), self.ks, self.timing, setup.vocabulary.label

        def start(k: int) -> Loop:
            self.tell(f"running {name} live at k = {k}")
            return make_loop(replace(settings, k=k), lane.setup(settings), self.cancel)

        if setup.draft and (setup.draft.info.parameters or -1) == setup.target.info.parameters:
            self.timing.twin(name)
        if method_for(kind, setup.dtype) == "live":
            return LiveScorer(*parts, start)
        return {"in one pass": ModelScorer, "at each token": LookupScorer}.get(kind.scoring, Scorer)(*parts)

    def _stretches(
        self, settings: Settings, setup: Setup, text: Text, pieces: list[str], *, keep: bool
    ) -> Iterator[Stretch]:
        sampler, tokens = Sampler(settings, "target", setup.processors), text.tokens
        saved = self.task.earlier.token_ids if self.task.earlier else None
        while not text.ending:
            start, done = len(tokens), len(pieces)
            if saved is None:
                predictions = self._write(settings, setup, sampler, text, pieces, STRETCH, keep)
            elif not done:
                predictions = self._write(settings, setup, sampler, text, pieces, REWRITTEN, keep)
            else:
                pieces += text.commit(saved[done : done + STRETCH])
                rows = feed(setup.target.model, tokens[:-1], len(tokens) - start, self.cancel) if keep else ()
                setup.target.model.rewind(setup.target.model.length)
                predictions = [sampler.predict(row, tokens[:at]) for at, row in enumerate(rows, start)]
            if saved is not None and (
                tuple(tokens[start:]) != saved[done : len(pieces)]
                or bool(text.ending) != (len(pieces) == len(saved))
            ):
                raise SpecvizError("The target no longer writes the saved text. Have its files changed?")
            yield Stretch(tokens, start, predictions)
            predictions.clear()

    def _write(
        self,
        settings: Settings,
        setup: Setup,
        sampler: Sampler,
        text: Text,
        pieces: list[str],
        count: int,
        keep: bool,
    ) -> list[Prediction]:
        """Plain decoding, pass for pass as the loop does it."""
        target, tokens, end = setup.target.model, text.tokens, len(pieces) + count
        probes = {n: partial(self._probe, n) for n, s in self._scorers.items() if isinstance(s, ModelScorer)}
        predictions: list[Prediction] = []
        while not text.ending and len(pieces) < end:
            if len(pieces) % 8 == 0:
                self.tell(f"the target writes token {len(pieces) + 1} of at most {settings.max_new_tokens}")
            started = perf_counter()
            logits = feed(target, tokens, 1, self.cancel)[0]
            passed = perf_counter()
            prediction = sampler.predict(logits, tokens)
            pieces += text.commit([prediction.sample(Draws(settings.seed, 0, len(tokens)).target(0))])
            target.rewind(len(tokens) - 1)
            target.take_states()
            ended = perf_counter()
            self.timing.plain_step(target, probes, ended - started, ended - passed)
            predictions += [prediction] * keep
        step = self.timing.settle()
        self._step = self._step or step
        return predictions

    def _probe(self, name: str) -> Sequence[tuple[str, float]]:
        if name not in self.failures:
            with self._blaming(name):
                return self._scorers[name].time_passes()
        return ()

    def _going(self) -> list[str]:
        return [name for name in self.lanes if name not in self.failures]

    @contextmanager
    def _blaming(self, name: str) -> Iterator[None]:
        try:
            yield
        except (Cancelled, GpuFailure):
            raise
        except Exception as error:
            self.failures[name] = reason_of(error)
