"""The narration of a rule's work: why a guess was kept or not, and where the extra token came from."""

from specviz.replay.replay import Replay
from specviz.replay.rounds import Column, RoundState
from specviz.replay.sentences import DRAFT, TARGET, Phrase, Sentence, token_phrase
from specviz.replay.wording import counted, quoted, ratio_texts
from specviz.trace.events import RatioEvidence, TokenEvidence


def narrate_verdict(replay: Replay, column: Column) -> Sentence:
    assert column.guess
    guess, evidence = column.guess, column.evidence
    accepted = guess.fate == "accepted"
    opening: Sentence = (Phrase(f"{quoted(replay.label(guess.id))} is {guess.fate}", guess.fate), ": ")
    if isinstance(evidence, TokenEvidence):
        pick = "top choice" if replay.header.settings.temperature == 0 else "own sample"
        if accepted:
            return (*opening, "it is the ", TARGET, f"'s {pick} too.")
        own = Phrase(quoted(replay.label(evidence.target_token)), "target")
        return (*opening, "the ", TARGET, f"'s {pick} here is ", own, ".")
    assert isinstance(evidence, RatioEvidence)
    p, q, chance, draw = ratio_texts(evidence)
    if evidence.target_prob >= evidence.draft_prob:
        return (*opening, "the ", TARGET, f" finds it at least as likely ({p}) as the ", DRAFT, f" ({q}).")
    side = "below" if accepted else "not below"
    return (
        *opening,
        "the ",
        TARGET,
        f" gives it {p} and the ",
        DRAFT,
        f" {q}, so its chance to stay is {chance}. The random draw, {draw}, is {side} that.",
    )


def narrate_commit(replay: Replay, state: RoundState) -> Sentence:
    last = state.committed[-1]
    token = token_phrase(replay, last)
    if last.fate == "plain":
        return ("The ", TARGET, " adds ", token, ": one pass, one token.")
    if last.fate == "bonus":
        return (
            "Every guess was accepted, and the same ",
            TARGET,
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
