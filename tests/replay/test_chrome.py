from itertools import pairwise

import pytest

from specviz import read_trace
from specviz.exporting.chrome import chrome_trace
from specviz.replay.replay import Replay
from specviz_resources import SAMPLED_RECORDING
from support.tables import replayed, scripted, weather


def slices(replay, steps, track=None):
    entries = chrome_trace(replay, steps)["traceEvents"]
    return [entry for entry in entries if entry["ph"] == "X" and track in (None, entry["cat"])]


def test_the_weather_round_is_three_draft_passes_one_target_pass_and_its_verdicts():
    names = {
        track: [entry["name"] for entry in slices(weather(), range(3, 11), track)]
        for track in ("rounds", "draft", "target", "decisions")
    }
    assert names == {
        "rounds": ["round 1"],
        "draft": ["guess ·is", "guess ·nice", "guess ·today"],
        "target": ["verify"],
        "decisions": ["accept ·is", "reject ·nice", "commit ·is ·not", "rewind"],
    }


def test_slices_follow_each_other_exactly_and_add_up_to_the_runs_microseconds():
    trace = read_trace(SAMPLED_RECORDING)
    events = slices(Replay(trace.header, trace.events), range(len(trace.events) + 1))
    events = [entry for entry in events if entry["cat"] != "rounds"]
    assert all(a["ts"] + a["dur"] == b["ts"] for a, b in pairwise(events))
    assert sum(e["dur"] for e in events) == pytest.approx(1e6 * sum(e.seconds for e in trace.events), abs=1)


def test_a_token_is_kept_as_it_is():
    replay = replayed(scripted([0, 1], 2), scripted([0, 1], 2), words=["a", '<s>"\n'], max_new_tokens=2)
    guess = slices(replay, range(len(replay.events) + 1), "draft")[-1]
    assert (guess["name"], guess["args"]["tokens"]) == ('guess <s>"↵', ['<s>"\n'])
