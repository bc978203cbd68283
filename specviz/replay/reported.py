"""The facts about a round that stand in for its chart, in a run that reports no probabilities."""

from specviz.replay.frame import Frame
from specviz.replay.prose.wording import duration_text
from specviz.trace.events import UNREPORTED
from specviz.trace.header import NOT_REPORTED

_NOT_YET = "–"


def reported(frame: Frame) -> tuple[str, list[tuple[str, str]]]:
    """Returns a title, and each fact's name and value."""
    header, state = frame.replay.header, frame.round
    about = "about " if state.estimated else ""
    dropped = [guess for guess in state.guesses if guess.fate in ("rejected", "unjudged")]

    wrong_names = _NOT_YET
    if dropped:
        wrong_names = NOT_REPORTED if dropped[0].id == UNREPORTED else "from its log"
    drafting = duration_text(state.times.drafting) if state.nodes else _NOT_YET
    whole = about + duration_text(state.times.whole) if state.scored and state.index else _NOT_YET
    facts = [
        ("Guesses", f"{about}{len(state.nodes)}" if state.scored else _NOT_YET),
        ("Accepted", f"{about}{len(state.nodes) - len(dropped)}" if state.committed else _NOT_YET),
        ("Names of wrong guesses", wrong_names),
        ("Time to draft", drafting if state.times.drafting_timed else NOT_REPORTED),
        ("Time in all" if header.reports.own_clock else "Time until it arrived", whole),
        ("Each model's odds", NOT_REPORTED),
    ]
    which = "each round" if state.index is None else f"round {state.index + 1}"
    return f"What {header.engine_name} says of {which}", facts
