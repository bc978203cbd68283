"""The narration of a rule's work: why a guess was kept or not, and where the extra token came from."""

from specviz.replay.chart import shift_text
from specviz.replay.prose.evidence import block_name, note_text, ordinal, told_apart
from specviz.replay.prose.sentences import DRAFT, TARGET, Phrase, Sentence, token_phrase
from specviz.replay.prose.wording import counted, quoted, ratio_texts
from specviz.replay.replay import Replay
from specviz.replay.rounds import Column, RoundState
from specviz.trace.events import (
    BlockEvidence,
    NoteEvidence,
    RankEvidence,
    RatioEvidence,
    ThresholdEvidence,
    TokenEvidence,
)


def narrate_verdict(replay: Replay, column: Column) -> Sentence:
    assert column.guess
    assert column.evidence
    guess, evidence = column.guess, column.evidence
    accepted = guess.fate == "accepted"
    opening = Phrase(f"{quoted(replay.label(guess.id))} is {guess.fate}", guess.fate)
    match evidence:
        case TokenEvidence():
            reason = _token(replay, evidence, accepted)
        case RatioEvidence():
            reason = _ratio(evidence, accepted)
        case BlockEvidence():
            reason = _block(evidence, guess.place.column + 1)
        case RankEvidence():
            reason = _rank(evidence)
        case ThresholdEvidence():
            reason = _threshold(evidence, accepted)
        case NoteEvidence():
            text = note_text(evidence) or "the rule gave no reason"
            reason = (text if text[-1] in ".!?…" else f"{text}.",)
    return (opening, ": ", *reason, *_shift(replay, column))


def _token(replay: Replay, evidence: TokenEvidence, accepted: bool) -> Sentence:
    pick = "top choice" if replay.header.settings.temperature == 0 else "own sample"
    if accepted:
        return ("it is the ", TARGET, f"'s {pick} too.")
    own = Phrase(quoted(replay.label(evidence.target_token)), "target")
    return ("the ", TARGET, f"'s {pick} here is ", own, ".")


def _ratio(evidence: RatioEvidence, accepted: bool) -> Sentence:
    p, q, chance, draw = ratio_texts(evidence)
    if evidence.target_prob >= evidence.draft_prob:
        return ("the ", TARGET, f" finds it at least as likely ({p}) as the ", DRAFT, f" ({q}).")
    side = "below" if accepted else "not below"
    return (
        "the ",
        TARGET,
        f" gives it {p} and the ",
        DRAFT,
        f" {q}, so its chance to stay is {chance}. The random draw, {draw}, is {side} that.",
    )


def _block(evidence: BlockEvidence, length: int) -> Sentence:
    chance, draw = told_apart(evidence.chance, evidence.draw)
    passed = evidence.draw < evidence.chance
    own = f"the block that ends here {'passes' if passed else 'fails'} (chance {chance}, draw {draw})"
    if length == evidence.kept:
        return (f"{own}, and is the longest that does, so it is kept whole.",)
    if length < evidence.kept:
        link = "and so does a longer one" if passed else "but a longer one passes"
        return (f"{own}, {link}: {block_name(evidence.kept)} are kept together.",)
    if not evidence.longer:
        return (f"{own}, and nothing follows that could save it.",)
    others = (
        "does the longer one" if len(evidence.longer) == 1 else f"do the {len(evidence.longer)} longer ones"
    )
    return (f"{own}, and so {others} that could have saved it.",)


def _rank(evidence: RankEvidence) -> Sentence:
    if evidence.target_prob == 0:
        return ("the ", TARGET, " gives it no chance at all.")
    return (
        "it is the ",
        TARGET,
        f"'s {ordinal(evidence.rank)} choice, and the rule keeps the top {evidence.top:,}.",
    )


def _threshold(evidence: ThresholdEvidence, accepted: bool) -> Sentence:
    p, needed = told_apart(evidence.target_prob, evidence.share * evidence.best_prob)
    side = "which reaches" if accepted else "short of"
    best = f"{evidence.share:g} × its best p, {told_apart(evidence.best_prob, 0)[0]}"
    return ("the ", TARGET, f" gives it {p}, {side} the {needed} needed ({best}).")


def _shift(replay: Replay, column: Column) -> Sentence:
    position, guess = column.position, column.guess
    if position is None or position.shift is None or position.target is None or guess is None:
        return ()
    own = position.target.greedy_token
    if own is not None and own != guess.id and guess.fate == "accepted":
        return (" Lossy: alone, the ", TARGET, " writes ", Phrase(quoted(replay.label(own)), "target"), ".")
    return (
        (f" Lossy: the rule moves this position by {shift_text(position.shift)} from p.",)
        if position.shift
        else ()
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
    elif isinstance(column.evidence, NoteEvidence):
        source = "The rule's choice, "
    elif column.guess and column.guess.id == last.id:
        source = "The target samples for itself, and by chance draws the same token. So "
    rest = sum(guess.fate == "unjudged" for guess in state.guesses)
    dropped = f" The {counted(rest, 'guess')} after it built on the wrong token and {_be(rest)} dropped."
    comma = "," * source.endswith(", ")
    return (source, token, f"{comma} replaces the rejected guess.", dropped if rest else "")


def _be(count: int) -> str:
    return "is" if count == 1 else "are"
