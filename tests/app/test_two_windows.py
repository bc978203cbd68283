import json

from specviz import read_trace
from specviz.trace.writer import TraceWriter
from specviz_app.ui.storage import KEPT_RUNS
from support.tables import weather


def test_a_window_that_closes_later_keeps_what_another_saved(storage):
    first, second = storage.preferences(), storage.preferences()
    second.values.bookmarks["run"], second.values.theme = [3, 5], "dark"
    second.save()
    first.values.bookmarks["run"], first.values.pace = [9], 2.0
    first.save()
    kept = storage.preferences().values
    assert (kept.bookmarks, kept.theme, kept.pace) == ({"run": [3, 5, 9]}, "dark", 2)

    second.values.bookmarks["run"].remove(3)
    second.save()
    first.save()
    assert storage.preferences().values.bookmarks == {"run": [5, 9]}


def test_closing_a_window_does_not_undo_anothers_bookmarks(open_window, storage):
    idle, other = open_window(), storage.preferences()
    other.values.bookmarks["run"] = [4]
    other.save()
    idle.close()
    assert storage.preferences().values.bookmarks == {"run": [4]}


def test_a_paused_runs_autosave_outlasts_any_number_of_other_runs(storage):
    replay = weather()

    def begin():
        path, claim = storage.new_run()
        return path, TraceWriter(path, replay.header, claim)

    path, paused = begin()
    for _ in range(KEPT_RUNS + 5):
        begin()[1].close()
    for event in replay.events:
        paused.append(event)
    begin()[1].close()
    assert list(read_trace(path).events) == list(replay.events)
    assert len(storage.recent_runs()) == KEPT_RUNS


def test_a_newer_versions_preferences_are_left_whole(open_window, storage, tmp_path):
    file = tmp_path / "home" / "preferences.json"
    file.parent.mkdir(exist_ok=True)
    file.write_text(newer := json.dumps({"version": 2, "theme": "dark", "hologram": {"on": True}}))
    ours = storage.preferences()
    assert (ours.values.theme, ours.problem) == ("dark", None)
    ours.values.pace = 2.0
    ours.save()
    open_window().close()
    assert (file.read_text(), storage.preferences().values.pace) == (newer, 2)


def test_unknown_keys_of_the_same_version_are_kept(open_window, tmp_path):
    file = tmp_path / "home" / "preferences.json"
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps({"version": 1, "hologram": [1]}))
    open_window().close()
    saved = json.loads(file.read_text())
    assert (saved["hologram"], bool(saved["geometry"])) == ([1], True)
