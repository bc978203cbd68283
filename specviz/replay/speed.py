"""Whether speculation paid in this run: the speed-up that its timings suggest, the predicted one, and why."""

import math
from dataclasses import dataclass

from specviz.replay.metrics import Metrics
from specviz.replay.noise import TOO_CLOSE, Pace
from specviz.replay.timings import SHORTEST, NoisyTime, against, plain_timing, timing

HOST_BOUND = (
    "The GPU mostly waits for the host here, so a pass costs by its number of layers, not by its size."
)
SETTLE_IT = "A race in Side by side would time the target alone in full."


def expected_tokens(alpha: float, k: int) -> float:
    """Tokens per round if each guess is accepted with chance α (Leviathan et al., equation 1)."""
    return k + 1 if alpha == 1 else (1 - alpha ** (k + 1)) / (1 - alpha)


def predicted_speedup(alpha: float, k: int, draft_cost: float, verify_cost: float) -> float:
    """Both costs are in plain target passes. The paper takes the second as 1; we measure it."""
    return expected_tokens(alpha, k) / (k * draft_cost + verify_cost)


@dataclass(frozen=True)
class Speed:
    """For the rounds alone: reading the prompt is left out on both sides."""

    plain_pass: float
    samples: int
    measured: float
    pace: Pace
    """That figure's interval, and what it shows."""
    predicted: float
    explanation: str


def estimated_plain_pass(metrics: Metrics) -> NoisyTime | None:
    if not (metrics.plain_passes and metrics.verify_seconds >= SHORTEST and metrics.tokens):
        return None
    checking = timing(metrics.checking_seconds / metrics.rounds, metrics.rounds, metrics.scatter)
    return plain_timing(metrics.plain_passes, checking)


def estimated_pace(metrics: Metrics, plain: NoisyTime) -> Pace:
    """The rounds against one plain pass for each token. They cannot gain more than their tokens a pass."""
    rounds = timing(metrics.seconds, metrics.rounds, metrics.scatter)
    return against(rounds, plain.times(metrics.tokens), most=metrics.tokens / metrics.rounds)


def range_text(found: Pace) -> str:
    """Its interval, rounded outwards. It takes more digits if that would hide which side of 1 it is on."""
    assert found.interval
    for digits in range(1, 5):
        low = math.floor(found.interval[0] * 10**digits) / 10**digits
        high = math.ceil(found.interval[1] * 10**digits) / 10**digits
        if low > 0 and (low > 1, high < 1) == (found.faster, found.slower):
            break
    return f"{low:.{digits}f}–{high:.{digits}f}×"


def speed(metrics: Metrics, k: int | None) -> Speed | None:
    """Without a `k`, the prediction takes each round at the length that it really drafted."""
    alpha, gives, estimate = metrics.alpha, metrics.tokens_per_pass, estimated_plain_pass(metrics)
    if not (estimate and gives) or alpha is None:
        return None
    plain, found = estimate.seconds, estimated_pace(metrics, estimate)
    depths = sum(depth * rounds for depth, rounds in enumerate(metrics.by_length))
    draft_cost = metrics.draft_seconds / max(1, depths) / plain
    verify_cost = metrics.verify_seconds / metrics.rounds / plain
    costs = metrics.seconds / metrics.rounds / plain

    lengths = dict(enumerate(metrics.by_length)) if k is None else {k: 1}
    predicted = sum(rounds * expected_tokens(alpha, n) for n, rounds in lengths.items()) / sum(
        rounds * (n * draft_cost + verify_cost) for n, rounds in lengths.items()
    )

    # A later round may be on show, with other fates, so the words say which rounds they are about.
    scope = "round 1" if metrics.rounds == 1 else f"rounds 1–{metrics.rounds}"
    if found.slower:
        drafting = metrics.draft_seconds / metrics.rounds / plain
        if not alpha:
            cause = "no guess was accepted then"
        elif alpha < 0.5:
            cause = f"only {alpha:.0%} of judged guesses were accepted"
        elif drafting >= verify_cost - 1:
            cause = f"drafting a token cost about {draft_cost:.0%} of a plain pass"
        else:
            cause = f"checking the guesses cost about {verify_cost:.1f} plain passes"
        explanation = f"Speculation lost in {scope}, mostly since {cause}."
    elif found.faster:
        explanation = f"An average round cost about {costs:.1f} plain passes and gave {gives:.1f} tokens."
    elif not alpha:
        explanation = f"Nothing was gained in {scope}, since no guess was accepted then."
    else:
        explanation = f"{TOO_CLOSE}. {SETTLE_IT}"
    return Speed(
        plain_pass=plain,
        samples=len(metrics.plain_passes),
        measured=gives / costs,
        pace=found,
        predicted=predicted,
        explanation=explanation,
    )
