"""What just happened, in a sentence, with the run's own tokens and numbers."""

from specviz.replay.prose.sentences import DRAFT, TARGET, Phrase, Sentence, token_phrase
from specviz.replay.prose.verdicts import narrate_commit, narrate_verdict
from specviz.replay.prose.wording import counted, duration_text, quoted, short_name
from specviz.replay.replay import PROMPT, Replay
from specviz.replay.rounds import RoundState
from specviz.trace.events import (
    Committed,
    Drafted,
    Event,
    Judged,
    Noted,
    Prefilled,
    Rewound,
    Stopped,
    Verified,
)
from specviz.trace.settings import LAYERS


def narrate(replay: Replay, event: Event | None, state: RoundState) -> Sentence:
    match event:
        case Prefilled():
            return (
                "The ",
                Phrase(event.model, event.model),
                f" reads the prompt but for its last token, and keeps {counted(event.cache, 'position')} "
                f"in its cache so that it need not read them again{_took(replay, event)}.",
            )
        case Drafted():
            return _drafted(replay, event, state)
        case Verified():
            return _verified(replay, event)
        case Judged():
            return narrate_verdict(replay, state.columns[event.node])
        case Committed():
            return narrate_commit(replay, state)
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
        return (
            *narrate_verdict(replay, column),
            " The ",
            TARGET,
            " wrote ",
            token_phrase(replay, column.extra),
            ".",
        )
    return narrate_verdict(replay, column) if column.evidence else narrate_commit(replay, state)


def _introduction(replay: Replay) -> Sentence:
    header = replay.header
    if header.draft is None:
        name = short_name(header.target.name)
        return ("Plain decoding: the ", TARGET, f", {name}, writes one token a pass. Press Step.")
    guesses, who = counted(header.settings.k, "token"), _drafter(replay)
    how = f"guesses {guesses} ahead" if replay.steady_k else f"guesses up to {guesses} ahead"
    if header.draft.kind == "lookup":
        how = f"copies up to {guesses} from earlier in the text"
    return (
        *who,
        f" {how}, and the large ",
        TARGET,
        " model checks the guesses in one pass. Press Step, or the → key, to watch.",
    )


def _drafter(replay: Replay) -> Sentence:
    draft = replay.header.draft
    assert draft
    if draft.kind == "layers":
        return ("The ", DRAFT, f", the target's own first {draft.name.removeprefix(LAYERS)} layers,")
    if draft.kind == "lookup":
        return ("The ", DRAFT, ", a lookup with no model,")
    return ("A small ", DRAFT, " model") if draft.kind == "model" else ("The ", DRAFT, f", {draft.name},")


def _took(replay: Replay, event: Event) -> str:
    return f" ({duration_text(event.seconds)})" if replay.timed else ""


def _drafted(replay: Replay, event: Drafted, state: RoundState) -> Sentence:
    node, context = event.nodes[-1], state.columns[event.nodes[-1].id].context
    last = "the prompt" if context[-1] == PROMPT else quoted(replay.label(context[-1]))
    guess = Phrase(quoted(replay.label(node.token)), "draft")
    sentence: Sentence
    if event.typed:
        return (
            f"Guess {node.id + 1} of {event.limit}: after {last}, you are the ",
            DRAFT,
            ", and guess ",
            guess,
            ".",
        )
    if event.copied:
        matched = "".join(map(replay.label, context[-min(3, event.copied.matched) :]))
        seen = "The prompt's ending" if PROMPT in context[-event.copied.matched :] else quoted(matched)
        sentence = (f"{seen} came up before, followed by ", guess, ", so the ", DRAFT, " copies that.")
    else:
        step = "Pass" if event.fed else "Guess"
        opening = f"{step} {node.id + 1} of {event.limit}: after {last}, the "
        sentence = (opening, DRAFT, " guesses ", guess, f"{_took(replay, event)}.")
    return (*sentence, *_confidence(replay, event))


def _confidence(replay: Replay, event: Drafted) -> Sentence:
    sure, floor = event.confidence, replay.header.settings.min_confidence
    if sure is None:
        return ()
    digits = next((n for n in range(2, 6) if round(sure, n) != round(floor, n)), 2)
    stops = f", under {floor:g}, so it stops here" if sure < floor else ""
    return (f" Its confidence is {sure:.{digits}f}{stops}.",)


def _verified(replay: Replay, event: Verified) -> Sentence:
    took = _took(replay, event)
    if len(event.positions) == 1:
        return ("With no guess to check, one ", TARGET, f" pass scores the next token alone{took}.")
    return (
        "One ",
        TARGET,
        f" pass scores all {len(event.positions)} prefixes at once{took}: a pass predicts the next "
        "token at every position that it reads, not only at the last.",
    )


def _rewound(state: RoundState) -> Sentence:
    drafted = len(state.guesses)
    by_model = any(cache.model == "draft" for cache in state.caches) and not state.columns[0].typed
    chain = by_model and not any(column.branches for column in state.columns)
    drafting = counted(drafted, "draft pass" if chain else "guess")
    passes = f"{drafting} and 1 target pass" if drafted else "1 target pass"
    tally = f" {passes} gave {counted(len(state.committed), 'token')}."
    cuts = {cache.model: cache.dropped for cache in state.caches}
    if not any(cuts.values()):
        return (f"Nothing to rewind: all that is cached is in the text.{tally}",)
    sentence: Sentence = ("The ", TARGET, f"'s cache drops {counted(cuts['target'], 'position')}")
    if "draft" in cuts:
        why = (
            ", since it was never fed its own last guess"
            if chain and cuts["draft"] == cuts["target"] - 1
            else ""
        )
        sentence += (" and the ", DRAFT, f"'s {cuts['draft'] or 'none'}{why}")
    return (*sentence, f".{tally}")
