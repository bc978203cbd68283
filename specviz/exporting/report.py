"""The JSON object that `specviz run` and `specviz inspect` print."""

from collections.abc import Iterator
from typing import Any

import msgspec

from specviz.replay.chart import chart_rows
from specviz.replay.replay import Replay, accepted_in
from specviz.replay.rounds import round_state
from specviz.replay.speed import speed
from specviz.trace.events import UNREPORTED, Noted, Prefilled


def _reported(token: int) -> int | None:
    return None if token == UNREPORTED else token


def rows(replay: Replay) -> Iterator[dict[str, Any]]:
    """Each guess, and each round's token of the target's own. p and q are those of the chart."""
    for index in range(replay.metrics.rounds):
        state = round_state(replay, index, len(replay.events))
        own = [token for token in state.committed if token.fate != "accepted"]
        for node, token in [*enumerate(state.guesses), *((None, token) for token in own)]:
            column = state.columns[token.place.column]
            odds = next((row for row in chart_rows(replay, column, 1024) if row.token == token.id), None)
            times, reported = state.times, token.id != UNREPORTED
            yield {
                "round": index + 1,
                "position": replay.rounds[index].tokens_before + column.depth,
                "depth": column.depth + 1,
                "node": node,
                "parent": token.place.column - 1 if token.place.column else None,
                "token_id": _reported(token.id),
                "token": replay.label(token.id) if reported else None,
                "fate": token.fate,
                "p": odds and odds.target,
                "q": odds and odds.draft,
                "draft_seconds": times.drafting if times.drafting_timed else None,
                "verify_seconds": times.verifying if times.drafting_timed else None,
                **(
                    {"round_seconds": times.whole, "estimated": state.estimated}
                    if replay.header.server
                    else {}
                ),
            }


def report(replay: Replay) -> dict[str, Any]:
    header, stopped, metrics = replay.header, replay.stopped, replay.metrics
    assert stopped
    prefill = sum((event.seconds for event in replay.events if isinstance(event, Prefilled)), 0.0)
    pace = speed(metrics, replay.steady_k)
    rounds = []
    for index in range(metrics.rounds):
        state = round_state(replay, index, len(replay.events))
        span = replay.rounds[index]
        lengths = {cache.model: cache.length for cache in state.caches}
        rounds.append(
            {
                "drafted": [_reported(guess.id) for guess in state.guesses],
                "parents": [guess.follows - 1 if guess.follows else None for guess in state.nodes],
                "accepted": accepted_in(header, replay.events[span.start : span.end]),
                "committed": [_reported(token.id) for token in state.committed],
                "target_cache": lengths.get("target"),
                "draft_cache": lengths.get("draft", None if header.server else 0),
                **(
                    {"seconds": round(state.times.whole, 7), "estimated": state.estimated}
                    if header.server
                    else {}
                ),
            }
        )
    return {
        "prompt_ids": list(header.prompt_ids),
        "token_ids": [_reported(token.id) for token in replay.tokens],
        "text": stopped.text,
        "stop_reason": stopped.reason,
        "stop_message": stopped.message,
        "stop_details": stopped.details,
        "notes": [event.message for event in replay.events if isinstance(event, Noted)],
        "prefill_seconds": round(prefill, 7),
        "decode_seconds": round(replay.clock[-1] - prefill, 7),
        "rounds": rounds,
        "accepted_per_drafted": metrics.accepted_per_drafted,
        "alpha": metrics.alpha,
        "tokens_per_pass": metrics.tokens_per_pass,
        "plain_pass_seconds": pace and pace.plain_pass,
        "measured_speedup": pace and pace.measured,
        "measured_speedup_interval": pace and list(pace.pace.interval or ()),
        "speed_verdict": pace and pace.pace.verdict,
        "predicted_speedup": pace and pace.predicted,
        "target_path": header.target.path,
        "draft_path": header.draft and header.draft.path,
        "lossless": header.rule.lossless,
        "device": None if header.server else header.device,
        "dtype": None if header.server else header.dtype,
        "server": msgspec.to_builtins(header.server),
        "settings": msgspec.to_builtins(header.settings),
    }
