"""Ways to learn a draft's rounds on one prompt. Each follows the target's text, a stretch at a time."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from specviz.decoding.clock import perf_counter
from specviz.decoding.drafters import Kind
from specviz.decoding.drafters.base import Ask, Guesses, Outcome, Wrapper
from specviz.decoding.interfaces import CachedModel, Floats, feed
from specviz.decoding.loop import Loop
from specviz.decoding.randomness import Draws, Noise
from specviz.decoding.rules import rule_for
from specviz.decoding.rules.match import Coupled, Greedy, Match
from specviz.decoding.rules.rejection import Rejection
from specviz.decoding.sampling import ROOT, Prediction, Sampler, excess, normalised
from specviz.decoding.steps import TargetPass
from specviz.sweep.running.timing import Timing
from specviz.sweep.tally import Offer, counted_rounds, derive
from specviz.sweep.trail import Miss, Trail, walked
from specviz.sweep.updates import Method, Score
from specviz.trace.events import Committed

Label = Callable[[int], str]


def timed_prefill(model: CachedModel, prompt: Sequence[int], cancel: threading.Event) -> float:
    """Read the prompt as a live run does. Returns the seconds."""
    if not 1 < len(prompt) <= (model.context or len(prompt)):
        return 0.0
    started = perf_counter()
    feed(model, prompt[:-1], 1, cancel)
    seconds = perf_counter() - started
    model.rewind(model.length)
    return seconds


def method_for(kind: Kind, dtype: str) -> Method:
    if kind.scoring == "plain":
        return "exact"
    # A plugin's guesses may depend on k or on earlier rounds, and a subclass may judge in any way.
    rule = type(rule_for(kind.settings))
    if kind.settings.min_confidence or kind.branches or kind.scoring == "live":
        return "live"
    if rule in (Greedy, Match, Coupled):
        return "exact" if dtype in ("float32", "float64") else "derived"
    return "estimate" if rule is Rejection else "live"


@dataclass(frozen=True)
class Stretch:
    tokens: Sequence[int]
    """The prompt and the text so far."""
    start: int
    """Where the new stretch begins."""
    predictions: Sequence[Prediction]
    """The target's, for each token of the stretch. Empty unless an estimate needs them."""


class Scorer:
    """For plain decoding, and the base of the rest."""

    def __init__(self, name: str, loop: Loop, ks: Sequence[int], timing: Timing, label: Label) -> None:
        self.loop, self.ks, self.timing, self.label = loop, ks, timing, cache(label)
        self.name = name
        self.reading = 0.0
        """The time that the draft took to read the prompt."""
        self.prompt_length = len(loop.text.tokens)
        self._end = self.prompt_length + loop.text.room

    def follow(self, stretch: Stretch) -> None:
        pass

    def time_passes(self) -> Sequence[tuple[str, float]]:
        """A `DraftProbe`."""
        return ()

    def scores(self, tokens: Sequence[int]) -> dict[int, Score]:
        (offers, guesses), new = self.offers(tokens), tokens[self.prompt_length :]
        return {k: Score(derive(offers, k).listed(), walked(guesses, new, k, self.label)) for k in self.ks}

    def offers(self, tokens: Sequence[int]) -> tuple[Sequence[Offer], Sequence[Sequence[int]]]:
        """For a round that starts at each new token: its offer, and its guesses up to the first wrong one."""
        count = len(tokens) - self.prompt_length
        return [(0, ())] * count, [()] * count

    def limit(self, position: int) -> int:
        """The most guesses in a round that starts here, as in `Loop.round`."""
        room = self.loop.drafter.room(position)
        return min(max(self.ks), self._end - position - 1, max(self.ks) if room is None else room)

    def noise(self, position: int, node: int = 0) -> Noise:
        return self.loop.rule.draft_noise(Draws(self.loop.settings.seed, 0, position), node)


