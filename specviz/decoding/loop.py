"""Speculative decoding: draft, verify, judge, commit, rewind."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from threading import Event as Flag

from specviz.decoding.drafters import Drafter
from specviz.decoding.interfaces import CachedModel, feed
from specviz.decoding.randomness import Draws
from specviz.decoding.rules.base import Rule, Ruling
from specviz.decoding.sampling import Prediction, Proposal, Sampler
from specviz.decoding.steps import DraftPass, RoundBegins, Step, TargetPass
from specviz.decoding.text import Text
from specviz.trace.events import Committed, Cut, Judged, Model, Noted, Origin, Prefilled, Rewound
from specviz.trace.settings import Settings


@dataclass(frozen=True)
class Loop:
    settings: Settings
    target: CachedModel
    drafter: Drafter
    rule: Rule
    text: Text
    cancel: Flag
    sampler: Sampler
    """The target's."""
    warnings: Sequence[str]

    def round(self, draws: Draws) -> Iterator[Step]:
        # Draft: guess tokens one after another, leaving room for the one that the target adds.
        limit = min(self.settings.k, self.text.room - 1, self._draft_room())
        noise = partial(self.rule.draft_noise, draws)
        proposals: list[Proposal] = []
        for node, proposal in enumerate(self.drafter.propose(self.text.tokens, limit, noise, self.cancel)):
            proposals.append(proposal)
            yield DraftPass(node, proposal, limit)
        guesses = [proposal.token for proposal in proposals]

        # Verify: one target pass predicts what follows the text, and what follows each guess.
        predictions = self._verify(guesses)

        # Judge: keep guesses up to the first rejection. The target adds one token of its own.
        ruling = yield from self._judge(proposals, predictions, draws)

        # Commit: an end token or a stop string may cut the round's tokens short.
        tokens = [*guesses[: ruling.accepted], ruling.extra]
        pieces = self.text.commit(tokens)
        for node, verdict in enumerate(ruling.verdicts[: len(pieces)]):
            yield Judged(node=node, accepted=verdict.accepted, evidence=verdict.evidence)
        yield Committed(
            path=tuple(range(min(ruling.accepted, len(pieces)))),
            tokens=tuple(tokens[: len(pieces)]),
            origin=_origin(len(guesses), ruling.accepted) if len(pieces) == len(tokens) else None,
            pieces=tuple(pieces),
        )

        # Rewind: the caches keep the text but for its last token, which the next pass feeds.
        yield Rewound(cuts=tuple(self._rewind(len(self.text.tokens) - 1)))

    def steps(self) -> Iterator[Step]:
        """The whole run, until `text.ending` is set."""
        yield from (Noted(message=warning) for warning in self.warnings)
        yield from self._prefill()
        yield from self.rounds(0)

    def rounds(self, first: int) -> Iterator[Step]:
        told = False
        for number in count(first):
            if self.text.ending:
                return
            if self._draft_room() == 0 and not told:
                told = True
                yield Noted(message="The draft's context is full, so the run goes on by plain decoding.")
            draws = Draws(self.settings.seed, number, len(self.text.tokens))
            yield RoundBegins(draws)
            yield from self.round(draws)

    def plain_pass(self, draws: Draws) -> None:
        """Between rounds: do what plain decoding would do here, then undo it. It is there to be timed."""
        self._verify([])[0].sample(draws.target(0))
        self.target.rewind(len(self.text.tokens) - 1)

    def caches(self) -> dict[Model, CachedModel]:
        draft = self.drafter.model
        return {"target": self.target, "draft": draft} if draft else {"target": self.target}

    def _prefill(self) -> Iterator[Prefilled]:
        prompt = self.text.tokens[:-1]
        for name, model in self.caches().items():
            if prompt and len(prompt) < (model.context or len(prompt) + 1):
                feed(model, prompt, 1, self.cancel)
                yield Prefilled(model=name, fed=len(prompt), cache=model.length)

    def _draft_room(self) -> int:
        room = self.drafter.room(len(self.text.tokens))
        return self.settings.k if room is None else room

    def _verify(self, guesses: Sequence[int]) -> list[Prediction]:
        tokens, start = [*self.text.tokens, *guesses], len(self.text.tokens)
        logits = feed(self.target, tokens, len(guesses) + 1, self.cancel)
        return [self.sampler.predict(row, tokens[: start + node]) for node, row in enumerate(logits)]

    def _judge(
        self, proposals: Sequence[Proposal], predictions: Sequence[Prediction], draws: Draws
    ) -> Generator[TargetPass, None, Ruling]:
        try:
            ruling = self.rule.judge(proposals, predictions, draws)
        except Exception:
            # Whoever mends the rule needs to see what it was given.
            yield TargetPass(proposals, predictions, None)
            raise
        yield TargetPass(proposals, predictions, ruling)
        return ruling

    def _rewind(self, length: int) -> Iterator[Cut]:
        for name, model in self.caches().items():
            before = model.length
            model.rewind(min(before, length))
            yield Cut(model=name, before=before, after=model.length)


def _origin(drafted: int, accepted: int) -> Origin:
    if drafted == 0:
        return "plain"
    return "bonus" if accepted == drafted else "correction"
