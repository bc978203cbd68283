"""Rounds from a stream that leaves tokens out, against a simulation of the server that sent it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specviz.engines.servers.chunks import RoundSplitter, Timings
from specviz.engines.servers.log import Log
from specviz.engines.servers.replies import ServedToken
from specviz.errors import SpecvizError

SHAPES = st.integers(0, 3).flatmap(lambda guesses: st.tuples(st.just(guesses), st.integers(0, guesses)))


@settings(max_examples=600)
@given(st.lists(SHAPES, max_size=8), st.sets(st.integers(0, 20)), st.sampled_from([3, None]))
def test_totals_are_the_servers_and_a_round_is_right_unless_it_is_marked(shapes, unsent, k):
    shapes = [(0, 0), *shapes]
    rounds, found, truth = RoundSplitter([1], sum(kept + 1 for _, kept in shapes), k, None), [], {}
    count = drafted = accepted = 0
    for number, (guesses, kept) in enumerate(shapes):
        truth[count], drafted, accepted = (guesses, kept), drafted + guesses, accepted + kept
        for _ in range(kept + 1):
            count += 1
            totals = Timings(5, count, 10 * number, drafted, accepted)
            found += [] if count - 1 in unsent else rounds.add(ServedToken(count - 1, "é"), totals)
    found += rounds.close(totals)
    assert [token.id for each in found for token in each.tokens] == [
        None if place in unsent else place for place in range(count)
    ]
    assert (len(found), sum(r.guesses for r in found), sum(r.accepted for r in found)) == (
        len(shapes),
        drafted,
        accepted,
    )
    place = 0
    for each in found:
        assert each.estimated or truth.get(place) == (each.guesses, each.accepted)
        assert not each.estimated or unsent
        place += len(each.tokens)


@settings(max_examples=300)
@given(st.lists(st.builds(Timings, *[st.integers(0, 6)] * 5), min_size=1, max_size=6))
def test_any_totals_give_rounds_that_a_trace_can_hold_or_a_clear_error(stream):
    rounds, found = RoundSplitter([1], 6, None, None), []
    try:
        for totals in stream[:-1]:
            found += rounds.add(ServedToken(7, "a"), totals)
        found += rounds.close(stream[-1])
    except SpecvizError as error:
        found = [] if "do not add up" in str(error) else None
    assert all(0 < len(each.tokens) <= each.accepted + 1 <= each.guesses + 1 for each in found)


def test_the_lines_of_newer_builds_are_understood():
    """As the format strings in llama.cpp f5e6915 write them; that build has not been run."""
    log, slot = Log(verbose=True), "slot process_toke: id  0 | task 1 | "
    for number, line in enumerate(
        [
            f"{slot}n_gen = 1, n_remaining = 9, next token:   260 ' the'",
            f"{slot}max possible draft: 8",
            "spec        draft:  - seq_id 0, draft candidate   0, pos   0:   2388 (   0.300) ' sun'",
            "spec        draft:  - seq_id 0, draft candidate   1, pos   0:   6376 (   0.261) ' sky'",
            f"{slot}generate_draft: id=260, #tokens=26, #draft=1, pos_next=26",
            f"{slot}n_gen = 2, n_remaining = 8, next token:  6376 ' sky'",
            f"{slot}slot decode token, id=6376, n_ctx = 512, n_tokens = 27, truncated = 0",
            f"{slot}n_gen = 3, n_remaining = 7, next token:   314 ' is'",
        ]
    ):
        log.add(f"0.0{number}.000.000 D {line}")
    found = [(each.guesses or 0, each.guessed, each.tokens) for each in log.passes(0, 3)]
    assert found == [(0, [], [260]), (1, [(2388, 2)], [6376]), (0, [], [314])]


@pytest.mark.parametrize("verbose", [True, False])
def test_the_pass_after_a_checkpoint_is_a_round_of_its_own(verbose):
    """As in the source at f5e6915: guesses 5 and 9, of which 5 is kept; then the correction 6, and 7."""
    log, slot = Log(verbose=verbose), "slot update_slots: id  0 | task 1 | "
    lines = [f"{slot}n_gen = 1, n_remaining = 3, next token: 4 ''"]
    lines += [
        f" - seq_id 0, draft candidate   0, pos   {at}: {token} (0.9) ''" for at, token in enumerate((5, 9))
    ]
    lines += [f"{slot}generate_draft: id=4, #tokens=2, #draft=2", f"{slot}restoring speculative checkpoint ("]
    lines += [f"{slot}n_gen = {n}, n_remaining = 0, next token: {n + 3} ''" for n in (2, 3, 4)]
    for number, line in enumerate(lines):
        log.add(f"0.00.00{number}.000 D {line}")
    rounds, found = RoundSplitter([1], 4, 2, log), []
    for count in (1, 2, 3, 4):
        totals = Timings(1, count, 5, 2, 1) if count > 1 else Timings(1, 1)
        found += rounds.add(ServedToken(count + 3, "a"), totals)
    first, second = [*found, *rounds.close(totals)][1:]
    assert (first.guesses, first.accepted, len(first.tokens), second.guesses) == (2, 1, 2, 0)
    assert (first.guessed, first.estimated, first.overcounted) == (
        (5, 9) if verbose else None,
        not verbose,
        False,
    )
