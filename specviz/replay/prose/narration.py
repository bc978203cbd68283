"""What just happened, in a sentence, with the run's own tokens and numbers."""

from specviz.replay.prose.sentences import DRAFT, TARGET, Phrase, Sentence, token_phrase
from specviz.replay.prose.served import narrate_served
from specviz.replay.prose.verdicts import narrate_commit, narrate_verdict
from specviz.replay.prose.wording import counted, first_layers, short_name, spoken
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


def narrate(replay: Replay, event: Event | None, state: RoundState) -> Sentence:
    if replay.header.server and (sentence := narrate_served(replay, event, state)):
        return sentence
    match event:
        case Prefilled():
            return _prefilled(replay, event)
        case Drafted():
            return _drafted(replay, event, state)
        case Verified():
            return _verified(state)
        case Judged():
            return narrate_verdict(replay, state.columns[state.focus], state)
        case Committed():
            return narrate_commit(replay, state)
        case Rewound():
            return _rewound(replay, state)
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
        return ("Plain decoding: the ", TARGET, f", {name}, writes one token a pass. Press → to watch.")
    guesses, who = counted(header.settings.k, "token"), _drafter(replay)
    how = f"guesses {guesses} ahead" if replay.steady_k else f"guesses up to {guesses} ahead"
    if header.k is None:
        how = "guesses some tokens ahead"
    elif header.settings.tree:
        how = f"guesses a tree of tokens, up to {header.settings.k} ahead"
    elif header.draft.kind == "lookup":
        how = f"copies up to {guesses} from earlier in the text"
    return (
        *who,
        f" {how}, and the large ",
        TARGET,
        " model checks them all in one pass. Press → to watch.",
    )


def _drafter(replay: Replay) -> Sentence:
    draft = replay.header.draft
    assert draft
    if draft.words:
        return ("The ", DRAFT, f", {draft.words},")
    if draft.kind == "server":
        return ("The server's ", DRAFT)
    if draft.kind == "layers":
        return ("The ", DRAFT, f", the target's own {first_layers(draft.name)},")
    if draft.kind == "lookup":
        return ("The ", DRAFT, ", a lookup with no model,")
    return ("A small ", DRAFT, " model") if draft.kind == "model" else ("The ", DRAFT, f", {draft.name},")


def _prefilled(replay: Replay, event: Prefilled) -> Sentence:
    model = Phrase(event.model, event.model)
    if event is not next(each for each in replay.events if isinstance(each, Prefilled)):
        return ("Then the ", model, " reads the prompt too, and keeps notes on it in a cache of its own.")
    notes = " reads the prompt and keeps notes on it in its cache, so that it need not read it again."
    return ("First the ", model, notes)


def _matched(replay: Replay, context: tuple[int, ...], length: int) -> str:
    """The last few of the tokens that a lookup found earlier in the text."""
    tokens = context[-min(3, length) :]
    text = "".join(replay.label(token) for token in tokens if token != PROMPT)
    if PROMPT not in tokens:
        return spoken(text)
    return f"the prompt's ending with {spoken(text)}" if text else "the prompt's ending"


def _drafted(replay: Replay, event: Drafted, state: RoundState) -> Sentence:
    node, context = event.nodes[-1], state.columns[state.focus].context
    guess, count = Phrase(spoken(replay.label(node.token)), "draft"), f"Guess {node.id + 1} of {event.limit}"
    sentence: Sentence
    if event.typed:
        return (f"{count}: you are the ", DRAFT, ", and guess ", guess, ".")
    if (draft := replay.header.draft) and draft.reads and event.passes == 1:
        sentence = _from_a_head(replay, event, guess)
    elif state.branches or replay.header.settings.tree:
        sentence = _branched(replay, event, state)
    elif event.own_tokens:
        own = f" writes {counted(len(event.own_tokens), 'token')} of its own. Split the "
        sentence = ("The ", DRAFT, own, TARGET, f"'s way, that text is {counted(len(event.nodes), 'guess')}.")
    elif event.copied:
        seen = _matched(replay, context, event.copied.matched)
        sentence = (f"{count}: {seen} came up before, followed by ", guess, ". The ", DRAFT, " copies that.")
    elif len(event.nodes) > 1:
        sentence = ("In one pass, the ", DRAFT, f" guesses {len(event.nodes)} tokens together.")
    elif draft and draft.kind == "layers":
        runs = f"'s {first_layers(draft.name)}, and guesses "
        sentence = (f"{count}: the ", DRAFT, " runs the ", TARGET, runs, guess, ".")
    elif event.fed or (replay.header.server and draft and draft.kind == "model"):
        runs = f" model runs {'again' if node.id else 'once'}, and guesses "
        sentence = (f"{count}: the small ", DRAFT, runs, guess, ".")
    else:
        sentence = (f"{count}: the ", DRAFT, " guesses ", guess, ".")
    return (*sentence, *_confidence(replay, event))


