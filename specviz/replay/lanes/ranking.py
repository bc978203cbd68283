"""Which lane is the fastest, if the timings can tell."""

from collections.abc import Sequence

from specviz.replay.lanes.moments import Lane
from specviz.replay.noise import TOO_CLOSE, Pace
from specviz.replay.prose.wording import duration_text, listed
from specviz.replay.timings import against, longer_to_settle


def finished(lane: Lane) -> bool:
    return bool(lane.replay and lane.replay.stopped and lane.length == len(lane.replay.tokens))


def lane_against(lane: Lane, other: Lane) -> Pace:
    """A lane that kept no guess did all that plain decoding does, so only noise can put it ahead."""
    if other.plain and not lane.metrics.accepted:
        return against(lane.timing, other.timing, most=1)
    return against(lane.timing, other.timing)


def _racers(lanes: Sequence[Lane]) -> list[Lane]:
    """The timed lanes from the fastest down. It is empty until all have finished."""
    going = [lane for lane in lanes if lane.replay and lane.replay.timed and not lane.failure]
    over = len(going) > 1 and all(finished(lane) and lane.pace for lane in going)
    return sorted(going, key=lambda lane: lane.pace) if over else []


def front(lanes: Sequence[Lane]) -> list[Lane]:
    """The lane with the best time, then each lane that it is not clearly faster than."""
    racers = _racers(lanes)
    return racers[:1] + [lane for lane in racers[1:] if not lane_against(racers[0], lane).faster]


def winner(lanes: Sequence[Lane]) -> Lane | None:
    leaders = front(lanes)
    return leaders[0] if len(leaders) == 1 else None


def result(lanes: Sequence[Lane]) -> str:
    """Says who won the race. It is empty until all have finished."""
    if not (leaders := front(lanes)):
        return ""
    racers = _racers(lanes)
    first, *others = racers
    plain = next((lane for lane in racers if lane.plain), None)
    if len(leaders) > 1:
        return _tie(leaders, plain)
    text = f"{_name(first)} wins, at {1 / first.pace:.1f} tokens a second"
    if plain and plain is not first:
        text += f": {plain.pace / first.pace:.2f}× plain decoding"
    return f"{text}.{_thrifty_loser(first, others)}"


def _name(lane: Lane) -> str:
    lossy = lane.replay and not lane.replay.header.rule.lossless
    return f"{lane.name} (LOSSY)" if lossy else lane.name


def _tie(leaders: Sequence[Lane], plain: Lane | None) -> str:
    first, second = leaders[:2]
    text = f"{TOO_CLOSE} between {listed([_name(lane) for lane in leaders])}"
    if second.plain and not first.metrics.accepted:
        return f"{text}: {first.name} kept no guess, so its lead is noise in the timing."
    lead = second.pace / first.pace - 1
    gap = "under 1%" if lead < 0.005 else f"{lead:.0%}"
    text += f": {first.name}'s lead of {gap} is within the timing noise."
    if factor := longer_to_settle(first.timing, second.timing):
        text += f" About {factor * first.metrics.tokens:,} tokens a lane may settle it."
    else:
        text += " Even a much longer run may not settle it."
    if plain and all(lane_against(lane, plain).faster for lane in leaders):
        text += " Each beats plain decoding."
    return text


def _thrifty_loser(first: Lane, others: Sequence[Lane]) -> str:
    """If a lane needs fewer target passes than the winner, says where it lost its time."""
    thrifty = max(others, key=lambda lane: lane.metrics.tokens_per_pass or 0)
    theirs, ours = thrifty.metrics, first.metrics
    if (theirs.tokens_per_pass or 0) <= (ours.tokens_per_pass or 0):
        return ""
    their_pass, our_pass = theirs.verify_seconds / theirs.rounds, ours.verify_seconds / ours.rounds
    extra_drafting = theirs.draft_seconds / theirs.rounds - ours.draft_seconds / ours.rounds
    if not (theirs.drafting_timed and ours.drafting_timed):
        their_round, our_round = theirs.seconds / theirs.rounds, ours.seconds / ours.rounds
        cause = f"each of its rounds took {duration_text(their_round)}, against {duration_text(our_round)}"
    elif extra_drafting >= their_pass - our_pass:
        cause = f"its draft took {duration_text(theirs.draft_seconds)} of its {duration_text(theirs.seconds)}"
    else:
        cause = f"each of them took {duration_text(their_pass)}, against {duration_text(our_pass)}"
    counts = f"({theirs.rounds} against {ours.rounds})" if theirs.tokens == ours.tokens else "for each token"
    return f" {thrifty.name} needs fewer target passes {counts}, yet loses: {cause}."
