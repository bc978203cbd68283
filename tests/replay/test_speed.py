import threading
from dataclasses import replace

import pytest

from specviz import Settings
from specviz.decoding import recorder
from specviz.decoding.run import start_run
from specviz.exporting.report import report
from specviz.replay.replay import Replay
from specviz.replay.speed import predicted_speedup, speed
from specviz.sweep.running import pass_costs
from support.tables import constant, hashed, result, table_setup


@pytest.fixture
def priced(monkeypatch):
    """Gives a table model's passes a price on a clock that nothing else moves."""
    clock = [0.0]
    for module in (recorder, pass_costs):
        monkeypatch.setattr(module, "perf_counter", lambda: clock[0])

    def with_price(model, seconds):
        extend = model.extend

        def timed(tokens, keep):
            clock[0] += seconds(len(tokens))
            return extend(tokens, keep)

        model.extend = timed
        return model

    return with_price


def race(target, draft):
    setup = replace(table_setup(target, draft, prompt=(0, 1)), time_plain_passes=True)
    run = start_run(Settings(target="t", draft="d", prompt="p", max_new_tokens=30), setup, threading.Event())
    return Replay(run.header, run.events)


@pytest.mark.parametrize(
    ("alpha", "k", "expected"),
    [(0.6, 2, 1.96), (0.7, 3, 2.53), (0.8, 2, 2.44), (0.8, 5, 3.69), (0.9, 2, 2.71), (0.9, 10, 6.86)],
)
def test_the_prediction_reproduces_leviathans_table_1(alpha, k, expected):
    assert predicted_speedup(alpha, k, 0, 1) == pytest.approx(expected, abs=0.005)


def test_plain_passes_are_timed_off_the_clock_and_change_nothing(priced):
    replay = race(priced(hashed(), lambda n: 1.0 if n == 1 else 1.6), priced(hashed(), lambda _: 0.1))
    figures = report(replay)
    # Six rounds of 4 × 0.1 + 1.6 seconds give 30 tokens, which plain decoding takes 30 seconds for.
    assert (figures["prefill_seconds"], figures["decode_seconds"]) == pytest.approx((1.1, 12))
    assert (figures["measured_speedup"], figures["predicted_speedup"]) == pytest.approx((2.5, 2.5))
    low, high = figures["measured_speedup_interval"]
    assert (1 < low < 2.5 < high, figures["speed_verdict"]) == (True, "faster")
    assert replay.metrics.plain_passes == (1,)
    assert figures["rounds"] == result(hashed(), hashed(), prompt=(0, 1), max_new_tokens=30)["rounds"]


@pytest.mark.parametrize(
    ("noise", "draft_pass", "verify", "cause"),
    [
        (20, 0.2, 1.0, "of judged guesses were accepted"),
        (0, 1.5, 1.0, "drafting a token cost about 150% of a plain pass"),
        (0, 0.1, 9.0, "checking the guesses cost about 9.0 plain passes"),
    ],
)
def test_a_loss_is_called_one_and_gets_its_cause(priced, noise, draft_pass, verify, cause):
    replay = race(
        priced(hashed(), lambda n: 1.0 if n == 1 else verify), priced(hashed(noise), lambda _: draft_pass)
    )
    verdict = speed(replay.metrics, 4)
    assert verdict.measured < 1
    assert verdict.explanation.startswith("Speculation lost")
    assert cause in verdict.explanation


def test_a_draft_that_is_never_right_is_not_given_a_share(priced):
    replay = race(priced(constant([1, 0]), lambda _: 1.0), priced(constant([0, 1]), lambda _: 0.2))
    assert speed(replay.metrics, 4).explanation == (
        "Speculation lost in rounds 1–30, mostly since no guess was accepted then."
    )


def test_without_a_plain_pass_there_is_no_speed_up_to_report():
    assert result(hashed(), hashed())["measured_speedup"] is None


def test_free_verification_ends_where_compute_catches_up_with_reading(priced):
    def model(batch):
        made = priced(hashed(), lambda positions: max(1.0, batch * positions / 11))
        made.batched = lambda size, _: model(size)
        return made

    costs = pass_costs.measure_pass_costs(model(1), "", 5, lambda *_: None)
    assert (costs.by_positions[32], costs.verify_by_batch[32]) == pytest.approx((32 / 11, 160 / 11))
    assert (costs.free_positions, costs.free_batch) == (12, 2)
