import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from specviz import Rewound, SpecvizError, read_trace
from specviz.exporting.report import report
from specviz.replay.chart import chart_note, chart_rows
from specviz.replay.frame import frame_at
from specviz.replay.passes import passes
from specviz.replay.prose.evidence import reasoning
from specviz.replay.replay import Place, Replay
from specviz.trace import files
from specviz.trace import lines as trace_lines
from specviz.trace.files import write_trace
from specviz.trace.limits import MAX_LINE_BYTES
from specviz.trace.writer import recorded
from support.tables import hashed, replayed, start

RUN = replayed(hashed(), hashed(2), prompt=(1, 2), temperature=1, k=3, seed=2**40, max_new_tokens=8)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "run.specviz"
    write_trace(path, RUN.header, RUN.events)
    return path.read_bytes()


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    path = tmp_path_factory.mktemp("opened") / "run.specviz"

    def read(data):
        path.write_bytes(data)
        return read_trace(path)

    return read


def records(data):
    return [json.loads(line) for line in data.splitlines()]


def lines(objects):
    return "".join(json.dumps(item) + "\n" for item in objects).encode()


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data,
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n"),
        lambda data: data.decode().encode("utf-16"),
        lambda data: data.rstrip(),
        lambda data: lines({**record, "from_the_future": [1]} for record in records(data)),
    ],
)
def test_a_trace_opens_as_it_was_written(saved, opened, resave):
    trace = opened(resave(saved))
    assert (trace.header, list(trace.events)) == (RUN.header, RUN.events)


def test_a_run_under_way_opens_up_to_its_last_whole_round(tmp_path):
    run, seen = start(hashed(), hashed(2)), []
    for event in recorded(tmp_path / "t", run.header, run.events):
        seen.append(event)
        if len(seen) > 2 and isinstance(seen[-3], Rewound):
            break
    *events, stopped = read_trace(tmp_path / "t").events
    assert (events, stopped.reason) == (seen[:-2], "interrupted")
    assert stopped.text == "".join(seen[-4].pieces)


def test_a_trace_cut_at_any_byte_opens_as_interrupted(saved, opened):
    for end in range(saved.index(b"\n"), len(saved) - 1, 37):
        *events, stopped = opened(saved[:end]).events
        assert (events, stopped.reason) == (RUN.events[: len(events)], "interrupted")


def test_saving_in_the_middle_of_a_round_keeps_every_step(tmp_path):
    write_trace(tmp_path / "t", RUN.header, RUN.events[:4])
    assert list(read_trace(tmp_path / "t").events[:-1]) == RUN.events[:4]


def test_a_newer_version_is_refused_by_name(opened):
    with pytest.raises(SpecvizError, match=r"version 7.*Update specviz"):
        opened(b'{"format": "specviz-trace", "version": 7, "settings": "changed"}\n')


@pytest.mark.parametrize("data", [b"", b"hello\n", b"\x89PNG\r\n\0", b"[1]\n"])
def test_another_kind_of_file_is_refused(opened, data):
    with pytest.raises(SpecvizError, match=r"Choose a \.specviz file"):
        opened(data)


@pytest.mark.parametrize("line", [b"{oops\n", b'{"event": "drafted"}\n', b"\xff\xfe\n", b""])
def test_damage_is_named_by_its_line(saved, opened, line):
    kept = saved.splitlines(keepends=True)
    with pytest.raises(SpecvizError, match="damaged at line 5"):
        opened(b"".join([*kept[:4], line, *kept[5:]]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (b"[" * 300 + b"]" * 300, "line 2 is nested deeper than the limit of 200"),
        (b"[[]," * 100_000, "line 2 is nested deeper"),
        (b'"' + b"x" * MAX_LINE_BYTES + b'"', "line 2 is longer than the limit of 64 MB"),
    ],
    ids=["deep", "deep by turns", "long"],
)
def test_a_line_past_a_limit_is_refused(saved, opened, extra, message):
    with pytest.raises(SpecvizError, match=message):
        opened(saved.replace(b'{"event"', b'{"extra":' + extra + b',"event"', 1))


def test_brackets_in_text_are_not_nesting(saved, opened):
    prompt = '\\"[{' * 50_000
    assert opened(saved.replace(b'" t1 t2"', json.dumps(prompt).encode())).header.settings.prompt == prompt


def test_a_file_past_the_size_limit_is_refused_unread(saved, opened, monkeypatch):
    monkeypatch.setattr(trace_lines, "MAX_FILE_BYTES", len(saved) - 1)
    with pytest.raises(SpecvizError, match="larger than the limit"):
        opened(saved)


def test_a_trace_cannot_give_leave_to_run_a_models_code(saved, opened):
    changed = saved.replace(b'"trust_remote_code":false', b'"trust_remote_code":true')
    assert changed != saved
    assert not opened(changed).header.settings.trust_remote_code


def test_saving_through_a_link_writes_the_file_that_it_points_to(tmp_path):
    (tmp_path / "real").write_text("old")
    (tmp_path / "link").symlink_to(tmp_path / "real")
    write_trace(tmp_path / "link", RUN.header, RUN.events)
    assert read_trace(tmp_path / "real").header == RUN.header


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "t").write_text("old")
    monkeypatch.setattr(files.os, "fsync", full)
    with pytest.raises(SpecvizError, match="No space left"):
        write_trace(tmp_path / "t", RUN.header, RUN.events)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("repeat", range(5))
@given(data=st.data())
def test_a_changed_trace_is_refused_or_replays_at_every_step(saved, opened, repeat, data):
    objects = records(saved)
    holder, key = objects, data.draw(st.sampled_from(range(repeat, len(objects), 5)))
    while holder[key] and isinstance(holder[key], dict | list) and data.draw(st.integers(0, 5)):
        holder = holder[key]
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
    value = data.draw(st.sampled_from(["delete", None, 0, 1, 2, 99, -1, 0.5, True, False, [], [0], "draft"]))
    if value == "delete":
        del holder[key]
    else:
        holder[key] = value
    try:
        trace = opened(lines(objects))
    except SpecvizError:
        return
    replay = Replay(trace.header, trace.events)
    assert len(report(replay)["token_ids"]) == replay.metrics.tokens
    for cursor in range(len(replay.events) + 1):
        list(passes(replay, cursor, range(len(replay.events))))
        for selection in (None, Place(0, 1)):
            column = frame_at(replay, cursor, selection).column
            chart_rows(replay, column, 5), chart_note(replay, column), reasoning(replay, column)
