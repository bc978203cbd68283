"""A sweep in specviz's own engine: the target writes each text once, and every draft is scored along it."""

import threading
from collections.abc import Iterator, Mapping, Sequence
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
from specviz.sweep.recipes import DraftFacts, family_named
from specviz.sweep.running.agenda import (
    Advance,
    Agenda,
    Task,
    Tell,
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
_TOKENS_BETWEEN_REPORTS = 8


class LoadedDraft(Protocol):
    """One draft and the target, with their models loaded."""

    @property
    def settings(self) -> Settings: ...

    @property
    def chat(self) -> bool: ...

    def setup(self, settings: Settings) -> Setup: ...


def sweep(
    lanes: Mapping[str, LoadedDraft], agenda: Agenda, advance: Advance, cancel: threading.Event
) -> Iterator[Update]:
    """Does the agenda's work. The `lanes` go by their drafts' names, and differ only in their drafts."""
    most_guesses = max((_most_guesses(lane.settings, agenda.ks) for lane in lanes.values()), default=0)
    timing = Timing(most_guesses, agenda.timed)
    infos: dict[str, DraftInfo] = {}

    def sweep_prompt(task: Task, tell: Tell) -> Iterator[Update]:
        needed = {name: lanes[name] for name in task.drafts}
        setups = {name: lane.setup(task.prompt.asked_with(lane.settings)) for name, lane in needed.items()}
        for setup in setups.values():
            yield from map(Warned, setup.warnings)
        for name, lane in needed.items():
            if name not in infos:
                infos[name] = _info(lane.settings, setups[name], agenda.ks)
        run = _PromptRun(needed, setups, task, agenda.ks, timing, tell, cancel)
        yield Began(
            drafts=dict(infos),
            rule=rule_for(run.settings).info,
            device=run.setup.device,
            dtype=run.setup.dtype,
            machine=this_machine(),
            target=run.setup.target.info,
        )
        swept = run.run()
        for name, reason in run.failures.items():
            yield Failed(name, reason)
        yield timing.update(agenda.drafts)
        if swept.scores:
            yield swept

    chat = all(lane.chat for lane in lanes.values())
    return work_through(agenda, sweep_prompt, advance, cancel, chat=chat)


def _most_guesses(settings: Settings, ks: Sequence[int]) -> int:
    if settings.draft == NO_DRAFT:
        return 0
    shape = parse_shape(settings.tree)
    return shape.nodes if shape else max(ks)


def _info(settings: Settings, setup: Setup, ks: Sequence[int]) -> DraftInfo:
    kind = kind_in(settings, setup)
    settings = untrusting(settings)
    facts = DraftFacts(draft=settings.draft, family=family_named(kind.family), traits=setup.traits)
    return DraftInfo(
        method=method_for(kind, setup.dtype),
        settings=settings,
        recipes={k: facts.recipes(settings, k, rule_for(settings).info) for k in ks},
        model=kind.info(setup),
        host_bound=setup.traits.host_bound,
        facts=facts,
    )


@dataclass
class _PromptRun:
    """Sweeps one prompt. A fault of the target's is raised, and a draft's fault ends only that draft."""

    lanes: Mapping[str, LoadedDraft]
    setups: Mapping[str, Setup]
    task: Task
    ks: Sequence[int]
    timing: Timing
    tell: Tell
    cancel: threading.Event
    failures: dict[str, str] = field(default_factory=dict)
    """The reason why each failed draft failed."""
    _scorers: dict[str, Scorer] = field(default_factory=dict)
    _pieces: list[str] = field(default_factory=list)
    """The text of each token of the answer so far."""
    _keeps_predictions: bool = False
    _step_seconds: float = 0
    """The time of a plain step, just after the prompt was read."""

    def __post_init__(self) -> None:
        # Every lane has the same target and sampling, so the first stands for all.
        first = self.task.drafts[0]
        self.settings = self.lanes[first].settings
        self.setup = self.setups[first]

    def run(self) -> Swept:
        text = make_text(self.settings, self.setup)
        prompt_ids = self.setup.prompt_ids
        kinds = {name: kind_in(lane.settings, self.setups[name]) for name, lane in self.lanes.items()}
        self._keeps_predictions = any(
            method_for(kind, self.setup.dtype) == "estimate" for kind in kinds.values()
        )

        self.tell("the models read it")
        prefill_seconds = timed_prefill(self.setup.target.model, prompt_ids, self.cancel)
        for name, kind in kinds.items():
            with self._blaming(name):
                self._scorers[name] = self._scorer(name, kind)

        for stretch in self._stretches(text):
            for name in self._not_failed():
                with self._blaming(name):
                    self._scorers[name].follow(stretch)

        scores = {}
        for name in self._not_failed():
            with self._blaming(name):
                scores[name] = self._scores(self._scorers[name], text)

        answer_ids = tuple(text.tokens[len(prompt_ids) :])
        return Swept(
            number=self.task.number,
            prompt=self.task.prompt,
            prompt_tokens=len(prompt_ids),
            token_ids=answer_ids,
            pieces=tuple(self._pieces),
            answer=text.final(),
            scores=scores,
            prefill=prefill_seconds / self._step_seconds,
            repeats=repeats(answer_ids),
        )

    def _scorer(self, name: str, kind: Kind) -> Scorer:
        lane = self.lanes[name]
        setup = self.setups[name]
        settings = self.task.prompt.asked_with(lane.settings)
        loop = make_loop(settings, setup, self.cancel)
        label = setup.vocabulary.label

        def loop_at(k: int) -> Loop:
            self.tell(f"running {name} live at k = {k}")
            return make_loop(replace(settings, k=k), lane.setup(settings), self.cancel)

        draft_weights = setup.draft.info.parameters if setup.draft else None
        if draft_weights and draft_weights == setup.target.info.parameters:
            self.timing.note_twin(name)
        if method_for(kind, setup.dtype) == "live":
            return LiveScorer(name, loop, self.ks, self.timing, label, loop_at)
        if kind.scoring == "in one pass":
            return ModelScorer(name, loop, self.ks, self.timing, label)
        if kind.scoring == "at each token":
            return LookupScorer(name, loop, self.ks, self.timing, label)
        return Scorer(name, loop, self.ks, self.timing, label)

    def _scores(self, scorer: Scorer, text: Text) -> dict[int, Score]:
        scores = scorer.scores(text.tokens)
        # A live scorer knows its prefill only once it has run.
        prefill = round(scorer.prefill_seconds / self._step_seconds, 4)
        return {k: replace(score, prefill=prefill) for k, score in scores.items()}

    def _stretches(self, text: Text) -> Iterator[Stretch]:
        """Yields the target's answer, a stretch at a time. A saved answer is mostly reused."""
        sampler = Sampler(self.settings, "target", self.setup.processors)
        saved = self.task.earlier.token_ids if self.task.earlier else None
        while not text.ending:
            start = len(text.tokens)
            done = len(self._pieces)
            if saved is None:
                predictions = self._write(text, sampler, STRETCH)
            elif done == 0:
                predictions = self._write(text, sampler, REWRITTEN)
            else:
                predictions = self._reuse(text, sampler, saved[done : done + STRETCH])
            if saved is not None:
                same_tokens = tuple(text.tokens[start:]) == saved[done : len(self._pieces)]
                same_end = bool(text.ending) == (len(self._pieces) == len(saved))
                if not (same_tokens and same_end):
                    raise SpecvizError("The target no longer writes the saved text. Have its files changed?")
            yield Stretch(text.tokens, start, predictions)
            # The caller still holds the stretch, and its predictions are large.
            predictions.clear()

    def _write(self, text: Text, sampler: Sampler, count: int) -> list[Prediction]:
        """Writes up to `count` tokens by plain decoding, with the very passes that the loop would make."""
        target = self.setup.target.model
        tokens = text.tokens
        end = len(self._pieces) + count
        probes = {
            name: partial(self._probe, name)
            for name, scorer in self._scorers.items()
            if isinstance(scorer, ModelScorer)
        }
        predictions = []
        while not text.ending and len(self._pieces) < end:
            done = len(self._pieces)
            if done % _TOKENS_BETWEEN_REPORTS == 0:
                self.tell(f"the target writes token {done + 1} of at most {self.settings.max_new_tokens}")
            started = perf_counter()
            logits = feed(target, tokens, 1, self.cancel)[0]
            pass_ended = perf_counter()
            prediction = sampler.predict(logits, tokens)
            noise = Draws(self.settings.seed, 0, len(tokens)).target(0)
            self._pieces += text.commit([prediction.sample(noise)])
            target.rewind(len(tokens) - 1)
            target.take_states()
            ended = perf_counter()
            self.timing.plain_step(target, probes, ended - started, ended - pass_ended)
            if self._keeps_predictions:
                predictions.append(prediction)
        step_seconds = self.timing.end_stretch()
        if not self._step_seconds:
            self._step_seconds = step_seconds
        return predictions

    def _reuse(self, text: Text, sampler: Sampler, saved: Sequence[int]) -> list[Prediction]:
        """Adds saved tokens to the text. The target runs only if an estimate needs its predictions."""
        target = self.setup.target.model
        tokens = text.tokens
        start = len(tokens)
        self._pieces += text.commit(saved)
        predictions = []
        if self._keeps_predictions:
            logits = feed(target, tokens[:-1], len(tokens) - start, self.cancel)
            predictions = [sampler.predict(row, tokens[:at]) for at, row in enumerate(logits, start)]
        target.rewind(target.length)
        return predictions

    def _probe(self, name: str) -> Sequence[tuple[str, float]]:
        if name not in self.failures:
            with self._blaming(name):
                return self._scorers[name].time_passes()
        return ()

    def _not_failed(self) -> list[str]:
        return [name for name in self.lanes if name not in self.failures]

    @contextmanager
    def _blaming(self, name: str) -> Iterator[None]:
        """Turns any error inside it into a failure of this draft."""
        try:
            yield
        except (Cancelled, GpuFailure):
            raise
        except Exception as error:
            self.failures[name] = reason_of(error)
