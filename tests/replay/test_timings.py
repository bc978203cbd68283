"""Simulated timings, whose true ratio is known."""

import numpy as np
import pytest

from specviz.replay.metrics import Metrics
from specviz.replay.speed import estimated_pace, estimated_plain_pass
from specviz.replay.timings import Scatter, against, timing

TRIALS = 400


def steady(random, count):
    return random.lognormal(0, 0.04, count)


def busy(random, count):
    return random.lognormal(0, 0.3, count)


def stalling(random, count):
    """One pass in twenty takes five times as long."""
    return steady(random, count) * np.where(random.random(count) < 0.05, 5, 1)


def wandering(random, count):
    """Neighbouring passes are slow together."""
    level, levels = random.normal(0, 0.08), []
    for step in random.normal(0, 0.08 * 0.6, count):
        level = 0.8 * level + step
        levels.append(level)
    return np.exp(levels)


def scatter_of(seconds):
    scatter = Scatter()
    for each in seconds.tolist():
        scatter = scatter.with_round(4, each)
    return scatter


def lane(seconds):
    return timing(seconds.mean(), len(seconds), scatter_of(seconds))


@pytest.mark.parametrize("machine", [steady, busy, stalling, wandering])
@pytest.mark.parametrize("rounds", [1, 3, 17, 60])
def test_equal_lanes_are_seldom_told_apart(machine, rounds):
    random = np.random.default_rng(0)
    found = [against(lane(machine(random, rounds)), lane(machine(random, rounds))) for _ in range(TRIALS)]
    assert np.mean([not each.too_close for each in found]) <= 0.11


@pytest.mark.parametrize("machine", [steady, busy, stalling, wandering])
@pytest.mark.parametrize("rounds", [3, 17])
def test_a_run_that_gains_nothing_is_seldom_called_faster_from_one_plain_pass(machine, rounds):
    random, faster = np.random.default_rng(0), 0
    for _ in range(TRIALS):
        # A round gives two tokens for the cost of two plain passes, of which drafting is a quarter.
        seconds = 2 * machine(random, rounds)
        metrics = Metrics(
            rounds=rounds,
            tokens=2 * rounds,
            seconds=seconds.sum(),
            draft_seconds=seconds.sum() / 4,
            verify_seconds=seconds.sum() * 3 / 4,
            plain_passes=(machine(random, 1)[0],),
            scatter=scatter_of(seconds),
        )
        faster += estimated_pace(metrics, estimated_plain_pass(metrics)).faster
    assert faster / TRIALS <= 0.05


def test_a_lead_of_a_fifth_shows_within_17_rounds_on_a_steady_machine():
    random = np.random.default_rng(0)
    assert all(against(lane(steady(random, 17)), lane(1.2 * steady(random, 17))).faster for _ in range(100))


def test_rounds_with_different_numbers_of_guesses_are_not_taken_for_noise():
    mixed = Scatter()
    for guesses, seconds in [(0, 1.0), (4, 2.0)] * 50:
        mixed = mixed.with_round(guesses, seconds)
    assert mixed.spread < 0.04


def test_a_time_too_short_for_any_clock_breaks_nothing():
    assert against(lane(np.array([5e-324, 1e-200])), lane(np.ones(2))).faster
