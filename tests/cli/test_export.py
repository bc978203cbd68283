import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image, ImageSequence

from specviz.exporting.page import Packer
from specviz.trace.comparisons import Failure, write_comparison
from specviz.trace.files import write_trace
from specviz.trace.header import RawTrace
from specviz_app import command
from support.lessons import saved
from support.tables import hashed, replayed, weather


@pytest.fixture
def trace(tmp_path, monkeypatch):
    replay = weather()
    write_trace(tmp_path / "run.specviz", replay.header, replay.events)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "run.specviz"


@pytest.fixture
def export(qapp, trace, monkeypatch, capsys):
    def with_options(*options, source="run.specviz"):
        monkeypatch.setattr(sys, "argv", ["specviz", "export", source, *options])
        return command.main(), capsys.readouterr().err

    return with_options


def in_a_process(*arguments, without):
    code = f"import sys; sys.modules.update(dict.fromkeys({without!r})); import specviz_app.__main__"
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    if sys.platform == "linux":
        environment["QT_QPA_PLATFORM"] = "xcb"
    return subprocess.run([sys.executable, "-c", code, *arguments], env=environment, capture_output=True)


def test_export_needs_no_display_and_no_torch(trace):
    ended = in_a_process(
        "export", trace, "--out", "é 1.GIF", "--steps", "3-5", without=["torch", "transformers"]
    )
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, b"", b"")
    frames = ImageSequence.Iterator(Image.open("é 1.GIF"))
    assert sum(frame.info["duration"] > 100 for frame in frames) == 3


def test_without_qt_a_chrome_trace_is_written_and_a_picture_gets_a_message(trace):
    assert in_a_process("export", trace, "--out", "run.json", without=["PySide6"]).returncode == 0
    assert json.loads(trace.with_suffix(".json").read_bytes())["otherData"]["lossless"]
    ended = in_a_process("export", trace, "--out", "run.png", without=["PySide6"])
    assert (ended.returncode, ended.stderr.startswith(b"specviz: Qt does not load")) == (2, True)


@pytest.mark.parametrize(("options", "step"), [((), 19), (("--step", "0"), 0), (("--steps", "4-4"), 4)])
def test_a_picture_shows_the_chosen_step_or_the_last(export, trace, options, step):
    assert export("--out", "run.svg", "--view", "text", *options) == (0, "")
    assert f">step {step} of 19<" in trace.with_suffix(".svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("out", "options", "message"),
    [
        ("old.jpg", (), "End the name in .png"),
        ("old", (), "End the name in .png"),
        ("old.png", ("--step", "20"), "no step 20. Choose from 0 to 19"),
        ("old.png", ("--step", "-1"), "no step -1"),
        ("old.png", ("--step", "9" * 30), "no step 999"),
        ("old.png", ("--steps", "1-3"), "holds one step"),
        ("old.gif", ("--steps", "5-3"), "Step 5 comes after step 3"),
        ("old.gif", ("--steps", "3-99"), "no step 99"),
        ("old.gif", ("--steps", "3..5"), "like 3-20"),
        ("old.gif", ("--steps", "3-5", "--step", "4"), "not both"),
        ("old.gif", ("--seconds", "nan"), "A step can last"),
        ("old.png", ("--scale", "100"), "The scale must"),
        ("old.png", ("--view", "bars"), "Choose one of all, text"),
    ],
)
def test_bad_input_gets_a_message_and_the_old_file_stays(export, tmp_path, out, options, message):
    (tmp_path / out).write_bytes(b"old")
    status, said = export("--out", out, *options)
    assert (status, message in said, (tmp_path / out).read_bytes()) == (2, True, b"old")


def test_a_comparison_is_exported_one_lane_at_a_time(export, trace):
    runs = [RawTrace(replay.header, tuple(replay.events)) for replay in (weather(k=1), weather(k=2))]
    write_comparison(trace, [runs[0], Failure("big", "It did not fit."), runs[1]])
    for options in ((), ("--lane", "2"), ("--lane", "4")):
        assert "with --lane: 1 is " in export("--out", "run.json", *options)[1]
    assert export("--out", "run.json", "--lane", "3") == (0, "")
    assert json.loads(trace.with_suffix(".json").read_bytes())["otherData"]["settings"]["k"] == 2


