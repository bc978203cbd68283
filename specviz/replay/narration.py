"""What just happened, in a sentence, with the run's own tokens and numbers."""


from specviz.replay.replay import PROMPT, Replay
from specviz.replay.rounds import RoundState
from specviz.replay.sentences import DRAFT, TARGET, Phrase, Sentence, token_phrase
from specviz.replay.verdicts import narrate_commit, narrate_verdict
from specviz.replay.wording import counted, duration_text, quoted, short_name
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
    return (
        "A small ",
        DRAFT,
        f" model guesses {counted(header.settings.k, 'token')} ahead, and the large ",
        TARGET,
        " model checks the guesses in one pass. Press Step, or the → key, to watch.",
    )


def _drafted(replay: Replay, event: Drafted, state: RoundState) -> Sentence:
    node, context = event.nodes[-1], state.columns[event.nodes[-1].id].context
    last = "the prompt" if context[-1] == PROMPT else quoted(replay.label(context[-1]))
    return (
        f"Pass {node.id + 1} of {event.limit}: after {last}, the ",
        DRAFT,
        " guesses ",
        Phrase(quoted(replay.label(node.token)), "draft"),
        f" ({duration_text(event.seconds)}).",
    )


def _verified(event: Verified) -> Sentence:
    took = duration_text(event.seconds)
    if len(event.positions) == 1:
        return ("With no guess to check, one ", TARGET, f" pass scores the next token alone ({took}).")
    return (
        "One ",
        TARGET,
        f" pass scores all {len(event.positions)} prefixes at once ({took}): a pass predicts the next "
        "token at every position that it reads, not only at the last.",
    )


def _rewound(state: RoundState) -> Sentence:
    drafted = len(state.guesses)
    passes = f"{counted(drafted, 'draft pass')} and 1 target pass" if drafted else "1 target pass"
    tally = f" {passes} gave {counted(len(state.committed), 'token')}."
    cuts = {cache.model: cache.dropped for cache in state.caches}
    if not any(cuts.values()):
        return (f"Nothing to rewind: all that is cached is in the text.{tally}",)
    sentence: Sentence = ("The ", TARGET, f"'s cache drops {counted(cuts['target'], 'position')}")
    if "draft" in cuts:
        why = ", since it was never fed its own last guess" if cuts["draft"] == cuts["target"] - 1 else ""
        sentence += (" and the ", DRAFT, f"'s {cuts['draft'] or 'none'}{why}")
    return (*sentence, f".{tally}")
