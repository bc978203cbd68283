"""The six bundled lessons, and the arithmetic behind their figures."""

import subprocess
import sys
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from specviz.lessons.lesson import bundled_lessons, load_lesson
from specviz.lessons.measurements import Measurements
from specviz.lessons.overlap import Overlap
from specviz.lessons.payoff import Payoff
from specviz.lessons.template import plain
from specviz.replay.costs import PassCosts

COSTS = PassCosts("", {1: 0.10, 2: 0.09, 4: 0.14, 8: 0.30}, {1: 0.10}, {1: 0.18, 4: 0.80}, verified=5)
MEASURED = Measurements(machine="", target="", draft="", layers=2, read_bytes=1, draft_seconds=0, costs=COSTS)


@cache
def slides(number):
    return load_lesson(bundled_lessons()[number - 1]).slides


@pytest.mark.parametrize(
    ("number", "answers"),
    [
        # 1.71 billion weights of two bytes each.
        (1, ["3.4 GB", "Under 3× as long"]),
        (2, ["4", "The weather is", "is", "2"]),
        (3, ["D H", "D E H", "4", "1"]),
        (4, ["25% of the time", "40%", "sun", "Exactly p"]),
        (5, ["Yes", "No", "Yes", "Most of the time"]),
        (6, ["No", "6", "No: under 2×", "No", "Code"]),
    ],
)
def test_the_runs_give_the_answers_that_the_explanations_assume(number, answers):
    asked = [slide.question for slide in slides(number) if slide.asking]
    assert [question.choices[question.right] for question in asked] == answers


def test_the_weather_lesson_drops_two_positions_from_one_cache_and_one_from_the_other():
    texts = " ".join(plain(slide.text) for slide in slides(2))
    for words in ("“is nice today”", "2: “is not”", "The target's drops 2. The draft's drops only 1"):
        assert words in texts


def test_the_causal_mask_lets_each_row_see_itself_and_no_further():
    matrix = next(slide.picture for slide in slides(2) if slide.views == ("matrix",))
    rows = [(" ".join(matrix.inputs[: row.sees]), matrix.vocabulary[row.top]) for row in matrix.rows]
    assert rows == [
        ("The weather", "is"),
        ("The weather is", "not"),
        ("The weather is nice", "today"),
        ("The weather is nice today", "."),
    ]


def test_the_sampling_lessons_round_rejects_the_overrated_token():
    frame = next(slide.frame for slide in slides(4) if slide.frame)
    assert [(frame.replay.label(t), fate) for t, fate in frame.column.fates.items()] == [
        (" sun", "rejected"),
        (" rain", "correction"),
    ]


def test_a_terrible_draft_takes_more_passes_and_a_lossy_rule_fewer():
    races = [slide.picture for slide in slides(5) if slide.views == ("race",)]
    alone, good, terrible = (entrant.frame.metrics.rounds for entrant in races[0].entrants)
    lossless, lossy = (entrant.frame.metrics.rounds for entrant in races[-1].entrants)
    assert 2 * good <= terrible <= alone
    assert lossy < lossless


def test_the_lossy_rule_writes_what_a_hand_calculation_gives():
    lossless, lossy = [slide.picture for slide in slides(5) if slide.views == ("distributions",)][-1].runs
    assert lossless.written == pytest.approx([0.6, 0.3, 0.1])
    # q = (.1, .8, .1). The first two are always kept; the third is replaced by a draw from p.
    assert lossy.written == pytest.approx([0.1 + 0.06, 0.8 + 0.03, 0.01])


def test_code_pays_better_than_prose_and_with_more_guesses():
    code, prose = [slide.picture for slide in slides(6) if slide.views == ("payoff",)][-2:]
    assert code.speedup > max(1, prose.speedup)
    assert code.best_k > prose.best_k


def test_every_picture_says_where_its_numbers_come_from():
    for slide in (slide for number in range(1, 7) for slide in slides(number) if slide.views):
        assert slide.source.startswith("Table-driven") or "SmolLM2-1.7B" in slide.source


def test_lessons_load_without_torch_or_qt():
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'transformers', 'PySide6']))\n"
        "from specviz.lessons.lesson import bundled_lessons, load_lesson\n"
        "print(len([load_lesson(path) for path in bundled_lessons()]))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "6"


@pytest.mark.parametrize(
    ("alpha", "k", "speed", "operations"),
    [
        (0.6, 2, 1.96, 1.53),
        (0.7, 3, 2.53, 1.58),
        (0.8, 2, 2.44, 1.23),
        (0.8, 5, 3.69, 1.63),
        (0.9, 2, 2.71, 1.11),
        (0.9, 10, 6.86, 1.60),
    ],
)
def test_the_sliders_formulas_reproduce_leviathans_table_1(alpha, k, speed, operations):
    payoff = Payoff(MEASURED, alpha, k, draft_cost=0, batch=1, free_checking=True)
    assert (round(payoff.speedup, 2), round(payoff.operations, 2)) == (speed, operations)


@pytest.mark.parametrize(
    ("batch", "k", "cost"),
    [(1, 3, 1.4), (1, 5, 2.2), (4, 4, 0.80 / 0.14), (20, 2, 3), (1, 1, 1)],
    ids=["measured", "between", "batched", "beyond", "noise"],
)
def test_checking_costs_what_the_measured_passes_do(batch, k, cost):
    assert Payoff(MEASURED, 0.5, k, 0.1, batch, free_checking=False).verify_cost == pytest.approx(cost)


def test_the_overlap_and_the_residual_match_a_hand_calculation():
    bars = Overlap(("a", "b", "c"), (0.2, 0.6, 0.2), (0.8, 0.2, 0.0))
    assert (bars.chances, bars.accepted) == ([0.25, 1, None], pytest.approx(0.4))
    assert bars.corrected.tolist() == pytest.approx([0, 0.4, 0.2])


@given(st.lists(st.tuples(st.sampled_from(["target", "draft"]), st.integers(0, 2), st.integers(0, 100))))
def test_however_the_bars_are_dragged_they_stay_distributions_and_add_up_to_p(drags):
    bars = Overlap(("a", "b", "c"), (0.2, 0.6, 0.2), (0.2, 0.6, 0.2))
    for model, token, hundredths in drags:
        bars = bars.moved(model, token, hundredths)
        probs = getattr(bars, model)
        assert (probs[token], sum(probs), min(probs) >= 0) == (hundredths / 100, pytest.approx(1), True)
    assert bars.written.tolist() == pytest.approx(bars.target)
