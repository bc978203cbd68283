"""Turns the loop's steps into events: timed, summarised and labelled."""

from collections.abc import Generator, Iterable
from time import perf_counter

from msgspec.structs import replace

from specviz.decoding.interfaces import Vocabulary
from specviz.decoding.loop import Loop
from specviz.decoding.randomness import Draws
from specviz.decoding.rules.lossy import Lenient
from specviz.decoding.rules.rejection import Rejection
from specviz.decoding.steps import DraftPass, RoundBegins, TargetPass
from specviz.decoding.summary import Summariser
from specviz.errors import Cancelled, SpecvizError, first_line, traceback_text
from specviz.trace.events import (
    Drafted,
    Event,
    Model,
    Node,
    Position,
    Stopped,
    StopReason,
    TokenEvidence,
    Verified,
)


class Recorder:
    def __init__(self, loop: Loop, vocabulary: Vocabulary, *, time_plain_passes: bool) -> None:
        self._time_plain_passes = time_plain_passes
        self._plain_seconds: float | None = None
        self._loop = loop
        self._vocabulary = vocabulary
        self._summariser = Summariser(loop.settings.temperature == 0, isinstance(loop.rule, Rejection))
        self._labelled: set[int] = set()
        self._lengths: dict[Model, int] = dict.fromkeys(loop.caches(), 0)

    def new_labels(self, tokens: Iterable[int]) -> dict[int, str]:
        labels = {t: self._vocabulary.label(t) for t in dict.fromkeys(tokens) if t not in self._labelled}
        self._labelled.update(labels)
        return labels

    def events(self) -> Generator[Event, None, None]:
        """Run the loop. Whatever happens in it, the last event is `Stopped`."""
        ending: tuple[StopReason, str] | None
        details = ""
        try:
            # The clock runs only while the loop does: not while we record, nor while the reader waits.
            started = perf_counter()
            for step in self._loop.steps():
                seconds = perf_counter() - started
                if isinstance(step, RoundBegins):
                    self._plain_seconds = self._time_plain_pass(step.draws)
                    started = perf_counter() - seconds
                    continue
                event = replace(self._event(step), seconds=round(seconds, 7))
                self._lengths = {name: model.length for name, model in self._loop.caches().items()}
                yield event
                started = perf_counter()
            ending = self._loop.text.ending
        except Cancelled:
            ending = "cancelled", "You stopped the run."
        except SpecvizError as error:
            ending, details = (
                ("error", str(error)),
                traceback_text(error.__cause__) if error.__cause__ else "",
            )
        except Exception as error:
            details = traceback_text(error)
            ending = "error", f"The run failed ({type(error).__name__}: {first_line(error)})."
        assert ending
        yield Stopped(reason=ending[0], message=ending[1], text=self._loop.text.final(), details=details)

    def _time_plain_pass(self, draws: Draws) -> float | None:
        """Often at first, for an early figure; then seldom, since each one makes the user wait."""
        if not self._time_plain_passes or (draws.round % 32 and draws.round not in (1, 4, 12)):
            return None
        started = perf_counter()
        self._loop.plain_pass(draws)
        return round(perf_counter() - started, 7) or None

    def _event(self, step: DraftPass | TargetPass | Event) -> Event:
        if isinstance(step, DraftPass):
            return self._drafted(step)
        if isinstance(step, TargetPass):
            return self._verified(step)
        return step

    def _growth(self, name: Model) -> tuple[int, int]:
        model = self._loop.caches().get(name)
        return (model.length - self._lengths[name], model.length) if model else (0, 0)

    def _drafted(self, step: DraftPass) -> Drafted:
        proposal, token = step.proposal, step.proposal.token
        position = self._summariser.position(None, proposal.prediction, [token])
        node = Node(id=step.node, parent=step.node - 1 if step.node else None, token=token, position=position)
        fed, cache = self._growth("draft")
        labels = self.new_labels(position.tokens)
        return Drafted(
            nodes=(node,),
            limit=step.limit,
            fed=fed,
            cache=cache,
            labels=labels,
            confidence=proposal.confidence,
            copied=proposal.copied,
            typed=proposal.typed,
        )

    def _verified(self, step: TargetPass) -> Verified:
        rule, weights = self._loop.rule, [1.0] * len(step.predictions)
        if isinstance(rule, Rejection) and step.ruling:
            weights = rule.weights(step.proposals, step.predictions)
        positions = tuple(self._position(step, node, weight) for node, weight in enumerate(weights))
        fed, cache = self._growth("target")
        labels = self.new_labels(token for position in positions for token in position.tokens)
        return Verified(
            positions=positions, fed=fed, cache=cache, labels=labels, plain_seconds=self._plain_seconds
        )

    def _position(self, step: TargetPass, node: int, weight: float) -> Position:
        proposal = step.proposals[node] if node < len(step.proposals) else None
        keep = [proposal.token] if proposal else []
        for verdict in step.ruling.verdicts[node : node + 1] if step.ruling else ():
            if isinstance(verdict.evidence, TokenEvidence):
                keep.append(verdict.evidence.target_token)
        if step.ruling and node == step.ruling.accepted:
            keep.append(step.ruling.extra)
        rule, target, draft = (
            self._loop.rule,
            step.predictions[node],
            proposal.prediction if proposal else None,
        )
        emitted = rule.emitted(target, draft) if draft and step.ruling and isinstance(rule, Lenient) else None
        return self._summariser.position(target, draft, keep, weight=weight, emitted=emitted)
