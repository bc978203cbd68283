"""What if: a new run that shares another's first rounds, and then goes its own way."""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from dataclasses import replace as changed
from itertools import chain
from threading import Event as Flag

from msgspec.structs import replace

from specviz.decoding.interfaces import feed
from specviz.decoding.loop import Loop
from specviz.decoding.randomness import Draws, Noise
from specviz.decoding.recorder import Recorder
from specviz.decoding.run import Run, Setup, make_header, make_loop
from specviz.decoding.sampling import Prediction, Proposal
from specviz.decoding.steps import RoundBegins, Step
from specviz.errors import SpecvizError
from specviz.trace.events import Committed, Event, Intervention, Model, Noted, Prefilled, Rewound
from specviz.trace.header import Header, RuleInfo
from specviz.trace.settings import MAX_K, Settings


@dataclass(frozen=True)
class Fork:
    """Where to branch off, and what the user does in the first round after that."""

    header: Header
    events: Sequence[Event]
    """The original's events, up to the start of a round."""
    guess: str = ""
    """Text that stands in for the draft's guesses."""
    draws: Mapping[int, float] = field(default_factory=dict)


def start_fork(fork: Fork, settings: Settings, setup: Setup, cancel: Flag) -> Run:
    """`settings` are the original's, but for the rule and k."""
    original = fork.header
    if tuple(setup.prompt_ids) != original.prompt_ids:
        raise SpecvizError("This target reads the prompt differently from the one that made the run.")
    if original.draft is None and fork.guess:
        raise SpecvizError("Plain decoding has no draft to stand in for. Start a run with a draft.")

    loop, rounds = make_loop(settings, setup, cancel), 0
    for event in fork.events:
        if isinstance(event, Committed):
            loop.text.commit(event.tokens)
            rounds += 1
    if loop.text.ending:
        raise SpecvizError("The text has ended by then. Choose an earlier round.")
    guesses = tuple(setup.vocabulary.encode_after(loop.text.tokens, fork.guess)) if fork.guess else ()
    if len(guesses) > MAX_K:
        raise SpecvizError(f"The guess has {len(guesses)} tokens, and a round holds at most {MAX_K}.")
    if max(*loop.text.tokens, *guesses, 0) >= loop.target.width:
        raise SpecvizError("The text holds a token for which this target has no weights.")
    _refill(loop, fork.events)

    change = Intervention(
        rule_before=original.settings.rule,
        k_before=original.settings.k,
        guesses=guesses,
        draws=dict(fork.draws),
    )
    note = Noted(message=_describe(fork, settings, rounds), intervention=change)
    forked, timed = _Forked(**vars(loop), note=note, first=rounds), bool(original.draft)
    recorder = Recorder(forked, setup.vocabulary, time_plain_passes=timed and setup.time_plain_passes)
    header = make_header(settings, setup, _promise(loop.rule.info, fork, rounds), original.labels)
    recorder.new_labels(chain(original.labels, *(event.labels for event in fork.events)))

    def events() -> Generator[Event, None, None]:
        yield from fork.events
        yield from recorder.events()

    return Run(header, events())


def _refill(loop: Loop, events: Sequence[Event]) -> None:
    """Bring each cache to the length that it had. This is not part of the run, so it is not timed."""
    lengths: dict[Model, int] = {}
    for event in events:
        if isinstance(event, Prefilled):
            lengths[event.model] = event.cache
        elif isinstance(event, Rewound):
            lengths.update({cut.model: cut.after for cut in event.cuts})
    for name, model in loop.caches().items():
        if length := lengths.get(name):
            feed(model, loop.text.tokens[:length], 1, loop.cancel)
            model.rewind(length)


def _promise(rule: RuleInfo, fork: Fork, rounds: int) -> RuleInfo:
    if fork.draws:
        return replace(rule, promise="A draw was set by hand, so the rule's promise is void.", lossless=False)
    if rounds and rule.lossless and not fork.header.rule.lossless:
        return replace(
            rule, promise="The earlier rounds may have left the target's distribution.", lossless=False
        )
    return rule


def _describe(fork: Fork, settings: Settings, rounds: int) -> str:
    before = fork.header.settings
    changes = [
        *([f"you guess {fork.guess!r}"] if fork.guess else []),
        *(f"the draw for guess {node + 1} is {draw:.3g}" for node, draw in sorted(fork.draws.items())),
        *([f"the rule becomes {settings.rule}"] if settings.rule != before.rule else []),
        *([f"k becomes {settings.k}"] if settings.k != before.k else []),
    ]
    return f"What if, in round {rounds + 1}, {' and '.join(changes) or 'nothing changes'}?"


@dataclass(frozen=True)
class _Forked(Loop):
    note: Noted
    first: int

    def steps(self) -> Iterator[Step]:
        change = self.note.intervention
        assert change
        yield self.note
        opening: Loop = self
        if change.guesses:
            typist = _Typist(change.guesses, self)
            opening = changed(self, drafter=typist, settings=replace(self.settings, k=len(change.guesses)))
        draws = Draws(self.settings.seed, self.first, len(self.text.tokens), change.draws)
        yield RoundBegins(draws)
        yield from opening.round(draws)
        yield from self.rounds(self.first + 1)


class _Typist:
    """Implements `Drafter` with the user's guesses. The draft's cache catches up in the next round."""

    def __init__(self, guesses: Sequence[int], loop: Loop) -> None:
        self.model = loop.drafter.model
        self._guesses, self._width = guesses, loop.target.width

    def room(self, length: int) -> None:
        return None

    def propose(
        self, text: Sequence[int], count: int, noise: Callable[[int], Noise], cancel: Flag
    ) -> Iterator[Proposal]:
        for token in self._guesses[:count]:
            yield Proposal(token, Prediction.certain(token, self._width), typed=True)