class ModelScorer(Scorer):
    """One pass over a stretch gives the draft's guess at each of its tokens.

    A live draft goes on from its own wrong guess, but nothing after that is judged, and a model always
    fills its limit. So the guesses along the target's text decide every count.
    """

    def __init__(self, name: str, loop: Loop, ks: Sequence[int], timing: Timing, label: Label) -> None:
        super().__init__(name, loop, ks, timing, label)
        assert loop.drafter.model
        self._model: CachedModel = loop.drafter.model
        self._sampler = Sampler(loop.settings, "draft", loop.sampler.processors)
        self._chances: list[float] = []
        self._guesses: list[int] = []
        self._luck = np.random.default_rng([loop.settings.seed, *loop.text.tokens])
        self.reading = timed_prefill(self._model, loop.text.tokens, loop.cancel)

    def follow(self, stretch: Stretch) -> None:
        tokens, start, model = stretch.tokens, stretch.start, self._model
        end = min(len(tokens), model.context + 1) if model.context else len(tokens)
        if end <= start:
            return
        logits = feed(model, tokens[: end - 1], end - start, self.loop.cancel)
        model.rewind(model.length)
        for position, row in enumerate(logits, start):
            own = self._sampler.predict(row, tokens[:position])
            if stretch.predictions:
                target_probs = stretch.predictions[position - start].probs
                self._chances.append(min(1.0, float(np.minimum(target_probs, own.probs).sum())))
                self._guesses.append(self._guess_behind(tokens[position], target_probs, own.probs))
            else:
                self._guesses.append(own.sample(self.noise(position)))
                self._chances.append(float(self._guesses[-1] == tokens[position]))

    def _guess_behind(self, token: int, target_probs: Floats, draft_probs: Floats) -> int:
        """Draw the guess that rejection sampling had, given that it wrote this token.

        The token was the guess itself with chance min(1, q/p). If not, the guess came from max(0, q − p).
        """
        surplus = excess(draft_probs, target_probs)
        if self._luck.random() * target_probs[token] < draft_probs[token] or not surplus.any():
            return token
        return int(self._luck.choice(len(surplus), p=normalised(surplus.astype(np.float64))))

    def offers(self, tokens: Sequence[int]) -> tuple[Sequence[Offer], Sequence[Sequence[int]]]:
        limits = [*enumerate(map(self.limit, range(self.prompt_length, len(tokens))))]
        offers = [(limit, self._chances[at : at + limit]) for at, limit in limits]
        return offers, [self._guesses[at : at + limit] for at, limit in limits]

    def time_passes(self) -> Sequence[tuple[str, float]]:
        model, length, tokens = self._model, self._model.length, self.loop.text.tokens
        if model.context and length + 2 > model.context:
            return ()

        def guess(fed: int) -> float:
            started = perf_counter()
            logits = model.extend([tokens[-1]] * fed, 1)[0]
            self._sampler.predict(logits, tokens).sample(self.noise(length))
            seconds = perf_counter() - started
            model.rewind(length)
            return seconds

        # In a round, a pass over two tokens can only be the first.
        return [("catch_up", guess(2)), ("per_guess", guess(1)), ("per_guess", guess(1))]


class LookupScorer(Scorer):
    """Asks at every token, since how many guesses lookup has depends on where the round starts.

    Its q is one-hot, so under `rejection` a guess x is kept with chance Σ min(p, q) = p(x). That is also
    the chance that the target's own sample is x, so comparing the two estimates it without bias.
    """

    def offers(self, tokens: Sequence[int]) -> tuple[Sequence[Offer], Sequence[Sequence[int]]]:
        offers: list[Offer] = []
        offered = []
        started = perf_counter()
        for at in range(self.prompt_length, len(tokens)):
            ask = Ask(
                tokens[:at], self.limit(at), self._end - at - 1, partial(self.noise, at), self.loop.cancel
            )
            guesses = [guess.token for each in self.loop.drafter.propose(ask) for guess in each.proposals]
            pairs = zip(guesses, tokens[at : at + len(guesses)], strict=False)
            offers.append((len(guesses), [float(guess == token) for guess, token in pairs]))
            offered.append(guesses)
        self.timing.draft(self.name, "per_round", (perf_counter() - started) / len(offers))
        return offers, offered


class LiveScorer(Scorer):
    """Runs the real loop for each k."""

    def __init__(
        self,
        name: str,
        loop: Loop,
        ks: Sequence[int],
        timing: Timing,
        label: Label,
        start: Callable[[int], Loop],
    ) -> None:
        super().__init__(name, loop, ks, timing, label)
        self._start = start

    def scores(self, tokens: Sequence[int]) -> dict[int, Score]:
        return {k: self._run(self._start(k), tokens) for k in self.ks}

    def _run(self, loop: Loop, plain: Sequence[int]) -> Score:
        drafter, rounds, fates = _Timed(loop.drafter), [], ""
        pieces: list[str] = []
        misses: list[Miss] = []
        for step in replace(loop, drafter=drafter).steps():
            if isinstance(step, TargetPass) and step.ruling:
                tree, judged = step.tree, max(map(step.tree.depth, step.ruling.nodes), default=0)
            elif isinstance(step, Committed):
                rounds.append((len(tree), min(judged, len(step.tokens)), len(step.path), len(step.tokens)))
                fates += "a" * len(step.path) + (step.origin or "")[:1]
                pieces += step.pieces
                if step.origin == "correction":
                    guesses = tree.tokens(tree.children(step.path[-1] if step.path else ROOT))
                    misses.append((self.label(guesses[0]) if guesses else None, self.label(step.tokens[-1])))
        tally = counted_rounds(rounds, loop.settings.k)
        self.timing.widen(tally.k + 1)
        self.reading = drafter.reading
        self.timing.draft(self.name, loop.settings.k, drafter.seconds / float(tally.rounds))
        own = None if loop.text.tokens == plain else tuple(pieces)
        return Score(tally.listed(), Trail(fates, tuple(misses), own))


class _Timed(Wrapper):
    seconds = reading = 0.0

    def read(self, tokens: Sequence[int], states: Floats | None, cancel: threading.Event) -> None:
        started = perf_counter()
        self.inner.read(tokens, states, cancel)
        self.reading = perf_counter() - started

    def propose(self, ask: Ask) -> Iterator[Guesses]:
        started = perf_counter()
        guesses = list(self.inner.propose(ask))
        self.seconds += perf_counter() - started
        return iter(guesses)

    def hear(self, outcome: Outcome) -> None:
        started = perf_counter()
        self.inner.hear(outcome)
        self.seconds += perf_counter() - started
