"""Each lane's figures, and p against each draft's q at one position."""

from collections.abc import Sequence
from dataclasses import dataclass

from specviz.replay.lanes.differences import SharedText
from specviz.replay.lanes.moments import Lane
from specviz.replay.lanes.ranking import lane_against
from specviz.replay.noise import Pace
from specviz.replay.prose.wording import probability_text, visible
from specviz.replay.replay import Fate
from specviz.replay.rounds import Column
from specviz.replay.speed import estimated_pace, estimated_plain_pass
from specviz.trace.events import Distribution, Position
from specviz.trace.header import NOT_REPORTED


@dataclass(frozen=True)
class LaneScore:
    pace: Pace | None
    """How this lane's speed compares with plain decoding's."""
    draft_cost: float | None
    """The time to draft one token, in plain passes."""
    weight_bytes: int | None
    estimated: bool = False
    """Whether plain decoding's time comes from a few passes, for want of a plain lane."""

    @property
    def speedup(self) -> float | None:
        return self.pace.ratio if self.pace else None


def score(lane: Lane, lanes: Sequence[Lane]) -> LaneScore:
    """Compares a lane with the plain lane, or without one, with the plain passes that it timed itself."""
    metrics = lane.metrics
    draft = lane.replay.header.draft if lane.replay else None
    weights = draft.weight_bytes if draft else None
    if not (lane.pace and lane.replay and lane.replay.timed):
        return LaneScore(None, None, weights)
    plain = next((each for each in lanes if each.plain), None)
    if plain and plain.pace:
        plain_pass = plain.pace
        found = lane_against(lane, plain)
    elif not plain and (estimate := estimated_plain_pass(metrics)):
        plain_pass = estimate.seconds
        found = estimated_pace(metrics, estimate)
    else:
        return LaneScore(None, None, weights)
    known = metrics.drafted and metrics.drafting_timed
    cost = metrics.draft_seconds / metrics.drafted / plain_pass if known else None
    return LaneScore(found, cost, weights, estimated=plain is None)


@dataclass(frozen=True)
class Share:
    """One model's probability for one token."""

    probability: float | None
    text: str
    fate: Fate | None = None
    """Set on the token that this draft guessed."""


@dataclass(frozen=True)
class ChartRow:
    name: str
    role: str
    shares: Sequence[Share] = ()
    note: str = ""
    """Why it has no bars."""


def position_chart(
    lanes: Sequence[Lane], text: SharedText, position: int, count: int
) -> tuple[list[str], list[ChartRow]]:
    """The labels of `count` tokens, and a row for p and for each draft's q."""
    if not 0 <= position < len(text.writers):
        return [], []
    writer = text.writers[position]
    if not writer.reports.probabilities:
        return [], [
            ChartRow("Target p", "target", note=NOT_REPORTED),
            ChartRow("Draft q", "draft", note=NOT_REPORTED),
        ]
    seen = {lane.name: lane.column(position) for lane in lanes if text.shares(lane, position)}
    columns = [column for column in (seen[writer.name], *seen.values()) if column and column.position]
    # Each lane kept p for different tokens. Where two have the same token, the writer's number wins.
    target: dict[int, float] = {}
    for column in reversed(columns):
        if column.position and column.position.target:
            target.update(zip(column.position.tokens, column.position.target.probs, strict=True))
    own = writer.token(position)
    assert own
    guessed = {column.guess.id for column in columns if column.guess}
    shown = sorted(target, key=lambda token: (token != own.id, token not in guessed, -target[token]))[:count]
    shown.sort(key=lambda token: -target[token])

    rows = [ChartRow("Target p", "target", [Share(target[t], probability_text(target[t])) for t in shown])]
    for lane in lanes:
        if not lane.plain and lane.replay:
            rows.append(_draft_row(f"{lane.name} q", seen.get(lane.name), lane.name in seen, shown))
    return [visible(_label(lanes, token)) for token in shown], rows


def _label(lanes: Sequence[Lane], token: int) -> str:
    replays = [lane.replay for lane in lanes if lane.replay]
    knowing = next((replay for replay in replays if replay.knows(token)), replays[0])
    return knowing.label(token)


def _draft_row(name: str, column: Column | None, shares_text: bool, tokens: Sequence[int]) -> ChartRow:
    if not shares_text:
        return ChartRow(name, "draft", note="its text differs")
    if column is None:
        return ChartRow(name, "draft", note="has not got this far")
    position, guess = column.position, column.guess
    if not (guess and position and position.draft):
        bonus = column.extra and column.extra.fate == "bonus"
        return ChartRow(name, "draft", note="no guess: a bonus token" if bonus else "no guess here")
    fates = {guess.id: guess.fate}
    return ChartRow(
        name, "draft", [_share(position, position.draft, token, fates.get(token)) for token in tokens]
    )


def _share(position: Position, draft: Distribution, token: int, fate: Fate | None) -> Share:
    if token in position.tokens:
        probability = draft.probs[position.tokens.index(token)]
        return Share(probability, probability_text(probability), fate)
    # The trace kept q's likeliest tokens, and this is not among them.
    return Share(None, probability_text(draft.tail) if draft.tail < 0.005 else "low")
