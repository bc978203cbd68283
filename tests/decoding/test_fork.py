import threading

import pytest
from msgspec.structs import replace

from specviz import Judged, Noted, SpecvizError, read_trace
from specviz.decoding.fork import Fork, start_fork
from specviz.exporting.report import report
from specviz.replay.replay import Replay
from specviz.trace.files import write_trace
from support.tables import constant, hashed, replayed, table_setup


def models():
    return hashed(), hashed(2)


def forked(original, number, pair=None, guess="", draws=None, prompt=(1, 2), **changes):
    fork = Fork(original.header, original.events[: original.rounds[number].start], guess, draws or {})
    setup = table_setup(*(pair or models()), prompt)
    run = start_fork(fork, replace(original.header.settings, **changes), setup, threading.Event())
    return Replay(run.header, run.events)


ORIGINAL = replayed(*models(), prompt=(1, 2), temperature=1, k=3, max_new_tokens=16)


@pytest.mark.parametrize("number", range(len(ORIGINAL.rounds)))
def test_changing_nothing_gives_the_original_again_from_any_round(number):
    again = [
        replace(event, seconds=0) for event in forked(ORIGINAL, number).events if not isinstance(event, Noted)
    ]
    assert again == [replace(event, seconds=0) for event in ORIGINAL.events]


def test_typing_the_targets_own_text_gets_it_all_accepted_and_the_draft_catches_up():
    original = replayed(*models(), prompt=(1, 2), k=2, max_new_tokens=16)
    start = original.rounds[1].tokens_before
    ahead = [token.id for token in original.tokens[start : start + 5]]
    result = report(forked(original, 1, guess="".join(f" t{token}" for token in ahead)))
    assert (result["rounds"][1]["drafted"], result["rounds"][1]["accepted"]) == (ahead, 5)
    assert len(result["rounds"][2]["drafted"]) == 2
    assert result["token_ids"] == report(original)["token_ids"]


@pytest.mark.parametrize(("draw", "accepted"), [(0.249, True), (0.251, False)])
def test_a_draw_set_by_hand_decides_the_verdict_and_voids_the_promise(draw, accepted):
    def pair():
        return constant([0.25, 0.5, 0.25]), constant([1, 0, 0])

    branch = forked(replayed(*pair(), prompt=(1, 2), temperature=1, k=1), 0, pair(), draws={0: draw})
    verdict = next(event for event in branch.events if isinstance(event, Judged))
    assert (verdict.accepted, verdict.evidence.draw, branch.header.rule.lossless) == (accepted, draw, False)


def test_the_trace_records_a_change_of_rule_and_k(tmp_path):
    branch = forked(ORIGINAL, 2, rule="top-n", k=1)
    write_trace(tmp_path / "t", branch.header, branch.events)
    trace, shared = read_trace(tmp_path / "t"), ORIGINAL.rounds[2].start
    note = trace.events[shared]
    assert list(trace.events[:shared]) == ORIGINAL.events[:shared]
    assert note.message == "What if, in round 3, the rule becomes top-n and k becomes 1?"
    assert (note.intervention.rule_before, note.intervention.k_before) == ("rejection", 3)
    assert {len(each["drafted"]) for each in report(branch)["rounds"][2:]} <= {0, 1}
    assert not forked(branch, 3, rule="rejection").header.rule.lossless, "its third round was lossy"


@pytest.mark.parametrize(
    ("options", "message"),
    [({"guess": " t1" * 65}, "at most 64"), ({"prompt": (2, 1)}, "reads the prompt differently")],
)
def test_a_branch_that_cannot_be_made_says_why(options, message):
    with pytest.raises(SpecvizError, match=message):
        forked(ORIGINAL, 1, **options)
