"""Every step of a server's run can be drawn and exported, and shows nothing that was not reported."""

import pytest
from msgspec.structs import replace

import specviz
from specviz.replay.frame import frame_at
from specviz.replay.prose.answers import answer
from specviz.replay.prose.sentences import plain_text
from specviz.replay.replay import Replay
from specviz.replay.reported import reported
from specviz.scene.aside import answer_scene
from specviz.scene.bars import bars_scene
from specviz.scene.core.canvas import Canvas, Rect
from specviz.scene.stage.layout import StageOptions, stage_scene
from specviz.scene.timeline import timeline_scene
from support.fake_llama import FakeLlama
from support.fake_vllm import FakeVllm


def frames(trace):
    replay = Replay(trace.header, trace.events)
    return [frame_at(replay, cursor) for cursor in range(len(trace.events) + 1)]


def words_on_screen(trace):
    words = set()
    for frame in frames(trace):
        for detail in (False, True):
            canvas, rect = Canvas(lambda text, size, bold: len(text) * size * 0.55), Rect(0, 0, 880, 520)
            stage_scene(canvas, rect, frame, StageOptions(detail))
            bars_scene(canvas, rect, frame, detail=detail)
            answer_scene(canvas, rect, frame, detail)
            timeline_scene(canvas, rect, frame, (0, frame.replay.clock[-1] or 1), detail)
            words |= {text for item in canvas.scene.values() for text in (item.text, item.tip)}
        words |= {plain_text(frame.narration), answer(frame).text}
    return "\n".join(words)


def from_url(server, prompt="a", **options):
    with server:
        settings = specviz.Settings(target=server.url, prompt=prompt, max_new_tokens=16, **options)
        return specviz.Session().run(settings)


@pytest.mark.parametrize(
    ("draft", "prompt"), [("", "X"), ("", "Y"), ("lookup", "k l m n o p q r s t k l"), ("none", "a")]
)
def test_a_gguf_run_shows_no_odds_and_no_speed_up(fake_llama, draft, prompt):
    trace = specviz.Session().run(
        replace(fake_llama.settings, draft=draft or fake_llama.draft, prompt=prompt)
    )
    words = words_on_screen(trace)
    assert ("%" in words, "×" in words, str(2**31) in words, "not reported by llama.cpp" in words) == (
        *[False] * 3,
        True,
    )


def test_a_urls_run_says_what_is_unknown_and_what_is_estimated():
    trace = from_url(FakeLlama(), "X", temperature=0.5)
    words = words_on_screen(trace)
    assert ("An unreported token is rejected" in words, "is an estimate" in words, "%" in words) == (
        True,
        True,
        False,
    )
    facts = dict(reported(frames(from_url(FakeLlama()))[10])[1])
    assert [facts[name] for name in ("Guesses", "Accepted", "Names of wrong guesses", "Time to draft")] == [
        *("3", "2"),
        *["not reported"] * 2,
    ]


def test_text_without_rounds_is_still_shown():
    with FakeVllm([(2, 1)] * 5, breaks_at=3) as server:
        run = specviz.Session()._engines.start(specviz.Settings(target=server.url, prompt="a"))
        trace = specviz.Trace(run.header, tuple(run.events))
    assert "w1 w2 w3" in words_on_screen(trace)


@pytest.mark.parametrize("kind", ["svg", "html", "json"])
def test_exports_say_what_was_not_reported(tmp_path, kind):
    out = tmp_path / f"run.{kind}"
    specviz.export(from_url(FakeLlama()), out, **({"step": 10} if kind == "svg" else {}))
    written = out.read_text(encoding="utf-8")
    assert ("llama.cpp" in written, str(2**31) in written) == (True, False)
    assert "not reported" in written or kind == "html"
