import pytest
from hypothesis import given
from hypothesis import strategies as st

from specviz import SpecvizError, read_trace
from specviz.replay.lanes.differences import shared_text
from specviz.replay.lanes.moments import Moment, lanes_at
from specviz.replay.lanes.scores import position_chart, score
from specviz.replay.lanes.story import narrate_lanes
from specviz.replay.replay import Replay
from specviz.trace.comparisons import Failure, read_any, write_comparison
from specviz.trace.header import Trace
from support.tables import hashed, replayed

RUNS = [
    replayed(hashed(width=4), draft, temperature=1, max_new_tokens=5)
    for draft in (hashed(2, 4), "lookup", None)
]
LANES = [Failure("absent, k 4", "It was not found."), *(Trace(run.header, tuple(run.events)) for run in RUNS)]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("lanes") / "lanes.specviz"
    write_comparison(path, LANES)
    return path


def reopened(saved, data):
    saved.with_name("changed.specviz").write_bytes(data)
    return read_any(saved.with_name("changed.specviz"))


def test_a_comparison_reopens_as_it_was(saved):
    assert read_any(saved) == LANES


def test_one_that_was_cut_off_keeps_its_whole_lanes(saved):
    data = saved.read_bytes()
    lanes = reopened(saved, data[: data.rindex(b'{"format"') - 30])
    assert lanes[:2] == LANES[:2]
    assert (lanes[2].events[-1].reason, lanes[3].message) == (
        "interrupted",
        "The file was cut off before this lane.",
    )


def test_a_newer_comparison_and_a_comparison_in_place_of_a_run_are_named(saved):
    with pytest.raises(SpecvizError, match="comparison format version 2"):
        reopened(saved, saved.read_bytes().replace(b'"version":1', b'"version":2', 1))
    with pytest.raises(SpecvizError, match="is a comparison"):
        read_trace(saved)


@given(st.data())
def test_a_changed_comparison_is_refused_or_can_be_shown(saved, data):
    whole = saved.read_bytes()
    start = data.draw(st.sampled_from([i for i, byte in enumerate(whole) if byte in b"0123456789[{\n"]))
    patch = data.draw(st.sampled_from([b"", b"0", b"3", b"\n", b"null", b"\xff"]))
    try:
        content = reopened(saved, whole[:start] + patch + whole[start + 1 :])
    except SpecvizError:
        return
    lanes = lanes_at(
        [Replay(n.header, n.events) if isinstance(n, Trace) else n for n in content], Moment(False, 9)
    )
    text = shared_text(lanes)
    assert len([score(lane, lanes) for lane in lanes]) == len(content)
    for position in range(len(text.writers)):
        assert position_chart(lanes, text, position, 4)[1]
        assert narrate_lanes(lanes, text, Moment(), position)