def _from_a_head(replay: Replay, event: Drafted, guess: Phrase) -> Sentence:
    guesses = guess if len(event.nodes) == 1 else counted(len(event.nodes), "token")
    if event.nodes[0].id:
        return (
            "The target has not seen that guess, so the ",
            DRAFT,
            " head runs on its own state, and guesses ",
            guesses,
            ".",
        )
    reads = (
        "The ",
        DRAFT,
        " head reads the ",
        TARGET,
        f"'s states for {counted(max(1, event.fed), 'new token')}",
    )
    if replay.header.in_blocks:
        return (*reads, ", and guesses ", guesses, " together, in one pass.")
    return (*reads, " into its cache, and guesses ", guesses, ".")


def _branched(replay: Replay, event: Drafted, state: RoundState) -> Sentence:
    count, depth = counted(len(event.nodes), "guess"), state.nodes[-1].depth
    if event.passes > 1:
        return (f"In {event.passes} passes, the ", DRAFT, f" grows a tree, and keeps its likeliest: {count}.")
    how = "In one pass, the " if event.fed else "The "
    if depth == 1:
        choice = " Any one of them may be right." if len(event.nodes) > 1 else ""
        return (how, DRAFT, f" offers {count} for the next token.{choice}")
    return (how, DRAFT, f" extends its branches: {count} more, {depth} tokens ahead.")


def _confidence(replay: Replay, event: Drafted) -> Sentence:
    sure, floor = event.confidence, replay.header.settings.min_confidence
    if sure is None:
        return ()
    digits = next((n for n in range(2, 6) if round(sure, n) != round(floor, n)), 2)
    stops = f", under {floor:g}, so it stops here" if sure < floor else ""
    return (f" Its confidence is {sure:.{digits}f}{stops}.",)


def _verified(state: RoundState) -> Sentence:
    if not state.nodes:
        return ("With no guess to check, one pass of the ", TARGET, " predicts just the next token.")
    guesses = "the guess" if len(state.nodes) == 1 else f"all {len(state.nodes)} guesses"
    reason = "A model predicts what follows every token that it reads, not only the last."
    if state.branches:
        reason = "Each guess sees only its own branch, and gets its own prediction."
    return (f"{reason} So one pass of the large ", TARGET, f" checks {guesses}.")


def _rewound(replay: Replay, state: RoundState) -> Sentence:
    tally = f" One pass of the target gave {counted(len(state.committed), 'token')}."
    cut = [cache.model for cache in state.caches if cache.dropped]
    if "draft" in cut and replay.header.draft and replay.header.draft.reads:
        why = "The head's cache drops every guess, right or wrong, and refills from the target's states."
        return (why + tally,)
    if not cut:
        return (f"Nothing to rewind: all that is in a cache is in the text.{tally}",)
    who = "Both caches forget" if len(cut) > 1 else f"The {cut[0]}'s cache forgets"
    wrong = [guess for guess in state.guesses if guess.fate == "rejected"]
    if all(guess.fate == "accepted" for guess in state.guesses):
        newest = token_phrase(replay, state.committed[-1])
        return (f"{who} ", newest, f", since a cache never keeps the text's newest token.{tally}")
    if state.branches or not wrong:
        return (f"{who} the guesses that did not join the text.{tally}",)
    rest = " and all after it" * (state.guesses[-1] is not wrong[0])
    return (f"{who} ", token_phrase(replay, wrong[0]), f"{rest}.{tally}")
