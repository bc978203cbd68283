"""Ways to learn a draft's rounds on one prompt. Each follows the target's text, a stretch at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from threading import Event as Flag
from time import perf_counter

import numpy as np

from specviz.analysis.sweep.tally import Offer, Tally, derive
from specviz.analysis.sweep.timing import Timing
from specviz.analysis.sweep.updates import Method
from specviz.decoding.drafters import Drafter
from specviz.decoding.interfaces import CachedModel, feed
from specviz.decoding.loop import Loop
from specviz.decoding.randomness import Draws, Noise
from specviz.decoding.rules import rule_for
from specviz.decoding.rules.match import Coupled, Greedy, Match
from specviz.decoding.rules.rejection import Rejection
from specviz.decoding.sampling import Prediction, Proposal, Sampler
from specviz.decoding.steps import TargetPass
from specviz.trace.events import Committed
from specviz.trace.settings import LOOKUP, NO_DRAFT, Settings


def method_for(settings: Settings, has_model: bool, dtype: str) -> Method:
    if settings.draft == NO_DRAFT and not has_model:
        return "exact"
    # A plugin's guesses may depend on k or on earlier rounds, and a subclass may judge in any way.
    rule = type(rule_for(settings))
    if settings.min_confidence or not (has_model or settings.draft == LOOKUP):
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

    def __init__(self, name: str, loop: Loop, ks: Sequence[int], timing: Timing) -> None:
        self.loop, self.ks, self.timing = loop, ks, timing
        self.name = name
        self.prompt_length = len(loop.text.tokens)
        self._end = self.prompt_length + loop.text.room

    def follow(self, stretch: Stretch) -> None:
        pass

    def time_passes(self) -> Sequence[tuple[str, float]]:
        """A `DraftProbe`."""
        return ()

    def tallies(self, tokens: Sequence[int]) -> dict[int, Tally]:
        offers = self.offers(tokens)
        return {k: derive(offers, k) for k in self.ks}

    def offers(self, tokens: Sequence[int]) -> list[Offer]:
        return [(0, ())] * (len(tokens) - self.prompt_length)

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

    def __init__(self, name: str, loop: Loop, ks: Sequence[int], timing: Timing) -> None:
        super().__init__(name, loop, ks, timing)
        assert loop.drafter.model
        self._model: CachedModel = loop.drafter.model
        self._sampler = Sampler(loop.settings, "draft", loop.sampler.processors)
        self._chances: list[float] = []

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
                overlap = np.minimum(stretch.predictions[position - start].probs, own.probs).sum()
                self._chances.append(min(1.0, float(overlap)))
            else:
                self._chances.append(float(own.sample(self.noise(position)) == tokens[position]))

    def offers(self, tokens: Sequence[int]) -> list[Offer]:
        limits = map(self.limit, range(self.prompt_length, len(tokens)))
        return [(limit, self._chances[at : at + limit]) for at, limit in enumerate(limits)]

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

    def offers(self, tokens: Sequence[int]) -> list[Offer]:
        offers: list[Offer] = []
        started = perf_counter()
        for at in range(self.prompt_length, len(tokens)):
            noise = partial(self.noise, at)
            proposals = self.loop.drafter.propose(tokens[:at], self.limit(at), noise, self.loop.cancel)
            guesses = [proposal.token for proposal in proposals]
            pairs = zip(guesses, tokens[at : at + len(guesses)], strict=False)
            offers.append((len(guesses), [float(guess == token) for guess, token in pairs]))
        self.timing.draft(self.name, per_round=(perf_counter() - started) / len(offers))
        return offers


class LiveScorer(Scorer):
    """Runs the real loop for each k."""

    def __init__(
        self, name: str, loop: Loop, ks: Sequence[int], timing: Timing, start: Callable[[int], Loop]
    ) -> None:
        super().__init__(name, loop, ks, timing)
        self._start = start

    def tallies(self, tokens: Sequence[int]) -> dict[int, Tally]:
        return {k: self._run(self._start(k)) for k in self.ks}

    def _run(self, loop: Loop) -> Tally:
        tally, drafter = Tally.empty(loop.settings.k), _TimedDrafter(loop.drafter)
        guesses = judged = 0
        for step in replace(loop, drafter=drafter).steps():
            if isinstance(step, TargetPass) and step.ruling:
                guesses, judged = len(step.proposals), len(step.ruling.verdicts)
            elif isinstance(step, Committed):
                tally.rounds[...] += 1
                tally.tokens[...] += len(step.tokens)
                tally.drafted_at[:guesses] += 1
                tally.judged_at[: min(judged, len(step.tokens))] += 1
                tally.accepted_at[: len(step.path)] += 1
        # A live pass's time has its catching up in it already.
        if not drafter.model:
            self.timing.draft(self.name, per_round=drafter.seconds / float(tally.rounds))
        elif tally.drafted:
            self.timing.draft(self.name, per_guess=drafter.seconds / float(tally.drafted))
        return tally


class _TimedDrafter:
    def __init__(self, drafter: Drafter) -> None:
        self.model, self.seconds, self._drafter = drafter.model, 0.0, drafter

    def room(self, length: int) -> int | None:
        return self._drafter.room(length)

    def propose(
        self, text: Sequence[int], count: int, noise: Callable[[int], Noise], cancel: Flag
    ) -> Iterator[Proposal]:
        started = perf_counter()
        proposals = list(self._drafter.propose(text, count, noise, cancel))
        self.seconds += perf_counter() - started
        return iter(proposals)
