from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import specviz
from specviz import Drafted, Settings, SpecvizError, read_trace
from specviz.replay.copies import copied_tokens, excerpt
from specviz.replay.frame import frame_at
from specviz.trace.files import write_trace
from support.tables import constant, hashed, markov, replayed, result, scripted


@given(st.lists(st.integers(0, 2), min_size=1, max_size=14), st.integers(1, 5))
def test_lookup_copies_what_followed_the_earliest_longest_match(text, count):
    copies = (
        text[start + n : start + n + count]
        for n in (3, 2, 1)
        for start in range(len(text) - n)
        if text[start : start + n] == text[-n:]
    )
    assert result(hashed(), "lookup", text, k=count, max_new_tokens=6)["rounds"][0]["drafted"] == next(
        copies, []
    )


@pytest.mark.parametrize("options", [{}, {"rule": "match", "temperature": 1}, {"min_confidence": 0.6}])
def test_lookup_leaves_the_text_as_it_was(options):
    plain, copied = (
        result(hashed(width=3), draft, max_new_tokens=40, **options) for draft in (None, "lookup")
    )
    assert copied["token_ids"] == plain["token_ids"]
    assert len(copied["rounds"]) < 40


@pytest.mark.slow
def test_lookup_under_rejection_keeps_the_targets_distribution():
    options = {"prompt": (0, 0), "temperature": 1, "k": 1, "max_new_tokens": 2}
    firsts = Counter(
        result(constant([0.3, 0.7]), "lookup", seed=s, **options)["token_ids"][0] for s in range(500)
    )
    # Four standard errors.
    assert firsts[0] / 500 == pytest.approx(0.3, abs=0.082)


def test_the_copied_span_is_known_to_the_views_and_survives_a_save(tmp_path):
    replay = replayed(scripted([0, 1, 2, 3, 4, 1, 2, 3, 9, 9]), "lookup", k=2, max_new_tokens=9)
    cursor = next(i for i, event in enumerate(replay.events) if isinstance(event, Drafted)) + 2
    state = frame_at(replay, cursor).round
    assert [token.id for token in copied_tokens(replay, state)] == [2, 3]
    assert [part for _, part in excerpt(replay, state)] == [
        "around",
        "matched",
        "copied",
        "copied",
        "around",
        "around",
    ]
    assert [cache.model for cache in state.caches] == ["target"]
    write_trace(tmp_path / "t", replay.header, replay.events)
    assert list(read_trace(tmp_path / "t").events) == replay.events


@pytest.mark.parametrize(("floor", "drafted"), [(0.5, [1, 2, 0, 1]), (0.7, [1, 2]), (0.95, [1])])
def test_an_adaptive_draft_ends_after_its_first_unsure_guess(floor, drafted):
    table = [[0.05, 0.9, 0.05], [0.2, 0.2, 0.6], [0.8, 0.1, 0.1]]
    run = result(markov(table), markov(table), min_confidence=floor)
    assert run["rounds"][0]["drafted"] == drafted
    assert run["token_ids"] == [1, 2, 0] * 4


@pytest.mark.parametrize("draft", ["layers:", "layers:0", "layers:-2", "layers:two", "layers:²"])
def test_a_malformed_layer_count_is_refused(draft):
    with pytest.raises(SpecvizError, match="needs a number of layers"):
        specviz.decode(Settings(target="t", draft=draft, prompt="p"))