def test_a_trace_is_never_replaced_by_its_own_export(export, trace):
    before = trace.rename("run.json").read_bytes()
    assert "one of the inputs" in export("--out", "./run.json", source="run.json")[1]
    assert trace.with_suffix(".json").read_bytes() == before


def test_a_run_too_long_to_draw_is_refused_at_once(export, trace):
    replay = replayed(hashed(), None, max_new_tokens=1001)
    write_trace(trace, replay.header, replay.events)
    assert "at most 3000" in export("--out", "run.html")[1]


@pytest.mark.parametrize("mishap", ["ctrl+c", "full disk"])
def test_an_export_that_ends_early_leaves_only_the_old_file(export, tmp_path, monkeypatch, mishap):
    def full(_):
        raise OSError(28, "No space left on device")

    if mishap == "ctrl+c":
        monkeypatch.setattr(Packer, "add", lambda *_: signal.raise_signal(signal.SIGINT))
    else:
        monkeypatch.setattr(os, "fsync", full)
    (tmp_path / "old.html").write_bytes(b"old")
    assert export("--out", "old.html", "--steps", "1-2", "--view", "text")[0] == (
        130 if mishap == "ctrl+c" else 2
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["old.html", "run.specviz"]
    assert (tmp_path / "old.html").read_bytes() == b"old"


def deck_pages(path):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    return subprocess.check_output(["pdftotext", path, "-"], encoding="utf-8").split("\f")[:-1]


@pytest.mark.parametrize("notes", [(), ("--notes",)])
def test_a_lessons_deck_has_a_page_of_real_text_for_each_step_and_each_reveal(export, tmp_path, notes):
    saved(tmp_path, changes={'at = "draft"': 'at = "draft"\nnotes = "Mind the <gap>"'})
    assert export("--out", "deck.pdf", *notes, source="lesson.toml") == (0, "")
    first, asked, revealed = deck_pages("deck.pdf")
    assert ("Predict:" in asked, "correction" in asked, "✓ drink green" in revealed) == (True, False, True)
    assert ("Mind the <gap>" in first) == bool(notes)


def test_one_command_exports_the_course_as_a_small_site_without_torch_or_a_display(trace):
    for _ in range(2):
        ended = in_a_process("export", "course", "--out", "course", without=["torch", "transformers"])
        assert (ended.returncode, ended.stderr) == (0, b"")
    assert [(path.name, path.stat().st_size < 5e6) for path in Path("course").iterdir()] == [
        ("index.html", True)
    ]


def test_a_bundled_lesson_is_chosen_by_its_number(export):
    assert export("--out", "one.HTM", "--lesson", "5", source="course") == (0, "")
    assert "<title>Sampling – specviz" in Path("one.HTM").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("source", "out", "options", "message"),
    [
        ("lesson.toml", "old.png", (), "in .html or .pdf"),
        ("lesson.toml", "lesson.toml", (), "one of the inputs"),
        ("lesson.toml", "old.html", ("--step", "2"), "exported whole"),
        ("lesson.toml", "old.html", ("--lesson", "2"), "from the bundled course"),
        ("lesson.toml", ".", (), "not one of specviz's pages"),
        ("absent.toml", "old.html", (), "absent.toml"),
        ("course", "old.html", ("--lesson", "10"), "from 1 to 9"),
        ("course", "run.specviz/site", ("--lesson", "1"), "Cannot write"),
        ("run.specviz", "old.html", ("--notes",), "are for lessons"),
    ],
)
def test_a_lesson_that_cannot_be_exported_gets_a_message_and_nothing_is_lost(
    export, tmp_path, source, out, options, message
):
    saved(tmp_path)
    for name in ("old.html", "old.png", "index.html"):
        (tmp_path / name).write_bytes(b"old")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, said = export("--out", out, *options, source=source)
    assert (status, message in said) == (2, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
