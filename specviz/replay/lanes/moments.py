"""Several runs of one prompt, at one moment: a position in the text, or a time in the race."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase

from specviz.replay.metrics import Metrics
from specviz.replay.prose.wording import brief_name
from specviz.replay.replay import Replay, RoundSpan, Token
from specviz.replay.rounds import Column, round_state
from specviz.replay.timings import NoisyTime, timing
from specviz.trace.addresses import is_url, public_name
from specviz.trace.comparisons import Failure
from specviz.trace.settings import NO_DRAFT, Settings, draft_shape

PLAIN = "Plain"


@dataclass(frozen=True)
class Moment:
    racing: bool = False
    at: float = 0
    """New tokens; or when racing, seconds of each lane's own compute, after it has read the prompt."""


@dataclass(frozen=True)
class Lane:
    """A lane as far as the moment has revealed it."""

    name: str
    title: str
    replay: Replay | None
    failure: str | None = None
    metrics: Metrics = field(default_factory=Metrics)
    length: int = 0
    """Its tokens on show. By position, its last round may have written a few more."""

    @property
    def plain(self) -> bool:
        return self.name == PLAIN

    @property
    def served(self) -> bool:
        return bool(self.replay and self.replay.header.server)

    @property
    def pace(self) -> float:
        """Seconds a token; 0 until it is known. A server's first token came with the prompt, untimed."""
        timed = self.metrics.tokens - self.served
        return self.metrics.seconds / timed if timed > 0 else 0

    @property
    def timing(self) -> NoisyTime:
        """Its pace, with what is known of the noise."""
        return timing(self.pace, self.metrics.scatter.rounds, self.metrics.scatter)

    def token(self, position: int) -> Token | None:
        return self.replay.tokens[position] if self.replay and 0 <= position < self.length else None

    def column(self, position: int) -> Column | None:
        if not (self.replay and (token := self.token(position))):
            return None
        place = token.place
        return round_state(self.replay, place.round, len(self.replay.events)).columns[place.column]


def lane_title(settings: Settings, *, served: bool = False) -> str:
    """A server has a rule of its own."""
    if is_url(settings.target):
        return public_name(settings.target).partition("://")[2]
    if settings.draft == NO_DRAFT:
        return "no draft"
    adaptive = f", stops under {settings.min_confidence:g}" if settings.min_confidence else ""
    rule = "" if served else f", {settings.rule}"
    return f"{brief_name(settings.draft)}, {draft_shape(settings).replace(' =', '')}{adaptive}{rule}"


def _after(span: RoundSpan) -> Metrics:
    return span.metrics_after or span.metrics_before


def rounds_at(replay: Replay, moment: Moment) -> int:
    done = replay.metrics.rounds
    if moment.racing:
        return bisect_right(replay.rounds, moment.at, 0, done, key=lambda s: _after(s).seconds)
    return bisect_left(replay.rounds, moment.at, 0, done, key=lambda span: span.tokens_before)


def lanes_at(runs: Sequence[Replay | Failure], moment: Moment) -> list[Lane]:
    lanes, letters = [], iter(ascii_uppercase)
    for run in runs:
        if isinstance(run, Failure):
            lanes.append(Lane(next(letters), run.title, None, run.message))
            continue
        rounds = rounds_at(run, moment)
        metrics = _after(run.rounds[rounds - 1]) if rounds else Metrics()
        length = metrics.tokens if moment.racing else min(metrics.tokens, int(moment.at))
        plain = run.header.draft is None and all(not lane.plain for lane in lanes)
        title = lane_title(run.header.settings, served=bool(run.header.server))
        if run.forks:
            title = f"what if, round {run.forks[-1][0] + 1}: {title}"
        stopped = run.stopped
        failure = stopped.message if stopped and stopped.reason == "error" else None
        lanes.append(Lane(PLAIN if plain else next(letters), title, run, failure, metrics, length))
    return lanes


def lagging(replays: Sequence[Replay], moment: Moment) -> list[Replay]:
    """The runs that must compute more before the moment after this one can be known."""
    reached = [(r, r.metrics.seconds if moment.racing else r.metrics.tokens) for r in replays]
    return [replay for replay, at in reached if at <= moment.at and not replay.stopped]


def following(replays: Sequence[Replay], moment: Moment) -> Moment | None:
    """The next token; or when racing, the next time that any lane ends a round. None at the end."""
    if not moment.racing:
        return Moment(False, moment.at + 1) if any(len(r.tokens) > moment.at for r in replays) else None
    counts = ((replay, rounds_at(replay, moment)) for replay in replays)
    ends = [_after(replay.rounds[n]).seconds for replay, n in counts if n < replay.metrics.rounds]
    return Moment(True, min(ends)) if ends else None


def preceding(replays: Sequence[Replay], moment: Moment) -> Moment:
    if not moment.racing:
        return Moment(False, max(0, moment.at - 1))
    before = Moment(True, moment.at - 1e-9)
    ends = [_after(replay.rounds[n - 1]).seconds for replay in replays if (n := rounds_at(replay, before))]
    return Moment(True, max(ends, default=0))


def latest(replays: Sequence[Replay], racing: bool) -> Moment:
    """The furthest moment that needs no more computing."""
    reached = [(r.stopped, r.metrics.seconds if racing else r.metrics.tokens) for r in replays]
    live = [at for stopped, at in reached if not stopped]
    return Moment(racing, min(live) if live else max((at for _, at in reached), default=0))


def realigned(replays: Sequence[Replay], moment: Moment) -> Moment:
    """The other alignment's moment at which the leading lane has got as far as it has now."""
    lanes = [lane for lane in lanes_at(replays, moment) if lane.length]
    furthest = max((lane.length for lane in lanes), default=0)
    at = (
        furthest
        if moment.racing
        else min((n.metrics.seconds for n in lanes if n.length == furthest), default=0)
    )
    return Moment(not moment.racing, min(at, latest(replays, not moment.racing).at))
