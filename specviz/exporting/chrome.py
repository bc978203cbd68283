"""A run in Chrome's Trace Event Format, which Perfetto opens. Its clock is compute time."""

from collections.abc import Iterator
from typing import Any

import msgspec

from specviz.exporting.request import caption
from specviz.replay.prose.wording import visible
from specviz.replay.replay import Replay, cache_changes
from specviz.trace.events import (
    UNREPORTED,
    Committed,
    Drafted,
    Judged,
    Noted,
    Prefilled,
    Rewound,
    Stopped,
    Verified,
)
from specviz.trace.header import NOT_REPORTED

_TRACKS = {"rounds": 1, "draft": 2, "target": 3, "decisions": 4}
Entry = dict[str, Any]


def chrome_trace(replay: Replay, steps: range) -> Entry:
    """The events that lead to these steps."""
    header, title = replay.header, caption(replay.header)
    indices = range(max(0, steps.start - 1), steps.stop - 1)
    entries: list[Entry] = [{"ph": "M", "pid": 1, "tid": 0, "name": "process_name", "args": {"name": title}}]
    for name, track in _TRACKS.items():
        entries.append({"ph": "M", "pid": 1, "tid": track, "name": "thread_name", "args": {"name": name}})
    for number, span in enumerate(replay.rounds, 1):
        start, end = max(span.start, indices.start), min(span.end, indices.stop)
        if start < end:
            entries.append(_slice(replay, "rounds", f"round {number}", start, end, {}))
    for index in indices:
        entries += _entries(replay, index)
    return {
        "traceEvents": entries,
        "displayTimeUnit": "ms",
        "otherData": {
            "caption": title,
            "lossless": header.rule.lossless,
            "device": header.device,
            "dtype": header.dtype,
            "server": msgspec.to_builtins(header.server),
            "settings": msgspec.to_builtins(header.settings),
        },
    }


def _microseconds(replay: Replay, cursor: int) -> int:
    """Whole numbers, since a viewer drops a slice that overlaps its neighbour by a rounding error."""
    return round(replay.clock[cursor] * 1e6)


def _slice(replay: Replay, track: str, name: str, start: int, end: int, details: Entry) -> Entry:
    began, ended = _microseconds(replay, start), _microseconds(replay, end)
    place = {"pid": 1, "tid": _TRACKS[track], "ts": began, "dur": ended - began}
    return {"ph": "X", "cat": track, "name": name, **place, "args": details}


def _entries(replay: Replay, index: int) -> Iterator[Entry]:
    event, number = replay.events[index], replay.round_of[index + 1]
    track, details = "decisions", dict[str, Any](step=index + 1)
    tokens: list[int] = []
    match event:
        case Prefilled():
            track, name = event.model, "prefill"
            details["positions"] = len(replay.header.prompt_ids) if replay.header.server else event.fed
        case Drafted():
            track, name, tokens = "draft", "guess", [node.token for node in event.nodes]
            details |= {} if event.timed else {"time": NOT_REPORTED}
        case Verified():
            track, name = "target", "verify" if len(event.positions) > 1 else "plain pass"
            details["positions"] = len(event.positions) if replay.header.server else event.fed
            details |= {"estimated": True} if event.estimated else {}
            if isinstance(drafted := replay.events[index - 1], Drafted) and not drafted.timed:
                name = "draft and verify"
        case Judged():
            assert number is not None
            name = "accept" if event.accepted else "reject"
            tokens = [replay.rounds[number].drafted[event.node]]
            details["evidence"] = msgspec.to_builtins(event.evidence)
            if details["evidence"].get("target_token") == UNREPORTED:
                details["evidence"]["target_token"] = None
        case Committed():
            name, tokens = "commit", list(event.tokens)
            details |= {"text": "".join(event.pieces), "accepted": len(event.path), "extra": event.origin}
        case Rewound():
            name = "rewind"
            details |= {f"{cut.model} dropped": cut.before - cut.after for cut in event.cuts}
        case Noted():
            name = "note"
            details["message"] = event.message
        case Stopped():
            name = f"stop ({event.reason})"
            details |= {"message": event.message, "text": event.text}
    if tokens:
        labels = [replay.label(token) for token in tokens]
        name = " ".join([name, *map(visible, labels)])
        details |= {"tokens": labels, "ids": [None if token == UNREPORTED else token for token in tokens]}
    yield _slice(replay, track, name, index, index + 1, details)
    for model, length in cache_changes(event).items():
        if model in replay.header.caches:
            time = _microseconds(replay, index + 1)
            yield {"ph": "C", "pid": 1, "ts": time, "name": f"{model} cache", "args": {"positions": length}}
