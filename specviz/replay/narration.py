"""What just happened, in a sentence, with the run's own tokens and numbers."""

from dataclasses import dataclass

from specviz.replay.replay import PROMPT, Fate, Replay, Token
from specviz.replay.rounds import Column, RoundState
from specviz.replay.wording import counted, duration_text, quoted, ratio_texts, short_name
from specviz.trace.events import (
    Committed,
    Drafted,
    Event,
    Judged,
    Model,
    Noted,
    Prefilled,
    RatioEvidence,
    Rewound,
    Stopped,
    TokenEvidence,
    Verified,
)


@dataclass(frozen=True)
class Phrase:
    """Words that take the colour of their role in the pictures."""

    text: str
    role: Model | Fate


Sentence = tuple[str | Phrase, ...]
_TARGET, _DRAFT = Phrase("target", "target"), Phrase("draft", "draft")


def narrate(replay: Replay, event: Event | None, state: RoundState) -> Sentence:
    match event:
        case Prefilled():
            return (
                "The ",
                Phrase(event.model, event.model),
                f" reads the prompt but for its last token, and keeps {counted(event.cache, 'position')} "
                f"in its cache so that it need not read them again ({duration_text(event.seconds)}).",
            )
        case Drafted():
            return _drafted(replay, event, state)
        case Verified():
            return _verified(event)
        case Judged():
            return _judged(replay, state.columns[event.node])
        case Committed():
            return _committed(replay, state)
        case Rewound():
            return _rewound(state)
        case Noted():
            return (event.message,)
        case Stopped():
            totals = replay.metrics
            gave = f"{counted(totals.rounds, 'target pass')} gave {counted(totals.tokens, 'token')}."
            return (f"{event.message} In all, {gave}" if totals.rounds else event.message,)
    return _introduction(replay)


def narrate_selection(replay: Replay, state: RoundState, index: int) -> Sentence:
    """The story of one column of a finished round."""
    column = state.columns[index]
    if column.evidence and column.extra:
        return (*_judged(replay, column), " The ", _TARGET, " wrote ", _token(replay, column.extra), ".")
    return _judged(replay, column) if column.evidence else _committed(replay, state)


def _token(replay: Replay, token: Token) -> Phrase:
    return Phrase(quoted(replay.label(token.id)), token.fate)


def _introduction(replay: Replay) -> Sentence:
    header = replay.header
    if header.draft is None:
        name = short_name(header.target.name)
        return ("Plain decoding: the ", _TARGET, f", {name}, writes one token a pass. Press Step.")
    return (
        "A small ",
        _DRAFT,
        f" model guesses {counted(header.settings.k, 'token')} ahead, and the large ",
        _TARGET,
        " model checks the guesses in one pass. Press Step, or the → key, to watch.",
    )


def _drafted(replay: Replay, event: Drafted, state: RoundState) -> Sentence:
    node, context = event.nodes[-1], state.columns[event.nodes[-1].id].context
    last = "the prompt" if context[-1] == PROMPT else quoted(replay.label(context[-1]))
    return (
        f"Pass {node.id + 1} of {event.limit}: after {last}, the ",
        _DRAFT,
        " guesses ",
        Phrase(quoted(replay.label(node.token)), "draft"),
        f" ({duration_text(event.seconds)}).",
    )


def _verified(event: Verified) -> Sentence:
    took = duration_text(event.seconds)
    if len(event.positions) == 1:
        return ("With no guess to check, one ", _TARGET, f" pass scores the next token alone ({took}).")
    return (
        "One ",
        _TARGET,
        f" pass scores all {len(event.positions)} prefixes at once ({took}): a pass predicts the next "
        "token at every position that it reads, not only at the last.",
    )


def _judged(replay: Replay, column: Column) -> Sentence:
    assert column.guess
    guess, evidence = column.guess, column.evidence
    accepted = guess.fate == "accepted"
    opening: Sentence = (Phrase(f"{quoted(replay.label(guess.id))} is {guess.fate}", guess.fate), ": ")
    if isinstance(evidence, TokenEvidence):
        pick = "top choice" if replay.header.settings.temperature == 0 else "own sample"
        if accepted:
            return (*opening, "it is the ", _TARGET, f"'s {pick} too.")
        own = Phrase(quoted(replay.label(evidence.target_token)), "target")
        return (*opening, "the ", _TARGET, f"'s {pick} here is ", own, ".")
    assert isinstance(evidence, RatioEvidence)
    p, q, chance, draw = ratio_texts(evidence)
    if evidence.target_prob >= evidence.draft_prob:
        return (*opening, "the ", _TARGET, f" finds it at least as likely ({p}) as the ", _DRAFT, f" ({q}).")
    side = "below" if accepted else "not below"
    return (
        *opening,
        "the ",
        _TARGET,
        f" gives it {p} and the ",
        _DRAFT,
        f" {q}, so its chance to stay is {chance}. The random draw, {draw}, is {side} that.",
    )


def _committed(replay: Replay, state: RoundState) -> Sentence:
    last = state.committed[-1]
    token = _token(replay, last)
    if last.fate == "plain":
        return ("The ", _TARGET, " adds ", token, ": one pass, one token.")
    if last.fate == "bonus":
        return (
            "Every guess was accepted, and the same ",
            _TARGET,
            " pass has already scored what comes next, so ",
            token,
            " is a free bonus.",
        )
    if last.fate == "accepted":
        return (token, " ends the text, so nothing after it is kept.")
    column = state.columns[last.place.column]
    source = "The target's own token, "
    if column.position and column.position.residual:
        source = "A draw from the residual (where the target wants more than the draft gave), "
    rest = sum(guess.fate == "unjudged" for guess in state.guesses)
    dropped = f" The {counted(rest, 'guess')} after it built on the wrong token and {_be(rest)} dropped."
    return (source, token, ", replaces the rejected guess.", dropped if rest else "")


def _be(count: int) -> str:
    return "is" if count == 1 else "are"


def _rewound(state: RoundState) -> Sentence:
    drafted = len(state.guesses)
    passes = f"{counted(drafted, 'draft pass')} and 1 target pass" if drafted else "1 target pass"
    tally = f" {passes} gave {counted(len(state.committed), 'token')}."
    cuts = {cache.model: cache.dropped for cache in state.caches}
    if not any(cuts.values()):
        return (f"Nothing to rewind: all that is cached is in the text.{tally}",)
    sentence: Sentence = ("The ", _TARGET, f"'s cache drops {counted(cuts['target'], 'position')}")
    if "draft" in cuts:
        why = ", since it was never fed its own last guess" if cuts["draft"] == cuts["target"] - 1 else ""
        sentence += (" and the ", _DRAFT, f"'s {cuts['draft'] or 'none'}{why}")
    return (*sentence, f".{tally}")
