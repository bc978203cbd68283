"""Files as released versions wrote them. Add to these; never regenerate them."""

import json
from pathlib import Path

import msgspec

from specviz import read_trace
from specviz.replay.replay import Replay
from specviz.replay.report import report

RELEASED = Path(__file__).with_name("released")


def holds(whole, part):
    """Whether `whole` has everything that `part` has. It may have more keys."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_a_version_1_trace_opens_whole_and_reports_what_it_did():
    trace = read_trace(RELEASED / "version-1.specviz")
    written = [json.loads(line) for line in (RELEASED / "version-1.specviz").read_bytes().splitlines()]
    assert holds(json.loads(msgspec.json.encode([trace.header, *trace.events])), written)
    reported = json.loads(json.dumps(report(Replay(trace.header, trace.events))))
    assert holds(reported, json.loads((RELEASED / "version-1.json").read_bytes()))
