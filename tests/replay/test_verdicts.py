import pytest

from specviz import Committed, Judged
from specviz.decoding.rules import RULES
from specviz.decoding.rules.base import Rule, Ruling, Verdict
from specviz.replay.chart import chart_note, chart_rows
from specviz.replay.frame import frame_at
from specviz.replay.prose.evidence import ordinal, reasoning
from specviz.trace.events import NoteEvidence
from specviz.trace.header import RuleInfo
from support.tables import constant, replayed


def frames(p, q, kind=Judged, **options):
    replay = replayed(constant(p), constant(q), words=list("ABC"), **{"temperature": 1, **options})
    return [frame_at(replay, i + 1) for i, event in enumerate(replay.events) if isinstance(event, kind)]


def said(frame):
    return "".join(getattr(part, "text", part) for part in frame.narration)


def test_block_says_when_a_longer_block_saved_a_guess():
    judged = frames([1 / 3, 2 / 3], [2 / 3, 1 / 3], rule="block", k=2, max_new_tokens=60)
    saved = [f for f in judged if [guess.id for guess in f.round.guesses] == [0, 1] and f.event.node == 0]
    assert saved
    for frame in saved:
        assert said(frame).startswith("“A” is accepted: the block that ends here fails (chance 0, draw")
        assert said(frame).endswith("but a longer one passes: the first 2 guesses are kept together.")
        assert reasoning(frame.replay, frame.column).detail == "0: failed, but the block of 2 passed"


def test_under_block_a_dropped_guess_shows_its_own_failed_draw():
    frame = next(f for f in frames([0.2, 0.8], [1, 0], rule="block", k=2) if not f.event.accepted)
    dropped = reasoning(frame.replay, frame.round.columns[1])
    assert dropped.chance == pytest.approx(0.2 * 0.2)
    assert dropped.draw > dropped.chance


def test_a_lossy_verdict_gives_the_rank_and_the_shift():
    frame = frames([0.5, 0.3, 0.2], [0, 1, 0], rule="top-n")[0]
    assert said(frame) == (
        "“B” is accepted: it is the target's 2nd choice, and the rule keeps the top 2. "
        "Lossy: the rule moves this position by 70% from p."
    )
    assert "70%" in chart_note(frame.replay, frame.column)
    assert [row.emitted for row in chart_rows(frame.replay, frame.column, 3)] == [0, 1, 0, 0]


def test_a_lossy_verdict_at_temperature_0_names_the_token_that_was_lost():
    frame = frames([0.5, 0.3, 0.2], [0, 1, 0], rule="threshold", temperature=0)[0]
    assert said(frame) == (
        "“B” is accepted: the target gives it 0.30, which reaches the 0.15 needed (0.3 × its best p, 0.50). "
        "Lossy: alone, the target writes “A”."
    )
    shown = reasoning(frame.replay, frame.column)
    assert (shown.meter.split, shown.meter.needle, shown.draw) == (0.3, pytest.approx(0.6), None)


def test_a_rejected_guess_that_the_target_draws_again_is_explained():
    commits = frames([0.4, 0.35, 0.25], [0, 0, 1], Committed, rule="top-n", max_new_tokens=30)
    again = next(frame for frame in commits if frame.event.tokens == (2,))
    assert "by chance draws the same token" in said(again)


def test_a_plugins_note_is_shown_on_one_line(monkeypatch):
    class Stern(Rule):
        info = RuleInfo(title="Stern", promise="", lossless=False)

        def judge(self, proposals, target, draws):
            return Ruling([Verdict(False, NoteEvidence("no\nnever"))][: len(proposals)], 0)

    monkeypatch.setitem(RULES, "stern", Stern)
    frame = frames([0.5, 0.5], [0, 1], rule="stern")[0]
    assert said(frame) == "“B” is rejected: no↵never. What was built on it goes too."
    assert reasoning(frame.replay, frame.column).detail == "no↵never"
    assert "does not record how far" in chart_note(frame.replay, frame.column)


def test_ordinals():
    assert [ordinal(n) for n in (1, 2, 3, 11, 22, 113)] == ["1st", "2nd", "3rd", "11th", "22nd", "113th"]
